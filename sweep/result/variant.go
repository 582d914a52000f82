package result

// A Status says how much of a variant's evidence is in.
type Status string

// The statuses.
const (
	StatusComplete Status = "complete"
	StatusPartial  Status = "partial" // trials are missing or in error
	StatusDropped  Status = "dropped" // by a race or a search: its figures only describe the trials that it ran
	StatusStopped  Status = "stopped" // the run ended early, with its verdicts decided
	// StatusFinalist is one of those that a search chose among. Its figures too only describe its trials.
	StatusFinalist Status = "finalist"
)

// PassRate is the key of the pass rate in [Variant.Metrics].
const PassRate = "pass_rate"

// A Variant is what one variant's trials show. Trials in error count toward
// Errors, ErrorRate, ErrorCauses and the totals spent, and toward nothing else.
type Variant struct {
	Name    string            `json:"name"`
	Axes    map[string]string `json:"axes"`
	Aliases []string          `json:"aliases"`
	Status  Status            `json:"status"`
	Dropped *Drop             `json:"dropped,omitempty"`
	// Reference marks a variant that is only there for another to be compared against.
	Reference bool `json:"reference,omitempty"`
	// AnsweredBy lists the models that its replies name.
	AnsweredBy []string `json:"answered_by,omitempty"`

	Questions int `json:"questions"` // with a trial that passed or failed
	Trials    int `json:"trials"`    // Passed + Failed + Errors
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	Errors    int `json:"errors"`
	Missing   int `json:"missing"` // not yet run

	// Metrics holds [PassRate] and each of [MeasurementNames] and the experiment's quality, per trial, in the experiment's scope.
	Metrics map[string]Estimate `json:"metrics"`
	// Rough says that the intervals of cost, tokens and the like rest on too few questions to hold their 95%.
	Rough           bool   `json:"rough"`
	PassRateByScope Scoped `json:"pass_rate_by_scope"`
	ClusteredSE     Number `json:"clustered_se"` // of the pass rate
	// By k, the chance that all of k repetitions pass, and that at least one does.
	PassHatK   map[int]float64 `json:"pass_hat_k"`
	PassAtK    map[int]float64 `json:"pass_at_k"`
	DurationMS Percentiles     `json:"duration_ms"`
	WaitMS     Number          `json:"wait_ms"` // per trial, lost to rate limits and retries

	AgentCostUSD   Number    `json:"agent_cost_usd"`      // in total
	JudgeCostUSD   Number    `json:"judge_cost_usd"`      // in total
	UserCostUSD    Number    `json:"user_cost_usd"`       // in total
	BilledUSD      Number    `json:"billed_usd,omitzero"` // what a gateway charged for the agent's tokens, in total
	CostPerPassUSD Number    `json:"cost_per_pass_usd"`
	CostSplit      CostSplit `json:"cost_split"`
	VolumeCostUSD  *Estimate `json:"volume_cost_usd,omitempty"` // of Experiment.Volume questions like these

	Pareto bool `json:"pareto"`
	// How often it is on the front, and wins, when questions are resampled.
	ParetoFrequency Number `json:"pareto_frequency"`
	WinnerFrequency Number `json:"winner_frequency"`

	Flaky       QuestionList `json:"flaky_questions"` // passed in some repetitions and failed in others
	ErrorRate   Number       `json:"error_rate"`      // Errors over Trials
	ErrorCauses []Count      `json:"error_causes"`    // the commonest few, commonest first
	LimitRate   Number       `json:"limit_rate"`      // the share of passes and failures that a limit ended
	StopReasons []Count      `json:"stop_reasons"`    // commonest first

	// Passes and failures by the question's tag, by check, and by stop reason, for up to [MaxListed] of each.
	// The estimate is of the quality for a tag, and of the check's own score for a check. A stop reason has none.
	ByTag        map[string]Part `json:"by_tag"`
	ByCheck      map[string]Part `json:"by_check"`
	ByStopReason map[string]Part `json:"by_stop_reason"`

	Labelled *Labelled `json:"labelled,omitempty"` // where people have judged some of its trials

	Tools       []ToolUse    `json:"tools"` // those called, most called first
	UnusedTools *UnusedTools `json:"unused_tools,omitempty"`
}

// A Part is some of a variant's trials, or one check's grades of them.
type Part struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	Estimate
}

// Scoped holds one figure in both scopes.
type Scoped struct {
	Questions Estimate `json:"questions"` // about questions like these
	Suite     Estimate `json:"suite"`     // about exactly these questions
}

// Percentiles describe a measurement's spread over trials.
type Percentiles struct {
	Min Number `json:"min"`
	P50 Number `json:"p50"`
	P90 Number `json:"p90"`
	P99 Number `json:"p99"`
	Max Number `json:"max"`
}

// A CostSplit says where a trial's money goes, on average. All but the judge and the user add up to cost_usd.
type CostSplit struct {
	InputUSD  Number `json:"input_usd"` // fresh input
	CacheUSD  Number `json:"cache_usd"` // reads and writes
	OutputUSD Number `json:"output_usd"`
	ToolsUSD  Number `json:"tools_usd"`
	JudgeUSD  Number `json:"judge_usd"`
	UserUSD   Number `json:"user_usd"`
}

// A Count is the number of trials that share an error's cause or a stop reason.
type Count struct {
	Name   string `json:"name"`
	Trials int    `json:"trials"`
}

// ToolUse is how much a variant called one tool.
type ToolUse struct {
	Tool     string  `json:"tool"` // "server/tool"
	Calls    int     `json:"calls"`
	Errors   int     `json:"errors"`
	Trials   int     `json:"trials"` // that called it
	PerTrial float64 `json:"calls_per_trial"`
}

// UnusedTools are those shown to the model and never called.
type UnusedTools struct {
	Tools  []ToolTokens `json:"tools"`  // largest first
	Shown  int          `json:"shown"`  // called or not
	Tokens int          `json:"tokens"` // an estimate of what they add to every request
	// CostUSD estimates what they add to a trial, at what the variant paid for its input.
	CostUSD Number `json:"cost_usd"`
	// AllowTools is the line of HCL that would leave them out.
	AllowTools string `json:"allow_tools"`
}

// ToolTokens estimates what showing one tool adds to every request.
type ToolTokens struct {
	Tool   string `json:"tool"`
	Tokens int    `json:"tokens"`
}
