package result

// A Scope says what a report's claims are about.
type Scope string

// The scopes.
const (
	ScopeQuestions Scope = "questions" // questions like these
	ScopeSuite     Scope = "suite"     // exactly these questions
)

// A Goal picks the winner.
type Goal struct {
	Within   *float64 `json:"within,omitempty"`
	AtLeast  *float64 `json:"at_least,omitempty"`
	Minimize string   `json:"minimize,omitempty"` // a measurement; cost_usd by default
	Where    string   `json:"where,omitempty"`
	Race     bool     `json:"race,omitempty"`
}

// A Gate is a condition that variants must meet against the baseline.
type Gate struct {
	Name            string   `json:"name"`
	Margin          *float64 `json:"margin,omitempty"`
	MaxCostIncrease *float64 `json:"max_cost_increase,omitempty"`
	MaxBroken       *int     `json:"max_broken,omitempty"`
	Expr            string   `json:"expr,omitempty"`
	Where           string   `json:"where,omitempty"`
	// PassInconclusive is on_inconclusive = "pass".
	PassInconclusive bool `json:"pass_inconclusive,omitempty"`
}

// An Axis is a dimension of a matrix, with its levels' labels in order.
type Axis struct {
	Name   string   `json:"name"`
	Levels []string `json:"levels"`
}

// A Drop says when and why a race dropped a variant.
type Drop struct {
	After  int    `json:"after_trials"`
	Reason string `json:"reason"`
}
