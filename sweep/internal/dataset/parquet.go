package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
)

func errBadParquet(cause any) error {
	return fmt.Errorf("not a readable Parquet file (%v); if it was cut short, download it again", cause)
}

// recoverParquet is deferred around the library, which indexes by numbers that come from the file.
func recoverParquet(err *error) {
	if cause := recover(); cause != nil {
		*err = errBadParquet(cause)
	}
}

func (r *Reader) startParquet(data *io.SectionReader, opts Options) (err error) {
	defer recoverParquet(&err)
	if opts.Sheet != "" {
		return errNoSheets(opts)
	}
	if err := checkParquetFooter(data); err != nil {
		return errBadParquet(err)
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return errBadParquet(err)
	}
	if err := checkParquetSize(file); err != nil {
		return err
	}
	root, err := parquetFields(file)
	if err != nil {
		return err
	}
	header := Row{Line: 1}
	for _, field := range root.children {
		header.Cells = append(header.Cells, field.name)
	}
	r.Keyed = true
	if err := r.setHeader(header, opts); err != nil {
		return err
	}
	rows := &parquetRows{root: root, groups: file.RowGroups(), batch: make([]parquet.Row, 1)}
	r.next = func() (Row, error) {
		row, err := rows.next()
		row.Cells = resized(row.Cells, len(r.Columns))
		return row, err
	}
	return nil
}

// checkParquetFooter reads through a file's footer and keeps nothing. The library makes room for each list there by
// the length that it claims, so a damaged length would end the process for want of memory.
func checkParquetFooter(data *io.SectionReader) error {
	var trailer [8]byte // the footer's length, and the format's mark
	end := data.Size() - int64(len(trailer))
	_, err := data.ReadAt(trailer[:], end)
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if err != nil || string(trailer[4:]) != "PAR1" || length > end {
		return nil //nolint:nilerr // the library says what is wrong
	}
	footer := make([]byte, length)
	if _, err := data.ReadAt(footer, end-length); err != nil {
		return err
	}
	return thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(&struct{}{})
}

// checkParquetSize refuses a file by what it says of itself, before any of it is decompressed.
func checkParquetSize(file *parquet.File) error {
	var size, listed int64
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			size += column.MetaData.TotalUncompressedSize
			listed += column.MetaData.NumValues - group.NumRows
		}
	}
	switch {
	case file.NumRows() > maxRows:
		return errTooManyRows
	case size > maxTableBytes:
		return errParquetTooBig
	case listed > maxCells:
		return fmt.Errorf("the table's lists hold more than %d values; split it", maxCells)
	}
	return nil
}

var errParquetTooBig = fmt.Errorf("%w; split it, or drop the columns that are not needed",
	tooBig("the table, decompressed,", maxTableBytes))

type parquetRows struct {
	root    *parquetField
	groups  []parquet.RowGroup // those not yet begun
	group   parquet.Rows
	batch   []parquet.Row
	number  int
	decoded int // bytes of all values so far, which a dictionary can make far more than the file says
}

func (p *parquetRows) next() (row Row, err error) {
	defer recoverParquet(&err)
	values, err := p.nextValues()
	if err != nil {
		return Row{}, err
	}
	p.number++
	var leaves [][]parquet.Value
	size := 0
	values.Range(func(_ int, leaf []parquet.Value) bool {
		leaves = append(leaves, leaf)
		for _, value := range leaf {
			size += 1 + textSize(value)
		}
		return true
	})
	p.decoded += size
	switch {
	case size > maxRowBytes:
		return Row{}, &lineError{p.number, tooBig("the row", maxRowBytes)}
	case p.decoded > maxTableBytes:
		return Row{}, errParquetTooBig
	}
	row.Line = p.number
	for _, field := range p.root.children {
		row.Cells = append(row.Cells, jsonCell(string(field.appendJSON(nil, leaves[:field.leaves]))))
		leaves = leaves[field.leaves:]
	}
	return row, nil
}

func textSize(value parquet.Value) int {
	if kind := value.Kind(); kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
		return len(value.ByteArray())
	}
	return 0
}

func (p *parquetRows) nextValues() (parquet.Row, error) {
	for {
		if p.group == nil {
			if len(p.groups) == 0 {
				return nil, io.EOF
			}
			p.group = p.groups[0].Rows()
			p.groups = p.groups[1:]
		}
		n, err := p.group.ReadRows(p.batch)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, errBadParquet(err)
		case n == 1:
			return p.batch[0], nil
		}
		_ = p.group.Close() // it only returns buffers
		p.group = nil
	}
}
