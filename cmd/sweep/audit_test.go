package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
	"github.com/sweep/sweep/sweep/result"
)

// An auditFinding is a server's file, as an outside script would read it.
type auditFinding struct {
	Name, File, Outcome, Stage, Cause, Sandbox string
	Network                                    *bool
	Tools                                      []struct{ Name string }
	CatalogueTokens                            *int            `json:"catalogue_tokens"`
	ProtocolVersion                            string          `json:"protocol_version"`
	TesterSays                                 json.RawMessage `json:"tester_says"`
	Test                                       struct {
		Simulated bool
		Problem   string
		Calls     []loop.Call
		CostUSD   result.Number `json:"cost_usd"`
	}
}

type auditReport struct {
	Servers  []auditFinding
	SpentUSD result.Number `json:"spent_usd"`
}

type listedServer struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

func listed(kind string, env map[string]string, args ...string) listedServer {
	command := mcpservers.Command(kind, args...)
	return listedServer{command[0], command[1:], env}
}

func (p *project) writeList(servers map[string]listedServer) {
	data, err := json.Marshal(map[string]map[string]listedServer{"mcpServers": servers})
	p.check(err)
	p.write("mcp.json", string(data))
}

// audit runs without a sandbox, unless args name one.
func (p *project) audit(path string, args ...string) auditReport {
	p.t.Helper()
	run := p.run(0, append([]string{"audit", path, "--json", "--out-dir", "out", "--sandbox", "none"}, args...)...)
	return decode[auditReport](p.t, run.stdout.String())
}

func (p *project) finding(name string) auditFinding {
	p.t.Helper()
	return decode[auditFinding](p.t, p.read("out/"+name+".json"))
}

func (p *project) serverStarts() []string { return strings.Fields(p.read("starts")) }

func wantWithin(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func (p *project) wantNoServerLeft() {
	p.t.Helper()
	for _, text := range p.serverStarts() {
		pid, err := strconv.Atoi(text)
		p.check(err)
		if child, err := os.FindProcess(pid); err == nil && runtime.GOOS != "windows" && child.Signal(syscall.Signal(0)) == nil {
			p.t.Errorf("process %d is still there", pid)
		}
	}
}

func TestAuditOf101Servers(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	log := []string{"-log", filepath.Join(p.dir, "starts")}
	servers, hanging, want := map[string]listedServer{}, map[string]listedServer{}, map[string]string{}
	for i := range 101 {
		name := fmt.Sprintf("s%03d", i)
		switch i % 25 {
		case 1:
			servers[name], want[name] = listed("exit-at-start", nil, log...), "failed start"
		case 2:
			servers[name], want[name] = listed("silent", nil, log...), "failed connect"
			hanging[name] = servers[name]
		case 3:
			servers[name], want[name] = listed("noisy", nil, log...), "measured "
		case 4:
			servers[name], want[name] = listed("echo", map[string]string{"TOKEN": "${NOT_SET}"}, log...), "skipped "
		case 5:
			servers[name], want[name] = listedServer{Command: "no-such-program"}, "failed start"
		default:
			servers[name], want[name] = listed("paged", nil, log...), "measured "
		}
	}
	servers["s000"] = listed("stubborn", nil, log...)
	// The others get all the time that a busy machine needs, and only then do the hanging ones join.
	others := map[string]listedServer{}
	for name, server := range servers {
		if hanging[name].Command == "" {
			others[name] = server
		}
	}
	p.writeList(others)
	p.audit("mcp.json")
	p.writeList(servers)
	p.audit("mcp.json", "--timeout", "2s")

	files, err := filepath.Glob(filepath.Join(p.dir, "out", "*.json"))
	p.check(err)
	equal(t, "files", len(files), 101)
	for name, outcome := range want {
		f := p.finding(name)
		equal(t, name, f.Outcome+" "+f.Stage, outcome)
		equal(t, name+" has tokens", f.CatalogueTokens != nil && *f.CatalogueTokens > 0, f.Outcome != "failed")
	}
	equal(t, "tools over pages", len(p.finding("s100").Tools), 5)
	wantWithin(t, "a crash", p.finding("s001").Cause, "fatal: cannot start")
	wantWithin(t, "a hang", p.finding("s002").Cause, "within 2s")
	wantWithin(t, "a skip", p.finding("s004").Cause, "NOT_SET")
	wantWithin(t, "the chart", p.read("out/catalogue.png")[:4], "PNG")
	p.wantNoServerLeft()

	starts := len(p.serverStarts())
	p.check(os.RemoveAll(filepath.Join(p.dir, "out")))
	equal(t, "findings of a second audit", len(p.audit("mcp.json", "--timeout", "2s").Servers), 101)
	equal(t, "starts after it", len(p.serverStarts()), starts)
	equal(t, "a file that it wrote again", p.finding("s001").Outcome, "failed")
}

func TestAuditTriesAgainOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	log := []string{"-log", filepath.Join(p.dir, "starts")}
	servers := map[string]listedServer{
		"plain": listed("echo", map[string]string{"API_KEY": "first-key"}, log...),
		"keyed": listed("echo", map[string]string{"TOKEN": "${env:LATER}"}, log...),
		"crash": listed("exit-at-start", map[string]string{"API_KEY": "wrong-key"}, log...),
	}
	p.write("starts", "")
	step := func(what string, wantAgain bool, wantSome int, args ...string) {
		t.Helper()
		before := len(p.serverStarts())
		p.writeList(servers)
		p.audit("mcp.json", args...)
		// A server that exits at once may be started once more, with the older handshake.
		if started := len(p.serverStarts()) - before; started < wantSome || !wantAgain && started != wantSome {
			t.Errorf("%s: %d starts, want %d", what, started, wantSome)
		}
	}
	step("at first", true, 3)
	step("unchanged", false, 0)
	servers["plain"].Env["API_KEY"] = "second-key"
	step("a new key for a server that works", false, 0)
	servers["crash"].Env["API_KEY"] = "other-key"
	step("a new key for one that failed", true, 1)
	servers["plain"].Env["MODE"] = "fast"
	step("a changed entry", false, 1)
	p.env = append(p.env, "LATER=now-set")
	step("a variable that is now set", false, 1)
	equal(t, "its outcome", p.finding("keyed").Outcome, "measured")
	step("--retry-failed", true, 1, "--retry-failed")
	step("--fresh", true, 3, "--fresh")
	step("after --fresh", false, 0)
}

func TestAuditGivesEveryNameItsOwnFileAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	const hostile = "<script>alert(1)</script>\x1b[2J{{1}}"
	names := []string{"git", "Git", "a/b", "a_b", "a:b", "index", "INDEX", "../up", "con", "", "=1+1", hostile}
	servers := map[string]listedServer{}
	for _, name := range names {
		servers[name] = listed("named", nil, "get"+hostile)
	}
	p.writeList(servers)
	run := p.run(0, "audit", "mcp.json", "--sandbox", "none", "--out-dir", "out", "--tester", "--yes")
	folded := map[string]bool{"index": true}
	for _, f := range p.audit("mcp.json", "--tester").Servers {
		if folded[strings.ToLower(f.File)] || filepath.Base(f.File) != f.File {
			t.Errorf("%q has the file %q", f.Name, f.File)
		}
		folded[strings.ToLower(f.File)] = true
		equal(t, "the name in "+f.File, p.finding(f.File).Name, f.Name)
		equal(t, "the outcome in "+f.File, f.Outcome, "tested")
	}
	equal(t, "files", len(folded), len(names)+1)
	equal(t, "the plain name's file", p.finding("git").Name, "git")
	for name, text := range p.files() {
		if strings.HasSuffix(name, ".html") && (strings.Contains(text, "<script") || strings.Contains(text, "\x1b")) {
			t.Errorf("%s holds markup or an escape", name)
		}
	}
	equal(t, "an escape in the terminal", strings.Contains(run.stdout.String()+run.stderr.String(), "\x1b"), false)
	rows, err := csv.NewReader(strings.NewReader(p.read("out/index.csv"))).ReadAll()
	p.check(err)
	equal(t, "rows", len(rows), len(names)+1)
	wantWithin(t, "the table", p.read("out/index.csv"), "\n'=1+1,")
}

func TestAuditWritesNoSecret(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.env = append(p.env, "FROM_ENV=canary-fig-12", "INPUT_MY_INPUT=canary-pear-34")
	p.writeList(map[string]listedServer{"leaky": listed("exit-at-start", map[string]string{
		"API_KEY": "canary-plum", "ODD": "canary-plum-71", "A": "${FROM_ENV}", "B": "${input:my-input}",
		"DB": "postgres://me:canary-date@localhost/db",
	}, "API_KEY", "ODD", "A", "B", "DB", "--token", "canary-lime")})
	run := p.run(0, "audit", "mcp.json", "--sandbox", "none", "--out-dir", "out", "--debug-wire", "wire.log")
	wantWithin(t, "the cause", p.finding("leaky").Cause, "API_KEY=[redacted] ODD=[redacted] A=[redacted] B=[redacted] DB=postgres://me:[redacted]@")
	files := p.files()
	files["mcp.json"] = run.stdout.String() + run.stderr.String()
	for name, text := range files {
		equal(t, "a secret in "+name, strings.Contains(text, "canary"), false)
	}
}

func TestAuditNeverRunsUnsandboxedUnlessTold(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.write("starts", "")
	p.writeList(map[string]listedServer{"one": listed("echo", nil, "-log", filepath.Join(p.dir, "starts"))})
	p.env = append(p.env, "PATH="+t.TempDir())
	p.run(1, "audit", "mcp.json").says("no sandbox works here", "--sandbox none")
	p.run(1, "audit", "mcp.json", "--sandbox", "podman").says("podman")
	p.run(2, "audit", "mcp.json", "--sandbox", "none", "--network", "off")
	equal(t, "starts", len(p.serverStarts()), 0)
}

func TestAuditInterruptedStoresNoFailure(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	p := newProject(t, "")
	p.write("starts", "")
	p.writeList(map[string]listedServer{"slow": listed("silent", nil, "-log", filepath.Join(p.dir, "starts"))})
	run := p.start("audit", "mcp.json", "--sandbox", "none", "--json", "--timeout", "1h")
	eventually(t, "the server starts", func() bool { return len(p.serverStarts()) > 0 })
	p.check(run.Process.Signal(os.Interrupt))
	equal(t, "findings", len(decode[auditReport](t, run.ends(130).stdout.String()).Servers), 0)
	p.wantNoServerLeft()
}

func TestAuditExampleIsValid(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../../experiments/audit")
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, "")
	p.run(0, "validate", example)
	p.run(0, "fmt", "--check", example)
}
