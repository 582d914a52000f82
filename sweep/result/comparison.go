package result

// A Verdict is what a comparison shows.
type Verdict string

// The verdicts. Less cost, fewer tokens and less time are better.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	Inconclusive Verdict = "inconclusive"
	Observed     Verdict = "observed"  // the same in every repetition, with too few questions for an interval
	Interacts    Verdict = "interacts" // of two axes: the effect of one depends on the other
)

// A Comparison sets a variant against another, on the questions that they share.
type Comparison struct {
	Variant   string `json:"variant"`
	Against   string `json:"against"`
	Questions int    `json:"questions"`
	Summary   string `json:"summary"` // one plain sentence
	// Descriptive says that a race dropped one of the two, so nothing is tested.
	Descriptive bool `json:"descriptive,omitempty"`

	PassRate     Difference  `json:"pass_rate"`
	Score        Difference  `json:"score"`
	Check        *Difference `json:"check,omitempty"` // where the quality is one check's score
	CostUSD      Ratio       `json:"cost_usd"`
	InputTokens  Ratio       `json:"input_tokens"`
	OutputTokens Ratio       `json:"output_tokens"`
	DurationMS   Ratio       `json:"duration_ms"`
	Iterations   Ratio       `json:"iterations"`
	ToolCalls    Ratio       `json:"tool_calls"`

	// Broken questions pass in every repetition of Against and in none of Variant. Fixed ones are the reverse.
	Broken QuestionList `json:"broken"`
	Fixed  QuestionList `json:"fixed"`

	Labelled *LabelledDifference `json:"labelled,omitempty"` // where people have judged trials of both
}

// On returns the difference in a quality, as [Experiment.Quality] names it.
func (c *Comparison) On(quality string) *Difference {
	return on(quality, &c.PassRate, &c.Score, c.Check)
}

func on(quality string, passRate, score, check *Difference) *Difference {
	switch {
	case quality == "score":
		return score
	case quality != PassRate && check != nil:
		return check
	}
	return passRate
}

// A Claim is the test of a difference in one scope.
type Claim struct {
	P         Number  `json:"p"`
	PAdjusted Number  `json:"p_adjusted"`
	Verdict   Verdict `json:"verdict"`
}

// A Difference is one pass rate or score less another, from -1 to 1. Its own p and verdict are in the experiment's scope.
type Difference struct {
	Difference  Estimate `json:"difference"` // its interval is not adjusted
	P           Number   `json:"p"`
	PAdjusted   Number   `json:"p_adjusted"` // by Holm's method; the verdict follows from it
	Verdict     Verdict  `json:"verdict"`
	ByScope     Scoped   `json:"by_scope"`
	OnSuite     Claim    `json:"on_suite"`     // about exactly these questions
	OnQuestions Claim    `json:"on_questions"` // about questions like these
	PairedSE    Number   `json:"paired_se"`
	PSignFlip   Number   `json:"p_sign_flip"` // shows that behaviour changed, not that the mean did
	// GateBounds are the one-sided 95% bounds that a margin is held against.
	GateBounds Estimate `json:"gate_bounds"`
	// The two means, on the questions that both have.
	Variant Number `json:"variant"`
	Against Number `json:"against"`
}

// A Ratio is one mean measurement over another. It is not adjusted for multiple comparisons.
type Ratio struct {
	Ratio   Estimate `json:"ratio"`
	Verdict Verdict  `json:"verdict"`
	Rough   bool     `json:"rough"` // the interval rests on too few questions to hold its 95%
	// The two means, per trial.
	Variant Number `json:"variant"`
	Against Number `json:"against"`
}

// An Effect is what one level of an axis changes, against the axis's
// reference level, averaged over the same combinations of the other axes.
type Effect struct {
	Axis         string      `json:"axis"`
	Level        string      `json:"level"`
	Against      string      `json:"against"`
	Combinations int         `json:"combinations"`
	Questions    int         `json:"questions"`
	PassRate     Difference  `json:"pass_rate"`
	Score        Difference  `json:"score"`
	Check        *Difference `json:"check,omitempty"` // where the quality is one check's score
	CostUSD      Ratio       `json:"cost_usd"`
	// Fitted says that it comes from a regression over a sample of the grid, and not from matched variants.
	Fitted bool `json:"fitted,omitempty"`
}

// On returns the effect on a quality, as [Experiment.Quality] names it.
func (e *Effect) On(quality string) *Difference { return on(quality, &e.PassRate, &e.Score, e.Check) }

// An Interaction says whether the effect of one axis on quality depends on the level of another.
type Interaction struct {
	Axes      []string `json:"axes"` // two
	P         Number   `json:"p"`
	PAdjusted Number   `json:"p_adjusted"` // by Holm's method, over the pairs of axes
	Verdict   Verdict  `json:"verdict"`    // Interacts or Inconclusive
	Summary   string   `json:"summary"`
	// Means holds the quality at each level of the first axis and of the second, averaged over any others.
	Rows    []string     `json:"rows"`
	Columns []string     `json:"columns"`
	Means   [][]Estimate `json:"means"`
}

// A Contrast is one comparison in depth: what `sweep compare` shows.
type Contrast struct {
	Format     int    `json:"format"`
	Experiment string `json:"experiment"`
	Scope      Scope  `json:"scope"`
	Simulated  bool   `json:"simulated"`
	Quality    string `json:"quality"`
	Comparison
	A Variant `json:"a"` // Against
	B Variant `json:"b"` // Variant
	// Changes are the questions whose quality differs, up to MaxListed each
	// way: the most harmed first and the most helped last.
	Changes  []QuestionChange `json:"changes"`
	Worsened int              `json:"worsened"`
	Improved int              `json:"improved"`
	Fields   []FieldChange    `json:"fields"`
	Settle   *Settle          `json:"settle"` // nil unless the quality is inconclusive
	Notes    []string         `json:"notes"`
	Warnings []string         `json:"warnings"`
}

// A QuestionChange is how two variants did on one question.
type QuestionChange struct {
	Question string `json:"question"`
	APassed  int    `json:"a_passed"`
	AGraded  int    `json:"a_graded"`
	BPassed  int    `json:"b_passed"`
	BGraded  int    `json:"b_graded"`
	// The two means of the quality.
	A float64 `json:"a"`
	B float64 `json:"b"`
}

// A FieldChange is a field in which two definitions differ. An unset value is "unset".
type FieldChange struct {
	Field string `json:"field"`
	A     string `json:"a"`
	B     string `json:"b"`
}

// Settle says what more evidence would decide an inconclusive comparison, four times in five.
type Settle struct {
	Difference float64 `json:"difference"` // in quality, that it would detect
	// Either of these would do. Zero means that no number of them would.
	MoreQuestions      int    `json:"more_questions"`
	MoreRepetitions    int    `json:"more_repetitions"`
	QuestionsCostUSD   Number `json:"questions_cost_usd"` // both variants, with the judge
	RepetitionsCostUSD Number `json:"repetitions_cost_usd"`
	Summary            string `json:"summary"`
}
