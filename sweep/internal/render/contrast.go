package render

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

func writeContrast(p page, c *result.Contrast, l limits) {
	var labels []string
	if c.A.Status != result.StatusComplete || c.B.Status != result.StatusComplete {
		labels = append(labels, "partial")
	}
	p.title(titled(c.Experiment, c.Simulated, labels...))
	p.say(strong, c.Summary)
	if c.Settle != nil && c.Settle.Summary != "" {
		p.say(plain, c.Settle.Summary)
	}
	p.grid(grid{
		{cells: []cell{{text: "A"}, {text: "B"}}},
		{name: true, cells: []cell{{text: c.Against}, {text: c.Variant}}},
		{cells: []cell{tallyCell(&c.A), tallyCell(&c.B)}},
	})
	p.grid(measures(c))
	p.say(quiet, contrastCaption(c))
	if c.Simulated {
		p.say(caution, simulatedNotice)
	}
	writeList(p, "Warnings", false, c.Warnings, l.rows)
	writeFields(p, c.Fields, l)
	split := slices.IndexFunc(c.Changes, func(q result.QuestionChange) bool { return q.BPassed*q.AGraded > q.APassed*q.BGraded })
	if split < 0 {
		split = len(c.Changes)
	}
	helped := slices.Clone(c.Changes[split:])
	slices.Reverse(helped)
	writeChanges(p, fmt.Sprintf("Worse on %s, %s broken", Counted(c.Worsened, "question"), Count(c.Broken.Count)), "broken", c.Changes[:split], c.Worsened, l)
	writeChanges(p, fmt.Sprintf("Better on %s, %s fixed", Counted(c.Improved, "question"), Count(c.Fixed.Count)), "fixed", helped, c.Improved, l)
	writeList(p, "Notes", true, c.Notes, l.rows)
}

func tallyCell(v *result.Variant) cell {
	if v.Errors > 0 {
		return cell{tally(v), bad}
	}
	return cell{text: tally(v)}
}

// A measure is one row of a contrast.
type measure struct {
	name, a, b, change, interval string
	verdict                      result.Verdict
}

func measures(c *result.Contrast) grid {
	d := c.PassRate.Difference
	rows := []measure{{
		"pass rate", passRate(c.PassRate.Against), passRate(c.PassRate.Variant), points(d.Mean), interval(d, points), c.PassRate.Verdict,
	}}
	for i, m := range []struct {
		name  string
		ratio result.Ratio
		write func(result.Number) string
	}{
		{"cost", c.CostUSD, exactUSD}, {"input tokens", c.InputTokens, amount}, {"output tokens", c.OutputTokens, amount},
		{"duration", c.DurationMS, milliseconds}, {"iterations", c.Iterations, amount}, {"tool calls", c.ToolCalls, amount},
	} {
		r := m.ratio
		row := measure{m.name, m.write(r.Against), m.write(r.Variant), "-", "-", ""}
		if r.Ratio.Mean.IsKnown() {
			row.change, row.interval = exactChange(r.Ratio.Mean), roughly(interval(r.Ratio, change), r.Rough)
		}
		if r.Against.IsKnown() && r.Variant.IsKnown() {
			row.verdict = r.Verdict
		}
		if i == 0 || r.Against.Float() > 0 || r.Variant.Float() > 0 { // an unknown cost is worth saying
			rows = append(rows, row)
		}
	}
	return grid{
		fill(column{header: "per trial"}, rows, func(m measure) string { return m.name }),
		fill(figures("A", always), rows, func(m measure) string { return m.a }),
		fill(figures("B", always), rows, func(m measure) string { return m.b }),
		fill(figures("change", always), rows, func(m measure) string { return m.change }),
		fill(figures("95% CI", always), rows, func(m measure) string { return m.interval }),
		fillToned(column{header: "verdict on B"}, rows, func(m measure) cell {
			if c.Descriptive {
				return cell{"not tested", quiet}
			}
			return verdictCell(m.verdict)
		}),
	}
}

func contrastCaption(c *result.Contrast) string {
	text := "Paired on " + Counted(c.Questions, "question") + ". The pass rate changes by points"
	if c.PassRate.P.IsKnown() {
		text += " (p-value " + pValue(c.PassRate.P) + ")"
	}
	return text + ". Intervals are about " + scopeOf(c.Scope) + ", and unadjusted."
}

func writeFields(p page, fields []result.FieldChange, l limits) {
	if len(fields) == 0 {
		return
	}
	fields, more := firstOf(fields, l.rows)
	p.section("What differs", false)
	p.grid(grid{
		fill(column{header: "field", name: true}, fields, func(f result.FieldChange) string { return f.Field }),
		fill(column{header: "A"}, fields, func(f result.FieldChange) string { return excerpt(f.A, f.B) }),
		fill(column{header: "B"}, fields, func(f result.FieldChange) string { return excerpt(f.B, f.A) }),
	})
	sayMore(p, more)
}

// excerpt shortens a long text to the place where it first departs from another.
func excerpt(text, other string) string {
	const length, lead = 160, 30
	own, others := []rune(text), []rune(other)
	if max(len(own), len(others)) <= length {
		return text
	}
	same := 0
	for same < min(len(own), len(others)) && own[same] == others[same] {
		same++
	}
	start := max(same-lead, 0)
	end := min(start+length, len(own))
	if text = string(own[start:end]); start > 0 {
		text = "…" + text
	}
	if end < len(own) {
		text += "…"
	}
	return text
}

func writeChanges(p page, heading, extreme string, changes []result.QuestionChange, total int, l limits) {
	if len(changes) == 0 {
		return
	}
	type Q = result.QuestionChange
	changes, _ = firstOf(changes, l.rows)
	p.section(heading, false)
	p.grid(grid{
		fill(column{header: "question", name: true}, changes, func(q Q) string { return q.Question }),
		fill(figures("A passed", always), changes, func(q Q) string { return Count(q.APassed) + "/" + Count(q.AGraded) }),
		fill(figures("B passed", always), changes, func(q Q) string { return Count(q.BPassed) + "/" + Count(q.BGraded) }),
		fill(column{}, changes, func(q Q) string {
			if q.APassed == q.AGraded && q.BPassed == 0 || q.APassed == 0 && q.BPassed == q.BGraded {
				return extreme
			}
			return ""
		}),
	}.withoutEmpty())
	if more := total - len(changes); more > 0 {
		p.say(quiet, "And "+Count(more)+" more.")
	}
}
