package result

// A GateVerdict is what a gate says of a variant.
type GateVerdict string

// The verdicts of a gate.
const (
	GatePass         GateVerdict = "pass"
	GateFail         GateVerdict = "fail"
	GateInconclusive GateVerdict = "inconclusive"
	GateSkipped      GateVerdict = "skipped" // there was nothing to compare
)

// A GateResult is one gate's verdict on one variant.
type GateResult struct {
	Name    string      `json:"name"`
	Variant Name        `json:"variant"` // empty if the gate applied to none
	Against Name        `json:"against"`
	Verdict GateVerdict `json:"verdict"`
	Reason  string      `json:"reason"` // in plain words
	// Conditions are the gate's attributes, each with its own verdict.
	Conditions []Condition `json:"conditions"`
	// Incomplete says that it is inconclusive while trials are missing or in error.
	Incomplete bool `json:"incomplete,omitempty"`
	// PassInconclusive is on_inconclusive = "pass".
	PassInconclusive bool `json:"pass_inconclusive,omitempty"`
}

// A Condition is one attribute of a gate, as it came out.
type Condition struct {
	Kind    string      `json:"kind"` // margin, max_cost_increase, max_broken or expr
	Verdict GateVerdict `json:"verdict"`
	Limit   Number      `json:"limit"`
	Value   Estimate    `json:"value"` // the difference, increase or count, with the bounds that decide it
	Reason  string      `json:"reason"`
}
