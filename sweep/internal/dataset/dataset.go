// Package dataset reads tables as people save them: CSV, TSV, JSON, JSONL, YAML, xlsx and Parquet.
// A file gives the cells that its author meant, as text, or an error that names the cause.
package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// The limits. Beyond one, a file is refused.
const (
	maxTableBytes    = 256 << 20 // a file that is held in memory whole
	maxYAMLBytes     = 16 << 20
	maxExpandedBytes = 64 << 20  // what YAML aliases expand to
	maxWorkbookBytes = 128 << 20 // unzipped
	maxRowBytes      = 64 << 20
	maxColumns       = 4096
	maxCells         = 20_000_000 // in a table that is held in memory
	maxRows          = 2_000_000  // likewise
	maxYAMLMarks     = 1_000_000
	maxWorkbookCells = 2_000_000 // with the empty ones to their left
	maxDepth         = 100       // of a YAML or Parquet value
)

// Options say which table of a file is meant.
type Options struct {
	// Sheet names a workbook's sheet, or the key that holds the rows in a JSON or YAML file.
	Sheet string
	// Columns name, in order, the columns of a table that has no header.
	Columns []string
	// Want are the columns that the caller expects. They help to find the header, and may be missing.
	Want []string
	// Numbers are the columns that hold numbers. They alone show which decimal mark the
	// file uses (by default all do), and a workbook gives their values, not their looks.
	Numbers []string
}

// A Table is a file's rows. Each has a cell for each column.
type Table struct {
	Columns []string
	Rows    []Row
	// Warnings say what had to be assumed in order to read the file.
	Warnings []string
	// MayLackHeader says that the first row was taken for the header, though it names no wanted column.
	MayLackHeader bool
	// Separator is 0 unless the file is delimited text. Width is then how many cells its rows have, with spare ones.
	Separator byte
	Width     int

	decimals decimals
}

// A Row is one record. Line counts from 1, and is where the row starts. In Parquet it is the row's number.
type Row struct {
	Line  int
	Cells []string
}

// Read loads the table at path.
func Read(path string, opts Options) (*Table, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxTableBytes {
		return nil, located(path, tooBig("the file", maxTableBytes))
	}
	r, err := Open(path, opts)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.all()
}

// A Reader gives a table's rows one at a time. CSV, TSV and JSONL are never held whole.
//
// Its Table has no Rows. In JSON and YAML a row may bring new keys, so
// Columns can grow with each call of Next.
type Reader struct {
	Table
	// Keyed says that the rows are JSON, YAML or Parquet records, not a spreadsheet's.
	Keyed bool

	path   string
	next   func() (Row, error)
	closer io.Closer
}

// Open starts reading the table at path.
func Open(path string, opts Options) (*Reader, error) {
	// Asked first, because opening a pipe can block for ever.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := open(path, io.NewSectionReader(file, 0, info.Size()), opts)
	if err != nil {
		file.Close()
		return nil, err
	}
	r.closer = file
	return r, nil
}

// Next returns the next row that is not empty, or [io.EOF]. The cells of a
// row may share memory: clone one to keep it without the others.
func (r *Reader) Next() (Row, error) {
	for {
		row, err := r.next()
		if errors.Is(err, io.EOF) {
			return Row{}, io.EOF
		}
		if err != nil {
			return Row{}, located(r.path, err)
		}
		if !blank(row.Cells) {
			return row, nil
		}
	}
}

// Close releases the file.
func (r *Reader) Close() error { return r.closer.Close() }

func (r *Reader) all() (*Table, error) {
	var rows []Row
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
		if len(rows)*len(r.Columns) > maxCells {
			return nil, located(r.path, errTooManyCells)
		}
		if len(rows) > maxRows {
			return nil, located(r.path, errTooManyRows)
		}
	}
	t := r.Table
	for i := range rows {
		rows[i].Cells = resized(rows[i].Cells, len(t.Columns))
	}
	t.Rows = rows
	t.decimals.survey(func(yield func([]string, Row) bool) {
		for _, row := range rows {
			if !yield(t.Columns, row) {
				return
			}
		}
	})
	return &t, nil
}

func open(path string, data *io.SectionReader, opts Options) (*Reader, error) {
	r := &Reader{path: path}
	r.decimals.columns = opts.Numbers
	data, err := decompressed(data)
	if err == nil {
		err = r.start(data, opts)
	}
	if err == nil && r.Keyed && opts.Columns != nil {
		err = errors.New("columns is for a table with no header, and this file names its own; remove columns")
	}
	if err != nil {
		return nil, located(path, err)
	}
	r.decimals.survey(func(yield func([]string, Row) bool) {
		again := &Reader{path: path}
		if again.start(data, opts) != nil {
			return
		}
		for {
			// A bad row is reported when the first reader gets to it.
			if row, err := again.Next(); err != nil || !yield(again.Columns, row) {
				return
			}
		}
	})
	return r, nil
}

// start picks the format, by the file's first bytes and then by its name.
func (r *Reader) start(data *io.SectionReader, opts Options) error {
	ext := Extension(r.path)
	switch magic := head(data, 4); {
	case bytes.Equal(magic, []byte("PK\x03\x04")):
		return r.startWorkbook(data, opts)
	case bytes.Equal(magic, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("this is an old .xls workbook, or one with a password; save it as .xlsx or CSV")
	case bytes.Equal(magic, []byte("PAR1")) && (ext == ".parquet" || bytes.IndexByte(head(data, 512), 0) >= 0):
		return r.startParquet(data, opts)
	case bytes.Equal(head(data, 6), []byte("ARROW1")), bytes.Equal(magic, []byte("\xff\xff\xff\xff")):
		return errors.New("this is an Arrow file; save it as Parquet or JSONL")
	case decompressor(head(data, magicBytes)) != nil:
		return errors.New("the file is compressed twice; unpack it once")
	case bytes.HasSuffix(head(data, 263), []byte("ustar\x00")), ext == ".tar":
		return errors.New("this is a tar archive; unpack it, and name the table in it")
	}
	text, err := r.openText(data)
	if err != nil {
		return err
	}
	first := bytes.TrimSpace(text.peek())
	switch {
	case len(first) == 0:
		return errors.New("the file is empty")
	case bytes.HasPrefix(first, []byte("```")):
		return errors.New("the file starts with a Markdown code fence; remove the ``` lines")
	case bytes.HasPrefix(first, []byte("version https://git-lfs.github.com/")):
		return errors.New("this is a Git LFS pointer, not the file itself; run git lfs pull")
	case ext == ".parquet":
		return errors.New("this is not a Parquet file; download it again, or name it for what it is")
	case ext == ".yaml" || ext == ".yml":
		return r.startYAML(text, opts)
	case ext == ".json" || ext == ".jsonl" || ext == ".ndjson" || bytes.HasPrefix(first, []byte(`{"`)):
		return r.startJSON(text, opts)
	case ext == ".xlsx":
		return errors.New("this is not an xlsx workbook; if it is text, name it .csv")
	case opts.Sheet != "":
		return fmt.Errorf("sheet %q is asked for, but a text table has no sheets", opts.Sheet)
	}
	return r.startCSV(text, ext, opts)
}

// serve makes r give rows that are already in memory.
func (r *Reader) serve(rows []Row) {
	r.next = func() (Row, error) {
		if len(rows) == 0 {
			return Row{}, io.EOF
		}
		row := rows[0]
		rows = rows[1:]
		return row, nil
	}
}

func head(data *io.SectionReader, n int) []byte {
	buf := make([]byte, n)
	n, _ = data.ReadAt(buf, 0) // a failure comes back when the file is read in earnest
	return buf[:n]
}

func blank(cells []string) bool { return usedWidth(cells) == 0 }

// usedWidth counts the cells up to the last that holds anything.
func usedWidth(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

func resized(cells []string, n int) []string {
	if len(cells) >= n {
		return cells[:n]
	}
	return slices.Concat(cells, make([]string, n-len(cells)))
}
