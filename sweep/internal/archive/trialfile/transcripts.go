package trialfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/snappy"

	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// holdsTranscripts tells an export from another program's file that has such keys.
func holdsTranscripts(rows *dataset.Reader) bool {
	has := func(name string) bool { return slices.Contains(rows.Columns, name) }
	return rows.Keyed && has("outcome") && has("stop_reason") && slices.ContainsFunc([]string{"steps", "checks"}, has)
}

// transcripts implement [trial.Transcripts] over a JSONL export. The file may be compressed or UTF-16, which
// cannot be read from the middle, so at the first request its transcripts are copied to a temporary file.
type transcripts struct {
	path string
	read os.FileInfo // as the file was when its trials were read
	set  *trial.Set

	mu      sync.Mutex
	copied  *os.File
	offsets []int64 // where each trial's starts in copied, and where the last ends
}

// transcriptCells are a row's text, as it is kept in the temporary file.
type transcriptCells struct {
	Prompt, Answer, Error, Detail  string
	Checks, Steps, Warnings, Cells string // JSON, or empty
	UserInstructions, State, Given string
}

func (t *transcripts) Record(cell trial.Cell) (*result.Record, error) {
	cells, err := t.cells(cell)
	if err != nil {
		return nil, err
	}
	record := &result.Record{Trial: t.set.Trials[cell], Prompt: cells.Prompt, Answer: cells.Answer, Detail: cells.Detail}
	record.UserInstructions = cells.UserInstructions
	if json.Valid([]byte(cells.State)) {
		record.State = json.RawMessage(cells.State)
	}
	record.Axes = t.set.AxesOf(t.set.Variant(record.Variant))
	if record.Outcome == result.Error && cells.Error != "" {
		record.Error = cells.Error
	}
	err = errors.Join(
		decodeCell("warnings", cells.Warnings, &record.Warnings),
		decodeCell("checks", cells.Checks, &record.Grades),
		decodeCell("cells", cells.Cells, &record.Cells),
		decodeCell("given", cells.Given, &record.Given),
		decodeCell("steps", cells.Steps, &record.Steps),
	)
	if err != nil {
		record.Warnings = append(record.Warnings, err.Error())
	}
	return record, nil
}

func decodeCell[T any](name, cell string, into *T) error {
	if cell != "" && json.Unmarshal([]byte(cell), into) != nil {
		*into = *new(T)
		return fmt.Errorf("the file's %s are not as sweep exports them, and are left out", name)
	}
	return nil
}

func (t *transcripts) Answers(cells []trial.Cell) ([]string, error) {
	row, err := t.cells(cells[0])
	return []string{row.Answer}, err
}

func (t *transcripts) cells(cell trial.Cell) (transcriptCells, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var cells transcriptCells
	if t.copied == nil {
		if err := t.copyAll(); err != nil {
			return cells, errors.Join(fmt.Errorf("reading the transcripts of %s: %w", t.path, err), t.discard())
		}
	}
	block := make([]byte, t.offsets[cell+1]-t.offsets[cell])
	if _, err := t.copied.ReadAt(block, t.offsets[cell]); err != nil {
		return cells, err
	}
	data, err := snappy.Decode(nil, block)
	if err == nil {
		err = json.Unmarshal(data, &cells)
	}
	return cells, err
}

var errChanged = errors.New("the file has changed since its trials were read; run the command again")

func (t *transcripts) copyAll() error {
	rows, err := dataset.Open(t.path, dataset.Options{Want: requiredColumns})
	if err != nil {
		return err
	}
	defer rows.Close()
	if t.copied, err = os.CreateTemp("", "sweep-transcripts-"); err != nil {
		return err
	}
	_ = os.Remove(t.copied.Name()) // so that no way of ending leaves it behind; on Windows, Close removes it
	t.offsets = []int64{0}
	for range t.set.Trials {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return errChanged
		}
		if err != nil {
			return err
		}
		data, _ := json.Marshal(transcriptCellsOf(rows.Columns, row)) // only text, which always encodes
		size, err := t.copied.Write(snappy.Encode(nil, data))
		if err != nil {
			return err
		}
		t.offsets = append(t.offsets, t.offsets[len(t.offsets)-1]+int64(size))
	}
	now, err := os.Stat(t.path)
	if err == nil && (now.Size() != t.read.Size() || !now.ModTime().Equal(t.read.ModTime())) {
		return errChanged
	}
	return err
}

func transcriptCellsOf(columns []string, row dataset.Row) transcriptCells {
	cell := func(name string) string {
		if i := slices.Index(columns, name); i >= 0 {
			return row.Cells[i]
		}
		return ""
	}
	return transcriptCells{
		Prompt: cell("prompt"), Answer: cell("answer"), Error: strings.TrimSpace(cell("error")), Detail: cell("detail"),
		Checks: cell("checks"), Steps: cell("steps"), Warnings: cell("warnings"), Cells: cell("cells"),
		UserInstructions: cell("user_instructions"), State: cell("state"), Given: cell("given"),
	}
}

// Close removes the temporary file.
func (t *transcripts) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.discard()
}

func (t *transcripts) discard() error {
	if t.copied == nil {
		return nil
	}
	err := t.copied.Close()
	_ = os.Remove(t.copied.Name()) // it is gone already, except on Windows
	t.copied = nil
	return err
}
