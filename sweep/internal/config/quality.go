package config

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// decodeQuality reads what an experiment's verdicts are about, and whether it may stop early. It follows the goal and the gates.
func (e *experiment) decodeQuality() {
	quality := e.b.get("quality")
	e.Quality = trial.Quality(quality.text())
	if err := e.Quality.Validate(); err != nil {
		quality.invalid("%s", sentence(err.Error()))
	}
	early := e.b.get("stop_early")
	e.StopEarly = early.boolean()
	if !e.StopEarly {
		return
	}
	if e.Goal != nil {
		early.invalid("A goal's winner needs every variant's results, so this experiment cannot stop early. " +
			"Set race = true in the goal instead, which drops the variants that cannot win.")
	}
	for _, gate := range e.Gates {
		if gate.MaxCostIncrease != nil || gate.MaxBroken != nil || gate.Expr != "" {
			e.b.l.warn("%s: gate %q can stop the run early only by failing; only a margin can pass before every trial has run",
				e.Place, gate.Name)
		}
	}
}

// checkQuality makes sure that every question has the check that the quality names.
func (e *experiment) checkQuality() {
	name := e.Quality.Check()
	if name == "" {
		return
	}
	for _, question := range e.Questions {
		if !slices.ContainsFunc(question.Checks, func(c check.Check) bool { return c.Label() == name }) {
			e.b.failAt(e.b.rangeOf("quality"), "Invalid quality", fmt.Sprintf(
				"Question %q (%s) has no check named %q. Give every question one, "+
					"as with name = %[3]q on a check of the suite.",
				question.ID, question.Place, name))
			return
		}
	}
}
