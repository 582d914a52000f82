package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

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
	return Counted(variants, "variant") + " × " + Counted(questions, "question") + " × " + Counted(repetitions, "repetition")
}

func (t *terminal) plan(e *result.PlannedExperiment) {
	t.title("Plan for " + titled(e.Name, e.Simulated))
	t.say(quiet, Size(len(e.Variants), e.Questions, e.Repetitions))
	trials := e.Trials
	if trials.ToRun+trials.ToGrade == 0 {
		t.say(good, fmt.Sprintf("Nothing to run: %s stored%s.", Counted(trials.Stored, "trial"), droppedClause(trials)))
		return
	}
	t.say(strong, fmt.Sprintf("%s to run, %s to grade, %s of %s stored%s.",
		Counted(trials.ToRun, "trial"), Count(trials.ToGrade), Count(trials.Stored), Count(trials.Total), droppedClause(trials)))
	t.plannedVariants(e)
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

func droppedClause(t result.TrialCounts) string {
	if t.Dropped == 0 {
		return ""
	}
	return fmt.Sprintf("; the race needs none of the other %s", Count(t.Dropped))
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
		fill(column{header: "stored", right: true}, variants, func(v planned) string { return Count(v.Trials.Stored) }),
		fill(column{header: "to run", right: true}, variants, func(v planned) string { return Count(v.Trials.ToRun) }),
		fill(column{header: "cost", right: true}, variants, func(v planned) string { return dollars(v.Forecast.CostUSD.Mean) }),
		fill(column{header: "why"}, variants, func(v planned) string { return reasons(v.Reasons) }),
	})
	sayMore(t, more)
}

func reasons(counts []result.Count) string {
	var why []string
	for _, reason := range counts {
		if len(counts) > 1 {
			reason.Name += " (" + Count(reason.Trials) + ")"
		}
		why = append(why, reason.Name)
	}
	return strings.Join(why, "; ")
}

var basisPhrases = map[string]string{
	"history": "from stored trials", "pilot": "from the pilot", "estimate": "a rough estimate from token counts",
	"mixed": "from stored trials and, for the rest, token counts", "none": "nothing is paid for",
}

func forecastLines(e *result.PlannedExperiment) []string {
	f := &e.Forecast
	expected := result.Known(f.CostUSD.Mean.Float() + f.JudgeCostUSD.Mean.Float())
	lines := []string{fmt.Sprintf("Forecast: %s, %s.", USD(expected), basisPhrases[f.Basis])}
	add := func(label, value string) { lines = append(lines, fmt.Sprintf("%-11s %s", label, value)) }
	whole := func(n result.Number) string { return Count(int(math.Round(n.Float()))) }
	add("agent", ranged(f.TokenCostUSD, USD))
	if f.ToolCostUSD.High.Float() > 0 {
		add("tools", ranged(f.ToolCostUSD, USD))
	}
	if f.JudgeCostUSD.High.Float() != 0 {
		add("judge", ranged(f.JudgeCostUSD, USD))
	}
	add("tokens in", ranged(f.InputTokens, whole))
	add("tokens out", ranged(f.OutputTokens, whole))
	add("time", ranged(f.WallMS, func(ms result.Number) string { return Duration(time.Duration(ms.Float() * float64(time.Millisecond))) }))
	add("worst case", USD(f.WorstCaseUSD))
	if e.BudgetUSD.IsKnown() {
		left := max(e.BudgetUSD.Float()-e.ChargedUSD.Float(), 0)
		text := fmt.Sprintf("%s left of %s", USD(result.Known(left)), USD(e.BudgetUSD))
		if expected.Float() > left {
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
