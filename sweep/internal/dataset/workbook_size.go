package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/xuri/excelize/v2"
)

var errHugeWorkbook = fmt.Errorf(
	"the workbook has more than %d cells, counting the empty ones in each row; save the sheet as CSV", maxWorkbookCells)

// checkWorkbookSize refuses a small file that would take vast memory or time to open.
func checkWorkbookSize(data *io.SectionReader) error {
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return errDamaged(err)
	}
	// The stated sizes can be trusted: archive/zip gives no more than those.
	left := uint64(maxWorkbookBytes)
	for _, file := range archive.File {
		if file.UncompressedSize64 > left {
			return fmt.Errorf("%w; save the sheet as CSV", tooBig("the workbook, unzipped,", maxWorkbookBytes))
		}
		left -= file.UncompressedSize64
	}
	e := cellCounter{reference: regexp.MustCompile(`[\s:]r\s*=\s*["']\$?([A-Za-z]+)`)}
	for _, file := range archive.File {
		if err := e.measure(file); err != nil {
			return err
		}
	}
	return nil
}

// A cellCounter counts the cells that excelize will make: it fills each row out to its last cell.
type cellCounter struct {
	reference *regexp.Regexp
	tags      int
	cells     int
	width     int // of the row in hand
}

func (e *cellCounter) measure(file *zip.File) error {
	const tagsPerCell = 6 // its value, and its shared string
	part, err := file.Open()
	if err != nil {
		return errDamaged(err)
	}
	defer part.Close()
	for tags := bufio.NewReader(part); ; {
		tag, err := tags.ReadSlice('<')
		e.add(tag)
		if e.cells > maxWorkbookCells || e.tags > tagsPerCell*maxWorkbookCells {
			return errHugeWorkbook
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return errDamaged(err)
		}
	}
}

func (e *cellCounter) add(tag []byte) {
	e.tags++
	name := tag[:max(bytes.IndexAny(tag, " \t\r\n/>"), 0)]
	switch string(name[bytes.IndexByte(name, ':')+1:]) {
	case "row":
		e.width = 0
	case "c":
		width := e.width + 1
		if match := e.reference.FindSubmatch(tag); match != nil {
			column, _ := excelize.ColumnNameToNumber(string(match[1])) // excelize will refuse a bad one
			width = max(width, column)
		}
		e.cells = e.cells + width - e.width
		e.width = width
	}
}
