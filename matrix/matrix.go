// Package matrix varies an agent's definition along axes, and gives the
// variants that a design picks from their combinations.
package matrix

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop"
)

const (
	maxVariants     = 10_000
	maxCombinations = 100_000 // that a design may look at, excluded ones included
)

// Unset labels a level that leaves its field unset.
const Unset = "unset"

// A Design says which combinations of levels become variants.
type Design string

// The designs. The last two are sampled: they are the same on every machine
// and at every call, and their cost does not grow with the grid.
const (
	Grid       Design = "grid"          // all of them
	OneAtATime Design = "one_at_a_time" // the baseline, and all that differ from it on one axis
	Random     Design = "random"        // Samples of them; more samples keep the earlier ones
	Latin      Design = "latin"         // Samples of them, spread evenly over each axis
)

// A Matrix is an agent and the ways in which it varies.
type Matrix struct {
	Name  string           // of the only variant, if there are no axes
	Agent *loop.Definition // what levels change; nil if an axis supplies the agents
	Axes  []Axis

	Design  Design // Grid by default
	Samples int    // for sampled designs; the baseline is one of them
	Seed    int64  // for sampled designs

	// Baseline names a variant. By default it is the one equal to Agent, else the first.
	Baseline string
	// Exclude drops the combinations of which it is true. It sees each
	// definition as the levels left it, before Unsupported applies.
	Exclude func(Variant) (bool, error)
	// Unsupported lists, by model name, the fields that collapse to unset.
	// [Collapsible] gives those that can.
	Unsupported map[string][]string
}

// An Axis is one dimension of a matrix. It has either Levels or a Range.
type Axis struct {
	Name string
	// Fields names what the axis sets. No two axes may share one, except "instructions".
	Fields []string
	Levels []Level
	Range  *Range
}

// A Level is one value of an axis.
type Level struct {
	Label string
	// Agent, if set, replaces the matrix's agent before any level is applied.
	Agent *loop.Definition
	// Apply, if set, changes a shallow copy of the agent: it must replace
	// slices, maps and pointers, never write through them.
	Apply func(*loop.Definition)
}

// A Range is every number from Low to High, for sampled designs.
type Range struct {
	Low, High float64
	Whole     bool     // only whole numbers
	Own       *float64 // the agent's own value, if it has one
	Apply     func(*loop.Definition, float64)
}

// An Expansion is a matrix's variants.
type Expansion struct {
	Variants []Variant // at least one; definitions are normalized
	Baseline string    // a variant's name
	// BaselineIsFirst is set when nothing chose the baseline.
	BaselineIsFirst bool
}

// An Error is a mistake in one axis or setting of a matrix.
type Error struct {
	Axis    string // the axis at fault, or else
	Setting string // "design", "samples", "baseline" or "exclude", or neither
	Problem string
}

func (e *Error) Error() string { return e.Problem }

func settingError(setting, format string, args ...any) error {
	return &Error{Setting: setting, Problem: fmt.Sprintf(format, args...)}
}

func axisError(axis Axis, format string, args ...any) error {
	return &Error{Axis: axis.Name, Problem: fmt.Sprintf(format, args...)}
}

// Expand gives the variants, at most 10,000. Its error joins an [*Error] for
// each mistake, or is that of Exclude.
func (m Matrix) Expand() (Expansion, error) {
	if err := m.Validate(); err != nil {
		return Expansion{}, err
	}
	e := newExpander(m)
	baseline, err := e.baseline()
	if err != nil {
		return Expansion{}, err
	}
	switch {
	case m.Design == OneAtATime:
		err = e.oneAtATime(baseline)
	case m.sampled() && (m.hasRange() || m.size() > float64(m.Samples)):
		err = e.sample(baseline)
	default:
		err = e.grid()
	}
	if err != nil {
		return Expansion{}, err
	}
	return e.finish(baseline)
}

// Validate finds the mistakes that show without any level being applied.
func (m Matrix) Validate() error {
	errs := []error{m.checkDesign()}
	owners, names := map[string]string{}, map[string]bool{}
	for _, axis := range m.Axes {
		if names[axis.Name] {
			errs = append(errs, axisError(axis, "two axes are named %q; rename one", axis.Name))
			continue
		}
		names[axis.Name] = true
		errs = append(errs, m.checkAxis(axis))
		for _, field := range axis.Fields {
			if owner, taken := owners[field]; taken && owner != axis.Name && field != "instructions" {
				errs = append(errs,
					axisError(axis, "the axes %q and %q both set %s; set it in only one", owner, axis.Name, field))
			}
			owners[field] = axis.Name
		}
	}
	if m.Agent == nil && !slices.ContainsFunc(m.Axes, Axis.suppliesAgents) {
		errs = append(errs, settingError("", "there is no agent to vary; name one, or give every level of one axis its own"))
	}
	return errors.Join(errs...)
}

func (m Matrix) checkDesign() error {
	switch {
	case !slices.Contains([]Design{"", Grid, OneAtATime, Random, Latin}, m.Design):
		return settingError("design", "there is no design %q; use grid, one_at_a_time, random or latin", m.Design)
	case m.sampled() && m.Samples < 1:
		return settingError("design",
			"the %s design needs samples; say how many variants to draw, as in samples = 20", m.Design)
	case m.Samples > maxVariants:
		return settingError("samples", "%d samples are more than the limit of %d variants; draw fewer", m.Samples, maxVariants)
	case !m.sampled() && m.Samples != 0:
		return settingError("samples", `only sampled designs take samples; set design to "random" or "latin"`)
	}
	return nil
}

func (m Matrix) checkAxis(axis Axis) error {
	switch r := axis.Range; {
	case !isLabel(axis.Name):
		return axisError(axis, "%q cannot name an axis; write one line without , or =", axis.Name)
	case r != nil && !m.sampled():
		return axisError(axis, `only sampled designs take between; set design to "random" or "latin", or list the levels`)
	case r != nil:
		return r.check(axis)
	case len(axis.Levels) == 0:
		return axisError(axis, "the axis %q has no levels; give it at least one", axis.Name)
	}
	seen := map[string]bool{}
	for _, level := range axis.Levels {
		if !isLabel(level.Label) {
			return axisError(axis, "%q cannot label a level; write one line without , or =", level.Label)
		}
		if seen[level.Label] {
			return axisError(axis, "two levels of %q are labelled %q; remove or rename one", axis.Name, level.Label)
		}
		seen[level.Label] = true
	}
	return nil
}

func isLabel(text string) bool {
	return strings.TrimSpace(text) != "" && !strings.ContainsAny(text, ",=") && !strings.ContainsFunc(text, unicode.IsControl)
}

func (a Axis) suppliesAgents() bool {
	return len(a.Levels) > 0 && !slices.ContainsFunc(a.Levels, func(l Level) bool { return l.Agent == nil })
}

func (m Matrix) sampled() bool { return m.Design == Random || m.Design == Latin }

func (m Matrix) hasRange() bool {
	return slices.ContainsFunc(m.Axes, func(a Axis) bool { return a.Range != nil })
}

// size counts the grid's combinations, in a float because they may overflow an int.
func (m Matrix) size() float64 {
	size := 1.0
	for _, axis := range m.Axes {
		size *= axis.size()
	}
	return size
}

func (a Axis) size() float64 {
	if a.Range != nil {
		return a.Range.size()
	}
	return float64(len(a.Levels))
}
