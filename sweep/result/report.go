package result

import (
	"encoding/json"
	"slices"
)

// A Report is what report.json holds. No list or map in it is nil, and its
// size does not grow with the number of questions or trials.
type Report struct {
	Format      int          `json:"format"`
	Experiments []Experiment `json:"experiments"`
}

// An Experiment is all that one experiment's trials show.
type Experiment struct {
	Name      string `json:"name"`
	Baseline  string `json:"baseline"`
	Winner    Name   `json:"winner"` // empty with no goal, or where the goal is not decided
	Run       string `json:"run"`
	Scope     Scope  `json:"scope"`    // what intervals, verdicts and gates are about, unless labelled otherwise
	Complete  bool   `json:"complete"` // no trial is missing or in error, dropped variants aside
	Simulated bool   `json:"simulated"`
	Summary   string `json:"summary"` // the finding, in a plain sentence or two

	Questions   int         `json:"questions"`
	Repetitions int         `json:"repetitions"`
	Axes        []Axis      `json:"axes"`
	Goal        *GoalResult `json:"goal"`

	Variants    []Variant    `json:"variants"`
	Comparisons []Comparison `json:"comparisons"`
	Gates       []GateResult `json:"gates"`
	Effects     []Effect     `json:"effects"`

	Flaky       QuestionList `json:"flaky_questions"`        // some variant both passed and failed them
	NeverPassed QuestionList `json:"never_passed_questions"` // graded, and no variant ever passed them

	Spend    Spend    `json:"spend"`
	Where    string   `json:"where,omitempty"`  // the filter that the variants passed
	Volume   int      `json:"volume,omitempty"` // the number of questions that each VolumeCostUSD is for
	Notes    []string `json:"notes"`            // how to read the figures
	Warnings []string `json:"warnings"`
}

// Variant returns the variant with this name or alias, or nil.
func (e *Experiment) Variant(name string) *Variant {
	for i := range e.Variants {
		v := &e.Variants[i]
		if v.Name == name || slices.Contains(v.Aliases, name) {
			return v
		}
	}
	return nil
}

// A Name is a variant's name, or empty for none, which JSON spells as null.
type Name string

// MarshalJSON implements [json.Marshaler].
func (n Name) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}

// A GoalResult is a goal and what came of it.
type GoalResult struct {
	Goal
	Description string `json:"description"` // "the cheapest within 5 points of the best"
	// Threshold is the pass rate that a variant needs to meet the goal.
	Threshold Number `json:"threshold"`
	// Leader is the best variant on the trials so far. It is the winner
	// unless the missing trials could change that.
	Leader Name `json:"leader"`
	// Frequency is how often Leader wins when questions are resampled.
	Frequency Number `json:"frequency"`
	// Reason says why there is no winner.
	Reason string `json:"reason,omitempty"`
}

// MaxListed is the most entries that a [QuestionList] names.
const MaxListed = 100

// A QuestionList counts some questions, and names the first [MaxListed].
type QuestionList struct {
	Count int      `json:"count"`
	IDs   []string `json:"ids"`
}

// Spend is money in total.
type Spend struct {
	AgentUSD Number `json:"agent_usd"`
	JudgeUSD Number `json:"judge_usd"`
	// LostUSD went on attempts that left no trial in this report.
	LostUSD Number `json:"lost_usd"`
	// ChargedUSD counts against the budget: every run of this generation, at the prices of its day.
	ChargedUSD Number    `json:"charged_usd"`
	ThisRun    *RunSpend `json:"this_run,omitempty"`
}

// RunSpend is the part of the work that one run did, leaving out stored trials.
type RunSpend struct {
	Trials       int    `json:"trials"`
	InputTokens  Number `json:"input_tokens"`
	OutputTokens Number `json:"output_tokens"`
	AgentUSD     Number `json:"agent_usd"`
	JudgeUSD     Number `json:"judge_usd"`
}
