package archive

import (
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Answers implements [trial.Transcripts]. A short answer needs no reading, and an imported trial has none.
func (r *Run) Answers(cells []trial.Cell) ([]string, error) {
	var sequences []uint64
	for _, c := range cells {
		if r.holds(c) && r.cells[c].longAnswer {
			sequences = append(sequences, r.cells[c].sequence)
		}
	}
	var long []string
	if len(sequences) > 0 {
		var err error
		if long, err = r.Store.Answers(sequences); err != nil {
			return nil, err
		}
	}
	answers := make([]string, 0, len(cells))
	for _, c := range cells {
		switch {
		case !r.holds(c):
			answers = append(answers, "")
		case !r.cells[c].longAnswer:
			answers = append(answers, r.cells[c].shortAnswer)
		case len(long) == 0:
			return answers, nil
		default:
			answers = append(answers, long[0])
			long = long[1:]
		}
	}
	return answers, nil
}

// holds reports whether a set's cell is the grid's own, and not imported.
func (r *Run) holds(c trial.Cell) bool { return int(c) < len(r.cells) }

// Record implements [trial.Transcripts], for a trial that is not Missing.
func (r *Run) Record(c trial.Cell) (*result.Record, error) {
	if !r.holds(c) {
		return nil, nil
	}
	v, q, _ := r.Split(c)
	variant := &r.Variants[v]
	detail, err := r.Store.Detail(r.cells[c].sequence)
	if err != nil {
		return nil, err
	}
	instance := Restore(detail, &variant.Definition)
	r.repriceUser(q, instance)
	record := trial.NewRecord(r.trials[c], instance)
	record.Axes = r.AxesOf(v)
	record.Derived = r.cells[c].derived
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
			Reason: explained.Reasons[variant.GradeKeyAt(&checks[i], int(grade.version))],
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

// Restore returns a stored instance with the names and prices that its definition has now.
func Restore(detail store.Detail, definition *loop.Definition) *loop.Instance {
	instance := detail.Instance
	if instance == nil {
		return &loop.Instance{}
	}
	for i := range instance.Steps {
		step := &instance.Steps[i]
		if step.Usage != nil && !step.ByUser {
			repriceStep(step, definition.ForModel(step.ModelKey).Price())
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

func repriceStep(step *loop.Step, price *loop.Price) {
	if step.Usage == nil {
		return
	}
	step.CostUSD = step.Usage.BilledUSD
	if price != nil {
		step.CostUSD = new(price.Cost(*step.Usage).Total())
	}
}

func (g *Grid) eachGrade(c trial.Cell, visit func(check string, outcome result.Outcome, score float64)) {
	if int(c) >= len(g.cells) { // imported
		return
	}
	first, checks := g.gradesAt(c)
	for i, grade := range g.grades[first : first+len(checks)] {
		if grade.sequence != 0 {
			visit(checks[i].Label, grade.outcome(), grade.score)
		}
	}
}
