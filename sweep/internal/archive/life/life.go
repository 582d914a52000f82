// Package life turns conversations that have been had into questions: saved chats, trials and traces.
package life

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/convert"
	"github.com/sweep/sweep/sweep/internal/dataset/chat"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

const (
	maxTurns    = 500_000
	maxMessages = 100_000 // of one conversation
	// maxBytes keeps the rows within what a dataset may be. Each repeats its conversation so far.
	maxBytes = 200 << 20
	// bytesAround is the most that the marks around a message or a row's other cells take.
	bytesAround = 40
)

// A Collection gathers each distinct turn of some conversations. Its zero value is ready.
type Collection struct {
	turns []*turn
	byID  map[string]*turn
	// The sources that gave cause for each warning.
	unreadable, redacted, held []string
	hasSilentSpans             bool
}

// A turn is one message of the user, after one history.
type turn struct {
	result.Question
	next       *turn // the first that carries it on
	bytes      int   // of its history
	lacksTools bool
	// isIncomplete is set if it, or its history, has more than the text that a row would hold.
	isIncomplete bool
}

// A walk goes through one conversation.
type walk struct {
	source     string
	system     strings.Builder
	isInSystem map[string]bool
	history    []loop.Message
	digest     [sha256.Size]byte // of the history
	turns      []*turn
	// carried holds what the next turn inherits.
	carried turn
}

func (w *walk) remember(role, text string) {
	w.history = append(w.history, loop.Message{Role: role, Content: text})
	w.digest = sha256.Sum256(fmt.Appendf(w.digest[:], "%s:%s", role, text))
	w.carried.bytes += bytesAround + len(text)
}

// instruct adds a text to the system prompt, once.
func (w *walk) instruct(text string) {
	if text == "" || w.isInSystem[text] {
		return
	}
	if w.system.Len() > 0 {
		w.system.WriteString("\n\n")
	}
	w.system.WriteString(text)
	w.isInSystem[text] = true
}

func (w *walk) ask(text string) {
	t := w.carried
	t.Prompt = text
	t.History = slices.Clip(w.history)
	t.System = w.system.String()
	t.Source = w.source
	w.remember("user", text)
	// The letter keeps a spreadsheet from taking it for a number.
	t.ID = fmt.Sprintf("q%x", w.digest[:6])
	w.turns = append(w.turns, &t)
}

func (w *walk) hear(m chat.Message) {
	if m.Text != "" {
		w.remember("assistant", m.Text)
	}
	w.carried.lacksTools = w.carried.lacksTools || m.UsesTools
	if len(w.turns) == 0 {
		return
	}
	t := w.turns[len(w.turns)-1]
	t.Called = append(t.Called, m.Calls...)
	if m.UsesTools {
		t.Answered = ""
	} else if m.Text != "" {
		t.Answered = m.Text
	}
}

// add takes a conversation, whose first messages may have been given to it and so are no questions.
func (c *Collection) add(source string, given []loop.Message, messages []chat.Message) error {
	if at := slices.IndexFunc(messages, isStrange); at >= 0 {
		return fmt.Errorf(`a message has the role %q; use "user", "assistant", "system" or "tool"`,
			format.Clip(messages[at].Role, 40))
	}
	w := &walk{source: source, isInSystem: map[string]bool{}, history: []loop.Message{}}
	for _, m := range given {
		switch text := c.tidied(source, chat.Message{Text: m.Content}); {
		case m.Role == "system":
			w.instruct(text)
		case text != "" && (m.Role == "user" || m.Role == "assistant"):
			w.remember(m.Role, text)
		}
	}
	var said []string // by the user, since the last reply
	for _, m := range messages {
		m.Text = c.tidied(source, m)
		if m.Role != "user" && m.Role != "system" && said != nil {
			w.ask(strings.Join(said, "\n\n"))
			said = nil
		}
		// Some instrumentations record a message of several parts as an empty one.
		isLost := m.HasMedia || m.Role == "user" && m.Text == "" && !m.UsesTools
		w.carried.isIncomplete = w.carried.isIncomplete || isLost
		switch {
		case m.Role == "user" && (m.Text != "" || isLost):
			said = append(said, m.Text)
		case m.Role == "system":
			w.instruct(m.Text)
		case m.Role == "reasoning":
		default:
			w.hear(m)
		}
	}
	if said != nil {
		w.ask(strings.Join(said, "\n\n"))
	}
	return c.keep(w.turns)
}

func isStrange(m chat.Message) bool {
	return !m.UsesTools && !slices.Contains([]string{"user", "assistant", "system", "reasoning"}, m.Role)
}

// tidied is a message's text without keys or reasoning. It is empty if it is blank.
func (c *Collection) tidied(source string, m chat.Message) string {
	text := convert.WithoutKeys(m.Text)
	if text != m.Text {
		c.redacted = append(c.redacted, source)
	}
	if m.Role == "assistant" {
		reply := loop.Instance{Answer: text}
		reply.SeparateReasoning()
		text = reply.Answer
	}
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return text
}

// keep holds each turn once. A trace repeats one with every request, and has its answer only in the last.
func (c *Collection) keep(turns []*turn) error {
	if c.byID == nil {
		c.byID = map[string]*turn{}
	}
	var before *turn
	for _, t := range turns {
		if t.isIncomplete {
			t.ID += " incomplete"
		}
		known := c.byID[t.ID]
		switch {
		case known == nil:
			known = t
			c.byID[t.ID] = t
			c.turns = append(c.turns, t)
		case known.Answered == "" && (t.Answered != "" || len(t.Called) > len(known.Called)):
			known.Question = t.Question
		}
		if before != nil && before.next == nil && !t.isIncomplete {
			before.next = known
		}
		before = known
	}
	if len(c.turns) > maxTurns {
		return fmt.Errorf("there are more than the limit of %s questions; give fewer conversations",
			format.Count(maxTurns))
	}
	return nil
}

// Questions gives a row for each turn, or only for those that no other carries on.
func (c *Collection) Questions(onlyLast bool) (result.Questions, error) {
	for _, t := range slices.Backward(c.turns) {
		t.Group = t.ID
		if t.next != nil {
			t.Group = t.next.Group
		}
	}
	var found result.Questions
	var lackTools, incomplete []string
	bytes := 0
	for _, t := range c.turns {
		switch {
		case t.isIncomplete:
			incomplete = append(incomplete, t.Source)
			continue
		case onlyLast && t.next != nil:
			continue
		case t.lacksTools:
			lackTools = append(lackTools, t.ID)
		}
		bytes += t.bytes + len(t.Prompt) + len(t.Answered) + len(t.System) + len(t.Source) + 4*bytesAround
		found.Rows = append(found.Rows, t.Question)
	}
	warn := func(places []string, noun, text string) {
		if len(places) > 0 {
			distinct := slices.Compact(slices.Clone(places))
			found.Warnings = append(found.Warnings, fmt.Sprintf(text, format.Plural(len(places), noun),
				format.List(distinct[:min(len(distinct), 3)], len(distinct), "and")))
		}
	}
	warn(incomplete, "question", "Left out, since a message up to there is empty or has more than text: %s (%s).")
	warn(c.unreadable, "span", "Left out, since the messages are cut short or cannot be read: %s (%s).")
	warn(c.held, "trial", "Left out, since their questions are held out: %s (%s).")
	warn(lackTools, "question", "A history cannot hold tool calls or their results, so those are missing from %s (%s).")
	warn(c.redacted, "message", "What looks like a key is replaced by [redacted] in %s (%s).")
	switch {
	case bytes > maxBytes:
		return result.Questions{}, fmt.Errorf("with their histories, the questions are over the limit of %d MiB; "+
			"take only the last turns with --last, or give fewer conversations", maxBytes>>20)
	case found.Rows != nil:
		return found, nil
	case c.hasSilentSpans && found.Warnings == nil:
		return found, errors.New("no span holds what a user said\nMost instrumentations record that only with " +
			"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT set, and some send it as logs: export those too")
	}
	lines := append([]string{"no message of a user makes a question"}, found.Warnings...)
	return found, errors.New(strings.Join(lines, "\n"))
}
