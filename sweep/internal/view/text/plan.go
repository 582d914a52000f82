package text

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// Plan writes what an apply would do, and what it would cost. Warnings and errors are left to the caller.
func Plan(w io.Writer, plan result.Plan, opts Options) error {
	t := newTerminal(opts)
	for i := range plan.Experiments {
		t.plan(&plan.Experiments[i])
	}
	return t.flush(w)
}

// Paragraph wraps a text to the terminal.
func Paragraph(text string, opts Options) string {
	t := newTerminal(opts)
	t.block(plain, "", "", Safe(text))
	return strings.Join(t.lines, "\n") + "\n"
}

// Size says how large an experiment is.
func Size(variants, questions, repetitions int) string {
	return format.Plural(variants, "variant") + " × " + format.Plural(questions, "question") + " × " +
		format.Plural(repetitions, "repetition")
}

func (t *terminal) plan(e *result.PlannedExperiment) {
	t.title("Plan for " + titled(e.Name, e.Simulated))
	size := Size(len(e.Variants), e.Questions, e.Repetitions)
	if e.Optimization != nil {
		size = "A search for better wording on " + format.Plural(e.Questions, "question")
	}
	if e.HeldQuestions > 0 {
		size += ", then a test of the choice on " + format.Plural(e.HeldQuestions, "held-out question")
	}
	t.say(quiet, size)
	trials := e.Trials
	if trials.ToRun+trials.ToGrade+trials.ToDerive == 0 {
		t.say(good, fmt.Sprintf("Nothing to run: %s stored%s.", format.Plural(trials.Stored, "trial"), droppedClause(trials)))
		t.list(e.Notes)
		return
	}
	switch {
	case e.Search != nil:
		t.plannedSearch(e)
	case isOptimizing(e):
		t.plannedOptimization(e)
	default:
		t.say(strong, fmt.Sprintf("%s to run, %s%s to grade, %s of %s stored%s.", format.Plural(trials.ToRun, "trial"),
			derivedClause(trials), format.Count(trials.ToGrade),
			format.Count(trials.Stored), format.Count(trials.Total), droppedClause(trials)))
		t.plannedVariants(e)
	}
	t.space()
	lines := forecastLines(e)
	t.say(strong, lines[0])
	for _, line := range lines[1:] {
		t.block(plain, "  ", "              ", line)
	}
	var notes []string
	if e.Outlook.Summary != "" {
		notes = append(notes, e.Outlook.Summary)
	}
	for _, gate := range e.Outlook.Gates {
		if gate.Possible && gate.Summary != "" { // the rest are warnings
			notes = append(notes, fmt.Sprintf("Gate %q: %s.", gate.Name, gate.Summary))
		}
	}
	const mostNotes = 12
	writeList(t, "Notes", false, slices.Concat(notes, e.Forecast.Assumptions, e.Notes), mostNotes)
}

func derivedClause(t result.TrialCounts) string {
	if t.ToDerive == 0 {
		return ""
	}
	return format.Count(t.ToDerive) + " to derive from trials at higher limits, "
}

func droppedClause(t result.TrialCounts) string {
	if t.Dropped == 0 {
		return ""
	}
	return fmt.Sprintf("; the answer needs none of the other %s", format.Count(t.Dropped))
}

func (t *terminal) plannedVariants(e *result.PlannedExperiment) {
	const mostRows = 40
	variants, more := firstOf(e.Variants, mostRows)
	type planned = result.PlannedVariant
	dollars := dollarsFor(variants, func(v planned) result.Estimate { return v.Forecast.CostUSD })
	t.grid(grid{
		fill(column{header: "variant"}, variants, func(v planned) string {
			if v.Name == e.Baseline && len(e.Variants) > 1 {
				return v.Name + " (baseline)"
			}
			return v.Name
		}),
		fill(column{header: "stored", right: true}, variants, func(v planned) string { return format.Count(v.Trials.Stored) }),
		fill(column{header: "to run", right: true}, variants, func(v planned) string { return format.Count(v.Trials.ToRun) }),
		fill(column{header: "cost", right: true}, variants, func(v planned) string { return dollars(v.Forecast.CostUSD.Mean) }),
		fill(column{header: "why"}, variants, func(v planned) string { return reasons(v.Reasons) }),
	})
	sayMore(t, more)
}

func reasons(counts []result.Count) string {
	var why []string
	for _, reason := range counts {
		if len(counts) > 1 {
			reason.Name += " (" + format.Count(reason.Trials) + ")"
		}
		why = append(why, reason.Name)
	}
	return strings.Join(why, "; ")
}

var basisPhrases = map[string]string{
	"history": "from stored trials", "pilot": "from the pilot", "estimate": "a rough estimate from token counts",
	"mixed": "from stored trials and, for the rest, token counts", "none": "nothing is paid for",
}

// expectedUSD is all that a plan expects to be paid.
func expectedUSD(e *result.PlannedExperiment) float64 {
	f := &e.Forecast
	usd := f.CostUSD.Mean.Float() + f.UserCostUSD.Mean.Float() + f.JudgeCostUSD.Mean.Float()
	if isOptimizing(e) {
		usd += e.Optimization.ProposerUSD.Float()
	}
	return usd
}

func isOptimizing(e *result.PlannedExperiment) bool {
	return e.Optimization != nil && e.Optimization.Ended == ""
}

func forecastLines(e *result.PlannedExperiment) []string {
	f := &e.Forecast
	expected := result.Known(expectedUSD(e))
	heading := fmt.Sprintf("Forecast: %s, %s.", usd(expected), basisPhrases[f.Basis])
	if math.IsNaN(expected.Float()) {
		heading = "Forecast: the cost is unknown."
	}
	lines := []string{heading}
	add := func(label, value string) { lines = append(lines, fmt.Sprintf("%-11s %s", label, value)) }
	whole := func(n result.Number) string { return format.Count(int(math.Round(n.Float()))) }
	add("agent", ranged(f.TokenCostUSD, usd))
	if f.ToolCostUSD.High.Float() > 0 {
		add("tools", ranged(f.ToolCostUSD, usd))
	}
	if f.UserCostUSD.High.Float() != 0 {
		add("user", ranged(f.UserCostUSD, usd))
	}
	if f.JudgeCostUSD.High.Float() != 0 {
		add("judge", ranged(f.JudgeCostUSD, usd))
	}
	if isOptimizing(e) {
		add("proposer", usd(e.Optimization.ProposerUSD))
	}
	add("tokens in", ranged(f.InputTokens, whole))
	add("tokens out", ranged(f.OutputTokens, whole))
	add("time", ranged(f.WallMS, func(ms result.Number) string {
		return format.Duration(time.Duration(ms.Float() * float64(time.Millisecond)))
	}))
	add("worst case", usd(f.WorstCaseUSD))
	if e.SavedUSD.Float() > 0 {
		add("saved", "about "+usd(e.SavedUSD)+", which the derived trials would have cost to run")
	}
	if e.BudgetUSD.IsKnown() {
		left := max(e.BudgetUSD.Float()-e.ChargedUSD.Float(), 0)
		text := fmt.Sprintf("%s left of %s", usd(result.Known(left)), usd(e.BudgetUSD))
		if expected.Float() > left && e.Search == nil && !isOptimizing(e) {
			text += ", so the run will likely stop short"
		}
		add("budget", text)
	}
	return lines
}

func ranged(e result.Estimate, format func(result.Number) string) string {
	if !e.Mean.IsKnown() {
		return "unknown"
	}
	if !e.Low.IsKnown() || !e.High.IsKnown() || format(e.Low) == format(e.High) {
		return format(e.Mean)
	}
	return fmt.Sprintf("%s (%s to %s)", format(e.Mean), format(e.Low), format(e.High))
}
