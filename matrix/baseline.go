package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
)

// baseline gives the combination that is named, or else that equals the
// agent, without looking at the grid. It is nil if there is neither.
func (e *expander) baseline() (combination, error) {
	c := e.agentsOwn()
	if e.Baseline != "" {
		var err error
		if c, err = e.parse(e.Baseline); err != nil {
			return nil, err
		}
	}
	if c == nil {
		return nil, nil
	}
	worked, err := e.work(c)
	switch {
	case err != nil:
		return nil, err
	case worked.excluded && e.Baseline != "":
		return nil, settingError("baseline", "the baseline %q is excluded; name another variant, or change exclude", e.Baseline)
	case worked.excluded:
		return nil, nil
	}
	return c, nil
}

// agentsOwn finds on each axis a level that leaves the agent as it is. Axes
// set different fields, so each can be searched alone.
func (e *expander) agentsOwn() combination {
	if e.Agent == nil {
		return nil
	}
	own := combination{}
	for _, axis := range e.Axes {
		levels := axis.Levels
		if r := axis.Range; r != nil && r.Own != nil && r.holds(*r.Own) {
			levels = []Level{r.level(*r.Own)}
		}
		// A level that spells the agent's value beats one that only collapses to it.
		i := e.firstUnchanged(levels, func(d loop.Definition) loop.Definition { return d })
		if i < 0 {
			i = e.firstUnchanged(levels, e.resolve)
		}
		if i < 0 {
			return nil
		}
		own = append(own, levels[i])
	}
	return own
}

func (e *expander) firstUnchanged(levels []Level, resolve func(loop.Definition) loop.Definition) int {
	want := e.fingerprint(resolve(*e.Agent))
	return slices.IndexFunc(levels, func(level Level) bool {
		return e.fingerprint(resolve(combination{level}.apply(e.Agent))) == want
	})
}

// parse reads a variant's name, whose axes may come in any order.
func (e *expander) parse(name string) (combination, error) {
	refuse := func(format string, args ...any) (combination, error) {
		return nil, settingError("baseline", "no variant is named %q; %s", name, fmt.Sprintf(format, args...))
	}
	c := make(combination, len(e.Axes))
	if len(e.Axes) == 0 {
		if name != e.Name {
			return refuse("the only one is %q", e.Name)
		}
		return c, nil
	}
	parts, labels := strings.Split(name, ","), map[string]string{}
	for _, part := range parts {
		axis, label, _ := strings.Cut(part, "=")
		labels[strings.TrimSpace(axis)] = label
	}
	var collapsed []string
	for i, axis := range e.Axes {
		label, given := labels[axis.Name]
		if !given || len(parts) != len(e.Axes) {
			return refuse("give each axis once, as in %q", e.name(e.first().labels()))
		}
		var found bool
		if c[i], _, found = axis.find(label); found {
			continue
		}
		if label != Unset || unsetters[axis.Name] == nil {
			return refuse("%s takes %s", axis.Name, axis.describe())
		}
		c[i], collapsed = axis.at(0), append(collapsed, axis.Name)
	}
	for _, field := range collapsed {
		if !slices.Contains(e.Unsupported[c.apply(e.Agent).Model.Name], field) {
			return refuse("%s is never unset for that model", field)
		}
	}
	return c, nil
}

func (a Axis) describe() string {
	if a.Range != nil {
		return fmt.Sprintf("numbers from %g to %g", a.Range.Low, a.Range.High)
	}
	const shown = 12
	if len(a.Levels) > shown {
		return strings.Join(combination(a.Levels[:shown]).labels(), ", ") + " and more"
	}
	return strings.Join(combination(a.Levels).labels(), ", ")
}

func (e *expander) finish(baseline combination) (Expansion, error) {
	if len(e.variants) == 0 {
		return Expansion{}, settingError("exclude", "every variant is excluded; leave at least one")
	}
	agent := e.Agent
	if baseline != nil {
		agent = new(baseline.apply(e.Agent))
	}
	index, chosen := 0, false
	if agent != nil {
		index, chosen = e.byPrint[e.fingerprint(e.resolve(*agent))]
	}
	return Expansion{Variants: e.variants, Baseline: e.variants[index].Name, BaselineIsFirst: !chosen}, nil
}
