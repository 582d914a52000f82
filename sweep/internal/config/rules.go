package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// compiled type-checks the expr in v. It gives nil if there is none, or a mistake.
func compiled[T any](e *experiment, v value, compile func(string, where.Names) (*T, error)) *T {
	if v.is(cty.Bool) {
		v.invalid("This is an expr, which goes in quotes, as in \"model == 'small'\".")
		return nil
	}
	source := v.text()
	if !v.isSet() || source == "" && v.b.faulty[v.name] {
		return nil
	}
	filter, err := compile(source, e.names())
	switch {
	case err == nil:
	case e.lostAxis && strings.Contains(err.Error(), "axis."):
		v.spoil()
	default:
		v.invalid("%s", sentence(err.Error()))
	}
	return filter
}

type exclusions struct {
	e     *experiment
	rules []*exclusion
}

type exclusion struct {
	source value
	filter *where.VariantFilter
	used   bool
}

func (e *experiment) decodeExclusions() exclusions {
	x := exclusions{e: e}
	for _, item := range e.settings["exclude"].oneOrMore() {
		if filter := compiled(e, item, where.CompileVariant); filter != nil {
			x.rules = append(x.rules, &exclusion{source: item, filter: filter})
		}
	}
	return x
}

func (x exclusions) excludes(v matrix.Variant) (excluded bool, err error) {
	if len(x.rules) == 0 {
		return false, nil
	}
	asked := x.e.asked(&v)
	for _, rule := range x.rules {
		if excluded && rule.used {
			continue
		}
		matches, err := rule.filter.Matches(asked)
		if err != nil && !excluded {
			return false, fmt.Errorf("%q cannot be answered for %s: %w", rule.source.text(), v.Name, err)
		}
		rule.used = rule.used || matches
		excluded = excluded || matches
	}
	return excluded, nil
}

// warnOfUnused catches a misspelt label, which no type check can. Only a grid shows every combination.
func (x exclusions) warnOfUnused(m matrix.Matrix) {
	for _, rule := range x.rules {
		if source := rule.source.text(); !rule.used && (m.Design == "" ||
			m.Design == matrix.Grid) && !strings.Contains(source, "var.") {
			x.e.b.l.warn("%s: exclude %q matches no variant; check its names and labels", place(rule.source.at()),
				source)
		}
	}
}

func (e *experiment) decodeGoal(b *block) {
	if b == nil {
		return
	}
	filter := b.get("where")
	e.Goal = &result.Goal{
		Within: b.get("within").share(), AtLeast: b.get("at_least").share(),
		Minimize: b.get("minimize").oneOf(result.MeasurementNames()[1:]...),
		Where:    filter.text(), Race: b.get("race").boolean(),
	}
	compiled(e, filter, where.CompileResult)
	b.close()
	switch {
	case e.Goal.Within != nil && e.Goal.AtLeast != nil:
		b.fail("Invalid goal", "A goal takes within or at_least, not both. Remove one.")
	case e.Goal.Within == nil && e.Goal.AtLeast == nil && !b.failed:
		b.fail("Invalid goal", "A goal says how good the winner must be. "+
			"Add within = 0.05 (of the best pass rate) or at_least = 0.9.")
	}
}

func (e *experiment) decodeGate(b *block) {
	condition := b.get("expr")
	picker := b.get("where")
	gate := result.Gate{
		Name:   b.label(),
		Margin: b.get("margin").share(),
		MaxCostIncrease: b.get("max_cost_increase").numberWhere("above -1 (0.15 is 15%)",
			func(n float64) bool { return n > -1 }),
		MaxBroken: b.get("max_broken").count(0),
		Expr:      condition.text(), Where: picker.text(),
		PassInconclusive: b.get("on_inconclusive").oneOf("pass", "fail") == "pass",
	}
	const likelyPercent = 5
	if limit := gate.MaxCostIncrease; limit != nil && *limit >= likelyPercent {
		b.l.warn("%s: max_cost_increase = %v allows %v%% more; %[2]v%% is written %[4]v",
			place(b.rangeOf("max_cost_increase")), *limit, *limit*100, *limit/100)
	}
	test := compiled(e, condition, where.CompileResult)
	filter := compiled(e, picker, where.CompileResult)
	compares := gate.Margin != nil || gate.MaxCostIncrease != nil || gate.MaxBroken != nil ||
		test != nil && test.UsesBaseline() || filter != nil && filter.UsesBaseline()
	b.close()
	switch {
	case slices.ContainsFunc(e.Gates, func(other result.Gate) bool { return other.Name == gate.Name }):
		b.fail("Duplicate gate", fmt.Sprintf("There is already a gate %q. Rename one.", gate.Name))
	case !compares && test == nil && !b.failed:
		b.fail("Empty gate", "A gate needs margin, max_cost_increase, max_broken or expr. Add one.")
	case compares && e.BaselineIsFirst && len(e.Variants) > 1:
		b.fail("Gate without a baseline",
			fmt.Sprintf("This gate compares with the baseline, but none is named and no variant equals the "+
				"experiment's agent. Add baseline = %q, or another variant's name, to the experiment.", e.Baseline))
	case filter != nil && len(e.Variants) > 0 && !filter.UsesBaseline() && len(filter.Measurements()) == 0:
		e.checkPicks(picker, filter)
	}
	e.Gates = append(e.Gates, gate)
}

// checkPicks refuses a gate that would be skipped whatever the results.
func (e *experiment) checkPicks(source value, filter *where.ResultFilter) {
	for i := range e.Variants {
		truth, err := filter.Holds(where.Result{Variant: e.asked(&e.Variants[i])}, where.Result{})
		if err != nil {
			source.invalid("%s", sentence(err.Error()))
		}
		if err != nil || truth != where.False {
			return
		}
	}
	source.invalid("This matches no variant, so the gate would test nothing. The variants have names such as %q.",
		e.Variants[0].Name)
}
