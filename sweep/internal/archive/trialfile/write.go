// Package trialfile writes trials one to a row, and reads such files, ours and other tools', for analysis.
package trialfile

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	axisPrefix        = "axis."
	simulatedColumn   = "simulated"
	droppedColumn     = "dropped_after_trials"
	againstColumn     = "compared_with"
	questionsColumn   = "planned_questions"
	repetitionsColumn = "planned_repetitions"
	partColumn        = "experiment_part"
	userCostColumn    = "user_cost_usd"
)

// firstMeasurements are those of the first release. Later ones come after every other column, so that none moves.
const firstMeasurements = 13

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
	// Groups, if set, adds a column of each question's group.
	Groups map[string]string
	// Tags, if set, adds a column of each question's tags.
	Tags map[string][]string
	// ScoredCheck, if set, adds a column of that check's score.
	ScoredCheck string
	// HasUsers adds a column of what simulated users cost.
	HasUsers bool

	held       map[string]bool // the questions of a holdout's test, or nil
	holdoutUse int
	search     *trial.Searched
	earlyOrder map[string]int // by question, or nil
	optimized  bool
	part       string
	hasRetries bool
	retriedBy  []string // of the next row
	hasDerived bool
	hasShares  bool
	share      trial.Share // of the next row
	withoutRow trial.Share // until the first row takes it

	out     *bufio.Writer
	syntax  syntax
	axes    []string
	started bool
	row     row
}

// A syntax is how a row's values are spelled.
type syntax interface {
	header(buf []byte, columns []string) []byte
	before(buf []byte, column int) []byte
	text(buf []byte, text string) []byte
	unknown(buf []byte) []byte
	tags(buf []byte, tags []string) []byte
	end(buf []byte, record *result.Record) ([]byte, error)
}

// NewWriter returns a Writer for "csv" or "jsonl", with a column for each axis.
func NewWriter(w io.Writer, name string, axes []string) (*Writer, error) {
	writer := &Writer{out: bufio.NewWriterSize(w, 64<<10), axes: axes}
	switch name {
	case "csv":
		writer.syntax = csvFormat{}
	case "jsonl":
		writer.syntax = &jsonlFormat{}
	default:
		return nil, fmt.Errorf("unknown format %q; use csv or jsonl", name)
	}
	return writer, nil
}

// columns lists the names of what Write writes, in its order.
func (w *Writer) columns() []string {
	others := slices.DeleteFunc(result.MeasurementNames()[:firstMeasurements], func(name string) bool {
		return name == "cost_usd"
	})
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
	if w.Groups != nil {
		columns = append(columns, groupColumn)
	}
	if w.ScoredCheck != "" {
		columns = append(columns, trial.CheckPrefix+w.ScoredCheck)
	}
	if w.Tags != nil {
		columns = append(columns, tagsColumn)
	}
	if w.held != nil {
		columns = append(columns, holdoutColumn)
	}
	if w.optimized {
		columns = append(columns, optimizedColumn)
	}
	if w.HasUsers {
		columns = append(columns, userCostColumn)
	}
	if w.search != nil {
		columns = append(columns, searchColumn)
	}
	if w.earlyOrder != nil {
		columns = append(columns, earlyColumn)
	}
	if w.hasDerived {
		columns = append(columns, derivedColumn)
	}
	if w.hasShares {
		columns = append(columns, shareColumns[:]...)
	}
	if w.part != "" {
		columns = append(columns, partColumn)
	}
	if w.hasRetries {
		columns = append(columns, retryColumn)
	}
	return append(columns, result.MeasurementNames()[firstMeasurements:]...)
}

func (w *Writer) start() error {
	if w.started {
		return nil
	}
	w.started = true
	_, err := w.out.Write(w.syntax.header(nil, w.columns()))
	return err
}

// Write adds one trial.
func (w *Writer) Write(record *result.Record) error {
	if err := w.start(); err != nil {
		return err
	}
	w.row = row{syntax: w.syntax, buf: w.row.buf[:0]}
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
	if w.Groups != nil {
		w.row.text(w.Groups[record.Question])
	}
	if w.ScoredCheck != "" {
		w.row.number(record.CheckScore)
	}
	if w.Tags != nil {
		w.row.buf = w.syntax.tags(w.row.next(), w.Tags[record.Question])
	}
	w.writeHoldout(record.Question)
	if w.HasUsers {
		w.row.number(record.UserCostUSD)
	}
	w.writeSearch(record.Variant)
	if w.earlyOrder != nil {
		w.row.count(w.earlyOrder[record.Question])
	}
	w.writeSpend(record.Derived)
	if w.part != "" {
		w.row.text(w.part)
	}
	if w.hasRetries {
		w.row.buf = w.syntax.tags(w.row.next(), w.retriedBy)
	}
	for _, measurement := range record.All()[firstMeasurements:] {
		w.row.number(*measurement)
	}
	var err error
	if w.row.buf, err = w.syntax.end(w.row.buf, record); err != nil {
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
	syntax syntax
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
	for _, measurement := range t.All()[:firstMeasurements] {
		if measurement != &t.CostUSD {
			r.number(*measurement)
		}
	}
	r.number(t.JudgeCostUSD)
}

func (r *row) next() []byte {
	r.column++
	return r.syntax.before(r.buf, r.column-1)
}

func (r *row) text(text string) { r.buf = r.syntax.text(r.next(), text) }

func (r *row) count(n int) { r.buf = strconv.AppendInt(r.next(), int64(n), 10) }

func (r *row) number(n result.Number) {
	switch v := n.Float(); {
	case !n.IsKnown():
		r.buf = r.syntax.unknown(r.next())
	case v == float64(int32(v)):
		r.count(int(v))
	default:
		r.buf = strconv.AppendFloat(r.next(), v, 'f', -1, 64)
	}
}
