package wire

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
)

// Providers' words for what the model did, whether in an error or as the reason why a reply ended.
// Sending such a request again would flatter the model.
var (
	malformedCalls = []string{
		"tool_use_failed", "malformed_function_call", "malformed_tool_call", "invalid_tool_call",
		"failed to call a function", "tool call validation failed", "error parsing tool call",
		"failed to parse tool call", "model produced invalid sequence as part of tooluse", "malformed_tool_use",
	}
	botchedReplies = []string{
		"malformed_response", "malformed_model_output", "schema_enforcement_failed", "reasoning_deadline_exceeded",
		"json_validate_failed", "output_parse_failed", "the model produced invalid content",
	}
	overflows = []string{
		"context_length_exceeded", "exceed_context_size", "maximum context length", "prompt is too long",
		"prompt too long", "too_many_prompt_tokens", "input is too long", "input too long", "exceeds the context window",
		"exceed context limit", "exceeds the available context size", "exceeds the context length",
		"exceeds the maximum number of tokens", "maximum prompt length", "longer than the maximum model length",
		"context length exceeded", "context window exceeded", "context_window_exceeded",
		"greater than the context length",
		"request_too_large", "reduce the length of the messages", "exceeded model token limit",
		"prompt exceeds max length",
		"range of input length should be", "`inputs` tokens + `max_new_tokens` must be",
	}
	refusals = []string{
		`"content_filter"`, "content_policy_violation", "bio_policy", "flagged as potentially violating",
	}
)

// Reasons why a reply ends, besides those of each format's specification.
var (
	wholeEndings = []string{"", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed"}
	// brokenEndings are found within the provider's word for its own failure.
	brokenEndings = []string{
		"error", "abort", "cancel", "timeout", "timed_out", "interrupt", "disconnect", "overload", "unavailable",
		"insufficient_system_resource", "missing_thought_signature", "other",
	}
)

// EndedOddly settles a reply that ended for a reason which its format does not list.
func EndedOddly(reply provider.Reply, reason string, conversation []provider.Message) (provider.Reply, error) {
	said := &failure{labels: strings.ToLower(reason)}
	switch {
	case said.says(malformedCalls...):
		return withMalformedCall(reply, reason, conversation), nil
	case said.says(botchedReplies...):
		reply.Finish = provider.Botched
		reply.Oddity = reason
	case said.says(overflows...):
		reply.Finish = provider.Overflow
	case said.says(brokenEndings...):
		return reply, fmt.Errorf("the server gave up, for the reason %q", reason)
	case reply.Message.Text == "" && len(reply.Message.Calls) == 0 && (reason == "" || reply.Usage == nil):
		return reply, errNoContent
	case !slices.Contains(wholeEndings, said.labels):
		reply.Oddity = reason
	}
	return reply, nil
}

var errNoContent = errors.New("it has no content")

// EndedEmpty settles a reply that holds nothing. If it was billed, the model ran, and that is its answer.
func EndedEmpty(reply provider.Reply) (provider.Reply, error) {
	if reply.Usage == nil {
		return reply, errNoContent
	}
	return reply, nil
}

// EndedForCall settles a reply that says that it calls a tool.
func EndedForCall(reply provider.Reply, conversation []provider.Message) (provider.Reply, error) {
	const problem = "it ends for a tool call, but holds none"
	switch {
	case len(reply.Message.Calls) > 0:
		return reply, nil
	case reply.Usage == nil:
		return reply, errors.New(problem)
	}
	return withMalformedCall(reply, problem, conversation), nil
}

// withMalformedCall gives a reply one call, which is not run.
func withMalformedCall(reply provider.Reply, written string, conversation []provider.Message) provider.Reply {
	calls := Calls{Conversation: conversation}
	call := calls.Add("", "malformed_call", nil)
	call.Malformed = written
	reply.Message = provider.Message{Role: provider.Assistant, Text: reply.Message.Text, Calls: []provider.Call{call}}
	return reply
}

// failed turns the errors that are the agent's own doing into replies. declined says that the body held no output.
func failed(
	response *http.Response, declined bool, usage *provider.Usage, err error, conversation []provider.Message,
) (provider.Reply, error) {
	status := response.StatusCode
	f, ok := errors.AsType[*failure](err)
	if !ok {
		page := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") // a gateway's, or a portal's
		return provider.Reply{Usage: usage}, &provider.Error{Status: status, Message: err.Error(), Declined: page}
	}
	reply := provider.Reply{Message: provider.Message{Role: provider.Assistant}, Usage: usage}
	switch meant := f.meant(status); {
	case f.says(malformedCalls...):
		reply = withMalformedCall(reply, f.message, conversation)
	case f.says(botchedReplies...):
		reply.Finish = provider.Botched
		reply.Oddity = f.message
	case f.overflowed(meant):
		reply.Finish = provider.Overflow
		return reply, nil
	case meant == http.StatusBadRequest && f.says(refusals...),
		meant == http.StatusForbidden && f.says("input was flagged"):
		reply.Finish = provider.Refusal
	default:
		classified := f.classify(status)
		classified.Declined = declined && usage == nil
		return provider.Reply{Usage: usage}, classified
	}
	if usage == nil && status >= http.StatusMultipleChoices {
		reply.Usage = &provider.Usage{} // an error status is not billed, so the trial's cost stays known
	}
	return reply, nil
}

func (f *failure) overflowed(status int) bool {
	statuses := []int{
		http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
		http.StatusInternalServerError,
	}
	return slices.Contains(statuses, status) && f.says(overflows...) && !f.capFillsWindow()
}

// How servers state their context size, and the part of a request that is its cap on output.
var (
	statedWindow = regexp.MustCompile(`(?:context length|context window|context size|limit)` +
		`(?: is| of)?(?: only)? \(?(\d+)` +
		`|(?:>|<=) (\d+)`)
	statedCap = regexp.MustCompile(`(\d+) (?:(?:in|for) the (?:completion|output)|output tokens|.?max_new_tokens)` +
		`|\d \+ (\d+) >`)
)

// capFillsWindow tells a wrong setting from a long conversation: the cap on output takes most of the context.
func (f *failure) capFillsWindow() bool {
	if f.says("max_tokens is too large", "max_completion_tokens' is too large", "cannot be greater than max_model_len") {
		return true
	}
	window := f.number(statedWindow)
	return window > 0 && f.says(overflows...) && 4*f.number(statedCap) >= 3*window
}

// number is that which a pattern finds in the message, or 0.
func (f *failure) number(pattern *regexp.Regexp) int {
	groups := pattern.FindStringSubmatch(strings.ToLower(f.message))
	if groups == nil {
		return 0
	}
	n, _ := strconv.Atoi(strings.Join(groups[1:], "")) // only one group has matched
	return n
}
