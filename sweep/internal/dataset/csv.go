package dataset

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
)

// records splits delimited text into rows. encoding/csv will not do: it takes no
// CR line ends, and no quote within a bare cell unless it also forgives an unclosed one.
type records struct {
	lines     *lines
	separator byte
	padded    bool // spaces follow each separator
	crLines   bool // rows end in CR alone
	width     int  // of the last row
}

func (c *records) next() (Row, error) {
	rest, err := c.lines.next()
	if err != nil {
		return Row{}, err
	}
	if c.lines.number == 1 {
		c.crLines = c.lines.bareCR
	}
	row := Row{Line: c.lines.number, Cells: make([]string, 0, c.width)}
	for {
		var cell string
		if cell, rest, err = c.cell(rest); err != nil {
			return Row{}, err
		}
		row.Cells = append(row.Cells, cell)
		if len(row.Cells) > 4*maxColumns { // a spreadsheet may save all its empty columns
			return Row{}, &lineError{row.Line, errTooManyColumns}
		}
		if rest == "" {
			c.width = len(row.Cells)
			return row, nil
		}
		rest = rest[1:]
		if c.padded {
			rest = strings.TrimLeft(rest, " ")
		}
	}
}

// cell reads one cell. What is left of the line is empty or starts with a separator.
func (c *records) cell(line string) (cell, rest string, err error) {
	if strings.HasPrefix(line, `"`) {
		start := c.lines.number
		if cell, rest, err = c.quoted(line[1:]); err != nil {
			return "", "", err
		}
		rest = strings.TrimLeft(rest, " ")
		if rest == "" || rest[0] == c.separator {
			return cell, rest, nil
		}
		// Tab-separated files often have no quoting, so there a quote may be plain text.
		if c.separator != '\t' || c.lines.number != start {
			return "", "", errorAt(start, `text follows the quote that ends a cell; `+
				`put the whole cell in quotes, and write each quote within it as ""`)
		}
	}
	if end := strings.IndexByte(line, c.separator); end >= 0 {
		return line[:end], line[end:], nil
	}
	return line, "", nil
}

// quoted reads up to the closing quote, over as many lines as it takes. The file's own line
// ends become LF, so that a checkout on Windows asks the same questions as one on Linux.
func (c *records) quoted(line string) (cell, rest string, err error) {
	var text strings.Builder
	for start := c.lines.number; ; {
		before, after, found := strings.Cut(line, `"`)
		switch {
		case found && strings.HasPrefix(after, `"`):
			text.WriteString(line[:len(before)+1])
			line = after[1:]
			continue
		case found && text.Len() == 0:
			return before, after, nil
		case found:
			text.WriteString(before)
			return text.String(), after, nil
		}
		text.WriteString(line)
		if c.lines.bareCR && !c.crLines {
			text.WriteByte('\r')
		} else {
			text.WriteByte('\n')
		}
		line, err = c.lines.next()
		if errors.Is(err, io.EOF) || text.Len() > maxRowBytes {
			return "", "", errorAt(start,
				`a quote opens a cell and is never closed; close it, and write each quote within it as ""`)
		}
		if err != nil {
			return "", "", err
		}
	}
}

// A layout is how a delimited file is written.
type layout struct {
	separator  byte
	padded     bool
	headerLine int
}

// separatorsOf lists the likely separators, best first. hinted says that the first line names the only one.
func separatorsOf(start []byte, ext string) (separators []byte, hinted bool) {
	// Excel's way of naming the separator.
	hint := regexp.MustCompile(`^(?i)"?sep=([[:punct:]\t ])"?[,;\t]*[\r\n]`).FindSubmatch(start[:min(len(start), 256)])
	switch {
	case hint != nil:
		return hint[1], true
	case ext == ".tsv" || ext == ".tab":
		return []byte("\t,;|"), false
	}
	return []byte(",;\t|"), false
}

// sniffWidth keeps the separator that gives the most rows of a known width. Its header line is the first row's.
func sniffWidth(start []byte, ext string, width int) layout {
	separators, hinted := separatorsOf(start, ext)
	best := layout{separator: separators[0], headerLine: 1}
	switch {
	case hinted:
		best.headerLine = 2
	case width > 1:
		separators = []byte("\t;|,") // among equals, the least likely to be part of a text or a number
	case ext != ".txt":
		separators = nil // any separator that the file lacks would fit, and hide a second column
	}
	most := 0
	for _, separator := range separators {
		fitting := 0
		for _, row := range sample(start, separator) {
			if len(row.Cells) >= width && usedWidth(row.Cells) <= width {
				fitting++
			}
		}
		if fitting > most {
			best.separator = separator
			most = fitting
		}
	}
	best.padded = isPadded(start, best)
	return best
}

// sniff tries each separator on the start of a file, and keeps the one that gives the best header.
func sniff(start []byte, ext string, want []string) layout {
	separators, hinted := separatorsOf(start, ext)
	best := layout{separator: separators[0], headerLine: 1}
	bestGuess := headerGuess{}
	for i, separator := range separators {
		rows := sample(start, separator)
		if hinted && len(rows) > 0 {
			rows = rows[1:]
		}
		if g := findHeader(rows, want); g.index >= 0 && (i == 0 || g.beats(bestGuess)) {
			best = layout{separator: separator, headerLine: rows[g.index].Line}
			bestGuess = g
		}
	}
	best.padded = isPadded(start, best)
	return best
}

func sample(start []byte, separator byte) []Row {
	c := records{lines: newLines(bytes.NewReader(start)), separator: separator, padded: true}
	var rows []Row
	for range headerSearchRows {
		row, err := c.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil { // a title need not be well quoted
			rows = append(rows, row)
		}
	}
	return rows
}

// isPadded reports whether the header has a space after each separator.
func isPadded(start []byte, l layout) bool {
	all := newLines(bytes.NewReader(start))
	var header string
	for range l.headerLine {
		header, _ = all.next() // sniffing has read these lines once
	}
	separator := string(rune(l.separator))
	header = strings.TrimRight(header, separator+" ")
	n := strings.Count(header, separator)
	return n > 0 && n == strings.Count(header, separator+" ")
}

func (r *Reader) startCSV(t text, ext string, opts Options) error {
	var l layout
	if opts.Columns == nil {
		l = sniff(t.peek(), ext, opts.Want)
	} else {
		l = sniffWidth(t.peek(), ext, len(opts.Columns))
	}
	c := &records{lines: newLines(t), separator: l.separator, padded: l.padded}
	for range l.headerLine - 1 {
		if _, err := c.lines.next(); err != nil {
			return err
		}
		c.crLines = c.lines.bareCR
	}
	header := Row{Line: 1, Cells: opts.Columns}
	if opts.Columns == nil {
		var err error
		if header, err = c.next(); err != nil {
			return err
		}
	}
	if blank(header.Cells) {
		return errors.New("the file has no header row")
	}
	if err := r.setHeader(header, opts); err != nil {
		return err
	}
	r.decimals.doubtPoint = l.separator == ';'
	rowWidth := rowWidth{
		header: len(header.Cells), named: len(r.Columns), separator: l.separator, given: opts.Columns != nil,
	}
	r.Separator = l.separator
	r.next = func() (Row, error) {
		row, err := c.next()
		if err != nil || blank(row.Cells) || r.repeatsHeader(row.Cells[:min(len(row.Cells), rowWidth.named)]) {
			return Row{}, err
		}
		if rowWidth.first.Line == 0 && isGivenHeader(row.Cells, opts.Columns) {
			return Row{}, nil
		}
		if err := rowWidth.check(row); err != nil {
			return Row{}, err
		}
		r.Width = len(row.Cells)
		row.Cells = slices.Clip(row.Cells[:rowWidth.named])
		return row, nil
	}
	return nil
}

// A rowWidth is how many cells the rows must have. All may end in a spare separator,
// but one row alone may not: its cells could have slipped by a column.
type rowWidth struct {
	header, named int // the header's cells, and those up to its last name
	separator     byte
	given         bool // the caller has named the columns
	first         Row
}

func (s *rowWidth) check(row Row) error {
	if s.first.Line == 0 {
		s.first = row
	}
	odd := row
	switch n := len(row.Cells); {
	case n < s.named, n > s.header && usedWidth(row.Cells) > s.named:
	case n == len(s.first.Cells):
		return nil
	case n == s.header:
		odd = s.first
	}
	if s.given {
		return errorAt(odd.Line, "the row has %s, but columns names %d; name each column, "+
			"and put quotes around a cell that holds %q",
			format.Plural(len(odd.Cells), "cell"), s.header, rune(s.separator))
	}
	if len(odd.Cells) < s.header {
		return errorAt(odd.Line, "the row has %d of the header's %d cells; "+
			"add the missing ones, or put quotes around a cell that spans lines", len(odd.Cells), s.header)
	}
	return errorAt(odd.Line, "the row has %d cells, but the header has %d; put quotes around a cell that holds %q",
		len(odd.Cells), s.header, rune(s.separator))
}
