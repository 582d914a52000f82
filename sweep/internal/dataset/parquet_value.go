package dataset

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"
)

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // it complains only of invalid UTF-8, which it replaces
	return out
}

// appendParquetValue writes a value as JSON, as the type that its column declares means it.
func appendParquetValue(out []byte, v parquet.Value, logical *parquetformat.LogicalType) []byte {
	if logical == nil || v.IsNull() {
		return appendPhysical(out, v)
	}
	switch kind := logical.Value.(type) {
	case *parquetformat.DecimalType:
		return append(out, decimalText(v, int(kind.Scale))...)
	case *parquetformat.DateType:
		return appendQuoted(out, time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int32())).Format(time.DateOnly))
	case *parquetformat.TimeType:
		return appendQuoted(out, instant(v.Int64(), kind.Unit).Format("15:04:05.999999999"))
	case *parquetformat.TimestampType:
		if kind.IsAdjustedToUTC {
			return appendQuoted(out, instant(v.Int64(), kind.Unit).Format(time.RFC3339Nano))
		}
		return appendQuoted(out, instant(v.Int64(), kind.Unit).Format(localTimestamp))
	case *parquetformat.IntType:
		if !kind.IsSigned && v.Kind() == parquet.Int32 {
			return strconv.AppendUint(out, uint64(v.Uint32()), 10)
		}
		if !kind.IsSigned {
			return strconv.AppendUint(out, v.Uint64(), 10)
		}
	case *parquetformat.UUIDType:
		b := v.ByteArray()
		return fmt.Appendf(out, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	case *parquetformat.Float16Type:
		return appendFloat(out, halfFloat(binary.LittleEndian.Uint16(v.ByteArray())), 32)
	case *parquetformat.JsonType:
		if json.Valid(v.ByteArray()) {
			compact := jsontext.Value(v.ByteArray()).Clone()
			_ = compact.Compact() // it is valid
			return append(out, compact...)
		}
	}
	return appendPhysical(out, v)
}

const localTimestamp = "2006-01-02T15:04:05.999999999"

func appendPhysical(out []byte, v parquet.Value) []byte {
	if v.IsNull() {
		return append(out, "null"...)
	}
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(out, v.Boolean())
	case parquet.Int32:
		return strconv.AppendInt(out, int64(v.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(out, v.Int64(), 10)
	case parquet.Int96: // Spark's timestamps: nanoseconds, then a Julian day
		const unixEpochDay = 2440588
		words := v.Int96()
		day := time.Unix(0, int64(words[1])<<32|int64(words[0])).UTC()
		return appendQuoted(out, day.AddDate(0, 0, int(words[2])-unixEpochDay).Format(localTimestamp))
	case parquet.Float:
		return appendFloat(out, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(out, v.Double(), 64)
	default:
		if !utf8.Valid(v.ByteArray()) {
			return appendQuoted(out, base64.StdEncoding.EncodeToString(v.ByteArray()))
		}
		return appendQuoted(out, string(v.ByteArray()))
	}
}

func appendFloat(out []byte, number float64, bits int) []byte {
	switch size := math.Abs(number); {
	case math.IsNaN(number): // as pandas writes a missing number
		return append(out, "null"...)
	case math.IsInf(number, 0):
		return appendQuoted(out, fmt.Sprint(number))
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(out, number, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, number, 'f', -1, bits)
}

// halfFloat decodes IEEE 754's 16-bit format.
func halfFloat(bits uint16) float64 {
	sign := 1 - 2*float64(bits>>15)
	fraction := float64(bits & 0x3ff)
	switch exponent := int(bits >> 10 & 0x1f); {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(0x400+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

func decimalText(v parquet.Value, scale int) string {
	const mostDigits = 100
	unscaled := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(v.Int64())
	default: // big-endian two's complement
		data := v.ByteArray()
		unscaled.SetBytes(data)
		if len(data) > 0 && data[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
	}
	scale = min(scale, mostDigits)
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale)
}

func instant(count int64, unit parquetformat.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *parquetformat.MilliSeconds:
		return time.UnixMilli(count).UTC()
	case *parquetformat.MicroSeconds:
		return time.UnixMicro(count).UTC()
	}
	return time.Unix(0, count).UTC()
}
