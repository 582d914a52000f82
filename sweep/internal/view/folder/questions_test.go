package folder

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/result"
)

func FuzzQuestionsReadBack(f *testing.F) {
	for _, text := range []string{
		"null", "007", "true", "<<", "a: b #c", " a\nb", "\n\ta", "a\n\n", "a \n---\nb", "a\r\nb", "a\u2028b\n", "\x00\x1b", "=1",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		rows := []result.Question{{ID: "q", Prompt: text, History: []loop.Message{{Role: "user", Content: text}}}}
		for _, format := range []string{"jsonl", "yaml"} {
			path := filepath.Join(t.TempDir(), "rows."+format)
			if err := WriteFile(path, func(w io.Writer) error { return Questions(w, rows, format) }); err != nil {
				t.Fatal(err)
			}
			table, err := dataset.Read(path, dataset.Options{})
			if err != nil {
				t.Fatal(err)
			}
			cell := func(name string) string { return table.Rows[0].Cells[slices.Index(table.Columns, name)] }
			var history []loop.Message
			err = json.NewDecoder(strings.NewReader(cell("history"))).Decode(&history)
			if err != nil || cell("prompt") != text || !slices.Equal(history, rows[0].History) {
				t.Errorf("%s gave back %q and %q: %v", format, cell("prompt"), history, err)
			}
		}
	})
}
