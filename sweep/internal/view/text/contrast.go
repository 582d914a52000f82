package text

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func writeContrast(p page, c *result.Contrast, l limits) {
	var labels []string
	if c.A.Status != result.StatusStopped && (c.A.Status != result.StatusComplete || c.B.Status != result.StatusComplete) {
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
	writeContrastLabels(p, c)
	writeFields(p, c.Fields, l)
	split := slices.IndexFunc(c.Changes, func(q result.QuestionChange) bool { return q.B > q.A })
	if split < 0 {
		split = len(c.Changes)
	}
	helped := slices.Clone(c.Changes[split:])
	slices.Reverse(helped)
	worse := fmt.Sprintf("Worse on %s, %s broken", format.Plural(c.Worsened, "question"), format.Count(c.Broken.Count))
	writeChanges(p, worse, "broken", c.Changes[:split], c.Worsened, c.Quality, l)
	better := fmt.Sprintf("Better on %s, %s fixed", format.Plural(c.Improved, "question"), format.Count(c.Fixed.Count))
	writeChanges(p, better, "fixed", helped, c.Improved, c.Quality, l)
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
	verdict                      cell
}

func measures(c *result.Contrast) grid {
	var rows []measure
	scored := c.Score.Variant.IsKnown() && (c.Score.Variant != c.PassRate.Variant || c.Score.Against != c.PassRate.Against)
	for _, quality := range shownQualities(c.Quality, scored) {
		d := c.On(quality)
		rows = append(rows, measure{
			trial.Quality(quality).Label(), passRate(d.Against), passRate(d.Variant),
			points(d.Difference.Mean), interval(d.Difference, points), claimCell(*d),
		})
	}
	for i, m := range []struct {
		name  string
		ratio result.Ratio
		write func(result.Number) string
	}{
		{"cost", c.CostUSD, exactUSD}, {"input tokens", c.InputTokens, amount}, {"output tokens", c.OutputTokens, amount},
		{"duration", c.DurationMS, milliseconds}, {"iterations", c.Iterations, amount}, {"tool calls", c.ToolCalls, amount},
	} {
		r := m.ratio
		row := measure{m.name, m.write(r.Against), m.write(r.Variant), "-", "-", cell{}}
		if r.Ratio.Mean.IsKnown() {
			row.change = exactChange(r.Ratio.Mean)
			row.interval = roughly(interval(r.Ratio, change), r.Rough)
		}
		if r.Against.IsKnown() && r.Variant.IsKnown() {
			row.verdict = verdictCell(r.Verdict)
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
			return m.verdict
		}),
	}
}

func contrastCaption(c *result.Contrast) string {
	text := "Paired on " + format.Plural(c.Questions, "question") +
		". The " + trial.Quality(c.Quality).Label() + " changes by points"
	if p := c.On(c.Quality).P; p.IsKnown() {
		text += " (p-value " + pValue(p) + ")"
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
	text = string(own[start:end])
	if start > 0 {
		text = "…" + text
	}
	if end < len(own) {
		text += "…"
	}
	return text
}

// scoreCell is empty for the pass rate, which the counts show.
func scoreCell(quality string, mean float64) string {
	if quality == result.PassRate {
		return ""
	}
	return passRate(result.Known(mean))
}

func writeChanges(p page, heading, extreme string, changes []result.QuestionChange, total int, quality string, l limits) {
	if len(changes) == 0 {
		return
	}
	type Q = result.QuestionChange
	changes, _ = firstOf(changes, l.rows)
	p.section(heading, false)
	p.grid(grid{
		fill(column{header: "question", name: true}, changes, func(q Q) string { return q.Question }),
		fill(figures("A "+headerOf(quality), always), changes, func(q Q) string { return scoreCell(quality, q.A) }),
		fill(figures("B "+headerOf(quality), always), changes, func(q Q) string { return scoreCell(quality, q.B) }),
		fill(figures("A passed", always), changes, func(q Q) string {
			return format.Count(q.APassed) + "/" + format.Count(q.AGraded)
		}),
		fill(figures("B passed", always), changes, func(q Q) string {
			return format.Count(q.BPassed) + "/" + format.Count(q.BGraded)
		}),
		fill(column{}, changes, func(q Q) string {
			if q.APassed == q.AGraded && q.BPassed == 0 || q.APassed == 0 && q.BPassed == q.BGraded {
				return extreme
			}
			return ""
		}),
	}.withoutEmpty())
	if more := total - len(changes); more > 0 {
		p.say(quiet, "And "+format.Count(more)+" more.")
	}
}
