package dataset

import (
	"archive/zip"
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"
)

// workbook saves what edit makes of a sheet that has a title and a header.
func workbook(t testing.TB, edit func(*excelize.File) error) string {
	t.Helper()
	book := excelize.NewFile()
	defer book.Close()
	err := errors.Join(
		book.SetCellValue("Sheet1", "B1", "Our questions"),
		book.SetSheetRow("Sheet1", "B3", &[]string{"Question", "Answer"}),
		edit(book),
	)
	saved, saveErr := book.WriteToBuffer()
	if err := errors.Join(err, saveErr); err != nil {
		t.Fatal(err)
	}
	return saved.String()
}

func TestWorkbookCells(t *testing.T) {
	for _, c := range []struct {
		value        any
		format       string
		text, number string
	}{
		{"0042", "@", "0042", "0042"},
		{42, "0000", "0042", "42"},
		{0.0003835, "0.00", "0.0003835", "0.0003835"},
		{0.30000000000000004, "General", "0.3", "0.3"},
		{1234567, "#,##0", "1234567", "1234567"},
		{123456789012345678, "General", "123456789012345678", "123456789012345678"},
		{0.5, "0%", "50%", "0.5"},
		{45293, "yyyy-mm-dd", "2024-01-02", "45293"},
		{true, "General", "TRUE", "TRUE"},
	} {
		content := workbook(t, func(book *excelize.File) error {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
			return errors.Join(err, book.SetSheetRow("Sheet1", "B5", &[]any{c.value, c.value}), book.SetCellStyle("Sheet1", "B5", "C5", style))
		})
		table, err := parse("q.xlsx", content, Options{Want: []string{"question"}, Numbers: []string{"answer"}})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]Row{{5, []string{"", c.text, c.number}}}, table.Rows); diff != "" {
			t.Errorf("%v as %s: %s", c.value, c.format, diff)
		}
	}
}

func TestWorkbookMergedCells(t *testing.T) {
	table, err := parse("q.xlsx", workbook(t, func(book *excelize.File) error {
		return errors.Join(book.SetSheetCol("Sheet1", "B4", &[]string{"a", "b", "c"}),
			book.SetCellValue("Sheet1", "C4", "yes"), book.MergeCell("Sheet1", "C4", "C5"))
	}), questionColumns)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([][]string{{"yes"}, {"yes"}, {""}}, pick(t, table, "answer")); diff != "" {
		t.Error(diff)
	}
}

func TestWorkbookSheets(t *testing.T) {
	content := workbook(t, func(book *excelize.File) error {
		_, err := book.NewSheet("Hard ones")
		return errors.Join(err, book.SetSheetRow("Hard ones", "A1", &[]string{"question", "answer", "level"}))
	})
	for _, opts := range []Options{{Sheet: "hard ones"}, {Want: []string{"question", "level"}}} {
		if table, err := parse("q.xlsx", content, opts); err != nil || table.Columns[2] != "level" {
			t.Errorf("%+v gives %+v, %v", opts, table, err)
		}
	}
	for want, opts := range map[string]Options{"any of the sheets": questionColumns, `the sheets are ["Sheet1" "Hard ones"]`: {Sheet: "Easy"}} {
		if _, err := parse("q.xlsx", content, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// archive is a workbook with only the parts that a reader needs.
func archive(t testing.TB, sheetData string) string {
	t.Helper()
	base := workbook(t, func(*excelize.File) error { return nil })
	parts, err := zip.NewReader(strings.NewReader(base), int64(len(base)))
	if err != nil {
		t.Fatal(err)
	}
	var saved bytes.Buffer
	w := zip.NewWriter(&saved)
	const sheetPart = "xl/worksheets/sheet1.xml"
	for _, part := range parts.File {
		if part.Name != sheetPart {
			err = errors.Join(err, w.Copy(part))
		}
	}
	part, createErr := w.Create(sheetPart)
	if err := errors.Join(err, createErr); err != nil {
		t.Fatal(err)
	}
	_, err = part.Write([]byte(`<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>` + sheetData + "</sheetData></worksheet>"))
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return saved.String()
}

const headerXML = `<row r="1"><c r="A1" t="str"><v>question</v></c><c r="B1" t="str"><v>answer</v></c></row>`

func TestWorkbookRefusals(t *testing.T) {
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "xl/sharedStrings.xml", Method: zip.Deflate, UncompressedSize64: 1 << 31})
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	for want, content := range map[string]string{
		"limit of 128 MiB": bomb.String(),
		"line 2: cell B2 has a formula but no result": archive(t, headerXML+`<row r="2"><c r="A2"><v>1</v></c><c r="B2"><f>A2*2</f><v/></c></row>`),
		"2000000 cells":       archive(t, headerXML+strings.Repeat(`<row><c s="1" r="XFD2"/></row>`, 200)),
		"not a readable xlsx": archive(t, headerXML+`<row r="2"><c r="A2"><v>1</v></c></row><row r="3"><c r="A3"><v>2</c>`),
	} {
		if _, err := parse("q.xlsx", content, questionColumns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(headerXML + `<row r="2"><c r="A2" t="s"><v>1</v></c><c r="B2"><v>2.5</v></c></row>`)
	f.Fuzz(func(t *testing.T, sheetData string) {
		table, err := parse("q.xlsx", archive(t, sheetData), questionColumns)
		if err == nil && len(table.Columns) == 0 {
			t.Fatal("a table with no columns")
		}
	})
}
