package loop

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/family"
	"github.com/sweep/sweep/loop/internal/window"
)

// iterate fits the context, asks the model and takes in its reply.
func (r *run) iterate(ctx context.Context) error {
	d, s := &r.definition, r.state
	if d.Context != "" {
		strategy := window.Strategy{Name: d.Context, Keep: d.ContextKeep, Limit: d.ContextLimit}
		if keep := strategy.Fit(s.History, r.contextTokens); keep < s.History.Turns() {
			// A summary is paid for, so the limits are looked at again first.
			return r.trim(ctx, keep)
		}
	}
	reply, trip, err := r.send(ctx, &r.model, r.conversation(&r.in.Goal, s.History.Render()), s.Last)
	if err != nil || r.in.Stop != "" {
		return err
	}
	r.record(r.replyStep(StepModel, &reply, trip))
	if reply.Finish == provider.Overflow && d.Context != "" && s.History.Turns() > 1 {
		if !trip.last.Unbilled {
			s.Iterations++
		}
		return r.trim(ctx, s.History.Turns()/2)
	}
	s.Iterations++
	s.Last = trip.size
	if s.newest().Role != provider.Assistant {
		r.in.Answer = ""
	}
	r.in.Answer += withoutReasoning(reply.Message.Text) // a reply that paused goes on in the next
	r.warnOfServer(&reply, trip.size)
	return r.takeReply(&reply)
}

const overflowText = "the provider refused the request: the context is too long"

func (r *run) replyStep(kind StepKind, reply *provider.Reply, trip *roundTrip) Step {
	step := trip.step(kind)
	step.Text, step.Reasoning = reply.Message.Text, reply.Reasoning
	step.Model = r.modelName(reply.Model)
	if reply.Finish == provider.Overflow && reply.Usage == nil {
		step.Kind, step.Text = StepFailed, overflowText
	}
	return step
}

// modelName makes a server's name for a model fit to store and to print.
func (r *run) modelName(name string) string {
	const longest = 200
	name = strings.Join(strings.FieldsFunc(r.host.Redact(name), func(c rune) bool { return !unicode.IsGraphic(c) }), " ")
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

func (r *run) takeReply(reply *provider.Reply) error {
	s := r.state
	switch reply.Finish {
	case provider.Length:
		r.stop(StopMaxOutputTokens, "the reply was cut off at the cap on output tokens")
	case provider.Refusal:
		r.stop(StopRefusal, "the model or its provider declined to answer")
	case provider.Overflow:
		r.stop(StopContextOverflow, "the conversation does not fit the model's context")
	case provider.Botched:
		r.stop(StopMalformedReply, "the provider says that the model failed to write a reply: "+reply.Oddity)
	default:
		if reply.Oddity != "" {
			r.warn(fmt.Sprintf("a reply ended for the unknown reason %q, and was taken as whole", reply.Oddity))
		}
		s.add(reply.Message)
		if calls := len(reply.Message.Calls); calls > 0 {
			s.Calls = make([]openCall, calls)
			s.Longest = 0
			break
		}
		s.Answered = reply.Finish == provider.Done
		if s.Answered && r.onLastTurn() {
			return nil
		}
		s.Unreviewed = true
	}
	return r.checkpoint()
}

func (r *run) contextTokens(h window.History) int {
	conversation := r.conversation(&r.in.Goal, h.Render())
	return sizeOf(r.model.codec.Encode(conversation), conversation).guessAfter(r.state.Last)
}

// trim keeps the last turns, and has the rest summarised if the strategy compacts.
func (r *run) trim(ctx context.Context, keep int) error {
	s := r.state
	old, recent := s.History.Split(keep)
	if family.Of(r.definition.Model.ID).BindsThinking {
		recent = recent.Unsigned()
	}
	if r.definition.Context != "compact" {
		s.History = recent
		s.Last.Trimmed = true
		return nil
	}
	last := s.Last
	last.Trimmed = true
	reply, trip, err := r.send(ctx, &r.summariser, old.SummaryRequest(), last)
	if err != nil || r.in.Stop != "" {
		return err
	}
	r.record(r.replyStep(StepSummary, &reply, trip))
	if summary := strings.TrimSpace(reply.Message.Text); summary != "" && reply.Finish != provider.Refusal {
		recent.Summary = summary
	} else {
		r.warn("the model gave no summary, so older turns were dropped without one")
	}
	s.History = recent
	s.Last = last
	return r.checkpoint()
}

// warnOfServer looks for the signs of a model's server that is set up wrongly.
func (r *run) warnOfServer(reply *provider.Reply, size request) {
	if len(r.tools) > 0 && len(reply.Message.Calls) == 0 && r.looksLikeCall(reply.Message.Text) {
		r.warn("the model wrote a tool call as plain text; its server may lack a chat template or a parser for tools")
	}
	if billed := reply.Usage; reply.Finish == provider.Done && billed != nil && billed.Output-billed.Reasoning > 8 &&
		reply.Message.Text == "" && reply.Reasoning == "" && len(reply.Message.Calls) == 0 {
		r.warn("the model wrote tokens and its reply is empty; " +
			"its server may have dropped a tool call that it could not parse")
	}
	// Text averages about 4 bytes a token, and hardly any passes 12. Signatures
	// are large and not billed by size, so only what people and tools wrote counts.
	const leastBytes, mostBytesPerToken = 8 << 10, 16
	if reply.Usage == nil || size.Bytes < leastBytes {
		return
	}
	written := size.Bytes - size.ImageBytes
	for _, message := range r.state.History.Messages {
		written -= len(message.Raw)
	}
	if written >= leastBytes && written > mostBytesPerToken*reply.Usage.Input {
		r.warn("the provider reported far fewer prompt tokens than were sent; " +
			"it may be cutting prompts to fit its context size")
	}
}

func (r *run) looksLikeCall(text string) bool {
	for _, mark := range []string{"<tool_call>", "<function=", "<function_call", "[TOOL_CALLS]", "<|python_tag|>",
		"<|tool_call", "<invoke name=", "```tool_code"} {
		if strings.Contains(text, mark) {
			return true
		}
	}
	hasArguments := strings.Contains(text, `"arguments"`) || strings.Contains(text, `"parameters"`)
	for i := range r.tools {
		name := r.tools[i].Shown
		if rest, ok := strings.CutPrefix(strings.TrimLeft(text, " \n`["), name); ok && strings.HasPrefix(rest, "(") {
			return true
		}
		if hasArguments && strings.Contains(text, `"`+name+`"`) {
			return true
		}
	}
	return false
}
