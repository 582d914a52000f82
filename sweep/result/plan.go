package result

// A Plan says what an apply would do. Written to a file, it can be applied as long as nothing has changed.
type Plan struct {
	Format      int                 `json:"format"`
	Experiments []PlannedExperiment `json:"experiments"`
	// Source is set in a saved plan.
	Source *PlanSource `json:"source,omitempty"`
}

// A PlanSource is how a saved plan was asked for.
type PlanSource struct {
	Path       string            `json:"path"` // relative to the plan's file
	Experiment string            `json:"experiment,omitempty"`
	Vars       map[string]string `json:"vars,omitempty"`
	Fresh      bool              `json:"fresh,omitempty"`
	Retry      string            `json:"retry,omitempty"`
	Against    string            `json:"against,omitempty"`
	Store      string            `json:"store,omitempty"`
	Budget     *float64          `json:"budget_usd,omitempty"`
	Variants   []string          `json:"variants,omitempty"`
	Questions  []string          `json:"questions,omitempty"`
	Tags       []string          `json:"tags,omitempty"`
}

// A PlannedExperiment is one experiment's part of a plan.
type PlannedExperiment struct {
	Name        string           `json:"name"`
	Baseline    string           `json:"baseline"`
	Simulated   bool             `json:"simulated"`
	Questions   int              `json:"questions"`
	Repetitions int              `json:"repetitions"`
	Variants    []PlannedVariant `json:"variants"`
	Trials      TrialCounts      `json:"trials"`
	Reasons     []Count          `json:"reasons"` // why trials are to run or to grade
	Forecast    Forecast         `json:"forecast"`
	// HeldQuestions are beside Questions. Only the baseline and the variant that is chosen run on them.
	HeldQuestions int `json:"held_questions,omitempty"`
	// SavedUSD is what the trials to derive would have cost to run.
	SavedUSD Number `json:"saved_usd,omitzero"`
	// Search is there while a search has trials to run.
	Search *PlannedSearch `json:"search,omitempty"`
	// Optimization is set if the experiment searches for better wording. Trials and Forecast are then guesses.
	Optimization *PlannedOptimization `json:"optimization,omitempty"`
	// BudgetUSD is unknown if there is none. ChargedUSD is what counts against it so far.
	BudgetUSD  Number   `json:"budget_usd"`
	ChargedUSD Number   `json:"charged_usd"`
	Outlook    Outlook  `json:"outlook"`
	Notes      []string `json:"notes"`
	Warnings   []string `json:"warnings"`
	// Errors say which servers could not be started. Their variants' trials would all be errors.
	Errors []string `json:"errors"`
	// Files holds the SHA-256 of each file that the plan rests on.
	Files map[string]string `json:"files"`
	// Identity is a hash of the identities of all its trials and grades.
	Identity string `json:"identity"`
}

// A PlannedVariant is one variant's part of a plan.
type PlannedVariant struct {
	Name     string            `json:"name"`
	Axes     map[string]string `json:"axes"`
	Trials   TrialCounts       `json:"trials"`
	Reasons  []Count           `json:"reasons"`
	Forecast Forecast          `json:"forecast"`
}

// TrialCounts split trials by what they still need. Total is Stored plus ToRun plus ToDerive plus Dropped.
type TrialCounts struct {
	Total   int `json:"total"`
	Stored  int `json:"stored"`
	ToRun   int `json:"to_run"`
	ToGrade int `json:"to_grade"`          // of those stored
	Dropped int `json:"dropped,omitempty"` // not needed, since a race or a search passes them by
	// ToDerive are taken, for nothing, from trials at higher limits.
	ToDerive int `json:"to_derive,omitempty"`
}

// A Forecast is the total for the trials to run and to grade, with a range.
type Forecast struct {
	// Basis is "history", "pilot", "estimate" (from token counts and the
	// Assumptions), "mixed", or "none" when there is nothing to do.
	Basis        string   `json:"basis"`
	CostUSD      Estimate `json:"cost_usd"` // tokens plus tools, never the judge
	TokenCostUSD Estimate `json:"token_cost_usd"`
	ToolCostUSD  Estimate `json:"tool_cost_usd"`
	JudgeCostUSD Estimate `json:"judge_cost_usd"`
	UserCostUSD  Estimate `json:"user_cost_usd"`
	InputTokens  Estimate `json:"input_tokens"`
	OutputTokens Estimate `json:"output_tokens"`
	// DurationMS adds up the trials' own time. WallMS is how long the apply would take.
	DurationMS Estimate `json:"duration_ms"`
	WallMS     Estimate `json:"wall_ms"`
	// WorstCaseUSD is the cost, judge and simulated user included, if every trial ran to its limits.
	WorstCaseUSD Number   `json:"worst_case_usd"`
	Assumptions  []string `json:"assumptions,omitempty"`
}
