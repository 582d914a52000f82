package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/analysis/explain"
	"github.com/sweep/sweep/sweep/internal/analysis/optimize"
	"github.com/sweep/sweep/sweep/internal/analysis/race"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A Buyer pays for what a search needs and the store lacks.
type Buyer interface {
	// Run returns once each cell has been run, or else with why not.
	Run([]trial.Cell) error
	// Ask has the proposer answer, and stores that under key.
	Ask(key trial.Key, prompt string) (Answer, error)
	// Charged is what the run has spent so far.
	Charged() float64
}

// An Answer is the proposer's, as it is stored.
type Answer struct {
	Text string `json:"text"`
	// Short says why the model did not finish, if it did not.
	Short string  `json:"short,omitempty"`
	USD   float64 `json:"usd"`
}

// errNotStored is how a search with no buyer says that it would have to pay.
var errNotStored = errors.New("the search needs more than is stored")

// A optimizeWorld shows a search an experiment's choosing questions.
type optimizeWorld struct {
	*Experiment
	buyer Buyer // nil in a plan

	memory  *optimize.Memory
	reasons map[trial.Cell]string // what the checks said of a failure, in lower case
	texts   map[int][]optimize.Text
	allowed []bool // by variant, until more trials have run
	failure error  // of a method that can return none
}

func (w *optimizeWorld) Run(cells []optimize.Cell) error {
	var needed []trial.Cell
	for _, c := range cells {
		if cell := w.cellOf(c); w.Need(cell) != Nothing {
			needed = append(needed, cell)
		}
	}
	w.allowed = nil
	switch {
	case len(needed) == 0 || w.failure != nil:
		return w.failure
	case w.buyer == nil:
		return errNotStored
	}
	return w.buyer.Run(needed)
}

func (w *optimizeWorld) Outcome(c optimize.Cell) optimize.Outcome {
	m := w.Manifest
	t := w.Grid.Trial(w.cellOf(c))
	minimize := "cost_usd"
	if m.Goal != nil {
		minimize = cmp.Or(m.Goal.Minimize, minimize)
	}
	measurement, _ := trial.MeasurementNamed(minimize) // checked with the files
	return optimize.Outcome{
		Graded: trial.IsGraded(t), Quality: m.Quality.Of(t), Cost: race.OutcomeOf(t, m.Quality, measurement).Cost,
		USD: trial.SpentOn(t),
	}
}

func (w *optimizeWorld) textsToRewrite(v int) []optimize.Text {
	if w.texts == nil {
		w.texts = map[int][]optimize.Text{}
	}
	if w.texts[v] == nil {
		w.texts[v] = w.textsOf(v, w.Spec.Optimize.Rewrite)
	}
	return w.texts[v]
}

func (w *optimizeWorld) text(v int, field string) optimize.Text {
	for _, text := range w.textsToRewrite(v) {
		if text.Field == field {
			return text
		}
	}
	return optimize.Text{Field: field}
}

func (w *optimizeWorld) Fields(v int) (fields []optimize.Field) {
	for _, text := range w.textsToRewrite(v) {
		fields = append(fields, optimize.Field{
			Name: text.Field, Local: text.Tool != nil, Length: len(text.Text),
		})
	}
	return fields
}

// Concerns goes by whether the trial called the tool, and whether its checks or errors name it.
func (w *optimizeWorld) Concerns(c optimize.Cell, field string) float64 {
	const merelyCalled = 0.4
	text := w.text(c.Variant, field)
	cell := w.cellOf(c)
	reasons := w.reasonsOf(cell)
	concern := 0.0
	for _, calls := range w.Grid.Trial(cell).Tools {
		if calls.Tool == text.Tool.Server+"/"+text.Tool.Name {
			concern = min(merelyCalled+float64(calls.Errors), 1)
		}
	}
	if strings.Contains(reasons, strings.ToLower(text.Tool.Name)) {
		concern = 1
	}
	if text.Parameter != "" && !strings.Contains(reasons, strings.ToLower(text.Parameter)) {
		concern /= 2
	}
	return concern
}

func (w *optimizeWorld) reasonsOf(c trial.Cell) string {
	if reasons, known := w.reasons[c]; known {
		return reasons
	}
	record, err := w.run().Record(c)
	if err != nil {
		w.failure = err
		return ""
	}
	brief := explain.BriefOf(record, nil)
	reasons := brief.FailedChecks
	for _, step := range brief.Steps {
		if step.IsError {
			reasons = append(reasons, step.Result)
		}
	}
	if w.reasons == nil {
		w.reasons = map[trial.Cell]string{}
	}
	w.reasons[c] = strings.ToLower(strings.Join(reasons, "\n"))
	return w.reasons[c]
}

// run reads the grid's transcripts.
func (w *optimizeWorld) run() *archive.Run { return &archive.Run{Grid: w.Grid, Store: w.Store} }

// askedSet has only the trials that the search has asked for, so that no others in the store can steer it.
func (w *optimizeWorld) askedSet() (*trial.Set, error) {
	var cells []trial.Cell
	for v, turns := range w.Manifest.Optimization.Asked {
		for _, turn := range turns {
			cells = append(cells, w.cellOf(optimize.Cell{Variant: v, Turn: turn}))
		}
	}
	return w.run().SetOf(cells)
}

func (w *optimizeWorld) Allowed(v int) bool {
	if goal := w.Manifest.Goal; goal == nil || goal.Where == "" {
		return true
	}
	if v >= len(w.allowed) {
		set, err := w.askedSet()
		if err == nil {
			w.allowed, err = analysis.Allowed(set)
		}
		if err != nil {
			w.failure = err
			return true
		}
	}
	return w.allowed[v]
}

// left is what the budget still holds.
func (w *optimizeWorld) left() float64 {
	left := *w.Spec.Budget - w.Charged()
	if w.buyer != nil {
		left -= w.buyer.Charged()
	}
	return left
}

// Affords sets the whole test aside even once it is stored, so that a search that has ended stays ended.
func (w *optimizeWorld) Affords(usd, pairUSD float64) bool {
	return usd+w.finalTestUSD(pairUSD) <= w.left()
}

func (w *optimizeWorld) Propose(p *trial.Proposal, pairUSD float64) error {
	root, _ := w.Manifest.Optimization.Lineage(p.Parent)
	current := w.text(p.Parent, p.Field)
	original := w.text(root, p.Field)
	limit := cmp.Or(w.Spec.Optimize.MaxCharacters, original.Limit())
	prompt, err := w.request(p, current, limit)
	if err := cmp.Or(err, w.failure); err != nil {
		return err
	}
	answer, err := w.answer(prompt, pairUSD)
	if err != nil {
		return err
	}
	p.USD = answer.USD
	reply, found := optimize.ReadReply(answer.Text)
	p.Reason = reply.Reasoning
	switch {
	case !found && answer.Short != "":
		p.Refused = "the reply stopped short (" + answer.Short + ")"
	case !found:
		p.Refused = `the reply is not a JSON object with a "text"`
	}
	if !found {
		return nil
	}
	text := optimize.Tidy(reply.Text, current.Text)
	p.Refused = optimize.Refusal(text, current.Text, limit)
	if p.Refused == "" {
		p.Refused = w.memorised().Refusal(text, original.Text)
	}
	if p.Refused != "" {
		return nil
	}
	p.Text = text
	p.Shorter = 10*len(text) <= 9*len(current.Text)
	return w.admit(p)
}

// admit makes a proposal's candidate, unless the agent would be sent nothing new.
func (w *optimizeWorld) admit(p *trial.Proposal) error {
	variant, agents, err := w.candidate(p)
	if _, invalid := errors.AsType[*loop.FieldError](err); invalid {
		p.Refused = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	for _, other := range w.Manifest.Variants {
		if other.Keys[0] == variant.Keys[0] {
			p.Refused = "it is the same as " + other.Name
			return nil
		}
	}
	return w.addCandidate(variant, agents)
}

func (w *optimizeWorld) answer(prompt string, pairUSD float64) (answer Answer, err error) {
	m := w.Manifest
	definition := w.Spec.Optimize.Proposer
	definition.System = optimize.Instructions
	key := keyOf("proposal", struct {
		Proposer           loop.Definition
		Prompt             string
		Generation, Number int
	}{identityFields(definition), prompt, m.Generation, len(m.Optimization.Proposals)})
	stored, err := w.Store.Finding(key)
	switch {
	case err != nil:
		return answer, err
	case stored != nil:
		return answer, json.Unmarshal(stored, &answer)
	case !w.Affords(w.Proposer().Estimate(loop.Goal{Turns: []string{prompt}}).WorstUSD, pairUSD):
		return answer, optimize.ErrCannotAfford
	case w.buyer == nil:
		return answer, errNotStored
	}
	return w.buyer.Ask(key, prompt)
}

func (w *optimizeWorld) request(p *trial.Proposal, current optimize.Text, limit int) (string, error) {
	const (
		mostNoHelp   = 3
		mostToolText = 3000
		mostBytes    = 24_000 // of the examples after the first
	)
	m := w.Manifest
	r := optimize.Request{
		Field: p.Field, Current: current.Text, Examples: []optimize.Example{}, Aim: optimize.Aim(p.Shorten),
		About: current.About(&m.Variants[p.Parent].Definition), MaxCharacters: limit, Reply: optimize.ReplyForm,
	}
	var tools []string
	for _, tool := range m.Catalogues[m.Variants[p.Parent].Catalogue] {
		tools = append(tools, tool.Name)
	}
	r.Tools = format.Clip(strings.Join(tools, ", "), mostToolText)
	for _, old := range slices.Backward(m.Optimization.Proposals) {
		if old.Parent == p.Parent && old.Field == p.Field && old.Shorten == p.Shorten && len(r.NoHelp) < mostNoHelp {
			r.NoHelp = appendNew(r.NoHelp, cmp.Or(old.Refused, old.Reason))
		}
	}
	causes, err := w.causes(p.Parent)
	if err != nil {
		return "", err
	}
	size := 0
	for i, turn := range p.Shown {
		cell := w.cellOf(optimize.Cell{Variant: m.Optimization.Witness(p.Parent, turn), Turn: turn})
		record, err := w.run().Record(cell)
		if err != nil {
			return "", err
		}
		example := optimize.Example{
			Brief: explain.BriefOf(record, nil), Passed: record.Outcome == result.Pass, Cause: causes[cell],
		}
		size += len(format.JSONLine(example))
		if i > 0 && size > mostBytes {
			p.Shown = p.Shown[:i]
			p.Retried = min(p.Retried, i)
			break
		}
		r.Examples = append(r.Examples, example)
	}
	return format.JSONLine(r), nil
}

// causes gives each of a variant's failures the summary of its group, if it is in one.
func (w *optimizeWorld) causes(v int) (map[trial.Cell]string, error) {
	set, err := w.askedSet()
	if err != nil {
		return nil, err
	}
	limits := explain.Limits{Trials: 500, Transcripts: 3}
	grouping, err := explain.New(set, limits).Group(explain.Alone(&set.Variants[v]))
	causes := map[trial.Cell]string{}
	for i, group := range grouping.Failures.Groups {
		for _, cell := range grouping.Cells[i] {
			causes[cell] = group.Summary
		}
	}
	return causes, err
}

func (w *optimizeWorld) memorised() *optimize.Memory {
	if w.memory != nil {
		return w.memory
	}
	var questions []optimize.Question
	for _, asked := range w.Spec.Questions[:w.Manifest.Choosing()] {
		question := optimize.Question{Prompt: strings.Join(asked.Goal.Turns, "\n")}
		for _, c := range asked.Checks {
			question.Answers = append(question.Answers, c.Value)
			if c.Judge != nil {
				question.Answers = append(question.Answers, c.Judge.Reference)
			}
		}
		questions = append(questions, question)
	}
	w.memory = optimize.NewMemory(questions)
	return w.memory
}
