package loop

import (
	"cmp"
	"slices"
	"time"
)

// The model is never told of MaxIterations, MaxTotalTokens or MaxCost, and no request depends on them. They only
// decide, between two steps, whether there is another. So an instance at lower limits is the start of one at higher.

// DerivesFrom reports whether [Definition.Derive] is exact for two definitions that differ in nothing but
// MaxIterations, MaxTotalTokens and MaxCost. The answer does not depend on how any instance went.
func (d *Definition) DerivesFrom(higher *Definition) bool {
	if d.Command != nil { // its program is told of a limit, or is not stopped by it
		return false
	}
	for i := range d.Servers {
		server := &d.Servers[i]
		// Steps do not show the state along the way, nor the attempts of a call that max_cost would have ended.
		if len(server.State) > 0 || d.ToolRetries > 0 && d.MaxCost != higher.MaxCost && len(server.ToolPrices) > 0 {
			return false
		}
	}
	return d.iterationLimit() <= higher.iterationLimit() &&
		isWithin(d.MaxTotalTokens, higher.MaxTotalTokens) && isWithin(d.MaxCost, higher.MaxCost)
}

func (d *Definition) iterationLimit() int { return cmp.Or(d.MaxIterations, DefaultMaxIterations) }

// isWithin compares two limits, of which 0 is none.
func isWithin[T int | float64](lower, higher T) bool {
	return higher == 0 || lower > 0 && lower <= higher
}

// Derive returns the instance that the definition would have made in place of one that has ended under higher, from
// which it derives. It shares its steps with that one, and has no State. It is nil in the rare case that the steps
// do not show where a limit was reached, as when a reply reported no usage.
func (d *Definition) Derive(higher *Definition, ended *Instance) *Instance {
	r := &run{Agent: &Agent{definition: *d}, in: &Instance{Goal: ended.Goal}, state: &state{}}
	r.definition.Timeout = 0 // wherever it stopped this one, it stopped the other
	needsUsage := d.MaxTotalTokens != higher.MaxTotalTokens || d.MaxCost != higher.MaxCost
	var previous StepKind
	kept := 0 // the failed attempts after these belong to the next step
	for i := range ended.Steps {
		step := &ended.Steps[i]
		kind := step.Kind
		overflowed := kind == StepFailed && step.Text == overflowText
		if overflowed || kind == StepFailed && i == len(ended.Steps)-1 && !step.ByUser { // or it ran out of time
			kind = StepModel
		}
		if r.stopsBefore(kind, previous) {
			// After a reply that overflowed the context, a summary is asked for whatever the limits.
			if d.Context != "" && previous == StepModel && (kind == StepModel || kind == StepSummary) {
				return nil
			}
			return r.endWith(ended.Steps[:kept], step.Follows)
		}
		if needsUsage && step.Usage == nil && (step.Kind == StepModel || step.Kind == StepSummary) {
			return nil
		}
		if step.Kind != StepFailed || overflowed {
			r.count(step, previous)
			previous = step.Kind
			kept = i + 1
		}
	}
	derived := *ended
	derived.State = State{}
	switch ended.Stop {
	case StopMaxIterations, StopMaxTotalTokens, StopMaxCost:
		if r.stopAtLimit() {
			derived.Stop = r.in.Stop
			derived.Detail = r.in.Detail
		} else if ended.Stop == StopMaxCost && d.MaxCost != higher.MaxCost {
			return nil // prices have fallen since
		}
	default:
	}
	return &derived
}

// stopsBefore looks at the limits wherever [run.advance] and [run.callTools] do.
func (r *run) stopsBefore(next, previous StepKind) bool {
	switch next {
	case StepModel, StepSummary:
		return r.stopAtLimit() || r.stopAtIterations()
	case StepTool:
		return (!r.parallel() || previous != StepTool) && r.stopAtLimit()
	case StepUser:
		return previous != StepUserModel && r.stopAtLimit()
	default:
		return false
	}
}

// count holds a step against the limits, as taking it did.
func (r *run) count(step *Step, previous StepKind) {
	s := r.state
	switch step.Kind {
	case StepUser:
		s.Iterations = 0
	case StepModel, StepSummary, StepFailed:
		if step.Kind == StepModel {
			s.Iterations++
		}
		if step.Usage != nil {
			r.chargeUsage(*step.Usage)
		}
		r.in.Elapsed += step.Duration
	case StepTool:
		if step.CostUSD != nil {
			s.CostUSD += *step.CostUSD
		}
		var shared time.Duration // with the calls beside it
		if r.parallel() && previous == StepTool {
			shared = s.Longest
		}
		s.Longest = max(shared, step.Duration)
		r.in.Elapsed += s.Longest - shared
	default:
	}
}

// endWith gives a stopped instance its steps. It has no warnings, since it is not known which steps they were about.
func (r *run) endWith(steps []Step, answer *string) *Instance {
	r.in.Steps = slices.Clip(steps)
	for len(steps) > 0 && steps[len(steps)-1].Kind != StepModel && steps[len(steps)-1].Kind != StepUser {
		steps = steps[:len(steps)-1]
	}
	r.in.Answer = answerBefore(steps, answer)
	return r.in
}
