package config

import "github.com/sweep/sweep/matrix"

// decodeDesign gives the design that makes the variants. A search is among all of them, or among its samples.
func (e *experiment) decodeDesign() matrix.Design {
	design := e.settings["design"].oneOf("grid", "one_at_a_time", "random", "latin", "search")
	e.Search = design == "search"
	switch {
	case !e.Search:
		return matrix.Design(design)
	case e.settings["samples"].isSet():
		return matrix.Random
	}
	return matrix.Grid
}

// checkSearch refuses what a search cannot do. It follows the holdout.
func (e *experiment) checkSearch() {
	design := e.settings["design"]
	switch {
	case !e.Search || e.b.failed:
	case len(e.Variants) == 1:
		design.invalid("There is only one variant to search among. Add a matrix, or remove design.")
	case e.Budget == nil:
		design.invalid("A search goes on until its budget is spent. Give the experiment one, as in budget = 20.")
	case e.StopEarly:
		design.invalid("A search picks its own trials, so it cannot stop early. Remove stop_early.")
	case e.Goal != nil && e.Goal.Race:
		design.invalid("A search drops variants by itself. Remove race from the goal.")
	case len(e.Gates) > 0 && e.Holdout == 0:
		design.invalid("A search's trials flatter the variant that it picks, so no gate can pass on them. " +
			"Add holdout = 0.3, and gates will go by the held-out questions.")
	}
}
