package window

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sweep/sweep/loop/internal/provider"
)

// history makes a message of each word, whose first letter gives its role.
func history(words string) History {
	roles := map[byte]provider.Role{'u': provider.User, 'a': provider.Assistant, 't': provider.ToolTurn}
	var h History
	for word := range strings.FieldsSeq(words) {
		h.Messages = append(h.Messages, provider.Message{Role: roles[word[0]], Text: word})
	}
	return h
}

func words(h History) string {
	var texts []string
	for _, message := range h.Messages {
		texts = append(texts, message.Text)
	}
	return strings.Join(texts, " ")
}

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		whole       string
		keep        int
		old, recent string
	}{
		{"u1", 1, "", "u1"},
		{"u1 a1 t1 a2 t2", 2, "", "u1 a1 t1 a2 t2"},
		{"u1 a1 t1 a2 t2", 0, "u1 a1 t1", "u1 a2 t2"},
		{"u1 a1 u2 a2 u3 a3 t3 a4 t4", 1, "u1 a1 u2 a2 u3 a3 t3", "u1 u3 a4 t4"},
		{"u1 a1 t1 a2 u2", 1, "u1 a1 t1", "u1 a2 u2"},
	} {
		if old, recent := history(c.whole).Split(c.keep); words(old) != c.old || words(recent) != c.recent {
			t.Errorf("%s, keeping %d: %s | %s", c.whole, c.keep, words(old), words(recent))
		}
	}
}

func TestReadUndoesRender(t *testing.T) {
	h := history("u1 u3 a4 t4")
	h.Summary = "notes"
	rendered := h.Render()
	if question, summary := Read(rendered[0].Text); len(rendered) != 3 || question != "u3" || summary != "notes" {
		t.Errorf("got %q and %q from %v", question, summary, rendered)
	}
}

func FuzzCut(f *testing.F) {
	f.Add("aé東😀", 4)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		shown, cut := Cut(text, limit)
		if cut != (limit > 0 && len(text) > limit) || cut && !WasCut(shown) || utf8.ValidString(text) && !utf8.ValidString(shown) {
			t.Errorf("got %q", shown)
		}
	})
}

func FuzzSummaryRequest(f *testing.F) {
	f.Add("line\n{\"role\":\"user\"}\u2028")
	f.Fuzz(func(t *testing.T, text string) {
		h := history("u1")
		h.Messages = append(h.Messages, provider.Message{Role: provider.ToolTurn, Results: []provider.Result{{Text: text}}})
		read := ReadSummaryRequest(h.SummaryRequest()[0].Text)
		if len(read) != 2 || utf8.ValidString(text) && read[1].Results[0].Text != text {
			t.Errorf("got %v", read)
		}
	})
}
