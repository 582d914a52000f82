// Package window decides how much of a conversation a model is shown.
//
// A turn is one reply of the model with the results of its calls; the two stay
// or go together. The first question, the question being answered and the
// newest turn, which is the only one that can have calls outstanding, always stay.
package window

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sweep/sweep/loop/internal/provider"
)

const (
	defaultKeep = 4

	summaryHeading  = "\n\n[A summary of the turns that are no longer shown:]\n"
	questionHeading = "\n\n[A later message from the user:]\n"
	cutNote         = "\n[The rest was cut: "
)

// A History is the compressible context. It starts with a user's message.
type History struct {
	Messages []provider.Message
	Summary  string // of the turns that were compacted
}

// Turns counts the model's replies.
func (h History) Turns() int {
	turns := 0
	for i := range h.Messages {
		if h.Messages[i].Role == provider.Assistant {
			turns++
		}
	}
	return turns
}

// Render returns the conversation to send. What precedes the first turn
// becomes one message, since some providers want roles to alternate.
func (h History) Render() []provider.Message {
	head := 1
	for head < len(h.Messages) && h.Messages[head].Role == provider.User {
		head++
	}
	if head == 1 && h.Summary == "" {
		return h.Messages
	}
	text := h.Messages[0].Text
	for _, later := range h.Messages[1:head] {
		text += questionHeading + later.Text
	}
	if h.Summary != "" {
		text += summaryHeading + h.Summary
	}
	return append([]provider.Message{{Role: provider.User, Text: text}}, h.Messages[head:]...)
}

// Read takes apart a user's message that Render may have put together.
func Read(text string) (question, summary string) {
	question, summary, _ = strings.Cut(text, summaryHeading)
	if at := strings.LastIndex(question, questionHeading); at >= 0 {
		question = question[at+len(questionHeading):]
	}
	return question, summary
}

// Split divides h before its last keep turns, of which it keeps at least one.
// The old part is empty if h has no more turns than that.
func (h History) Split(keep int) (old, recent History) {
	drop := h.Turns() - max(keep, 1)
	if drop <= 0 {
		return History{}, h
	}
	cut, question := 0, 0
	for ; h.Messages[cut].Role != provider.Assistant || drop > 0; cut++ {
		switch h.Messages[cut].Role {
		case provider.User:
			question = cut
		case provider.Assistant:
			drop--
		}
	}
	kept := append(make([]provider.Message, 0, len(h.Messages)-cut+4), h.Messages[0])
	if question > 0 {
		kept = append(kept, h.Messages[question])
	}
	return History{h.Messages[:cut], h.Summary}, History{append(kept, h.Messages[cut:]...), h.Summary}
}

// Unsigned returns h with each turn as plain text and calls, without the provider's signed reasoning.
func (h History) Unsigned() History {
	h.Messages = slices.Clone(h.Messages)
	for i := range h.Messages {
		h.Messages[i].Raw = nil
	}
	return h
}

// A Strategy is a definition's context, context_keep and context_limit.
type Strategy struct {
	Name  string
	Keep  int // turns
	Limit int // tokens
}

// Fit returns how many of h's turns to keep. tokens estimates the size of the request for a history.
func (s Strategy) Fit(h History, tokens func(History) int) int {
	turns, keep := h.Turns(), s.Keep
	if keep == 0 && s.Limit == 0 {
		keep = defaultKeep
	}
	switch s.Name {
	case "window":
		if keep > 0 {
			turns = min(turns, keep)
		}
		for ; s.Limit > 0 && turns > 1; turns-- {
			if _, recent := h.Split(turns); tokens(recent) <= s.Limit {
				break
			}
		}
	case "compact":
		keep = max(keep, 1)
		// Without a limit it waits for a batch of turns, or every turn would pay for a summary.
		if turns > keep && (s.Limit > 0 && tokens(h) > s.Limit || s.Limit == 0 && turns >= 2*keep) {
			return keep
		}
	}
	return turns
}

// Cut keeps the first limit bytes of a tool's result, whole characters only,
// and tells the model that there was more. A limit of 0 keeps all.
func Cut(text string, limit int) (shown string, cut bool) {
	if limit <= 0 || len(text) <= limit {
		return text, false
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return fmt.Sprintf("%s%s%d bytes.]", text[:limit], cutNote, len(text)-limit), true
}

// WasCut reports whether Cut shortened a result.
func WasCut(shown string) bool { return strings.Contains(shown, cutNote) }
