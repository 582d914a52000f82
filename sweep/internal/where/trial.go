package where

import (
	"time"

	"github.com/expr-lang/expr/types"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A trialField is something known of a stored trial.
type trialField struct {
	kind types.Type
	read func(*result.Trial) any
	// mayBeUnknown says that read can give nil.
	mayBeUnknown bool
}

var trialFields = func() map[string]trialField {
	text := func(read func(*result.Trial) string) trialField {
		return trialField{kind: types.String, read: func(t *result.Trial) any { return read(t) }}
	}
	number := func(read func(*result.Trial) float64) trialField {
		return trialField{types.Float64, func(t *result.Trial) any {
			return nilIf(!result.Known(read(t)).IsKnown(), read(t))
		}, true}
	}
	fields := map[string]trialField{
		"question":    text(func(t *result.Trial) string { return t.Question }),
		"stop_reason": text(func(t *result.Trial) string { return string(t.StopReason) }),
		"error":       text(func(t *result.Trial) string { return t.Error }),
		"repetition":  {kind: types.Int, read: func(t *result.Trial) any { return t.Repetition }},
		"tool_errors": {kind: types.Int, read: toolErrors},
		"outcome": {types.String, func(t *result.Trial) any {
			return nilIf(t.Outcome == "", string(t.Outcome))
		}, true},
		"finished": {kind: types.TypeOf(time.Time{}), read: func(t *result.Trial) any {
			return time.Unix(t.Finished, 0).UTC()
		}},
		"judge_cost_usd": number(func(t *result.Trial) float64 { return t.JudgeCostUSD.Float() }),
		"user_cost_usd":  number(func(t *result.Trial) float64 { return t.UserCostUSD.Float() }),
		"wait_ms":        number(func(t *result.Trial) float64 { return t.WaitMS.Float() }),
	}
	for _, measurement := range trial.Measurements {
		fields[measurement.Name] = number(measurement.Of)
	}
	return fields
}()

func toolErrors(t *result.Trial) any {
	errors := 0
	for _, tool := range t.Tools {
		errors += tool.Errors
	}
	return errors
}

// A TrialFilter picks stored trials.
type TrialFilter struct{ query *query }

// CompileTrial type-checks an expression about a stored trial and its variant.
func CompileTrial(source string, names Names) (*TrialFilter, error) {
	q := &query{fields: agentFields, vars: decodeAll(names.Vars)}
	known := q.types(names.Axes)
	for name, field := range trialFields {
		known[name] = field.kind
		if field.mayBeUnknown {
			q.mayBeUnknown = append(q.mayBeUnknown, name)
		}
	}
	if err := q.compile(source, known); err != nil {
		return nil, err
	}
	return &TrialFilter{q}, nil
}

// Matches reports whether the expression is true of a variant's trial. One that rests on an unknown figure is not.
func (f *TrialFilter) Matches(v Variant, t *result.Trial) (bool, error) {
	scope, err := f.query.scope(Result{Variant: v}, f.query.reads.own)
	if err != nil {
		return false, err
	}
	for _, name := range f.query.reads.own {
		if field, ok := trialFields[name]; ok {
			scope[name] = field.read(t)
		}
	}
	truth, err := f.query.answer(scope)
	return truth == True, err
}
