package labelfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// newColumns put the variant last, where someone who fills in the first need not see it.
var newColumns = []string{"pass", "prompt", "expected", "answer", "note", "question", "repetition", idColumn, "variant"}

const (
	// byteOrderMark makes Excel read UTF-8.
	byteOrderMark = "\ufeff"
	// longestCell is in characters. Excel's cells hold 32,767.
	longestCell = 30_000
)

// An Entry is a row to add.
type Entry struct {
	Mark                     Mark
	Prompt, Expected, Answer string
	// HasAnswer is false where the source holds none.
	HasAnswer bool

	variant, question string
	repetition        int
	id                trialID
}

// Entries makes a blank row for each of some trials.
func (s Source) Entries(cells []trial.Cell) ([]Entry, error) {
	exchanges, err := s.Exchanges(cells)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(cells))
	for i, cell := range cells {
		t := &s.Set.Trials[cell]
		exchange, held := exchanges[cell]
		entries[i] = Entry{
			Prompt: exchange.Prompt, Answer: exchange.Answer, HasAnswer: held,
			variant: t.Variant, question: t.Question, repetition: t.Repetition, id: s.idOf(cell, exchanges),
		}
	}
	return entries, nil
}

// A Sheet is the text of a file of labels. It changes only by whole rows of sweep's own, so
// whatever a person typed stays as it is, where it is.
type Sheet struct {
	Text  string
	table *dataset.Table
}

// OpenSheet reads the file at path as it is now, or starts one if there is none.
func OpenSheet(path string) (*Sheet, error) {
	notCSV := fmt.Errorf("%s: sweep adds labels only to a CSV file; save it as one, or name one", path)
	table, err := readTable(path)
	if errors.Is(err, fs.ErrNotExist) {
		separator, known := map[string]byte{".csv": ',', ".tsv": '\t'}[strings.ToLower(filepath.Ext(path))]
		if !known {
			return nil, notCSV
		}
		return &Sheet{
			Text:  byteOrderMark + strings.Join(newColumns, string(separator)) + "\n",
			table: &dataset.Table{Columns: newColumns, Separator: separator},
		}, nil
	}
	if err != nil {
		return nil, err
	}
	if table.Separator == 0 {
		return nil, notCSV
	}
	for _, name := range []string{"repetition", idColumn} {
		if _, ok := table.Column(name); !ok {
			return nil, fmt.Errorf("%s has no %s column, which ties a new label to its answer; "+
				"add an empty column of that name, or name another file", path, name)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := dataset.DecodeText(data)
	return &Sheet{Text: byteOrderMark + text, table: table}, err
}

// Add puts rows at the end.
func (s *Sheet) Add(entries ...Entry) {
	var text strings.Builder
	text.WriteString(s.Text)
	if !strings.HasSuffix(s.Text, "\n") && !strings.HasSuffix(s.Text, "\r") {
		text.WriteString(s.lineEnd())
	}
	for _, entry := range entries {
		text.WriteString(s.row(entry))
	}
	s.Text = text.String()
}

// Remove takes out a row that Add wrote, if nobody has changed it since.
func (s *Sheet) Remove(entry Entry) error {
	row := s.row(entry)
	at := strings.LastIndex(s.Text, row)
	if at < 1 || !slices.Contains([]byte("\r\n"), s.Text[at-1]) {
		return errors.New("the label's row has been edited since; change it in the file")
	}
	s.Text = s.Text[:at] + s.Text[at+len(row):]
	return nil
}

// lineEnd is that of the first line.
func (s *Sheet) lineEnd() string {
	switch at := strings.IndexAny(s.Text, "\r\n"); {
	case at < 0:
		return "\n"
	case strings.HasPrefix(s.Text[at:], "\r\n"):
		return "\r\n"
	default:
		return s.Text[at : at+1]
	}
}

func (s *Sheet) row(entry Entry) string {
	separator := string(s.table.Separator)
	cells := make([]string, max(len(s.table.Columns), s.table.Width))
	for name, text := range map[string]string{
		"variant": entry.variant, "question": entry.question, "repetition": strconv.Itoa(entry.repetition),
		"pass": string(entry.Mark), idColumn: entry.id.String(),
		"prompt":   format.Clip(entry.Prompt, longestCell),
		"expected": format.Clip(entry.Expected, longestCell),
		"answer":   format.Clip(entry.Answer, longestCell),
	} {
		i, ok := s.table.Column(name)
		if !ok {
			continue
		}
		cells[i] = trialfile.Quote(text)
		if !strings.HasPrefix(cells[i], `"`) && strings.Contains(cells[i], separator) {
			cells[i] = `"` + cells[i] + `"`
		}
	}
	return strings.Join(cells, separator) + s.lineEnd()
}
