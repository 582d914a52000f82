package workdir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWritingToTheCopySparesTheOriginal(t *testing.T) {
	source := t.TempDir()
	note := filepath.Join(source, "note")
	if err := errors.Join(os.WriteFile(note, []byte("old"), 0o600), os.WriteFile(filepath.Join(source, ".env"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(note, filepath.Join(source, "link")); err != nil {
		t.Skip("links cannot be made here:", err)
	}
	dir, remove, err := Copy(source)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "link"), []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	original, _ := os.ReadFile(note)
	copied, _ := os.ReadFile(filepath.Join(dir, "note"))
	entries, _ := os.ReadDir(dir)
	if string(original) != "old" || string(copied) != "new" || len(entries) != 2 {
		t.Errorf("original %q, copy %q, entries %v", original, copied, entries)
	}
	if err := remove(); err != nil {
		t.Error(err)
	}
	if _, _, err := Copy(note); err == nil {
		t.Error("a file passed for a folder")
	}
}
