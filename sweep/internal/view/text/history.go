package text

import (
	"io"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// History writes each variant's runs, oldest first.
func History(w io.Writer, h result.History, opts Options) error {
	t := newTerminal(opts)
	t.title(titled("History of "+h.Experiment, h.Simulated))
	if len(h.Variants) == 0 {
		t.say(plain, "No run has come to its end yet, pilots aside. `sweep report` shows what is stored.")
		return t.flush(w)
	}
	t.say(quiet, "Runs may share stored trials or differ in their questions, so a change here is not a test.")
	for _, trend := range h.Variants {
		t.section(trend.Name, false)
		t.grid(trendGrid(trend.Points, h.Quality))
	}
	return t.flush(w)
}

func trendGrid(points []result.Point, quality string) grid {
	type P = result.Point
	costs := dollarsFor(points, func(p P) result.Estimate { return p.CostUSD })
	return grid{
		fill(column{header: "run"}, points, func(p P) string { return p.Run }),
		fill(figures("trials", useful), points, func(p P) string { return format.Count(p.Trials) }),
		fill(figures(headerOf(quality), always), points, func(p P) string { return passRate(p.On(quality).Mean) }),
		fill(figures("95% CI", always), points, func(p P) string { return passInterval(p.On(quality)) }),
		fill(column{header: "0%            100%", need: extra}, points, func(p P) string { return intervalBar(p.On(quality)) }),
		fill(figures("cost/trial", always), points, func(p P) string { return costs(p.CostUSD.Mean) }),
		fill(figures("95% CI", extra), points, func(p P) string { return interval(p.CostUSD, costs) }),
		fillToned(column{}, points, func(p P) cell {
			switch {
			case p.Errors > 0:
				return cell{string(p.Status) + ", " + format.Plural(p.Errors, "error"), bad}
			case p.Status != result.StatusComplete:
				return cell{string(p.Status), caution}
			}
			return cell{}
		}),
	}.withoutEmpty()
}

// intervalBar draws a pass rate within its interval.
func intervalBar(e result.Estimate) string {
	const width = 18
	if !e.Mean.IsKnown() {
		return ""
	}
	at := func(n result.Number) int { return int(min(max(n.Float(), 0), 1)*(width-1) + 0.5) }
	bar := []rune(strings.Repeat("·", width))
	if e.Low.IsKnown() && e.High.IsKnown() {
		for i := at(e.Low); i <= at(e.High); i++ {
			bar[i] = '─'
		}
	}
	bar[at(e.Mean)] = '●'
	return string(bar)
}
