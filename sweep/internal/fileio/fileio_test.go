package fileio

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAReadTakesItsLimitAndNoMore(t *testing.T) {
	tooLarge := errors.New("too large")
	if data, err := ReadAtMost(strings.NewReader("abc"), 3, tooLarge); string(data) != "abc" || err != nil {
		t.Errorf("at the limit: got %q, %v", data, err)
	}
	if data, err := ReadAtMost(strings.NewReader("abcd"), 3, tooLarge); data != nil || !errors.Is(err, tooLarge) {
		t.Errorf("past the limit: got %q, %v", data, err)
	}
}

func TestOnlyACommittedDraftReplacesItsTarget(t *testing.T) {
	for commit, want := range map[bool]string{false: "old", true: "new"} {
		dir := t.TempDir()
		target := filepath.Join(dir, "file")
		if err := os.WriteFile(target, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		draft, err := NewDraft(target)
		if err != nil {
			t.Fatal(err)
		}
		_, err = draft.WriteString("new")
		if commit {
			err = errors.Join(err, draft.Finish(0o600), draft.Commit())
		}
		draft.Discard()
		if err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(target)
		left, _ := os.ReadDir(dir)
		if string(got) != want || len(left) != 1 {
			t.Errorf("commit %v: the target holds %q among %d files, want %q alone", commit, got, len(left), want)
		}
	}
}
