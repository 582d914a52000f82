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
	Complete  bool   `json:"complete"` // no trial is missing or in error, dropped variants and an early stop aside
	Simulated bool   `json:"simulated"`
	Summary   string `json:"summary"` // the finding, in a plain sentence or two

	// Quality is the key of [Variant.Metrics] that goals, gates, effects and the front are about:
	// "pass_rate", "score" or "check.NAME".
	Quality string `json:"quality"`
	// Scored says that some trial has part marks, so that the score tells more than the pass rate.
	Scored bool `json:"scored"`
	// StoppedEarly says that the run ended once its verdicts were decided. They hold, but its estimates are biased.
	StoppedEarly bool `json:"stopped_early,omitempty"`

	Questions   int         `json:"questions"`
	Groups      int         `json:"groups,omitempty"` // the units of evidence, where questions share sources
	Repetitions int         `json:"repetitions"`
	Axes        []Axis      `json:"axes"`
	Goal        *GoalResult `json:"goal"`

	// Holdout is left out if the experiment has none.
	Holdout *Holdout `json:"holdout,omitempty"`
	// Search is left out unless the design is "search".
	Search *Search `json:"search,omitempty"`
	// Optimization is left out unless the experiment searched for better wording.
	Optimization *Optimization `json:"optimization,omitempty"`

	Variants     []Variant     `json:"variants"`
	Comparisons  []Comparison  `json:"comparisons"`
	Gates        []GateResult  `json:"gates"`
	Effects      []Effect      `json:"effects"`
	Interactions []Interaction `json:"interactions"`

	Flaky       QuestionList `json:"flaky_questions"`        // some variant both passed and failed them
	NeverPassed QuestionList `json:"never_passed_questions"` // graded, and no variant ever passed them

	// WeakSpot is the tag on which a variant is furthest below its own results on the rest, if one stands out.
	WeakSpot *WeakSpot `json:"weak_spot,omitempty"`
	// Part says which trials were asked for, if not all. No gate passes on a part.
	Part string `json:"part,omitempty"`
	// Retries is left out if no trial was run again on request.
	Retries []Retry `json:"retries,omitempty"`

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

// A WeakSpot is a kind of question that a variant fails far more often than others.
type WeakSpot struct {
	Variant string `json:"variant"`
	Tag     string `json:"tag"`
	Summary string `json:"summary"`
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
	// Threshold is the quality that a variant needs to meet the goal.
	Threshold Number `json:"threshold"`
	// Leader is the best variant on the trials so far. It is the winner
	// unless the missing trials could change that.
	Leader Name `json:"leader"`
	// Frequency is how often Leader wins when questions are resampled.
	Frequency Number `json:"frequency"`
	// Reason says why there is no winner.
	Reason string `json:"reason,omitempty"`

	// Expected is the winner's quality, less the luck of having been picked.
	Expected Estimate `json:"expected"`
	// MaxLoss is how far behind the best the winner may be, with 95% confidence.
	MaxLoss Number `json:"max_loss"`
	// MinQuality is the least that its quality may be, likewise, for a goal with AtLeast.
	MinQuality Number `json:"min_quality"`
	// Shown says that those bounds meet the goal. Otherwise the winner only leads on these trials.
	Shown bool `json:"shown"`
	// Title is "Winner" only where it is shown to meet the goal, and fails no gate. Summary is the finding in a sentence.
	Title   string `json:"title"`
	Summary string `json:"summary"`
}

// Standing is what tables and charts call the winner: "winner" only where [GoalResult.Title] does, and else "leader".
func (g *GoalResult) Standing() string {
	if g != nil && g.Title == "Winner" {
		return "winner"
	}
	return "leader"
}

// MaxListed is the most entries that a [QuestionList] names.
const MaxListed = 100

// A QuestionList counts some questions, and names the first [MaxListed].
type QuestionList struct {
	Count int      `json:"count"`
	IDs   []string `json:"ids"`
}

// A Retry counts the trials that one expr of `apply --retry` has picked.
type Retry struct {
	Expr     string `json:"expr"`
	Replaced int    `json:"replaced"` // the trials that it picked
	Passed   int    `json:"passed"`   // of those that took their place
	Pending  int    `json:"pending"`  // withdrawn, and still missing or in error
	// Variants splits Replaced by variant. A trial that several share counts for each.
	Variants map[string]int `json:"variants"`
}

// Spend is money in total.
type Spend struct {
	AgentUSD Number `json:"agent_usd"`
	JudgeUSD Number `json:"judge_usd"`
	UserUSD  Number `json:"user_usd"` // on simulated users
	// ProposerUSD is left out unless the experiment searched for better wording.
	ProposerUSD Number `json:"proposer_usd,omitzero"`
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
	UserUSD      Number `json:"user_usd"`
	ProposerUSD  Number `json:"proposer_usd,omitzero"`
}
