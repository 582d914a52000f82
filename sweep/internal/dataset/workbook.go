package dataset

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

func (r *Reader) startWorkbook(data *io.SectionReader, opts Options) (err error) {
	// excelize indexes by numbers that come from the file.
	defer func() {
		if cause := recover(); cause != nil {
			err = errDamaged(cause)
		}
	}()
	if err := checkWorkbookSize(data); err != nil {
		return err
	}
	book, err := excelize.OpenReader(io.NewSectionReader(data, 0, data.Size()), excelize.Options{
		UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes, ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return errDamaged(err)
	}
	defer book.Close()
	name, err := pickSheet(book, opts)
	if err != nil {
		return err
	}
	return r.readSheet(sheet{book, name}, opts)
}

func errDamaged(cause any) error {
	return fmt.Errorf("not a readable xlsx workbook (%v); save it again as .xlsx or CSV", cause)
}

// pickSheet takes the sheet that is asked for, or else the visible one with the wanted columns.
func pickSheet(book *excelize.File, opts Options) (string, error) {
	names := book.GetSheetList()
	if opts.Sheet != "" {
		if i, ok := (&Table{Columns: names}).Column(opts.Sheet); ok {
			return names[i], nil
		}
		return "", fmt.Errorf("no sheet is named %q; the sheets are %q", opts.Sheet, names)
	}
	var best []string
	most := 0
	for _, name := range names {
		if visible, err := book.GetSheetVisible(name); err != nil || !visible {
			continue
		}
		rows, err := sheet{book, name}.rows(headerSearchRows, excelize.Options{RawCellValue: true})
		if err != nil {
			return "", err
		}
		switch g := findHeader(rows, opts.Want); {
		case g.index < 0, g.wanted < most:
		case g.wanted > most:
			best = []string{name}
			most = g.wanted
		default:
			best = append(best, name)
		}
	}
	switch {
	case len(best) == 0:
		return "", errors.New("the workbook has no visible sheet with a table")
	case len(best) > 1 && (most == len(opts.Want) || opts.Columns != nil):
		return "", fmt.Errorf("the table could be on any of the sheets %q; name one with sheet, or save it as CSV",
			best)
	}
	return best[0], nil
}

type sheet struct {
	book *excelize.File
	name string
}

// rows reads up to limit rows, empty ones too, so that row n is at index n-1.
func (s sheet) rows(limit int, opts ...excelize.Options) ([]Row, error) {
	iterator, err := s.book.Rows(s.name)
	if err != nil {
		return nil, errDamaged(err)
	}
	defer iterator.Close()
	var rows []Row
	for len(rows) < limit && iterator.Next() {
		cells, err := iterator.Columns(opts...)
		if err != nil {
			return nil, errDamaged(err)
		}
		rows = append(rows, Row{Line: len(rows) + 1, Cells: cells})
	}
	if err := iterator.Error(); err != nil {
		return nil, errDamaged(err)
	}
	return rows, nil
}

func (r *Reader) readSheet(s sheet, opts Options) error {
	rows, err := s.rows(excelize.TotalRows)
	if err != nil {
		return err
	}
	values, err := s.rows(len(rows), excelize.Options{RawCellValue: true})
	if err != nil {
		return err
	}
	header, err := s.header(rows, opts)
	if err == nil {
		err = r.setHeader(header, opts)
	}
	if err != nil {
		return err
	}
	numeric := r.among(opts.Numbers)
	var body []Row
	for i, row := range rows {
		if row.Line <= header.Line || blank(row.Cells) || r.repeatsHeader(row.Cells) {
			continue
		}
		if width := usedWidth(row.Cells); opts.Columns != nil && width > len(opts.Columns) {
			return errorAt(row.Line, "the row has %d cells, but columns names %d; name each column",
				width, len(opts.Columns))
		}
		if (len(body)+1)*len(r.Columns) > maxCells {
			return errTooManyCells
		}
		row.Cells = resized(row.Cells, len(r.Columns))
		for column, value := range resized(values[i].Cells, len(r.Columns)) {
			row.Cells[column] = cellText(row.Cells[column], value, numeric[column])
		}
		body = append(body, row)
	}
	r.serve(body)
	return s.explainGaps(body, r.among(slices.Concat(opts.Want, opts.Numbers)))
}

// header is the row that names the columns. Where the caller names them and the sheet does not, its line is 0.
func (s sheet) header(rows []Row, opts Options) (Row, error) {
	if opts.Columns != nil {
		header := Row{Cells: opts.Columns}
		if len(rows) > 0 && isGivenHeader(rows[0].Cells, opts.Columns) {
			header.Line = 1
		}
		return header, nil
	}
	index := findHeader(rows, opts.Want).index
	if index < 0 {
		return Row{}, fmt.Errorf("sheet %q has no header in its first %d rows", s.name, headerSearchRows)
	}
	return rows[index], nil
}

// among says of each column whether names has it.
func (r *Reader) among(names []string) []bool {
	found := make([]bool, len(r.Columns))
	for i, column := range r.Columns {
		found[i] = len(matches(names, column)) > 0
	}
	return found
}

// cellText is what a cell shows (a date, 0042, 50%), unless that is a rounded number.
func cellText(shown, value string, numeric bool) string {
	exact, isNumber := parseNumber(value, '.')
	if shown == value || !isNumber || shown == "TRUE" || shown == "FALSE" {
		return shown
	}
	// Spreadsheets work to 15 digits, and store 0.3 as 0.30000000000000004.
	if strings.Contains(value, ".") {
		exact, _ = strconv.ParseFloat(strconv.FormatFloat(exact, 'g', 15, 64), 64)
		value = strconv.FormatFloat(exact, 'f', -1, 64)
	}
	if looks, ok := parseNumber(shown, '.'); numeric || ok && (looks != exact || strings.ContainsAny(shown, "E,")) {
		return value
	}
	return shown
}

// explainGaps fills the empty cells that lie under a merged one, and refuses
// those in a needed column whose formula has never been worked out.
func (s sheet) explainGaps(rows []Row, needed []bool) error {
	if !slices.ContainsFunc(rows, func(row Row) bool { return slices.Contains(row.Cells, "") }) {
		return nil // which saves parsing the sheet a third time
	}
	merges, err := s.book.GetMergeCells(s.name, true)
	if err != nil {
		return errDamaged(err)
	}
	for _, merge := range merges {
		fillDown(rows, merge)
	}
	for _, row := range rows {
		for column, cell := range row.Cells {
			if cell != "" || !needed[column] {
				continue
			}
			if name, _ := excelize.CoordinatesToCellName(column+1, row.Line); s.lacksResult(name) {
				return errorAt(row.Line,
					"cell %s has a formula but no result; open the workbook in a spreadsheet and save it", name)
			}
		}
	}
	return nil
}

func (s sheet) lacksResult(cell string) bool {
	if formula, err := s.book.GetCellFormula(s.name, cell); err != nil || formula == "" {
		return false
	}
	kind, err := s.book.GetCellType(s.name, cell)
	return err != nil || kind != excelize.CellTypeFormula // that is, a result of ""
}

func fillDown(rows []Row, merge excelize.MergeCell) {
	column, top, err := excelize.CellNameToCoordinates(merge.GetStartAxis())
	_, bottom, endErr := excelize.CellNameToCoordinates(merge.GetEndAxis())
	first, found := slices.BinarySearchFunc(rows, top, func(row Row, line int) int { return row.Line - line })
	if err != nil || endErr != nil || !found || column > len(rows[first].Cells) {
		return
	}
	for i := first + 1; i < len(rows) && rows[i].Line <= bottom; i++ {
		rows[i].Cells[column-1] = rows[first].Cells[column-1]
	}
}
