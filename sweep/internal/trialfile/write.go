// Package trialfile writes trials one to a row, and reads such files, ours and other tools', for analysis.
package trialfile

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sweep/sweep/sweep/result"
)

const (
	axisPrefix        = "axis."
	simulatedColumn   = "simulated"
	droppedColumn     = "dropped_after_trials"
	againstColumn     = "compared_with"
	questionsColumn   = "planned_questions"
	repetitionsColumn = "planned_repetitions"
)

// A Writer writes trials as CSV or JSONL. Set its fields before the first Write.
type Writer struct {
	// Simulated adds a column that marks every row as coming from a simulated model.
	Simulated bool
	// Dropped holds the variants that a race dropped, by name. If there are any, a
	// column marks their rows, so that a reader does not take them for a full sample.
	Dropped map[string]*result.Drop
	// Against, if set, adds a column that names each variant's counterpart, for a reader would take the first.
	Against map[string]string
	// Questions and Repetitions, if set, add columns that give the size of an experiment whose trials are not all there.
	Questions, Repetitions int

	out     *bufio.Writer
	format  format
	axes    []string
	started bool
	row     row
}

// A format is how a row's values are spelled.
type format interface {
	header(buf []byte, columns []string) []byte
	before(buf []byte, column int) []byte
	text(buf []byte, text string) []byte
	unknown(buf []byte) []byte
	end(buf []byte, record *result.Record) ([]byte, error)
}

// NewWriter returns a Writer for "csv" or "jsonl", with a column for each axis.
func NewWriter(w io.Writer, format string, axes []string) (*Writer, error) {
	writer := &Writer{out: bufio.NewWriterSize(w, 64<<10), axes: axes}
	switch format {
	case "csv":
		writer.format = csvFormat{}
	case "jsonl":
		writer.format = &jsonlFormat{}
	default:
		return nil, fmt.Errorf("unknown format %q; use csv or jsonl", format)
	}
	return writer, nil
}

// columns lists the names of what Write writes, in its order.
func (w *Writer) columns() []string {
	others := slices.DeleteFunc(result.MeasurementNames(), func(name string) bool { return name == "cost_usd" })
	columns := slices.Concat(
		[]string{"variant", "question", "repetition", "pass", "cost_usd", "outcome", "stop_reason"},
		others, []string{"judge_cost_usd", "answer"})
	for _, axis := range w.axes {
		columns = append(columns, axisPrefix+axis)
	}
	if len(w.Dropped) > 0 {
		columns = append(columns, droppedColumn)
	}
	if w.Against != nil {
		columns = append(columns, againstColumn)
	}
	if w.Questions > 0 {
		columns = append(columns, questionsColumn, repetitionsColumn)
	}
	if w.Simulated {
		columns = append(columns, simulatedColumn)
	}
	return columns
}

func (w *Writer) start() error {
	if w.started {
		return nil
	}
	w.started = true
	_, err := w.out.Write(w.format.header(nil, w.columns()))
	return err
}

// Write adds one trial.
func (w *Writer) Write(record *result.Record) error {
	if err := w.start(); err != nil {
		return err
	}
	w.row = row{format: w.format, buf: w.row.buf[:0]}
	w.row.trial(&record.Trial)
	w.row.text(record.Answer)
	for _, axis := range w.axes {
		w.row.text(record.Axes[axis])
	}
	if drop := w.Dropped[record.Variant]; drop != nil {
		w.row.count(drop.After)
	} else if len(w.Dropped) > 0 {
		w.row.number(result.Number{})
	}
	if w.Against != nil {
		w.row.text(w.Against[record.Variant])
	}
	if w.Questions > 0 {
		w.row.count(w.Questions)
		w.row.count(w.Repetitions)
	}
	if w.Simulated {
		w.row.count(1)
	}
	var err error
	if w.row.buf, err = w.format.end(w.row.buf, record); err != nil {
		return err
	}
	_, err = w.out.Write(w.row.buf)
	return err
}

// Flush writes what is buffered. A CSV with no trials still gets its header.
func (w *Writer) Flush() error {
	if err := w.start(); err != nil {
		return err
	}
	return w.out.Flush()
}

// A row is the text of one trial, as it is built.
type row struct {
	format format
	buf    []byte
	column int
}

func (r *row) trial(t *result.Trial) {
	r.text(t.Variant)
	r.text(t.Question)
	r.count(t.Repetition)
	switch t.Outcome {
	case result.Pass:
		r.count(1)
	case result.Fail:
		r.count(0)
	default:
		r.number(result.Number{})
	}
	r.number(t.CostUSD)
	r.text(string(t.Outcome))
	r.text(string(t.StopReason))
	for _, measurement := range t.All() {
		if measurement != &t.CostUSD {
			r.number(*measurement)
		}
	}
	r.number(t.JudgeCostUSD)
}

func (r *row) next() []byte {
	r.column++
	return r.format.before(r.buf, r.column-1)
}

func (r *row) text(text string) { r.buf = r.format.text(r.next(), text) }

func (r *row) count(n int) { r.buf = strconv.AppendInt(r.next(), int64(n), 10) }

func (r *row) number(n result.Number) {
	switch v := n.Float(); {
	case !n.IsKnown():
		r.buf = r.format.unknown(r.next())
	case v == float64(int32(v)):
		r.count(int(v))
	default:
		r.buf = strconv.AppendFloat(r.next(), v, 'f', -1, 64)
	}
}
