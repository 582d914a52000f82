//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
	"github.com/sweep/sweep/sweep/result"
)

// holdingAt answers as respond does, but holds its nth request until it is released.
func holdingAt(t *testing.T, n int32, respond func(fakeapi.Request) fakeapi.Reply) (*fakeapi.Server, func(), func()) {
	var requests atomic.Int32
	released := make(chan struct{})
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if requests.Add(1) == n {
			select {
			case <-released:
			case <-r.Context.Done():
			}
		}
		return respond(r)
	})
	reached := func() { eventually(t, "a request is held", func() bool { return requests.Load() >= n }) }
	return fake, reached, func() { close(released) }
}

func TestNothingIsStoredAfterAFileIsEditedAndPutBack(t *testing.T) {
	t.Parallel()
	wrapped := "server \"x\" { command = " + hclList(append([]string{"sh", "code.sh"}, mcpservers.Command("echo")...)) + " }\n"
	for name, test := range map[string]struct{ blocks, inSuite, inAgent, script string }{
		"a server's script": {blocks: wrapped, inAgent: "servers = [server.x]", script: `exec "$@"`},
		"a watched file":    {blocks: server("x", "echo", `watch = ["*.sh"]`), inAgent: "servers = [server.x]"},
		"a check's script":  {blocks: server("x", "echo", ""), inAgent: "servers = [server.x]", inSuite: `check "command" { command = ["sh", "code.sh"] }`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake, reached, release := holdingAt(t, 5, calling("echo", `{"text": "a"}`))
			p := newProject(t, model("m", "openai", fake)+test.blocks+suite(4, test.inSuite)+experiment(test.inAgent, ""))
			p.write("code.sh", test.script)
			run := p.start("apply", "--yes", "--concurrency", "1")
			reached()
			p.write("code.sh", "exit 1")
			p.write("code.sh", test.script)
			release()
			run.ends(1).says("code.sh was changed during the run")
			equal(t, "with no checkpoint", fmt.Sprint(p.plan().Reasons), "[{not yet run 2}]")
			report := p.apply(0)
			equal(t, "passed", report.Variants[0].Passed, 4)
			near(t, "lost", report.Spend.LostUSD, costOfYes)
		})
	}
}

func TestACommandAgentThatIsEditedStoresNoWrongAnswer(t *testing.T) {
	t.Parallel()
	p := newProject(t, suite(4, "")+`
agent "a" { command = ["sh", "agent.sh"] }
experiment "e" {
  agent = agent.a
  suite = suite.s
}`)
	// On its third trial it is edited, answers wrongly, and is put back with its time.
	p.write("agent.sh", `cat >/dev/null; echo >>count
if [ $(wc -l <count) = 3 ]; then cp -p agent.sh was; echo >>agent.sh; echo '{"answer": "no"}'; cp -p was agent.sh; exit; fi
echo '{"answer": "yes"}'
`)
	p.run(1, "apply", "--yes", "--concurrency", "1").says("agent.sh was changed")
	p.wantPlan(2, 0, "")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 4)
}

func TestAWorkerWhoseFilesChangeLeavesItsTrialsToOthers(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	fake, reached, release := holdingAt(t, 2, func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if requests.Add(1) == 2 {
			reply.Text = "no"
		}
		return reply
	})
	f := newFleet(t, model("m", "openai", fake)+server("x", "echo", `watch = ["data.txt"]`)+suite(3, "")+experiment("servers = [server.x]", ""))
	machine := f.machine()
	f.write("data.txt", "right")
	machine.write("data.txt", "right")
	apply := f.coordinate()
	worker := f.workOn(machine, "--concurrency", "1")
	reached()
	machine.write("data.txt", "wrong")
	machine.write("data.txt", "right")
	release()
	worker.ends(1).says("data.txt was changed")
	f.workOn(machine).ends(0)
	equal(t, "passed", apply.ends(0).experiment().Variants[0].Passed, 3)
}

func TestAHangUpStopsARunUnlessItIsUnderNohup(t *testing.T) {
	t.Parallel()
	if signal.Ignored(syscall.SIGHUP) {
		// The tests are under nohup themselves. Children inherit that, unless this process handles the signal.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for prefix, code := range map[string]int{"nohup": 0, "env": 130} {
		fake, reached, release := holdingAt(t, 1, yes)
		p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("", ""))
		run := p.command("sweep", "apply", "--yes", "--concurrency", "1")
		path, err := exec.LookPath(prefix)
		p.check(err)
		run.Path, run.Args[0] = path, prefix
		p.check(run.Start())
		reached()
		p.check(run.Process.Signal(syscall.SIGHUP))
		if code != 0 {
			run.awaits("Stopping")
		}
		release()
		run.ends(code)
	}
}

func TestAStayingWorkerOutlivesAHangUpOnAnAccountThatDemandsASize(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := newFleet(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(20, "")+experiment("", ""))
	f.check(os.WriteFile(filepath.Join(dir, "nats.conf"), fmt.Appendf(nil, `
listen: "127.0.0.1:-1"
jetstream { store_dir: %q }
accounts { A { users: [{user: u, password: p}], jetstream { max_mem: 0, max_file: 5MB, max_bytes_required: true } } }
`, dir), 0o644))
	options, err := natsserver.ProcessConfigFile(filepath.Join(dir, "nats.conf"))
	f.check(err)
	options.NoSigs = true
	cluster, err := natsserver.NewServer(options)
	f.check(err)
	cluster.Start()
	t.Cleanup(func() { cluster.Shutdown(); cluster.WaitForShutdown() })
	eventually(t, "the cluster is up", func() bool { return cluster.ReadyForConnections(time.Second) })

	f.join = []string{"--nats", "nats://u:p@" + cluster.Addr().String()}
	worker := f.worker("--stay").awaits("Waiting for an apply")
	f.check(worker.Process.Signal(syscall.SIGHUP))
	equal(t, "passed", f.apply(0, f.join...).Variants[0].Passed, 20)
	f.check(worker.Process.Signal(syscall.SIGTERM))
	worker.ends(130)
}

func TestAnApplyNamesASuspendedReaderAndCanBeStopped(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("flock"); err != nil || runtime.GOOS != "linux" {
		t.Skip("it needs Linux, and flock")
	}
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(1, "")+experiment("", ""))
	p.apply(0)
	reader := exec.CommandContext(t.Context(), "sh", "-c", "exec 3<.sweep/sweep.db; flock -s 3; : >held; kill -STOP $$")
	reader.Dir = p.dir
	p.check(reader.Start())
	t.Cleanup(func() { _ = reader.Wait() })
	eventually(t, "the store is held", func() bool { _, err := os.Stat(p.dir + "/held"); return err == nil })
	run := p.start("apply", "--yes", "--fresh").awaits(fmt.Sprintf("`sh` (process %d, suspended)", reader.Process.Pid))
	p.check(run.Process.Signal(syscall.SIGTERM))
	run.ends(130)
}

func TestTheNextApplyRemovesTheCopiesOfAKilledOneAlone(t *testing.T) {
	t.Parallel()
	fake, reached, _ := holdingAt(t, 2, calling("echo", `{"text": "a"}`))
	isolated := server("x", "echo", "isolation = \"trial\"\nworkdir = \"data\"")
	p := newProject(t, model("m", "openai", fake)+isolated+suite(1, "")+experiment("servers = [server.x]", ""))
	p.write("data/file", "text")
	temporary := t.TempDir()
	p.env = append(p.env, "TMPDIR="+temporary)
	copies := func() int {
		files, _ := filepath.Glob(temporary + "/*/file")
		return len(files)
	}
	run := p.start("apply", "--yes")
	reached()
	p.plan()
	equal(t, "copies of an apply that is running", copies(), 1)
	run.kill()
	equal(t, "copies after a kill", copies(), 1)
	p.apply(0)
	left, _ := os.ReadDir(temporary)
	equal(t, "files after the next apply", len(left), 0)
}

func TestALinkToAStoreIsFollowedAndKept(t *testing.T) {
	t.Parallel()
	fake, reached, release := holdingAt(t, 1, yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", ""))
	p.write(".sweep/keep", "")
	p.write("disk/keep", "")
	p.check(os.Symlink("../disk/real.db", p.dir+"/.sweep/sweep.db"))
	run := p.start("apply", "--yes")
	reached()
	p.run(1, "prune", "--yes", "--db", "disk/real.db").says("in use")
	release()
	run.ends(0)
	p.apply(0, "--fresh")
	p.check(os.Chmod(p.dir+"/disk/real.db", 0o600))
	p.run(0, "prune", "--keep", "1", "--yes").says("1 run and 2 trials")
	_, err := os.Readlink(p.dir + "/.sweep/sweep.db")
	p.check(err)
	info, err := os.Stat(p.dir + "/disk/real.db")
	p.check(err)
	equal(t, "permissions", info.Mode().Perm(), 0o600)
	p.run(0, "prune", "--keep", "1", "--db", "disk/real.db").says("0 runs")
}

func TestABackupDuringAnApplyIsSoundAndRepairLosesOneRecord(t *testing.T) {
	t.Parallel()
	fake, reached, release := holdingAt(t, 3, func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		reply.Text = "yes to " + r.Last().Text
		return reply
	})
	p := newProject(t, model("m", "openai", fake)+server("x", "echo", `watch = ["**"]`)+suite(4, "")+experiment("servers = [server.x]", ""))
	p.run(1, "backup", "copy.db").says("no store")
	run := p.start("apply", "--yes", "--concurrency", "1")
	reached()
	p.run(0, "backup", "copy.db")
	p.run(1, "repair", "--yes").says("in use")
	release()
	run.ends(0)
	equal(t, "trials in the backup", p.plan("--db", "copy.db").Trials.Stored, 2)
	p.run(1, "backup", "sweep.hcl").says("not an earlier backup")
	p.run(1, "backup", ".sweep/sweep.db").says("the store itself")
	p.run(0, "backup", "copy.db")
	p.run(0, "repair").says("sound, with 4 trials")

	sound := p.read("copy.db")
	p.write(".sweep/sweep.db", strings.ReplaceAll(p.read(".sweep/sweep.db"), "yes to q2", "yes to q3"))
	p.run(1, "report").says("sweep repair")
	p.run(1, "backup", "copy.db").says("sweep repair")
	equal(t, "the earlier backup is kept", p.read("copy.db") == sound, true)
	p.run(2, "repair").says("--yes")
	repair := decode[result.Repair](t, p.run(0, "repair", "--yes", "--json").stdout.String())
	equal(t, "saved", repair.Trials, 3)
	p.wantPlan(1, 0, "")
	near(t, "charged", p.plan().ChargedUSD, 4*costOfYes)
}

func TestAPlanAgainstARefSaysHowToPayLessForALocalServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+server("x", "echo", "# unwatched")+suite(2, "")+experiment("servers = [server.x]", ""))
	p.write("src/code", "text")
	p.commit()
	p.run(0, "plan", "--against", "HEAD").says("even to a gate or a README", `server "x"`, "with watch")
	p.edit("# unwatched", `watch = ["src/**"]`)
	p.commit()
	p.apply(0, "--against", "HEAD")
	p.write("README", "new")
	planned := p.plan("--against", "HEAD")
	equal(t, "to run, once that is done", planned.Trials.ToRun, 0)
	equal(t, "the advice stays", strings.Contains(fmt.Sprint(planned.Notes), "README"), false)
}
