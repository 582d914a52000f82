package result

// An Explanation says why trials of one experiment fail.
type Explanation struct {
	Format     int    `json:"format"`
	Experiment string `json:"experiment"`
	Run        string `json:"run,omitempty"`
	Simulated  bool   `json:"simulated"`
	// Variants are those that were asked for, or else the worst that have failures or errors, worst first.
	Variants []Failures `json:"variants"`
	// Omitted counts the other variants with failures or errors, where none was asked for.
	Omitted int `json:"omitted"`
	// Changes set the second variant against the first, where two were asked for.
	Changes []CauseChange `json:"changes,omitempty"`
	// Diagnosis is set where a model was asked.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	Notes     []string   `json:"notes"`
	Warnings  []string   `json:"warnings"`
}

// Failures are one variant's, in groups that do not overlap.
type Failures struct {
	Variant string `json:"variant"`
	// Pooled lists the variants that are taken together, where Variant is part of a name, such as model=small.
	Pooled []string `json:"pooled,omitempty"`
	Passed int      `json:"passed"`
	Failed int      `json:"failed"`
	Errors int      `json:"errors"` // in no group, since an error is not a failure
	// Examined counts the failures in Groups and Unexplained. It is below Failed where they are a sample.
	Examined     int             `json:"examined"`
	Groups       []FailureGroup  `json:"groups"` // largest first
	Unexplained  *FailureGroup   `json:"unexplained"`
	ErrorExample *FailureExample `json:"error_example,omitempty"`
	// ModelGroups divide another sample, of ModelExamined failures, by the causes that a model named.
	ModelGroups   []FailureGroup `json:"model_groups,omitempty"`
	ModelExamined int            `json:"model_examined,omitempty"`
	// Command explains this variant alone.
	Command string `json:"command,omitempty"`
}

// A Cause is what some failures have in common.
type Cause struct {
	// Kind is one of those in docs/explain.md, such as "tool_error".
	Kind string `json:"kind"`
	// Subject is the tool, stop reason, check, tag or answer that it is about.
	Subject       string `json:"subject,omitempty"`
	Summary       string `json:"summary"`
	ModelLabelled bool   `json:"model_labelled"`
}

// A FailureGroup is the failures of one variant that have one cause.
type FailureGroup struct {
	Cause
	Trials    int     `json:"trials"`
	Share     float64 `json:"share"` // of the failures examined
	Questions int     `json:"questions"`
	// Tags are those that nearly all of its trials have, and most others lack.
	Tags    []string       `json:"tags,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	Example FailureExample `json:"example"`
}

// A FailureExample is one trial. Its texts are cut short, and come from its transcript.
type FailureExample struct {
	Variant    string `json:"variant"`
	Question   string `json:"question"`
	Repetition int    `json:"repetition"`
	Prompt     string `json:"prompt,omitempty"`
	Answer     string `json:"answer,omitempty"`
	Reason     string `json:"reason,omitempty"`
	Command    string `json:"command,omitempty"` // shows the whole trial
}

// A CauseChange says how often one cause fails a trial in each of two variants.
type CauseChange struct {
	Cause
	// A and B are shares of each variant's graded trials.
	A float64 `json:"a"`
	B float64 `json:"b"`
	// Direction is "grew", "shrank" or "same".
	Direction string `json:"direction"`
	// Clear says that the change is more than chance would give. A model's causes are not tested.
	Clear bool `json:"clear"`
}

// A Diagnosis says which model named causes, and what this asking cost.
type Diagnosis struct {
	Model    string `json:"model"`
	Requests int    `json:"requests"` // 0 where everything was stored
	SpentUSD Number `json:"spent_usd"`
	// Complete is false if it stopped before it had any groups to give.
	Complete bool `json:"complete"`
}

// A DiagnosisBill is what a model has still to be asked, before it can name causes.
type DiagnosisBill struct {
	Model    string `json:"model"`
	Failures int    `json:"failures"`
	// Requests and CostUSD are rough, since they depend on how many causes it names.
	Requests  int    `json:"requests"`
	CostUSD   Number `json:"cost_usd"`
	BudgetUSD Number `json:"budget_usd"` // unknown if there is no cap
}
