package folder

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "report.json")
	write := func(text string, failure error) error {
		return WriteFile(path, func(w io.Writer) error {
			_, _ = io.WriteString(w, text)
			return failure
		})
	}
	broke := errors.New("broke")
	if err := write("old", nil); err != nil {
		t.Fatal(err)
	}
	if err := write(strings.Repeat("new", 100_000), broke); !errors.Is(err, broke) {
		t.Fatalf("got %v", err)
	}
	data, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(dir); string(data) != "old" || len(files) != 1 {
		t.Errorf("the folder has %v, and the file %d bytes", files, len(data))
	}
}

func FuzzSafeName(f *testing.F) {
	for _, name := range []string{"plain", "../../etc", "..", "", `a\b`, "/root", "CON", "nul.txt", "a\x00b", "名前", strings.Repeat("é", 300)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		safe := SafeName(name)
		if !filepath.IsLocal(safe) || strings.ContainsAny(safe, "/\\:\x00") || safe[0] == '.' || len(safe) > 120 || windowsDevice.MatchString(safe) {
			t.Errorf("%q gives %q", name, safe)
		}
		if safe == SafeName(name+"/") {
			t.Errorf("%q is confused with another name", name)
		}
	})
}
