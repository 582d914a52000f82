package plan

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
)

func writeAll(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte("text\n"), 0o644))
	}
	return err
}

// guardedFolder makes the working directory a project that has been planned.
func guardedFolder(t *testing.T, dir string) *FileGuard {
	t.Helper()
	if err := writeAll("agent.py", "pinned.py", "lib/a.py", "lib/deep/b.py", "lib/notes.txt", "data/x", ".sweep/outputs"); err != nil {
		t.Fatal(err)
	}
	// File times are coarse, so the changes must come after a tick of their clock.
	for written := stampOf(".sweep/outputs"); stampOf(".sweep/outputs").equal(written); {
		_ = writeAll(".sweep/outputs")
	}
	guard := &FileGuard{}
	_, err := newFileHasher(Tree{Dir: dir, Outputs: outputs.Of(dir), Files: guard}).watched(&loop.Definition{
		Command: &loop.Command{Args: []string{"python3", "agent.py"}, Watch: []string{"lib/**/*.py", "data", "later/x.json"}},
		Servers: []loop.Server{{Command: []string{"python3", "pinned.py"}, Version: "1"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return guard
}

func TestTheGuardSeesEveryChangeThatAnIdentityWould(t *testing.T) {
	for name, test := range map[string]struct {
		change func() error
		want   string
	}{
		"a script, written again": {func() error { return writeAll("agent.py") }, "agent.py was changed"},
		"with its time put back": {func() error {
			then := stampOf("lib/a.py").info.ModTime()
			return errors.Join(writeAll("lib/a.py"), os.Chtimes("lib/a.py", then, then))
		}, "a.py was changed"},
		"moved away and back": {func() error {
			return errors.Join(os.Rename("lib/a.py", "aside"), os.Rename("aside", "lib/a.py"))
		}, "a.py was changed"},
		"removed":               {func() error { return os.Remove("lib/deep/b.py") }, "b.py was removed"},
		"added in a new folder": {func() error { return writeAll("lib/deep/new/c.py") }, "c.py was added"},
		"a named file appears":  {func() error { return writeAll("later/x.json") }, "x.json was added"},
		"files that do not count": {func() error {
			return writeAll("pinned.py", "README", "lib/notes.txt", "lib/new.txt", "data/__pycache__/x.pyc", "data/.out.csv.123")
		}, ""},
		"another command's output": {func() error {
			outputs.Record("data/out.csv")
			return writeAll("data/out.csv")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			guard := guardedFolder(t, dir)
			if err := errors.Join(guard.Check(), test.change()); err != nil {
				t.Fatal(err)
			}
			if err := guard.Check(); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestTheGuardForgivesASetupAndCatchesAFileThatComesAndGoes(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	guard := guardedFolder(t, dir)
	synctest.Test(t, func(t *testing.T) {
		err := writeAll("agent.py")
		defer guard.Start()()
		if err := errors.Join(err, guard.Check(), writeAll("data/passing")); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		if err := os.Remove("data/passing"); err != nil || guard.Check() == nil {
			t.Errorf("it went unnoticed (%v)", err)
		}
	})
}
