package archive

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// gradeWarnings say where verdicts, though as documented, may mislead.
func (g *Grid) gradeWarnings() []string {
	formatOnly := make([]int, len(g.Variants))
	callsUnknown := make([]int, len(g.Variants))
	broken := make([]int, len(g.Variants))
	var cause string
	for c := range trial.Cell(len(g.cells)) {
		outcome := g.trials[c].Outcome
		if outcome != result.Pass && outcome != result.Fail {
			continue
		}
		v, _, _ := g.Split(c)
		grades, checks := g.gradesOf(c)
		if outcome == result.Fail && failsByFormatAlone(grades, checks) {
			formatOnly[v]++
		}
		if slices.ContainsFunc(grades, func(grade grade) bool { return grade.caveat == trial.CallsUnknown }) {
			callsUnknown[v]++
		}
		if g.HasBrokenCheck(c) {
			broken[v]++
			cause = g.gradeError(c)
		}
	}
	var warnings []string
	warn := func(counts []int, text string) {
		if trials := g.describeCounts(counts); trials != "" {
			warnings = append(warnings, trials+text)
		}
	}
	warn(formatOnly, " failed on format alone: `exact` wants the bare value, and the answer has it with marks, "+
		"punctuation or a lead-in. If those are right, use `choice`, `number`, or `contains` with `whole_word`.")
	warn(callsUnknown, " had tool calls checked, but the command agent did not report which calls it made, "+
		`so the check saw none. Unknown is not zero: have it write "tool_calls", as [] if it made none.`)
	warn(broken, " had a check that broke, and passed or failed by the others. That check adds 0 to a failure's "+
		"score, and leaves a pass's unknown. The last was "+format.Clip(cause, 200))
	return warnings
}

func failsByFormatAlone(grades []grade, checks []trial.Check) bool {
	byFormat := false
	for i, grade := range grades {
		switch {
		case grade.passed || checks[i].Optional:
		case grade.caveat != trial.FormatOnly:
			return false
		default:
			byFormat = true
		}
	}
	return byFormat
}

// describeCounts gives "5 trials (3 of a and 2 of b)" for counts by variant, or "" if all are 0.
func (g *Grid) describeCounts(counts []int) string {
	var parts []string
	total := 0
	for v, count := range counts {
		if count > 0 {
			total += count
			parts = append(parts, fmt.Sprintf("%s of %s", format.Count(count), g.Variants[v].Name))
		}
	}
	switch {
	case total == 0:
		return ""
	case len(counts) == 1:
		return format.Plural(total, "trial")
	}
	return fmt.Sprintf("%s (%s)", format.Plural(total, "trial"), format.List(parts, len(parts), "and"))
}
