package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

type experiment struct {
	spec.Experiment
	b     *block
	grid  *block // the matrix block, or nil
	suite string

	agent           *agent               // nil if only axes name agents
	agents          []*agent             // all that take part
	agentOf         map[[2]string]*agent // by axis and label
	matrixHasAgents bool

	axes     []axis
	lostAxis bool // one could not be read, so names of axes cannot be judged
	settings map[string]value
}

func (l *loader) decodeExperiment(b *block) *experiment {
	e := &experiment{b: b, agentOf: map[[2]string]*agent{}}
	e.Name = b.label()
	e.Place = place(b.syntax.TypeRange)
	switch v := b.get("agent"); {
	case v.isList() || v.isMap():
		e.axes = append(e.axes, e.agentAxis(v, b.rangeOf("agent")))
	case v.isSet():
		e.agent = v.agent()
		if e.agent != nil {
			e.use(e.agent)
		}
	}
	grid := b.only("matrix")
	e.grid = grid
	e.readSettings(grid)
	if grid != nil {
		e.decodeAxes(grid)
		grid.close()
	}
	if !e.matrixHasAgents {
		b.require("agent")
	}
	e.lostAxis = e.lostAxis || b.faulty["agent"] && len(e.agents) == 0 && b.has("agent") ||
		b.misspells("matrix") || grid != nil && grid.misspells("axis")
	e.checkContracts()
	e.expand()

	e.suite = b.need("suite").refersTo("suite")
	e.Repetitions = cmp.Or(orZero(b.get("repetitions").count(1)), 1)
	e.Budget = b.get("budget").amount()
	e.Scope = result.Scope(cmp.Or(b.get("scope").oneOf("questions", "suite"), "questions"))
	e.decodeGoal(b.only("goal"))
	for _, gate := range b.inner("gate", 1) {
		e.decodeGate(gate)
	}
	e.decodeQuality()
	e.decodeHoldout()
	e.checkSearch()
	e.decodeOptimize(b.only("optimize"))
	if name := b.get("labels").text(); name != "" {
		e.LabelsFile = l.locate(name)
	}
	b.close()
	return e
}

func (e *experiment) use(a *agent) {
	if !slices.Contains(e.agents, a) {
		e.agents = append(e.agents, a)
		e.Agents = append(e.Agents, a.b.label())
	}
}

// checkContracts refuses to range over the contract by way of agents.
func (e *experiment) checkContracts() {
	for _, a := range e.agents {
		first := e.agents[0]
		other := a.definition
		sameContract := sameJSON(first.definition.InputSchema, other.InputSchema) &&
			sameJSON(first.definition.OutputSchema, other.OutputSchema)
		if !a.b.failed && !first.b.failed && !sameContract {
			e.b.failAt(e.b.rangeOf("agent"), "Agents with different contracts",
				fmt.Sprintf("The contract is what variants are measured against, so the pass rates of "+
					"agent.%s and agent.%s could not be compared. Give both the same input_schema and output_schema.",
					first.b.label(), a.b.label()))
		}
	}
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return bytes.Equal(a, b) || json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

func (e *experiment) readSettings(grid *block) {
	e.settings = map[string]value{}
	for _, name := range matrixSettings {
		e.settings[name] = e.b.get(name)
		if grid == nil || grid.attribute(name) == nil {
			continue
		}
		e.settings[name] = grid.get(name)
		if e.b.has(name) {
			e.settings[name].invalid("%s is also set at %s. Remove one.", name, place(e.b.rangeOf(name)))
		}
	}
}

func (e *experiment) names() where.Names {
	names := where.Names{Vars: e.b.l.project.Vars}
	for _, a := range e.axes {
		names.Axes = append(names.Axes, a.Name)
	}
	return names
}

func (e *experiment) asked(v *matrix.Variant) where.Variant {
	labels := make(map[string]string, len(e.axes))
	for i, a := range e.axes {
		labels[a.Name] = v.Labels[i]
	}
	return where.Variant{Name: v.Name, Axes: labels, Definition: &v.Definition}
}

// expand gives the experiment its variants, unless it has a mistake that would falsify them.
func (e *experiment) expand() {
	m := matrix.Matrix{
		Design:   e.decodeDesign(),
		Samples:  orZero(e.settings["samples"].count(1)),
		Seed:     orZero(e.settings["sample_seed"].seed()),
		Baseline: e.settings["baseline"].text(), Unsupported: map[string][]string{},
	}
	e.Sampled = m.Design == matrix.Random || m.Design == matrix.Latin
	exclusions := e.decodeExclusions()
	m.Exclude = exclusions.excludes
	for name, model := range e.b.l.models {
		m.Unsupported[name] = model.unsupported
	}
	if e.agent != nil {
		m.Name = e.agent.b.label()
		m.Agent = &e.agent.definition
	}
	for _, a := range e.axes {
		m.Axes = append(m.Axes, a.Axis)
		for _, agent := range e.agents {
			agent.varied = append(agent.varied, a.Fields...)
		}
	}
	if e.b.failed || e.lostAxis {
		e.checkWithoutExpanding(m)
		return
	}
	expansion, err := m.Expand()
	if err != nil {
		e.refuse(err, func(*matrix.Error) bool { return true })
		return
	}
	e.Variants = expansion.Variants
	e.Baseline = expansion.Baseline
	e.BaselineIsFirst = expansion.BaselineIsFirst
	e.admitVariants()
	e.listAxes()
	e.checkVariants()
	exclusions.warnOfUnused(m)
	if m.Samples > len(e.Variants) {
		e.b.l.warn("experiment %q asks for %d samples, but only %d distinct variants were found", e.Name, m.Samples,
			len(e.Variants))
	}
}

// checkWithoutExpanding reports the mistakes in the axes that were read whole.
func (e *experiment) checkWithoutExpanding(m matrix.Matrix) {
	for _, a := range e.agents {
		a.inDoubt = true
	}
	faulty := func(v value) bool { return v.b.faulty[v.name] }
	if !faulty(e.settings["design"]) && !faulty(e.settings["samples"]) {
		e.refuse(m.Validate(), func(problem *matrix.Error) bool {
			i := slices.IndexFunc(e.axes, func(a axis) bool { return a.Name == problem.Axis })
			return i >= 0 && len(e.axes[i].Levels) > 0 && !e.b.faulty[problem.Axis] &&
				(e.grid == nil || !e.grid.faulty[problem.Axis])
		})
	}
}

func (e *experiment) refuse(err error, sound func(*matrix.Error) bool) {
	for _, leaf := range leaves(err) {
		problem := &matrix.Error{Setting: "exclude", Problem: leaf.Error()}
		errors.As(leaf, &problem)
		if !sound(problem) {
			continue
		}
		at := e.b.rangeOf("matrix")
		summary := "Invalid matrix"
		for _, a := range e.axes {
			if a.Name == problem.Axis {
				at = a.at
				summary = "Invalid axis"
			}
		}
		if setting := e.settings[problem.Setting]; setting.expr != nil {
			at = setting.at()
			summary = "Invalid " + problem.Setting
		}
		e.b.failAt(at, summary, sentence(problem.Problem))
	}
}

// listAxes lists the labels that variants or their aliases bear: in the order declared, or a range's by size.
func (e *experiment) listAxes() {
	for i, a := range e.axes {
		used := map[string]bool{}
		for _, v := range e.Variants {
			used[v.Labels[i]] = true
			for _, alias := range v.Aliases {
				used[alias.Labels[i]] = true
			}
		}
		var labels []string
		for _, level := range a.Levels {
			if used[level.Label] {
				labels = append(labels, level.Label)
				delete(used, level.Label)
			}
		}
		labels = append(labels, slices.SortedFunc(maps.Keys(used), func(x, y string) int {
			return cmp.Compare(size(x), size(y))
		})...)
		e.Axes = append(e.Axes, result.Axis{Name: a.Name, Levels: labels})
	}
}

func size(label string) float64 {
	number, err := strconv.ParseFloat(label, 64)
	if err != nil {
		return math.Inf(1)
	}
	return number
}

// checkVariants reports each problem once, at the axis or the attribute that causes it.
func (e *experiment) checkVariants() {
	type finding struct {
		at      hcl.Range
		problem loop.FieldError
	}
	var order []finding
	variants := map[finding][]string{}
	for _, v := range e.Variants {
		for _, problem := range fieldErrors(v.Definition.Validate()) {
			f := finding{e.setterOf(attributeOf(problem), v), *problem}
			variants[f] = append(variants[f], v.Name)
			if len(variants[f]) == 1 {
				order = append(order, f)
			}
		}
	}
	const mostForOnePlace = 3 // a range can give a different wrong number in every variant
	shown := map[hcl.Range]int{}
	for _, f := range order {
		detail := detailOf(&f.problem)
		names := variants[f]
		if len(names) < len(e.Variants) {
			detail += fmt.Sprintf(" This affects %d of the %d variants of %q, such as %s; exclude can leave them out.",
				len(names), len(e.Variants), e.Name, names[0])
		}
		shown[f.at]++
		if shown[f.at] <= mostForOnePlace {
			e.b.failAt(f.at, summaryOf(&f.problem), detail)
		}
	}
	for _, a := range e.agents {
		a.covered = true
	}
}

func (e *experiment) setterOf(field string, v matrix.Variant) hcl.Range {
	owner := e.agent
	for i, a := range e.axes {
		if at, ok := a.setters[v.Labels[i]][field]; ok {
			return at
		}
		if a.setters == nil && a.Name == field {
			return a.at
		}
		owner = cmp.Or(e.agentOf[[2]string{a.Name, v.Labels[i]}], owner)
	}
	if owner == nil {
		return e.b.syntax.TypeRange
	}
	return owner.b.rangeOf(field)
}
