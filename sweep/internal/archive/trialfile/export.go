package trialfile

import (
	"cmp"
	"io"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Export writes one row for each of a set's trials, as "csv" or "jsonl". JSONL rows hold their transcripts.
func Export(w io.Writer, syntax string, set *trial.Set) error {
	writer, err := NewWriter(w, syntax, set.AxisNames())
	if err != nil {
		return err
	}
	writer.mark(set)
	writer.markHeld(set)
	writer.markEarlyOrder(set)
	writer.markSpend(set)
	if err := writeRows(writer, syntax, set); err != nil {
		return err
	}
	if held := set.Held(); held != nil {
		if err := writeRows(writer, syntax, held); err != nil {
			return err
		}
	}
	return writer.Flush()
}

func writeRows(writer *Writer, syntax string, set *trial.Set) error {
	e := exporter{set: set, writer: writer, axes: map[string]map[string]string{}}
	for v := range set.Variants {
		e.axes[set.Variants[v].Name] = set.AxesOf(&set.Variants[v])
	}
	write := e.withAnswers
	if syntax == "jsonl" {
		write = e.withTranscripts
	}
	const batchSize = 512
	var batch []trial.Cell
	for cell := range set.All() {
		batch = append(batch, cell)
		if len(batch) == batchSize {
			if err := write(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return write(batch)
}

type exporter struct {
	set    *trial.Set
	writer *Writer
	axes   map[string]map[string]string // by variant
	row    result.Record
}

func (e *exporter) summary(cell trial.Cell, answer string) *result.Record {
	e.row.Trial = e.set.Trials[cell]
	e.row.Axes = e.axes[e.row.Variant]
	e.row.Answer = answer
	return &e.row
}

func (e *exporter) write(cell trial.Cell, record *result.Record) error {
	record.Derived = e.set.Derived[cell]
	e.writer.retriedBy = e.set.RetriedBy[cell]
	e.writer.share = e.set.Shares.Of(cell, &e.set.Trials[cell])
	return e.writer.Write(record)
}

func (e *exporter) withAnswers(cells []trial.Cell) (err error) {
	for len(cells) > 0 {
		var answers []string
		if e.set.Transcripts == nil {
			answers = make([]string, len(cells))
		} else if answers, err = e.set.Transcripts.Answers(cells); err != nil {
			return err
		}
		for i, answer := range answers {
			if err := e.write(cells[i], e.summary(cells[i], answer)); err != nil {
				return err
			}
		}
		cells = cells[len(answers):]
	}
	return nil
}

func (e *exporter) withTranscripts(cells []trial.Cell) error {
	for _, cell := range cells {
		record, err := e.set.Record(cell)
		if err != nil {
			return err
		}
		if record == nil {
			record = e.summary(cell, "")
		}
		if err := e.write(cell, record); err != nil {
			return err
		}
	}
	return nil
}

// mark has the writer mark its rows with what they cannot show of their experiment.
func (w *Writer) mark(set *trial.Set) {
	w.Simulated = set.Simulated
	w.search = set.Search
	w.part = set.Part
	w.hasRetries = len(set.RetriedBy) > 0
	w.ScoredCheck = set.ScoredCheck
	w.HasUsers = set.HasUsers
	if len(set.Tags) > 0 {
		w.Tags = map[string][]string{}
		for q, tags := range set.Tags {
			w.Tags[set.Questions[q]] = tags
		}
	}
	if len(set.Groups) > 0 {
		w.Groups = map[string]string{}
		for q, id := range set.Questions {
			w.Groups[id] = set.Groups[q]
		}
	}
	w.Dropped = map[string]*result.Drop{}
	against := map[string]string{}
	usual := true
	for v := range set.Variants {
		variant := &set.Variants[v]
		if variant.Dropped != nil {
			w.Dropped[variant.Name] = variant.Dropped
		} else if set.Planned && len(variant.Cells()) < len(set.Questions)*set.Repetitions {
			w.Questions = len(set.Questions)
			w.Repetitions = set.Repetitions
		}
		counterpart := cmp.Or(variant.Against, set.Baseline)
		if counterpart != "" && counterpart != variant.Name && !variant.Reference {
			against[variant.Name] = counterpart
			usual = usual && counterpart == set.Variants[0].Name && variant.Against == ""
		}
	}
	if !usual {
		w.Against = against
	}
}
