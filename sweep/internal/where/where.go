// Package where asks expr questions about variants and their results.
package where

import (
	"encoding/json"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// Names are what an expression may ask about besides the fixed names.
type Names struct {
	Axes []string
	Vars map[string]json.RawMessage
}

// A Variant is what is known of a variant before it runs.
type Variant struct {
	Name string
	Axes map[string]string
	// Definition is nil for the variants of a results file, whose fields are
	// known only as far as their labels spell them.
	Definition *loop.Definition
}

// A Metric summarises one measurement over a variant's trials.
type Metric struct {
	Mean, Low, High, P50, P90, P99 result.Number
}

// A Result is a variant with its measurements. A missing one is unknown.
type Result struct {
	Variant
	Metrics map[string]Metric
}

// A Truth is an answer in three-valued logic.
type Truth int

// The answers. Unknown, the zero value, depends on a null.
const (
	Unknown Truth = iota
	False
	True
)

func (t Truth) String() string { return [...]string{"unknown", "false", "true"}[t] }

// A VariantFilter picks variants. It is safe for concurrent use.
type VariantFilter struct{ query *query }

// CompileVariant type-checks an expression about a variant.
func CompileVariant(source string, names Names) (*VariantFilter, error) {
	q, err := compile(source, names, false)
	if err != nil {
		return nil, err
	}
	return &VariantFilter{q}, nil
}

// Matches reports whether the expression is true of v. An unset field is
// neither above nor below any value.
func (f *VariantFilter) Matches(v Variant) (bool, error) {
	truth, err := f.query.ask(Result{Variant: v}, Result{})
	return truth == True, err
}

// A ResultFilter tests results. It is safe for concurrent use.
type ResultFilter struct{ query *query }

// CompileResult type-checks an expression about a result and the baseline's.
func CompileResult(source string, names Names) (*ResultFilter, error) {
	q, err := compile(source, names, true)
	if err != nil {
		return nil, err
	}
	return &ResultFilter{q}, nil
}

// Holds answers the expression for a variant.
func (f *ResultFilter) Holds(variant, baseline Result) (Truth, error) {
	return f.query.ask(variant, baseline)
}

// Measurements lists the measurements that the expression mentions, of the
// variant or of the baseline, in their usual order.
func (f *ResultFilter) Measurements() []string {
	return slices.DeleteFunc(measurementNames(), func(name string) bool {
		return !slices.Contains(f.query.reads.own, name) && !slices.Contains(f.query.reads.baseline, name)
	})
}

// UsesBaseline reports whether the expression mentions the baseline.
func (f *ResultFilter) UsesBaseline() bool { return slices.Contains(f.query.reads.own, "baseline") }

func measurementNames() []string { return append([]string{"pass_rate"}, result.MeasurementNames()...) }
