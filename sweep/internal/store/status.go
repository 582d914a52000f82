package store

import (
	"encoding/json"
	"fmt"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A Status is what a run has done so far. Dollars are at the prices of the day.
type Status struct {
	Ended  bool `json:"ended,omitempty"`
	ToDo   int  `json:"to_do"`
	Done   int  `json:"done"` // errors included
	Errors int  `json:"errors"`
	// Spend is stored under each role's name, as "agent_usd" and "agent_unpriced".
	Spend [trial.Roles]Spend `json:"-"`
	// LostUSD is the part of Spend that bought no result.
	LostUSD float64 `json:"lost_usd,omitempty"`
	// ChargedUSD counts against a budget. Beyond Spend, it holds the worst case of each
	// request whose cost is not known: one that was cut off, or is in flight.
	ChargedUSD float64 `json:"charged_usd"`
	// InputTokens and OutputTokens are the agent's.
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Uncounted says that the tokens leave out a reply that reported none.
	Uncounted   bool `json:"uncounted,omitempty"`
	OutOfBudget bool `json:"out_of_budget,omitempty"`
	// UnreportedRuns counts the runs of command agents that did not say what they spent.
	UnreportedRuns int `json:"unreported_runs,omitempty"`
	// BudgetUnkept says that they were too many for a budget to be kept.
	BudgetUnkept bool `json:"budget_unkept,omitempty"`
	// Waiting names the models and servers that are away, and says why. It is not stored.
	Waiting string `json:"-"`
}

// A Spend is what one role has cost.
type Spend struct {
	USD float64
	// Unpriced says that USD leaves out a cost that is unknown.
	Unpriced bool
}

// PricedUSD is what all roles have cost, without the costs that are unknown.
func (s Status) PricedUSD() float64 {
	var usd float64
	for _, spend := range s.Spend {
		usd += spend.USD
	}
	return usd
}

// SpentUSD is what all roles have cost, if all of that is known.
func (s Status) SpentUSD() result.Number {
	for _, spend := range s.Spend {
		if spend.Unpriced {
			return result.Number{}
		}
	}
	return result.Known(s.PricedUSD())
}

func usdKey(role trial.Role) string      { return role.String() + "_usd" }
func unpricedKey(role trial.Role) string { return role.String() + "_unpriced" }

// addSpend adds each role's keys to a JSON object that has some already.
func (s *Status) addSpend(object []byte) ([]byte, error) {
	object = object[:len(object)-len("}")]
	for role := range trial.Roles {
		usd, err := json.Marshal(s.Spend[role].USD)
		if err != nil {
			return nil, err
		}
		object = fmt.Appendf(object, `,"%s":%s`, usdKey(role), usd)
		if s.Spend[role].Unpriced {
			object = fmt.Appendf(object, `,"%s":true`, unpricedKey(role))
		}
	}
	return append(object, '}'), nil
}

func (s *Status) readSpend(object []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(object, &values); err != nil {
		return err
	}
	for role := range trial.Roles {
		s.Spend[role].Unpriced = string(values[unpricedKey(role)]) == "true"
		if usd := values[usdKey(role)]; usd != nil {
			if err := json.Unmarshal(usd, &s.Spend[role].USD); err != nil {
				return err
			}
		}
	}
	return nil
}
