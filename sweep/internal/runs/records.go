package runs

import (
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// Rows yields each trial that has an outcome, in the grid's order, with its
// answer and without its transcript. The record is reused.
func (r *Run) Rows(yield func(*result.Record) error) error {
	var (
		record  result.Record
		answers []string
		variant = -1
	)
	for i := range r.cells {
		c := Cell(i)
		if !r.decided(c) {
			continue
		}
		if v, _, _ := r.Split(c); v != variant {
			variant, record.Axes = v, r.AxesOf(v)
		}
		record.Trial, record.Answer = r.trials[c], r.cells[c].shortAnswer
		if r.cells[c].longAnswer {
			if len(answers) == 0 {
				var err error
				if answers, err = r.Store.Answers(r.longAnswersFrom(c)); err != nil {
					return err
				}
			}
			record.Answer, answers = answers[0], answers[1:]
		}
		if err := yield(&record); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) longAnswersFrom(first Cell) []uint64 {
	const batch = 512
	var sequences []uint64
	for c := first; int(c) < len(r.cells) && len(sequences) < batch; c++ {
		if r.cells[c].longAnswer && r.decided(c) {
			sequences = append(sequences, r.cells[c].sequence)
		}
	}
	return sequences
}

// AllRecords yields each trial that has an outcome, with its transcript.
func (r *Run) AllRecords(yield func(*result.Record) error) error {
	for c := range r.cells {
		if r.decided(Cell(c)) {
			if err := r.yieldRecord(Cell(c), yield); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) yieldRecord(c Cell, yield func(*result.Record) error) error {
	record, err := r.Record(c)
	if err != nil {
		return err
	}
	return yield(record)
}

// Records yields the given trials with their transcripts, passing over those that were imported.
func (r *Run) Records(trials []*result.Trial, yield func(*result.Record) error) error {
	variants, questions := map[string]int{}, make(map[string]int, len(r.Questions))
	for v := range r.Variants {
		variants[r.Variants[v].Name] = v
	}
	for q := range r.Questions {
		questions[r.Questions[q].ID] = q
	}
	for _, trial := range trials {
		v, stored := variants[trial.Variant]
		if !stored {
			continue
		}
		if err := r.yieldRecord(r.Cell(v, questions[trial.Question], trial.Repetition-1), yield); err != nil {
			return err
		}
	}
	return nil
}

// Record loads the whole of a trial that is not Missing.
func (r *Run) Record(c Cell) (*result.Record, error) {
	v, _, _ := r.Split(c)
	variant := &r.Variants[v]
	detail, err := r.Store.Detail(r.cells[c].sequence)
	if err != nil {
		return nil, err
	}
	record := NewRecord(r.trials[c], Restore(detail, &variant.Definition))
	record.Axes = r.AxesOf(v)
	first, checks := r.gradesAt(c)
	for i, grade := range r.grades[first : first+len(checks)] {
		if grade.sequence == 0 {
			continue
		}
		explained := detail
		if grade.sequence != r.cells[c].sequence {
			if explained, err = r.Store.Detail(grade.sequence); err != nil {
				return nil, err
			}
		}
		record.Grades = append(record.Grades, result.Grade{
			Check: checks[i].Label, Outcome: grade.outcome(), Score: grade.score,
			Reason: explained.Reasons[variant.GradeKey(&checks[i])],
		})
	}
	return record, nil
}

func (g grade) outcome() result.Outcome {
	switch {
	case g.broke:
		return result.Error
	case g.passed:
		return result.Pass
	}
	return result.Fail
}

// NewRecord joins a trial to its transcript.
func NewRecord(trial result.Trial, instance *loop.Instance) *result.Record {
	record := &result.Record{Trial: trial, Answer: instance.Answer, Detail: instance.Detail, Steps: instance.Steps, Warnings: instance.Warnings}
	if len(instance.Goal.Turns) > 0 {
		record.Prompt = instance.Goal.Turns[0]
	}
	return record
}

// ServerNames lists a definition's servers, for [store.Detail].
func ServerNames(definition *loop.Definition) []string {
	var names []string
	for _, server := range definition.Servers {
		names = append(names, server.Name)
	}
	return names
}

// Restore returns a stored instance with the names and prices that its definition has now.
func Restore(detail store.Detail, definition *loop.Definition) *loop.Instance {
	instance := detail.Instance
	if instance == nil {
		return &loop.Instance{}
	}
	for i := range instance.Steps {
		step := &instance.Steps[i]
		if step.Usage != nil {
			step.CostUSD = nil
			if price := definition.Model.Price; price != nil {
				step.CostUSD = new(price.Cost(*step.Usage).Total())
			}
		}
		if step.Call == nil {
			continue
		}
		if place := slices.Index(detail.Servers, step.Call.Server); place >= 0 && place < len(definition.Servers) {
			server := &definition.Servers[place]
			step.Call.Server = server.Name
			step.CostUSD = new(float64(step.Call.Attempts) * server.ToolPrices[step.Call.Tool])
		}
	}
	return instance
}
