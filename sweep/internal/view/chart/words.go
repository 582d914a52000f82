package chart

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A measurement is one that a chart can have on an axis.
type measurement struct {
	name, words  string
	unit         plots.Unit
	moreIsBetter bool
}

var measurements = func() []measurement {
	units := map[loop.Unit]plots.Unit{loop.UnitUSD: plots.USD, loop.UnitMilliseconds: plots.Milliseconds}
	all := []measurement{{result.PassRate, "pass rate", plots.Share, true}}
	for _, m := range trial.Measurements {
		unit, special := units[m.Unit]
		if !special {
			unit = plots.Count
		}
		if m.Most == 1 {
			unit = plots.Share
		}
		all = append(all, measurement{m.Name, m.Label, unit, m.MoreIsBetter})
	}
	return all
}()

// qualityOf is the measurement that a report's verdicts are about.
func qualityOf(report *result.Experiment) measurement {
	quality := trial.Quality(report.Quality)
	return measurement{quality.Name(), quality.Label(), plots.Share, true}
}

func measurementNamed(report *result.Experiment, name string) (measurement, error) {
	if quality := qualityOf(report); name == quality.name || name == "" {
		return quality, nil
	}
	var names []string
	for _, m := range measurements {
		if m.name == name {
			return m, nil
		}
		names = append(names, m.name)
	}
	return measurement{}, fmt.Errorf("unknown measurement %q: use one of %s", name, strings.Join(names, ", "))
}

func (m measurement) axis() plots.Axis {
	label := capital(m.words)
	if !m.moreIsBetter {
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
		if v.Status != result.StatusDropped && v.Status != result.StatusStopped {
			missing += v.Missing
		}
	}
	caption := []string{fmt.Sprintf("%s of %s on %s.",
		format.Plural(trials, "trial"), format.Plural(len(report.Variants), "variant"),
		format.Plural(report.Questions, "question"))}
	if report.Where != "" {
		caption = append(caption, "Only those where "+report.Where+".")
	}
	if report.Optimization != nil {
		caption = append(caption, "The search ran each on different questions, and only the held-out test is evidence.")
	}
	if report.StoppedEarly {
		caption = append(caption, "The run stopped early, so figures may overstate differences.")
	}
	if errors > 0 {
		caption = append(caption, format.Plural(errors, "trial")+" in error not counted.")
	}
	if missing > 0 {
		caption = append(caption, format.Plural(missing, "trial")+" not yet run.")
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
	if report.Search != nil {
		return "These got furthest in a search, which picked their trials, so there are no intervals and no front."
	}
	if report.Scope == result.ScopeSuite {
		return "Bars are 95% intervals for exactly these questions."
	}
	return "Bars are 95% intervals for questions like these."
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
	vague := []string{"on", "off", "true", "false", "yes", "no", "unset", "none", "low", "medium", "high"}
	return err != nil && !slices.Contains(vague, level)
}
