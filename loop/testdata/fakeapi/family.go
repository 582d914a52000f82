package fakeapi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/family"
)

// checkSettings refuses the effort and sampling that a model's family does.
func checkSettings(model family.Family, effort string, temperature, topP *float64) error {
	sampled := temperature != nil && *temperature != 1 || topP != nil && *topP != 1
	fixed := model.Sampling == family.Refused || model.Sampling == family.RefusedWhileReasoning && model.ReasonsAt(effort)
	return errors.Join(
		refuseIf(!model.TakesEffort(effort), "this model does not support the effort %q", effort),
		refuseIf(model.BudgetOnly && effort != "", "thinking level is not supported for this model"),
		refuseIf(sampled && fixed, "temperature and top_p are not supported with this model"),
		refuseIf(model.Sampling == family.OneOfTwo && temperature != nil && topP != nil,
			"temperature and top_p cannot both be specified for this model"),
	)
}

func checkChat(model family.Family, effort string, withTools bool) error {
	noTools := model.Chat == family.ToolsWithoutReasoning || model.Chat == family.ToolsWithoutEffort && effort != ""
	return errors.Join(
		refuseIf(model.Chat == family.NotServed, "this model is only supported in v1/responses"),
		refuseIf(model.Cache == family.ByTTL && effort == "max", "this effort is only supported in v1/responses"),
		refuseIf(withTools && noTools && model.ReasonsAt(effort),
			"function tools with reasoning_effort are not supported in v1/chat/completions"),
	)
}

// checkFamily refuses what a model's family does in any format.
func (r *Request) checkFamily() error {
	model := family.Of(r.Model)
	if model.MaxOutput > 0 && r.MaxOutputTokens > model.MaxOutput {
		return fmt.Errorf("max_tokens is too large: this model supports at most %d", model.MaxOutput)
	}
	for i, m := range r.Messages {
		if m.binding != "" && m.binding != r.bindingAt(i) {
			return fmt.Errorf("message %d: the thinking block is bound to a different conversation", i)
		}
		if model.NeedsReasoning && len(r.Tools) > 0 && m.Role == "assistant" && !m.hasReasoning {
			return fmt.Errorf("message %d: the reasoning_content in the thinking mode must be passed back", i)
		}
	}
	return nil
}

// bindingAt stands for all that comes before a message, if the model binds its thinking to that.
func (r *Request) bindingAt(message int) string {
	if !family.Of(r.Model).BindsThinking {
		return ""
	}
	return sign(encode([]any{r.System, r.Tools, r.Messages[:message]}))
}

func (r Reply) signature() string { return strings.TrimSuffix(sign(r.Reasoning)+"."+r.binding, ".") }

// addSigned takes in reasoning that came back with its signature.
func (m *Message) addSigned(reasoning, signature string) error {
	m.Reasoning += reasoning
	signature, m.binding, _ = strings.Cut(signature, ".")
	return refuseIf(signature != sign(reasoning), "invalid signature in thinking block")
}

func (r *Request) endsInResults() bool { return len(r.Messages) > 0 && r.Last().Role == "tool" }
