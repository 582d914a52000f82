package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Detail is the bulky side of an Entry, or the checkpoint of an unfinished trial.
type Detail struct {
	Instance *loop.Instance `json:"instance,omitempty"`
	// Servers are the names that the definition's servers had, in order.
	Servers []string `json:"servers,omitempty"`
	// Reasons explain the entry's grades.
	Reasons map[trial.Key]string `json:"reasons,omitempty"`
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// encodeDetail puts the answer first, so that an export need not unpack the transcript.
func encodeDetail(detail Detail, compressFrom int) ([]byte, error) {
	var answer string
	if detail.Instance != nil {
		instance := *detail.Instance
		answer = instance.Answer
		instance.Answer = ""
		instance.Goal.Attachments = trial.WithoutPaths(instance.Goal.Attachments)
		detail.Instance = &instance
	}
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	if err := json.NewEncoder(body).Encode(detail); err != nil {
		return nil, err
	}
	data := binary.AppendUvarint(make([]byte, 0, len(answer)+min(body.Len(), compressFrom)+16), uint64(len(answer)))
	return packFrom(compressFrom, append(data, answer...), body.Bytes()), nil
}

func splitDetail(data []byte) (answer, body []byte, err error) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, nil, errors.New("a transcript is missing or garbled")
	}
	return data[size : size+int(length)], data[size+int(length):], nil
}

func decodeDetail(data []byte) (Detail, error) {
	var detail Detail
	answer, body, err := splitDetail(data)
	if err == nil {
		err = unpackJSON(body, &detail)
	}
	if detail.Instance != nil {
		detail.Instance.Answer = string(answer)
	}
	return detail, err
}

const (
	plain byte = iota
	compressed

	// Below these sizes, compressing costs more time than the space is worth. A checkpoint is soon deleted.
	compressKeptFrom       = 1024
	compressCheckpointFrom = 4096
)

var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(2<<30))
		return d
	})
)

func pack(data []byte) []byte { return packFrom(compressKeptFrom, nil, data) }

func packFrom(compressFrom int, dst, data []byte) []byte {
	if len(data) < compressFrom {
		return append(append(dst, plain), data...)
	}
	return compressor().EncodeAll(data, append(dst, compressed))
}

func unpack(data []byte) ([]byte, error) {
	switch {
	case len(data) > 0 && data[0] == plain:
		return data[1:], nil
	case len(data) > 0 && data[0] == compressed:
		return decompressor().DecodeAll(data[1:], nil)
	}
	return nil, errors.New("a document is missing or garbled")
}

func unpackJSON[T any](data []byte, into *T) error {
	body, err := unpack(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
