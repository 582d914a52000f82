package text

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// The most groups of one variant that are written: in full, and in a summary of several variants.
const (
	groupsInFull  = 6
	groupsInBrief = 3
)

// groupIndent lines up what follows a group's share.
const groupIndent = "      "

// Explanation writes why trials fail. Unless its variants were named, several get a few lines each.
func Explanation(w io.Writer, e result.Explanation, named bool, opts Options) error {
	t := newTerminal(opts)
	t.title(titled(e.Experiment, e.Simulated))
	inFull := named || len(e.Variants) == 1
	if len(e.Variants) == 0 {
		t.say(plain, "No trial failed.")
	}
	if len(e.Changes) > 0 {
		t.causeChanges(&e)
	}
	for i := range e.Variants {
		t.failures(&e.Variants[i], e.Diagnosis, inFull)
	}
	t.space()
	if e.Omitted > 0 {
		t.say(quiet, format.Counted(e.Omitted, "more variant fails", "more variants fail")+" no more often than these.")
	}
	if !inFull && len(e.Variants) > 0 {
		t.say(plain, "For examples, name a variant:")
		t.pasteable("  ", e.Variants[0].Command)
	}
	if d := e.Diagnosis; d != nil && d.Requests > 0 {
		t.say(plain, fmt.Sprintf("Model %s answered %s, which cost %s. No variant's cost includes that.",
			d.Model, format.Plural(d.Requests, "request"), usd(d.SpentUSD)))
	} else if d != nil && d.Complete {
		t.say(plain, "Model "+d.Model+" was asked nothing new, so this cost nothing.")
	}
	for _, note := range e.Notes {
		t.say(quiet, note)
	}
	writeList(t, "Warnings", false, e.Warnings, groupsInFull)
	if last := len(t.lines) - 1; t.lines[last] == "" {
		t.lines = t.lines[:last]
	}
	return t.flush(w)
}

// pasteable writes a command on one line, however long.
func (t *terminal) pasteable(indent, command string) {
	if command != "" {
		t.lines = append(t.lines, indent+oneLine(command))
	}
}

func (t *terminal) failures(f *result.Failures, diagnosis *result.Diagnosis, inFull bool) {
	name := f.Variant
	if len(f.Pooled) > 0 {
		name += " (" + format.Plural(len(f.Pooled), "variant") + " together)"
	}
	heading := fmt.Sprintf("%s fails %s of %s", name, format.Count(f.Failed), format.Plural(f.Failed+f.Passed, "trial"))
	if f.Failed+f.Passed == 0 {
		heading = name + " has no graded trial"
	}
	if f.Examined < f.Failed {
		heading += "; these shares are of a sample of " + format.Count(f.Examined)
	}
	t.section(heading, false)
	t.groups(f.Groups, inFull)
	if f.Unexplained != nil {
		t.group(f.Unexplained, inFull)
	}
	if x := f.ErrorExample; x != nil {
		t.block(caution, groupIndent, groupIndent, oneLine(fmt.Sprintf("%s in error, which is not a failure. Most often: %s",
			format.Counted(f.Errors, "trial ended", "trials ended"), cmp.Or(x.Reason, unknown))))
		if inFull {
			t.pasteable(groupIndent, x.Command)
		}
	}
	if len(f.ModelGroups) > 0 {
		t.section(fmt.Sprintf("Model-labelled causes: %s, as %s read %s",
			f.Variant, diagnosis.Model, format.Plural(f.ModelExamined, "failure")), false)
		t.groups(f.ModelGroups, inFull)
	}
}

func (t *terminal) groups(groups []result.FailureGroup, inFull bool) {
	most := groupsInBrief
	if inFull {
		most = groupsInFull
	}
	shown, more := firstOf(groups, most)
	for i := range shown {
		t.group(&shown[i], inFull)
	}
	if more > 0 {
		share := 0.0
		for _, g := range groups[len(shown):] {
			share += g.Share
		}
		t.block(quiet, shareColumn(share), groupIndent, format.Plural(more, "smaller group")+", which --json lists.")
	}
}

func shareColumn(share float64) string { return fmt.Sprintf("%4s  ", percent(result.Known(share), 0)) }

func (t *terminal) group(g *result.FailureGroup, inFull bool) {
	if !inFull {
		line := g.Summary
		if g.Kind == "unexplained" {
			line = "Unexplained."
		}
		if len(g.Tags) > 0 && g.Kind != "tag" {
			line = "On " + format.QuotedList(g.Tags, len(g.Tags), "and") + ": " + line
		}
		t.block(plain, shareColumn(g.Share), groupIndent, oneLine(line))
		return
	}
	t.space()
	t.block(strong, shareColumn(g.Share), groupIndent, oneLine(g.Summary))
	size := format.Plural(g.Trials, "trial") + " of " + format.Plural(g.Questions, "question") + ". "
	t.block(plain, groupIndent, groupIndent, oneLine(size+g.Detail))
	x := &g.Example
	if x.Command == "" {
		t.block(quiet, groupIndent, groupIndent,
			oneLine(fmt.Sprintf("For example, question %s, repetition %d.", x.Question, x.Repetition)))
	}
	for _, part := range [][2]string{{"Asked:  ", x.Prompt}, {"Answer: ", x.Answer}, {"Failed: ", x.Reason}} {
		if part[1] != "" {
			t.block(quiet, groupIndent, groupIndent+"        ", part[0]+oneLine(part[1]))
		}
	}
	t.pasteable(groupIndent, x.Command)
}

func (t *terminal) causeChanges(e *result.Explanation) {
	t.say(plain, "A is "+e.Variants[0].Variant+", and B is "+e.Variants[1].Variant+
		". Each figure is the share of its trials that fail for that cause.")
	var changes []result.CauseChange
	for _, labelled := range []bool{false, true} {
		own := slices.DeleteFunc(slices.Clone(e.Changes), func(c result.CauseChange) bool {
			return c.ModelLabelled != labelled
		})
		own, _ = firstOf(own, 2*groupsInFull)
		changes = append(changes, own...)
	}
	rate := func(share float64) string { return passRate(result.Known(share)) }
	t.grid(grid{
		fill(figures("A", always), changes, func(c result.CauseChange) string { return rate(c.A) }),
		fill(figures("B", always), changes, func(c result.CauseChange) string { return rate(c.B) }),
		fillToned(column{header: "in B"}, changes, directionCell),
		fill(column{header: "cause"}, changes, func(c result.CauseChange) string {
			switch {
			case c.ModelLabelled:
				return "Model-labelled: " + c.Summary
			case c.Kind == "unexplained":
				return "Unexplained."
			}
			return c.Summary
		}),
	})
	if slices.ContainsFunc(changes, func(c result.CauseChange) bool { return !c.Clear && c.Direction != "same" }) {
		t.say(quiet, "? marks a change that may be chance.")
	}
	sayMore(t, len(e.Changes)-len(changes))
}

func directionCell(c result.CauseChange) cell {
	switch {
	case c.Direction == "same":
		return cell{text: c.Direction}
	case !c.Clear:
		return cell{text: c.Direction + "?"}
	case c.Direction == "grew":
		return cell{c.Direction, bad}
	}
	return cell{c.Direction, good}
}

// DiagnosisBill says what it will take for a model to name causes.
func DiagnosisBill(bill result.DiagnosisBill) string {
	cost := "It has no price, so the cost is unknown."
	if bill.CostUSD.IsKnown() {
		cost = "That is likely to cost about " + usd(bill.CostUSD) + ", and more if it reasons at length."
	}
	limit := "There is no cap; --budget sets one."
	if bill.BudgetUSD.IsKnown() {
		limit = "The budget is " + usd(bill.BudgetUSD) + "."
	}
	return fmt.Sprintf("To name the causes of %s, model %s is sent their transcripts, in about %s not yet stored. %s %s",
		format.Plural(bill.Failures, "failure"), bill.Model, format.Plural(bill.Requests, "request"), cost, limit)
}
