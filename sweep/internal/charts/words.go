package charts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/result"
)

type measurement struct {
	name  string
	words string
	unit  plots.Unit
}

var measurements = []measurement{
	{result.PassRate, "pass rate", plots.Share},
	{"score", "score", plots.Count},
	{"cost_usd", "cost", plots.USD},
	{"token_cost_usd", "token cost", plots.USD},
	{"tool_cost_usd", "tool cost", plots.USD},
	{"uncached_cost_usd", "uncached cost", plots.USD},
	{"cache_read_tokens", "cache-read tokens", plots.Count},
	{"cache_write_tokens", "cache-write tokens", plots.Count},
	{"duration_ms", "duration", plots.Milliseconds},
	{"input_tokens", "input tokens", plots.Count},
	{"output_tokens", "output tokens", plots.Count},
	{"peak_context_tokens", "peak context tokens", plots.Count},
	{"iterations", "iterations", plots.Count},
	{"tool_calls", "tool calls", plots.Count},
}

func measurementNamed(name string) (measurement, error) {
	var names []string
	for _, m := range measurements {
		if m.name == name {
			return m, nil
		}
		names = append(names, m.name)
	}
	return measurement{}, fmt.Errorf("unknown measurement %q: use one of %s", name, strings.Join(names, ", "))
}

func (m measurement) moreIsBetter() bool { return m.name == result.PassRate || m.name == "score" }

func (m measurement) axis() plots.Axis {
	label := capital(m.words)
	if !m.moreIsBetter() {
		label += " per trial"
	}
	if m.unit == plots.USD {
		label += ", USD"
	}
	return plots.Axis{Label: label, Unit: m.unit}
}

func capital(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

func estimate(e result.Estimate) plots.Estimate {
	return plots.Estimate{Mean: e.Mean.Float(), Low: e.Low.Float(), High: e.High.Float()}
}

// frame heads a chart with the experiment's name, and captions it with the size of its evidence.
func frame(report *result.Experiment, title, subtitle string, remarks ...string) plots.Frame {
	trials, errors, missing := 0, 0, 0
	for _, v := range report.Variants {
		trials, errors = trials+v.Trials, errors+v.Errors
		if v.Status != result.StatusDropped {
			missing += v.Missing
		}
	}
	caption := []string{fmt.Sprintf("%s of %s on %s.",
		count(trials, "trial"), count(len(report.Variants), "variant"), count(report.Questions, "question"))}
	if report.Where != "" {
		caption = append(caption, "Only those where "+report.Where+".")
	}
	if errors > 0 {
		caption = append(caption, count(errors, "trial")+" in error not counted.")
	}
	if missing > 0 {
		caption = append(caption, count(missing, "trial")+" not yet run.")
	}
	if report.Name != "" {
		title = report.Name + ": " + title
	} else {
		title = capital(title)
	}
	return plots.Frame{
		Title: title, Subtitle: subtitle, Simulated: report.Simulated,
		Caption: strings.Join(append(caption, remarks...), " "),
	}
}

func intervals(report *result.Experiment) string {
	if report.Scope == result.ScopeSuite {
		return "Bars are 95% intervals for exactly these questions."
	}
	return "Bars are 95% intervals for questions like these."
}

func count(n int, noun string) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

// labels gives each variant a short name: its levels, without the axes' names
// where a level speaks for itself. It says which variants are not complete.
func labels(report *result.Experiment) map[string]string {
	short, taken := map[string]string{}, map[string]int{}
	speaking := make([]bool, len(report.Axes))
	for i, axis := range report.Axes {
		speaking[i] = slices.ContainsFunc(axis.Levels, speaksForItself)
	}
	for _, v := range report.Variants {
		short[v.Name] = shortName(report.Axes, speaking, v)
		taken[short[v.Name]]++
	}
	for _, v := range report.Variants {
		if taken[short[v.Name]] > 1 {
			short[v.Name] = v.Name
		}
		if v.Status == result.StatusDropped || v.Status == result.StatusPartial {
			short[v.Name] += " (" + string(v.Status) + ")"
		}
	}
	return short
}

func shortName(axes []result.Axis, speaking []bool, v result.Variant) string {
	var parts, full []string
	for i, axis := range axes {
		level := v.Axes[axis.Name]
		full = append(full, axis.Name+"="+level)
		switch {
		case len(axis.Levels) == 1:
		case speaking[i]:
			parts = append(parts, level)
		default:
			parts = append(parts, axis.Name+"="+level)
		}
	}
	if len(parts) == 0 || strings.Join(full, ",") != v.Name {
		return v.Name
	}
	return strings.Join(parts, " · ")
}

func speaksForItself(level string) bool {
	_, err := strconv.ParseFloat(level, 64)
	return err != nil && !slices.Contains([]string{"on", "off", "true", "false", "yes", "no", "unset", "none", "low", "medium", "high"}, level)
}
