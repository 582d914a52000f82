package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// An outage is a way of being away: one of these, or a gateway's status.
type outage int

const (
	silence outage = iota + 1
	refusal
	drop
	cutStream
)

func status(code int) outage { return outage(code) }

// An unreliable is a model or server on loopback that goes away on a schedule.
type unreliable struct {
	t       *testing.T
	inner   http.Handler
	address string

	mu      sync.Mutex
	server  *http.Server
	planned []outage
	every   int
	answers int
	current outage
	// held keeps an outage going until it is cleared, in place of a length.
	held bool
}

func newUnreliable(t *testing.T, inner http.Handler) *unreliable {
	u := &unreliable{t: t, inner: inner, address: "127.0.0.1:0"}
	u.listen()
	t.Cleanup(func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.current = 0
		_ = u.server.Close()
	})
	return u
}

func (u *unreliable) listen() {
	listener, err := net.Listen("tcp", u.address)
	if err != nil {
		u.t.Error(err)
		return
	}
	u.address = listener.Addr().String()
	server := &http.Server{Handler: u}
	u.server = server
	go func() { _ = server.Serve(listener) }()
}

func (u *unreliable) url() string { return "http://" + u.address }

func (u *unreliable) model(name, provider, path string) string {
	return model(name, provider, &fakeapi.Server{URL: u.url() + path})
}

// schedule has an outage begin after every so many answers.
func (u *unreliable) schedule(outages []outage, every int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.planned = outages
	u.every = every
}

// hold is schedule for one outage, which lasts until recover is called.
func (u *unreliable) hold(o outage, after int) {
	u.held = true
	u.schedule([]outage{o}, after)
}

func (u *unreliable) recover() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current == refusal {
		u.listen()
	}
	u.current = 0
}

func (u *unreliable) served() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.answers
}

func (u *unreliable) outagesLeft() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.planned)
}

func (u *unreliable) next() outage {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current != 0 {
		return u.current
	}
	u.answers++
	if len(u.planned) == 0 || u.answers%u.every != 0 {
		return 0
	}
	u.current = u.planned[0]
	u.planned = u.planned[1:]
	length := time.Second
	switch u.current {
	case silence:
		length = 8 * time.Second
	case refusal:
		_ = u.server.Close()
	}
	if !u.held {
		time.AfterFunc(length, u.recover)
	}
	return u.current
}

func (u *unreliable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch o := u.next(); o {
	case 0:
		u.inner.ServeHTTP(w, r)
	case silence:
		<-r.Context().Done()
	case refusal, drop:
		panic(http.ErrAbortHandler)
	case cutStream:
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, ": working\n\n")
	default:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(int(o))
		_, _ = io.WriteString(w, "<html>Something went wrong</html>")
	}
}

func TestOtherWorkGoesOnDuringAnOutage(t *testing.T) {
	t.Parallel()
	var plain atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Tools) == 0 {
			plain.Add(1)
			return yes(r)
		}
		return calling("echo", `{"text":"done"}`)(r)
	})
	remote := newUnreliable(t, mcpservers.New("echo"))
	remote.hold(cutStream, 5)
	p := newProject(t, model("m", "openai", fake)+fmt.Sprintf("server \"r\" { url = %q }\n", remote.url())+
		suite(20, "")+experiment("", "matrix { servers = subsets([server.r]) }"))
	run := p.start("apply", "--yes", "--concurrency", "1")
	run.awaits(`waiting for server "r"`)
	eventually(t, "the variant with no server is done", func() bool { return plain.Load() == 20 })
	remote.recover()
	run.ends(0)
	for _, record := range p.records() {
		equal(t, "the model heard of the outage", strings.Contains(record.Answer, "failed"), false)
	}
}

func TestAnOutageDoesNotEatTheBudget(t *testing.T) {
	t.Parallel()
	peer := newUnreliable(t, fakeapi.Handler("openai", yes))
	peer.hold(drop, 25)
	p := newProject(t, peer.model("m", "openai", "/v1")+suite(200, "")+experiment("", "budget = 5"))
	run := p.start("apply", "--yes", "--json", "--concurrency", "64")
	run.awaits(`waiting for model "m"`)
	peer.recover()
	report := run.ends(0).experiment()
	equal(t, "passed", report.Variants[0].Passed, 200)
	charged := report.Spend.ChargedUSD.Float()
	equal(t, fmt.Sprint("charged ", charged), charged > 0.06+200*costOfYes && charged < 3, true)
}

func TestAWorkerWaitsAsItsCoordinatorWasTold(t *testing.T) {
	t.Parallel()
	peer := newUnreliable(t, fakeapi.Handler("openai", yes))
	peer.hold(status(503), 5)
	f := newFleet(t, peer.model("m", "openai", "/v1")+suite(20, "")+experiment("", ""))
	run := f.coordinate()
	worker := f.worker()
	run.awaits(`waiting for model "m"`)
	time.Sleep(4 * time.Second) // longer than it would wait unasked
	peer.recover()
	run.ends(0).says("20/20 done, 0 errors")
	worker.ends(0)
}

func TestWithNoWaitAnOutageIsErrors(t *testing.T) {
	t.Parallel()
	peer := newUnreliable(t, fakeapi.Handler("openai", yes))
	peer.hold(silence, 5)
	p := newProject(t, peer.model("m", "openai", "/v1")+suite(20, "")+experiment(`timeout = "2s"`, ""))
	p.run(2, "apply", "--wait", "5").says("90s")
	variant := p.apply(4, "--wait", "0", "--concurrency", "1").Variants[0]
	equal(t, "passed, failed and errors", [3]int{variant.Passed, variant.Failed, variant.Errors}, [3]int{4, 0, 16})
}

func TestErrorsGetOneMorePass(t *testing.T) {
	t.Parallel()
	var once, always atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if text := r.Last().Text; text == "q1" && once.Add(1) == 1 || text == "q2" && always.Add(1) > 0 {
			return fakeapi.Reply{Status: 400}
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("", ""))
	p.run(4, "apply", "--yes").says("3/3 done, 1 error")
	equal(t, "tries at the lasting error", always.Load(), 2)
}

func TestTimeoutsBeforeAModelFirstAnswersAreRunAgain(t *testing.T) {
	t.Parallel()
	var questions atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if !strings.HasPrefix(r.Last().Text, "q") || questions.Add(1) == 1 {
			return hang(r)
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment(`timeout = "2s"`, ""))
	equal(t, "passed", p.apply(0, "--wait", "0", "--concurrency", "1").Variants[0].Passed, 3)
}

func TestAProgramThatIsKilledFailsNoTrial(t *testing.T) {
	t.Parallel()
	var killed atomic.Bool
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Messages) == 1 {
			return calling("pid", "{}")(r)
		}
		first := r.Messages[2].Results[0].Text
		if len(r.Messages) == 3 {
			if pid, _ := strconv.Atoi(first); !killed.Swap(true) {
				server, _ := os.FindProcess(pid)
				_ = server.Kill()
			}
			return fakeapi.Reply{Calls: []fakeapi.Call{{Name: "pid"}}}
		}
		if r.Last().Results[0].Text != first {
			return fakeapi.Reply{Text: "its memory is gone"}
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("s", "crash", `isolation = "trial"`)+suite(1, "")+
		experiment("servers = [server.s]", ""))
	equal(t, "passed", p.apply(0).Variants[0].Passed, 1)
}

func TestTheModelsOwnFaultsAreFailuresWithTheirCost(t *testing.T) {
	t.Parallel()
	const usage = `"usage":{"prompt_tokens":80,"completion_tokens":20}}`
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{RawBody: map[string]string{
			"q1": `{"choices":[{"message":{"content":null},"finish_reason":"stop"}],`,
			"q2": `{"choices":[{"message":{"content":"yes"},"finish_reason":"schema_enforcement_failed"}],`,
			"q3": `{"choices":[{"message":{"content":"no"},"finish_reason":"novel"}],`,
		}[r.Last().Text] + usage}
	})
	p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("", ""))
	p.run(0, "apply", "--yes").says(`unknown reason "novel"`)
	equal(t, "requests", len(fake.Requests()), 3)
	records := p.records()
	equal(t, "stop reason", records[1].StopReason, loop.StopMalformedReply)
	for _, record := range records {
		equal(t, "outcome", string(record.Outcome), "fail")
		near(t, "cost", record.CostUSD, costOfYes)
	}
}

func TestDoubtfulFailuresArePointedOut(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		unlucky := strings.HasSuffix(r.Messages[0].Text, "3")
		switch {
		case r.System == "clustered":
			unlucky = asked.Add(1)/10 == 2
		case r.System == "tools" && unlucky && len(r.Messages) == 1:
			return calling("fail", `{"text":"down"}`)(r)
		}
		if unlucky {
			return fakeapi.Reply{Text: "no"}
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("s", "shapes", "")+suite(60, "")+
		experiment("servers = [server.s]", `matrix { system = ["scattered", "clustered", "tools"] }`))
	warnings := fmt.Sprint(p.apply(0, "--concurrency", "1").Warnings)
	for text, want := range map[string]int{
		"cluster in time": 1, "system=clustered: its failures cluster in time: 10 of 10": 1,
		"after a tool": 1, "system=tools: 6 of its 6 failures came after a tool": 1,
	} {
		equal(t, text+" in "+warnings, strings.Count(warnings, text), want)
	}
}

func TestAnAuditWaitsForAModelThatAnotherTestHasHeard(t *testing.T) {
	t.Parallel()
	peer := newUnreliable(t, fakeapi.Handler("openai", testerCalling(testerEcho)))
	peer.hold(refusal, 3) // as the second test begins
	p := newProject(t, peer.model("m", "openai", "/v1")+server("one", "echo", "")+server("two", "counter", "")+
		auditBlock("servers = [server.one, server.two]"))
	run := p.start("audit", ".", "--sandbox", "none", "--tester", "--yes", "--concurrency", "1")
	run.awaits(`waiting for model "m"`)
	time.Sleep(7 * time.Second) // longer than one that has never answered is waited for
	peer.recover()
	run.ends(0).says("testing: 2/2 done, 0 errors")
}

func TestASuspensionIsNeitherAFailureNorTime(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"", `timeout = "2s"`} {
		arrived, suspended := make(chan struct{}, 8), make(chan struct{})
		fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
			arrived <- struct{}{}
			<-suspended
			return yes(r)
		})
		p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment(limit, ""))
		run := p.start("apply", "--yes")
		<-arrived
		run.send("STOP")
		close(suspended)
		time.Sleep(3 * time.Second)
		run.send("CONT")
		run.ends(0)
		record := p.records()[0]
		equal(t, "outcome", string(record.Outcome), "pass")
		equal(t, fmt.Sprint("it took ", record.DurationMS), record.DurationMS.Float() < 3000, true)
	}
}

// send signals by name, since not every system has these signals.
func (r *process) send(signal string) {
	r.t.Helper()
	if err := exec.Command("sh", "-c", fmt.Sprint("kill -", signal, " ", r.Process.Pid)).Run(); err != nil {
		r.t.Fatal(err)
	}
}
