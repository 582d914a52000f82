package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
)

// An axis is a matrix's axis and its place in the files.
type axis struct {
	matrix.Axis
	at hcl.Range
	// setters holds where each level sets each field, by label and then field.
	setters map[string]map[string]hcl.Range
}

// matrixSettings may stand in an experiment or in its matrix.
var matrixSettings = []string{"design", "samples", "sample_seed", "baseline", "exclude"}

func (e *experiment) decodeAxes(b *block) {
	var axes []axis
	blocks := b.inner("axis", 1)
	e.findAgents(b, blocks)
	for _, attribute := range b.inOrder() {
		if name := attribute.Name; !slices.Contains(matrixSettings, name) {
			axes = append(axes, e.attributeAxes(b.get(name), attribute.NameRange)...)
		}
	}
	for _, inner := range blocks {
		axes = append(axes, e.blockAxis(inner))
	}
	slices.SortStableFunc(axes, func(x, y axis) int { return x.at.Start.Byte - y.at.Start.Byte })
	e.axes = append(e.axes, axes...)
}

// findAgents looks ahead for the agents that axes bring in, whose params other axes may set.
func (e *experiment) findAgents(b *block, axes []*block) {
	bodies := []*hclsyntax.Body{b.syntax.Body}
	for _, axis := range axes {
		for _, level := range axis.syntax.Body.Blocks {
			bodies = append(bodies, level.Body)
		}
	}
	for _, body := range bodies {
		if attribute := body.Attributes["agent"]; attribute != nil {
			e.matrixHasAgents = true
			v := value{b: b, name: "agent", expr: attribute.Expr}.evaluated(b.l.contextFor(attribute.Expr))
			_ = cty.Walk(v.cty, func(_ cty.Path, part cty.Value) (bool, error) {
				if target := v.part(part).reference(); target != nil && target.kind == "agent" {
					e.use(b.l.agents[target.name])
				}
				return true, nil
			})
		}
	}
}

// field finds what an axis or a level sets, or reports why it cannot.
// within is "params" or "models" for a name that is written as a key of one.
func (e *experiment) field(v value, name string, at hcl.Range, within string) (field, bool) {
	paramsOnly := within != ""
	roles := e.roles()
	if within == "models" && slices.Contains(roles, name) {
		return roleField(name), true
	}
	if within == "models" {
		e.refuseAxis(v, name, at, roles)
		return field{}, false
	}
	fields := agentFields
	params := map[string]bool{}
	everyAgentHas := true
	whole := true
	for _, a := range e.agents {
		if a.definition.Command != nil {
			for key := range a.definition.Command.Params {
				params[key] = true
			}
		}
		if hasParam(&a.definition, name) {
			whole = whole && !strings.Contains(string(a.definition.Command.Params[name]), ".")
		} else {
			everyAgentHas = false
		}
	}
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == name && !paramsOnly })
	switch {
	case params[name] && (i < 0 || everyAgentHas):
		return paramField(name, nil, whole && writtenWhole(v)), true
	case params[name]:
		return paramField(name, &fields[i], fields[i].whole), true
	case i >= 0:
		return fields[i], true
	case within == "" && slices.Contains(roles, name):
		return roleField(name), true
	}
	names := slices.Sorted(maps.Keys(params))
	if !paramsOnly {
		for _, f := range fields {
			names = append(names, f.name)
		}
		names = slices.Concat(names, roles, []string{"agent"}, matrixSettings)
	}
	e.refuseAxis(v, name, at, names)
	return field{}, false
}

// writtenWhole tells between(1, 9) from between(1.0, 9.0), for params, which declare no type.
func writtenWhole(v value) bool {
	if !v.is(intervalType) {
		return false
	}
	ends, _ := v.cty.EncapsulatedValue().(*interval)
	if call, ok := v.expr.(*hclsyntax.FunctionCallExpr); ok {
		for _, arg := range call.Args {
			if _, literal := arg.(*hclsyntax.LiteralValueExpr); literal && strings.Contains(v.b.l.source(arg.Range()),
				".") {
				return false
			}
		}
	}
	return ends.high-ends.low > 1 && ends.low == float64(int64(ends.low)) && ends.high == float64(int64(ends.high))
}

func (l *loader) source(at hcl.Range) string {
	return l.report.sources[at.Filename][at.Start.Byte:at.End.Byte]
}

func (e *experiment) refuseAxis(v value, name string, at hcl.Range, names []string) {
	e.lostAxis = true
	paramsInDoubt := slices.ContainsFunc(e.agents, func(a *agent) bool {
		return a.b.faulty["params"] || a.b.faulty["models"] || a.b.faulty["command"]
	})
	row, _ := agentfield.Agent.Named(name)
	switch {
	case row.Contract || name == "suite":
		v.failAt(at, "Not an axis", fmt.Sprintf("The contract and the suite are what variants are measured against: "+
			"if %s varied, their pass rates could not be compared. Write an experiment for each.", name))
	case name == "user":
		v.failAt(at, "Not an axis", "A simulated user is part of the question, so every variant must meet the same one. "+
			"To try another, take its model or instructions from a variable.")
	case slices.Contains([]string{"command", "env", "watch", "version", "io", "metered"}, name):
		v.failAt(at, "Not an axis",
			fmt.Sprintf("To vary %s, declare an agent for each value, and write agent = [agent.a, agent.b].", name))
	case slices.Contains(append([]string{"repetitions", "budget", "scope"}, matrixSettings...), name):
		v.failAt(at, "Not an axis", fmt.Sprintf("%s is a setting of the experiment. Move it there.", name))
	case paramsInDoubt, len(e.agents) == 0 && e.b.failed && loop.Nearest(name, names) == "":
		v.spoil()
	default:
		v.failAt(at, "Unknown axis", "An axis is a field of the agent. "+suggest(name, names))
	}
}

// groupsKeys reports whether a name in a matrix holds a map whose keys are set one by one.
// A param that is called "models" is an axis like any other param.
func (e *experiment) groupsKeys(name string) bool {
	isParam := func(a *agent) bool { return hasParam(&a.definition, name) }
	return name == "params" || name == "models" && !slices.ContainsFunc(e.agents, isParam)
}

func (e *experiment) attributeAxes(v value, at hcl.Range) []axis {
	if v.name == "agent" {
		return []axis{e.agentAxis(v, at)}
	}
	if !e.groupsKeys(v.name) {
		return e.fieldAxis(v, v.name, at, "")
	}
	var axes []axis
	for _, entry := range v.entries() {
		axes = append(axes, e.fieldAxis(entry.value, entry.key, entry.at(), v.name)...)
	}
	return axes
}

func (e *experiment) agentAxis(v value, at hcl.Range) axis {
	a := axis{Axis: matrix.Axis{Name: "agent", Fields: []string{"agent"}}, at: at}
	for _, level := range levelsOf(v) {
		if chosen := level.agent(); chosen != nil {
			e.use(chosen)
			a.Levels = append(a.Levels, matrix.Level{Label: level.key, Agent: &chosen.definition})
			e.agentOf[[2]string{a.Name, level.key}] = chosen
		} else if level.isNull() {
			level.mistyped("an agent")
		}
	}
	return a
}

func (e *experiment) fieldAxis(v value, name string, at hcl.Range, within string) []axis {
	f, ok := e.field(v, name, at, within)
	if !ok {
		return nil
	}
	a := axis{Axis: matrix.Axis{Name: name, Fields: []string{name}}, at: at}
	if v.is(intervalType) {
		a.Range = e.rangeOf(v, f)
		return []axis{a}
	}
	if call, ok := v.expr.(*hclsyntax.FunctionCallExpr); ok && call.Name == "logsteps" && f.whole && v.isList() {
		v = rounded(v)
	}
	for _, level := range levelsOf(v) {
		a.Levels = append(a.Levels, matrix.Level{Label: level.key, Apply: f.decode(level.value)})
	}
	return []axis{a}
}

// rounded fits numbers in equal ratios, which are seldom whole, to a field that counts.
func rounded(v value) value {
	var whole []cty.Value
	for _, number := range slices.Compact(convertAll(v.items(), func(item value) float64 {
		return math.Round(orZero(item.number()))
	})) {
		whole = append(whole, exactly(number))
	}
	return v.part(cty.TupleVal(whole))
}

func (e *experiment) rangeOf(v value, f field) *matrix.Range {
	if f.set == nil {
		v.invalid("between gives numbers, and %s is not one. List its levels.", f.name)
		return nil
	}
	ends, _ := v.cty.EncapsulatedValue().(*interval)
	f.decode(v.part(exactly(ends.low)))
	f.decode(v.part(exactly(ends.high)))
	r := &matrix.Range{Low: ends.low, High: ends.high, Whole: f.whole, Apply: f.set}
	if e.agent != nil {
		r.Own = f.get(&e.agent.definition)
	}
	return r
}

func (e *experiment) blockAxis(b *block) axis {
	defer b.close()
	a := axis{Axis: matrix.Axis{Name: b.label()}, at: b.syntax.TypeRange, setters: map[string]map[string]hcl.Range{}}
	for _, inner := range b.inner("level", 1) {
		a.Levels = append(a.Levels, e.blockLevel(inner, &a))
	}
	return a
}

func (e *experiment) blockLevel(b *block, a *axis) matrix.Level {
	defer b.close()
	level := matrix.Level{Label: b.label()}
	setters := map[string]hcl.Range{}
	var changes []change
	set := func(v value, name string, at hcl.Range, within string) {
		if f, ok := e.field(v, name, at, within); ok {
			changes = append(changes, f.decode(v))
			setters[name] = at
		}
	}
	for _, attribute := range b.inOrder() {
		switch v := b.get(attribute.Name); {
		case v.name == "agent":
			if chosen := v.agent(); chosen != nil {
				level.Agent = &chosen.definition
				setters[v.name] = attribute.NameRange
				e.agentOf[[2]string{a.Name, level.Label}] = chosen
			}
		case e.groupsKeys(v.name):
			for _, entry := range v.entries() {
				set(entry.value, entry.key, entry.at(), v.name)
			}
		default:
			set(v, v.name, attribute.NameRange, "")
		}
	}
	a.setters[level.Label] = setters
	a.Fields = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(a.Fields, maps.Keys(setters)))))
	level.Apply = func(d *definition) {
		for _, apply := range changes {
			apply(d)
		}
	}
	return level
}
