package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
	"github.com/sweep/sweep/sweep/result"
)

// TestMain puts this binary on the PATH as sweep, so that every test runs the command as a process of its own.
func TestMain(m *testing.M) {
	mcpservers.Main()
	testscript.Main(m, map[string]func(){"sweep": main, "metered-agent": meteredAgent})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", quickExit)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// quickExit spares each process the second that the race detector waits by default.
const quickExit = "atexit_sleep_ms=0"

// exits runs a command that must end with the given code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		code = exitCodeOf(err)
	}
	if fmt.Sprint(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// A project is a folder of experiment files, with an environment that holds only dummy keys.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T, hcl string) *project {
	t.Helper()
	p := &project{t: t, dir: t.TempDir()}
	p.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "KEY=" + fakeapi.Key, "GORACE=" + quickExit, "COLUMNS=400"}
	if hcl != "" {
		p.write("sweep.hcl", hcl)
	}
	return p
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.t.Helper()
	p.check(os.MkdirAll(filepath.Dir(filepath.Join(p.dir, name)), 0o755))
	p.check(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

func (p *project) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	p.check(err)
	return string(data)
}

// edit replaces every occurrence of a text in sweep.hcl.
func (p *project) edit(old, replacement string) {
	p.t.Helper()
	text := p.read("sweep.hcl")
	if !strings.Contains(text, old) {
		p.t.Fatalf("sweep.hcl has no %q", old)
	}
	p.write("sweep.hcl", strings.ReplaceAll(text, old, replacement))
}

// A process is one command, started or ended.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr syncBuffer
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (p *project) command(args ...string) *process {
	run := &process{Cmd: exec.CommandContext(p.t.Context(), "sweep", args...), t: p.t}
	run.Dir, run.Env, run.Stdout, run.Stderr = p.dir, p.env, &run.stdout, &run.stderr
	run.WaitDelay = 10 * time.Second
	return run
}

func (p *project) start(args ...string) *process {
	p.t.Helper()
	run := p.command(args...)
	p.check(run.Start())
	return run
}

func exitCodeOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -2
}

func (r *process) ends(want int) *process {
	r.t.Helper()
	code := 0
	if err := r.Wait(); err != nil {
		code = exitCodeOf(err)
	}
	if code != want {
		r.t.Fatalf("%v: exit code %d, want %d\n%s\n%s", r.Args, code, want, r.stdout.String(), r.stderr.String())
	}
	return r
}

// kill is kill -9.
func (r *process) kill() {
	r.t.Helper()
	_ = r.Process.Kill()
	_ = r.Wait()
}

func (r *process) says(texts ...string) *process {
	r.t.Helper()
	for _, text := range texts {
		if all := r.stdout.String() + r.stderr.String(); !strings.Contains(all, text) {
			r.t.Errorf("%v does not say %q:\n%s", r.Args, text, all)
		}
	}
	return r
}

func (p *project) run(code int, args ...string) *process {
	p.t.Helper()
	return p.start(args...).ends(code)
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func (r *process) experiment() *result.Experiment {
	r.t.Helper()
	return &decode[result.Report](r.t, r.stdout.String()).Experiments[0]
}

func (p *project) apply(code int, args ...string) *result.Experiment {
	p.t.Helper()
	return p.run(code, append([]string{"apply", "--yes", "--json"}, args...)...).experiment()
}

func (p *project) report(code int, args ...string) *result.Experiment {
	p.t.Helper()
	return p.run(code, append([]string{"report", "--json"}, args...)...).experiment()
}

func (p *project) plan(args ...string) result.PlannedExperiment {
	p.t.Helper()
	return decode[result.Plan](p.t, p.run(0, append([]string{"plan", "--json"}, args...)...).stdout.String()).Experiments[0]
}

// records exports the latest run.
func (p *project) records(args ...string) []result.Record {
	p.t.Helper()
	var records []result.Record
	for line := range strings.Lines(p.run(0, append([]string{"export", "--format", "jsonl"}, args...)...).stdout.String()) {
		records = append(records, decode[result.Record](p.t, line))
	}
	return records
}

// wantPlan checks what is left to do, and that some of it is for a reason.
func (p *project) wantPlan(toRun, toGrade int, reason string) {
	p.t.Helper()
	planned := p.plan()
	if got := planned.Trials; got.ToRun != toRun || got.ToGrade != toGrade || !strings.Contains(fmt.Sprint(planned.Reasons), reason) {
		p.t.Errorf("planned %+v because %v; want %d to run and %d to grade because %q", got, planned.Reasons, toRun, toGrade, reason)
	}
}

// files returns everything in the project's folder, by name.
func (p *project) files() map[string]string {
	files := map[string]string{}
	p.check(fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = p.read(name)
		}
		return err
	}))
	return files
}

// eventually waits for something that another process does. The limit only turns a hang into a failure.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func near(t *testing.T, what string, got result.Number, want float64) {
	t.Helper()
	if !(math.Abs(got.Float()-want) <= 1e-10) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func hclList(items []string) string {
	data, _ := json.Marshal(items)
	return string(data)
}

// model declares a model behind a fake, at input 2, cache read 0.50, cache write 2.50 and output 8.
func model(name, provider string, fake *fakeapi.Server) string {
	return fmt.Sprintf(`
model %[1]q {
  provider = %[2]q
  id       = "%[1]s-id"
  base_url = %[3]q
  api_key  = secret("KEY")
  price    = { input = 2, output = 8, cache_read = 0.5, cache_write = 2.5 }
}
`, name, provider, fake.URL)
}

// suite declares questions q1 to qN, each passed by an answer that contains "yes". more goes inside the block.
func suite(questions int, more string) string {
	var text strings.Builder
	text.WriteString("suite \"s\" {\n")
	for q := 1; q <= questions; q++ {
		fmt.Fprintf(&text, "  question \"q%d\" { prompt = \"q%d\" }\n", q, q)
	}
	return text.String() + "  check \"contains\" { value = \"yes\" }\n" + more + "\n}\n"
}

// experiment declares agent a on model m, and experiment e. The arguments go inside those blocks.
func experiment(inAgent, inExperiment string) string {
	return fmt.Sprintf("agent \"a\" {\n  model = model.m\n%s\n}\nexperiment \"e\" {\n  agent = agent.a\n  suite = suite.s\n%s\n}\n", inAgent, inExperiment)
}

func server(name, kind, more string, args ...string) string {
	return fmt.Sprintf("server %q {\n  command = %s\n%s\n}\n", name, hclList(mcpservers.Command(kind, args...)), more)
}

// yes answers every request rightly, for 80 tokens in and 20 out: $0.00032.
func yes(fakeapi.Request) fakeapi.Reply {
	return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 80, Output: 20}}
}

const costOfYes = 0.00032

// calling makes one call, and then answers with its result.
func calling(tool, arguments string) func(fakeapi.Request) fakeapi.Reply {
	return func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if results := r.Last().Results; len(results) > 0 {
			reply.Text = "yes " + results[0].Text
		} else {
			reply.Text, reply.Calls = "", []fakeapi.Call{{Name: tool, Arguments: arguments}}
		}
		return reply
	}
}

// hang holds a request until its client has gone.
func hang(r fakeapi.Request) fakeapi.Reply {
	<-r.Context.Done()
	return fakeapi.Reply{Status: 500}
}

func verdict(word string) fakeapi.Reply {
	return fakeapi.Reply{Text: `{"reasoning": "because", "verdict": "` + word + `"}`, Usage: fakeapi.Usage{Input: 600, Output: 100}}
}

const costOfVerdict = 0.002

const judged = "judge = model.j\ncheck \"judge\" { rubric = \"Is polite.\" }"
