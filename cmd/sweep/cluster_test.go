package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// A fleet is a coordinator's project, which has no model key, and the way to join it.
type fleet struct {
	*project
	token string
	join  []string
}

func newFleet(t *testing.T, hcl string) *fleet {
	f := &fleet{project: newProject(t, hcl), token: "SWEEP_CLUSTER_TOKEN=" + rand.Text()}
	f.env = append(f.env, f.token, "KEY=")
	return f
}

func (r *process) awaits(text string) *process {
	r.t.Helper()
	defer func() {
		if r.t.Failed() {
			r.t.Log(r.stderr.String())
		}
	}()
	eventually(r.t, fmt.Sprintf("%v says %q", r.Args, text), func() bool {
		said := r.stderr.String()
		if !strings.Contains(said, text) && strings.Contains(said, "Error: ") {
			r.t.Fatalf("%v failed before it said %q", r.Args, text)
		}
		return strings.Contains(said, text)
	})
	return r
}

// coordinate starts an apply on a free port, or on that of the one before.
func (f *fleet) coordinate(args ...string) *process {
	f.t.Helper()
	if f.join != nil {
		return f.start(append([]string{"apply", "--yes", "--json", "--listen", f.join[1]}, args...)...)
	}
	apply := f.start(append([]string{"apply", "--yes", "--json", "--listen", "127.0.0.1:0"}, args...)...).awaits("Waiting for workers")
	f.join = strings.Fields(regexp.MustCompile(`--join 127.0.0.1:\d+`).FindString(apply.stderr.String()))
	return apply
}

// machine is an empty folder with the token and the model key.
func (f *fleet) machine(env ...string) *project {
	p := newProject(f.t, "")
	p.env = append(append(p.env, f.token), env...)
	return p
}

func (f *fleet) workOn(machine *project, args ...string) *process {
	return machine.start(slices.Concat([]string{"worker"}, f.join, args)...)
}

func (f *fleet) worker(args ...string) *process { return f.workOn(f.machine(), args...) }

// wantEachOnce checks the export, and that no run stored a trial which another had.
func (f *fleet) wantEachOnce(trials int) {
	f.t.Helper()
	seen := map[string]bool{}
	records := f.records()
	for _, record := range records {
		seen[fmt.Sprint(record.Variant, record.Question, record.Repetition)] = true
		equal(f.t, "outcome of "+record.Question, record.Outcome, result.Pass)
	}
	equal(f.t, "rows", len(records), trials)
	equal(f.t, "distinct trials", len(seen), trials)
	equal(f.t, "trials in the store's log", f.loggedTrials(), trials)
}

// loggedTrials counts what was appended, where a report would show only the latest trial of each slot.
func (f *fleet) loggedTrials() (trials int) {
	db, err := bolt.Open(filepath.Join(f.dir, ".sweep", "sweep.db"), 0, &bolt.Options{ReadOnly: true})
	f.check(err)
	defer db.Close()
	f.check(db.View(func(tx *bolt.Tx) error {
		trials = tx.Bucket([]byte("log")).Stats().KeyN
		return nil
	}))
	return trials
}

func modelWith(fake *fakeapi.Server, more string) string {
	return strings.Replace(model("m", "openai", fake), "  price", more+"\n  price", 1)
}

func TestWorkersRunEveryExperimentWithTheirOwnSecrets(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("echo", `{"text": "<hi>"}`))
	judge := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
	f := newFleet(t, model("m", "openai", fake)+model("j", "openai", judge)+server("t", "echo", "")+suite(6, judged)+
		experiment("servers = [server.t]", "matrix { temperature = [0, 1] }")+
		"experiment \"later\" {\n agent = agent.a\n suite = suite.s\n}\n")
	apply := f.coordinate()
	machine := f.machine("KEY=")
	machine.write("elsewhere/.env", "KEY="+fakeapi.Key)
	worker := f.workOn(machine, "elsewhere")
	report := decode[result.Report](t, apply.ends(0).stdout.String())
	worker.ends(0).says("Joined an apply of e, later", "The apply is done")
	equal(t, "passed in the first", report.Experiments[0].Variants[1].Passed, 6)
	equal(t, "passed in the second", report.Experiments[1].Variants[0].Passed, 6)
	equal(t, "requests", len(fake.Requests()), 36)
	near(t, "agent spend", report.Experiments[0].Spend.AgentUSD, 24*costOfYes)
	near(t, "charged", report.Experiments[0].Spend.ChargedUSD, 24*costOfYes+12*costOfVerdict)
	record := f.records("--experiment", "later")[0]
	equal(t, "answer", record.Answer, "yes <hi>")
	equal(t, "prompt", record.Prompt, record.Question)

	f.edit("Is polite.", "Is kind.")
	apply, worker = f.coordinate("--experiment", "later"), f.worker()
	equal(t, "passed once graded again", apply.ends(0).experiment().Variants[0].Passed, 6)
	worker.ends(0)
	equal(t, "agent requests to grade again", len(fake.Requests()), 36)
	equal(t, "judge requests", len(judge.Requests()), 24)
}

func TestAKilledWorkersTrialsResumeOnAnother(t *testing.T) {
	t.Parallel()
	var hanging atomic.Bool
	var held atomic.Int32
	hanging.Store(true)
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Last().Results) > 0 && hanging.Load() {
			held.Add(1)
			return hang(r)
		}
		return calling("echo", `{"text": "hi"}`)(r)
	})
	f := newFleet(t, model("m", "openai", fake)+server("t", "echo", "")+suite(8, "")+
		experiment("servers = [server.t]\nmax_output_tokens = 1000", "budget = 5"))
	apply, doomed := f.coordinate(), f.worker("--concurrency", "3")
	eventually(t, "three trials are at their second request", func() bool { return held.Load() == 3 })
	doomed.kill()
	hanging.Store(false)
	heir := f.worker()
	report := apply.ends(0).says("is not answering").experiment()
	heir.ends(0)
	f.wantEachOnce(8)
	equal(t, "requests, with only the three in flight made again", len(fake.Requests()), 19)
	near(t, "spend", report.Spend.AgentUSD, 16*costOfYes)
	if reserved := report.Spend.ChargedUSD.Float() - 16*costOfYes; reserved < 3*0.008 || reserved > 4*0.008+0.005 {
		t.Errorf("charged %v beyond what was answered, want the worst case of three requests", reserved)
	}
}

func TestWorkersOutliveAKilledCoordinator(t *testing.T) {
	t.Parallel()
	g := newGate(6, yes)
	fake := fakeapi.New(t, "openai", g.serve)
	f := newFleet(t, model("m", "openai", fake)+suite(12, "")+experiment("", ""))
	first, worker := f.coordinate("--concurrency", "2"), f.worker()
	g.waitUntilItHolds(t, 2)
	first.kill()
	g.open()
	second := f.coordinate()
	report := second.ends(0).experiment()
	worker.ends(0).says("not answering")
	f.wantEachOnce(12)
	equal(t, "trials of the second run", report.Spend.ThisRun.Trials, 6)
	equal(t, "requests", len(fake.Requests()), 14)
}

// holdingFirst keeps a trial's first request, which calls a tool, until release is closed.
func holdingFirst(t *testing.T) (fake *fakeapi.Server, release chan struct{}) {
	release = make(chan struct{})
	return fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		select {
		case <-release:
		case <-r.Context.Done():
		}
		return calling("echo", `{"text": "hi"}`)(r)
	}), release
}

func TestAnInterruptAtEitherEndKeepsTheReplyInFlight(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"worker", "coordinator"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			fake, release := holdingFirst(t)
			f := newFleet(t, model("m", "openai", fake)+server("t", "echo", "")+suite(3, "")+experiment("servers = [server.t]", ""))
			apply, worker := f.coordinate(), f.worker("--concurrency", "1")
			eventually(t, "a request is in flight", func() bool { return len(fake.Requests()) == 1 })
			stopped := map[string]*process{"worker": worker, "coordinator": apply}[end]
			f.check(stopped.Process.Signal(os.Interrupt))
			stopped.awaits("Stopping")
			close(release)
			if stopped.ends(130); end == "worker" {
				worker = f.worker()
			} else {
				apply = f.coordinate()
			}
			near(t, "spend", apply.ends(0).experiment().Spend.AgentUSD, 6*costOfYes)
			worker.ends(0)
			f.wantEachOnce(3)
			equal(t, "requests", len(fake.Requests()), 6)
		})
	}
}

func TestLargeDefinitionsCheckpointsAndTranscriptsArriveWhole(t *testing.T) {
	t.Parallel()
	var noise strings.Builder
	for noise.Len() < 1<<20+1<<18 {
		noise.WriteString(rand.Text() + " é\n")
	}
	system := strings.Repeat("Be brief. ", 110_000) + "End."
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := calling("big", `{"bytes": "1200000"}`)(r)
		if reply.Calls == nil {
			reply.Text = fmt.Sprint("yes ", r.System == system, " ", noise.String(), ".")
		}
		return reply
	})
	f := newFleet(t, model("m", "openai", fake)+server("t", "shapes", "")+suite(1, "")+experiment("servers = [server.t]\nsystem = file(\"system.md\")", ""))
	f.write("system.md", system)
	apply, worker := f.coordinate(), f.worker()
	apply.ends(0)
	worker.ends(0)
	record := f.records()[0]
	equal(t, "the answer is whole", record.Answer == "yes true "+noise.String()+".", true)
	equal(t, "the tool's result is whole", record.Steps[2].Call.Result == strings.Repeat("é", 600_000), true)
}

func TestUnfitWorkersAreTurnedAwayWithTheReason(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	f := newFleet(t, model("m", "openai", fake)+server("t", "named", `watch = ["data/**"]`, "TOOL")+
		suite(2, `check "command" { command = ["sh", "grade.sh"] }`)+experiment("servers = [server.t]", ""))
	f.edit(`"TOOL"`, `secret("TOOL")`)
	f.env = append(f.env, "TOOL=one")
	furnish := func(p *project, data, script string) *project {
		p.write("data/facts", data)
		p.write("grade.sh", script)
		return p
	}
	furnish(f.project, "same", "exit 0")
	apply := f.coordinate()
	f.workOn(f.machine("SWEEP_CLUSTER_TOKEN=wrong")).ends(1).says("refused the token")
	f.workOn(f.machine("SWEEP_CLUSTER_TOKEN=")).ends(1).says("SWEEP_CLUSTER_TOKEN is not set")
	for reason, machine := range map[string]*project{
		"watched files differ":        furnish(f.machine("TOOL=one"), "other", "exit 0"),
		"t/two is extra":              furnish(f.machine("TOOL=two"), "same", "exit 0"),
		"command check `sh grade.sh`": furnish(f.machine("TOOL=one"), "same", "exit 1"),
		"the secret KEY is not set":   furnish(f.machine("TOOL=one", "KEY="), "same", "exit 0"),
	} {
		f.workOn(machine).ends(1).says("turned away", reason)
		apply.awaits(reason)
	}
	equal(t, "requests by unfit workers", len(fake.Requests()), 0)
	fit := f.workOn(furnish(f.machine("TOOL=one"), "same", "exit 0"))
	apply.ends(0)
	fit.ends(0)
	f.wantEachOnce(2)
}

func TestACredentialInTheFilesIsNotSent(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	f := newFleet(t, model("m", "openai", fake)+suite(1, "")+experiment("", ""))
	f.edit(`secret("KEY")`, `"`+fakeapi.Key+`"`)
	apply := f.coordinate()
	f.worker().ends(1).says("model.m.api_key is a credential written in the experiment files")
	f.worker(f.dir).ends(0)
	apply.ends(0)
}

func TestAWrongKeyOnOneWorkerSpoilsNothing(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		select {
		case <-release:
		case <-r.Context.Done():
		}
		return yes(r)
	})
	f := newFleet(t, model("m", "openai", fake)+suite(20, "")+experiment("", ""))
	apply, good := f.coordinate(), f.worker("--concurrency", "2")
	apply.awaits("joined")
	bad := f.workOn(f.machine("KEY=a-key-that-is-wrong"))
	apply.awaits("gets no more trials of model m")
	close(release)
	apply.ends(0)
	good.ends(0)
	bad.ends(0)
	f.wantEachOnce(20)

	apply, bad = f.coordinate("--fresh"), f.workOn(f.machine("KEY=a-key-that-is-wrong"))
	equal(t, "errors when no worker has the key", apply.ends(4).says("401").experiment().Variants[0].Errors, 20)
	bad.ends(0)
}

func TestTheBudgetHoldsAcrossWorkers(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 10, Output: r.MaxOutputTokens}}
	})
	f := newFleet(t, model("m", "openai", fake)+suite(40, "")+experiment("max_output_tokens = 1000", ""))
	apply := f.coordinate("--budget", "0.1")
	f.worker()
	f.worker()
	report := apply.ends(4).experiment()
	const each = 0.00802
	equal(t, "requests", len(fake.Requests()), 12)
	equal(t, "passed", report.Variants[0].Passed, 12)
	near(t, "charged", report.Spend.ChargedUSD, 12*each)
}

// An agent's lane already limits its trials, so the judge is what tests the limit on requests.
func TestAModelsLimitsHoldAcrossWorkers(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"concurrency = 1", "requests_per_minute = 600", "tokens_per_minute = 420000"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			var inFlight, overlaps atomic.Int32
			agent, release := holdingFirst(t)
			judge := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
				if inFlight.Add(1) > 1 {
					overlaps.Add(1)
				}
				defer inFlight.Add(-1)
				time.Sleep(10 * time.Millisecond)
				return verdict("PASS")
			})
			f := newFleet(t, model("m", "openai", agent)+strings.Replace(modelWith(judge, limit), `"m"`, `"j"`, 1)+suite(12, judged)+experiment("", ""))
			apply := f.coordinate()
			for range 3 {
				f.worker("--concurrency", "4")
			}
			eventually(t, "every worker is full", func() bool { return len(agent.Requests()) == 12 })
			started := time.Now()
			close(release)
			eventually(t, "all are judged", func() bool { return len(judge.Requests()) == 12 })
			took := time.Since(started)
			apply.ends(0)
			// Limits kept by each worker would let all through in about 0.3 s. Load can only add time.
			if limit == "concurrency = 1" {
				equal(t, "requests that overlapped", overlaps.Load(), 0)
			} else if took < 800*time.Millisecond {
				t.Errorf("12 requests went in %v, at a limit of 10 a second", took)
			}
		})
	}
}

func TestAppliesShareAnExistingClusterAndTokensKeepThemApart(t *testing.T) {
	t.Parallel()
	cluster, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		Username: "user", Password: "pass-word", MaxPayload: 4096, AuthTimeout: 60,
	})
	if err != nil {
		t.Fatal(err)
	}
	cluster.Start()
	t.Cleanup(func() { cluster.Shutdown(); cluster.WaitForShutdown() })
	eventually(t, "the cluster is up", func() bool { return cluster.ReadyForConnections(time.Second) })
	url := "nats://user:pass-word@" + cluster.Addr().String()
	overheard := overhear(t, url)

	fake := fakeapi.New(t, "openai", yes)
	var fleets []*fleet
	for range 3 {
		f := newFleet(t, model("m", "openai", fake)+suite(5, "")+experiment(`system = "A confidential prompt."`, ""))
		f.join, fleets = []string{"--nats", url}, append(fleets, f)
	}
	fleets[0].run(1, "apply", "--yes", "--nats", cluster.Addr().String()).says("refused the connection")
	stranger := fleets[2].worker().awaits("Waiting for an apply")
	staying := fleets[0].worker("--stay").awaits("Waiting for an apply")
	other := fleets[1].start("apply", "--yes", "--nats", url).awaits("Waiting for workers")
	fleets[0].apply(0, "--nats", url)
	fleets[0].apply(0, "--nats", url, "--fresh")
	equal(t, "requests while the other apply has no worker", len(fake.Requests()), 10)
	fleets[1].worker().ends(0)
	other.ends(0)
	fleets[1].wantEachOnce(5)

	equal(t, "applies that a stranger joined", strings.Count(stranger.stderr.String(), "Joined"), 0)
	fleets[0].check(staying.Process.Signal(os.Interrupt))
	staying.ends(130)
	equal(t, "a password is shown", strings.Contains(staying.stderr.String()+other.stderr.String(), "pass-word"), false)
	equal(t, "links were overheard", strings.Contains(overheard.String(), "link.up"), true)
	equal(t, "the cluster can read a prompt", strings.Contains(overheard.String(), "confidential"), false)
	info, err := cluster.Jsz(nil)
	fleets[0].check(err)
	equal(t, "streams left behind", info.Streams, 0)
}

func overhear(t *testing.T, url string) *syncBuffer {
	conn, err := nats.Connect(url, nats.Timeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	var heard syncBuffer
	if _, err := conn.Subscribe("sweep.*.*.link.>", func(msg *nats.Msg) { fmt.Fprintln(&heard, msg.Subject, string(msg.Data)) }); err != nil {
		t.Fatal(err)
	}
	return &heard
}

func TestMistakesInAClusterApplyAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	f := newFleet(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(1, "")+experiment("", ""))
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	defer taken.Close()
	f.run(1, "apply", "--yes", "--listen", taken.Addr().String()).says("cannot listen on " + taken.Addr().String())
	f.run(1, "apply", "--yes", "--listen", "127.0.0.1:0", "--against", "main").says("a git ref cannot run on workers")
	f.run(2, "apply", "--yes", "--insecure").says("give --listen")
	f.run(2, "worker")
	f.env = append(f.env, "SWEEP_CLUSTER_TOKEN=")
	f.run(1, "apply", "--yes", "--listen", "127.0.0.1:0").says("SWEEP_CLUSTER_TOKEN is not set")
}
