//go:build unix

package check

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func runScript(t *testing.T, script string, setting Setting) Verdict {
	t.Helper()
	setting.Redact = func(text string) string { return text }
	c := Check{Kind: "command", Command: &CommandCheck{Args: []string{"sh", "-c", script}}}
	return Run(t.Context(), c, nil, setting)
}

func TestACommandSeesSettingsAndNoCredentials(t *testing.T) {
	kept := []string{"TOKENIZERS_PARALLELISM=false", "PASS_THRESHOLD=0.8", "DB=postgres://me@localhost:5432/db"}
	withheld := []string{"X_PAT=canary", "X_AUTH=canary", "MYKEYS=canary", "URL=postgres://me:canary@localhost/db"}
	verdict := runScript(t, "env", Setting{
		Environ:  append(withheld, kept...),
		Workdirs: map[string]string{"key-store": "/copy"},
	})
	for _, want := range append(kept, "SWEEP_WORKDIR_KEY_STORE=/copy") {
		if !strings.Contains(verdict.Reason, want) {
			t.Errorf("%s is missing from:\n%s", want, verdict.Reason)
		}
	}
	if strings.Contains(verdict.Reason, "canary") {
		t.Errorf("a credential was passed on:\n%s", verdict.Reason)
	}
}

func TestACommandLeavesNoChildBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	// The pipe ends only when the background child does.
	written := make(chan string)
	go func() {
		pipe, _ := os.Open(path)
		defer pipe.Close()
		text, _ := io.ReadAll(pipe)
		written <- string(text)
	}()
	verdict := runScript(t, "exec 3>pipe; (sleep 20; echo alive >&3) >/dev/null 2>&1 &", Setting{Dir: dir})
	if verdict.Outcome != result.Pass {
		t.Fatalf("got %+v", verdict)
	}
	if text := <-written; text != "" {
		t.Errorf("the child lived to write %q", text)
	}
}

func TestACommandMayPrintAnyAmount(t *testing.T) {
	verdict := runScript(t, `head -c 40000000 /dev/zero; echo; echo '{"score": 0.5}'; exit 1`, Setting{})
	if verdict.Outcome != result.Fail || verdict.Score != 0.5 {
		t.Errorf("got %.200v", verdict)
	}
}
