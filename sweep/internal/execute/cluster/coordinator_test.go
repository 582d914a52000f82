package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// patience only turns a hang into a failure.
const patience = 2 * time.Minute

// A journal is a supervisor, and a coordinator's Notify, that writes down what it is told.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) with(prefix string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(slices.DeleteFunc(slices.Clone(j.lines), func(line string) bool { return !strings.HasPrefix(line, prefix) }), "; ")
}

func (j *journal) want(t *testing.T, prefix, want string) {
	t.Helper()
	for deadline := time.Now().Add(patience); j.with(prefix) != want; time.Sleep(5 * time.Millisecond) {
		if got := j.with(prefix); time.Now().After(deadline) || !strings.HasPrefix(want, got) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func (j *journal) Reserve(context.Context, float64) (func(float64), error) {
	return func(usd float64) { j.note("settle %v", usd) }, nil
}
func (j *journal) Step(step loop.Step, _ trial.Role) { j.note("step %v", *step.CostUSD) }
func (j *journal) Waiting(string, string)            {}
func (j *journal) Lost(usd float64)                  { j.note("lost %v", usd) }
func (j *journal) Checkpoint(*loop.Instance) error   { return nil }
func (j *journal) Paused() <-chan struct{}           { return nil }

func (j *journal) Save(outcome runner.Outcome) error {
	if outcome.Instance != nil {
		j.note("save %s%s", outcome.Instance.Answer, outcome.Error)
	}
	for _, grade := range outcome.Grades {
		j.note("save %d %s", grade.Check, grade.Outcome)
	}
	return nil
}

// A bench is a coordinator with one experiment of one variant.
type bench struct {
	*Coordinator
	*journal
	t *testing.T
}

func open(t *testing.T, network Network) *bench {
	network.Address = "127.0.0.1:0"
	b := &bench{journal: &journal{}, t: t}
	var err error
	b.Coordinator, err = Open(CoordinatorOptions{
		Network: network, Secret: secret, Scratch: filepath.Join(t.TempDir(), "nats"), Notify: func(text string) { b.note("%s", text) },
	})
	must(t, err)
	t.Cleanup(func() {
		b.dropAll()
		b.Close(false)
	})
	_, err = b.Serve(nil)
	must(t, err)
	must(t, b.conn.Flush()) // a worker calls until it is heard, and a test only once
	return b
}

// dropAll does what the end of a lease does, without the wait.
func (b *bench) dropAll() {
	b.Coordinator.mu.Lock()
	peers := slices.Clone(b.pool.peers)
	b.Coordinator.mu.Unlock()
	for _, p := range peers {
		b.drop(p, "is not answering")
	}
}

// start runs one job, and notes how it ends.
func (b *bench) start(checks ...check.Check) {
	r := &remote{coordinator: b.Coordinator, experiment: Experiment{Metered: true, Resolved: &plan.Resolved{
		Manifest: &trial.Manifest{Variants: make([]trial.Variant, 1)}, Agents: [][]plan.Prepared{{{}}},
	}}}
	go func() {
		b.note("end %v", r.Run(b.t.Context(), runner.Job{Instance: &loop.Instance{}, Checks: checks}, b.journal))
	}()
}

// A fakeWorker is the worker's end of a link, worked by hand.
type fakeWorker struct {
	*link
	t     *testing.T
	inbox chan *message
}

func (b *bench) dial() *nats.Conn {
	r, err := Network{Address: b.route.shown}.route(secret, false)
	must(b.t, err)
	conn, err := r.dial()
	must(b.t, err)
	b.t.Cleanup(conn.Close)
	return conn
}

func (b *bench) join() *fakeWorker {
	conn, session := b.dial(), rand.Text()
	js, err := jetstream.New(conn)
	must(b.t, err)
	w := &wire{names: b.names, keys: b.keys, conn: conn, js: js}
	p := &fakeWorker{link: w.newLink(b.t.Context(), session, w.up()), t: b.t, inbox: make(chan *message, 100)}
	_, err = p.showPresence(session)
	must(b.t, err)
	_, err = p.consume(b.t.Context(), session, w.down(session), func(f frame) { _ = p.receive(f, func(m *message) { p.inbox <- m }) })
	must(b.t, err)
	go p.keepAlive(b.t.Context(), coordinatorEnd)
	p.tell(&message{Kind: kindJoin, Text: "w"})
	p.tell(&message{Kind: kindReady, Number: 1})
	return p
}

func (p *fakeWorker) await(k kind) *message {
	p.t.Helper()
	for {
		select {
		case m := <-p.inbox:
			if m.Kind == k {
				return m
			}
		case <-time.After(patience):
			p.t.Fatalf("no message of kind %d came", k)
		}
	}
}

func (p *fakeWorker) pay(job *message, usd float64) {
	p.tell(&message{Kind: kindStep, Attempt: job.Attempt, Step: &loop.Step{Kind: loop.StepModel, CostUSD: &usd}})
}

func (p *fakeWorker) answer(job *message, answer string) {
	p.tell(&message{Kind: kindSave, Attempt: job.Attempt, Outcome: &runner.Outcome{Instance: &loop.Instance{Answer: answer, Stop: loop.StopAnswered}}})
}

func (p *fakeWorker) grade(job *message, place int, outcome result.Outcome) {
	grades := []runner.Grade{{Check: place, Verdict: check.Verdict{Outcome: outcome}}}
	p.tell(&message{Kind: kindSave, Attempt: job.Attempt, Outcome: &runner.Outcome{Grades: grades}})
}

func (p *fakeWorker) end(job *message) {
	p.tell(&message{Kind: kindEnd, Attempt: job.Attempt, Done: true})
}

func TestALateResultIsFencedOffAndItsSpendCounted(t *testing.T) {
	t.Parallel()
	b := open(t, Network{})
	b.start()
	slow := b.join()
	first := slow.await(kindJob)
	slow.tell(&message{Kind: kindReserve, Attempt: first.Attempt, Call: 1, USD: 9})
	slow.await(kindReply)
	b.dropAll()
	b.want(t, "settle", "settle 9")

	heir := b.join()
	second := heir.await(kindJob)
	slow.answer(first, "late")
	slow.end(first)
	slow.pay(first, 2)
	b.want(t, "lost", "lost 2")
	slow.await(kindDismiss)
	heir.pay(second, 3)
	heir.answer(second, "on time")
	heir.end(second)
	b.want(t, "end", "end <nil>")
	b.want(t, "save", "save on time")
	b.want(t, "step", "step 2; step 3")
}

func TestOnlyTheMissingGradesAreTakenOver(t *testing.T) {
	t.Parallel()
	b := open(t, Network{})
	judge := func(name string) check.Check { return check.Check{Kind: "judge", Name: name} }
	b.start(check.Check{Kind: "contains"}, judge("graded"), judge("broken"), judge("unasked"))
	doomed := b.join()
	job := doomed.await(kindJob)
	doomed.answer(job, "paid for")
	doomed.grade(job, 1, result.Pass)
	doomed.grade(job, 2, result.Error)
	doomed.pay(job, 4)
	b.want(t, "step", "step 4")
	heir := b.join()
	b.want(t, "Worker", "Worker w joined, at concurrency 1.; Worker w joined, at concurrency 1.")
	doomed.tell(&message{Kind: kindBye})

	job = heir.await(kindJob)
	if got := job.Job; !got.Stored || got.Instance.Answer != "paid for" || len(got.Checks) != 2 || got.Checks[0].Name != "broken" {
		t.Fatalf("the heir got %+v", got)
	}
	heir.grade(job, 0, result.Fail)
	heir.grade(job, 1, result.Pass)
	heir.end(job)
	b.want(t, "end", "end <nil>")
	b.want(t, "save", "save paid for; save 1 pass; save 2 fail; save 3 pass")
	b.want(t, "lost", "lost 4")
}

func TestATrialThatKillsEveryWorkerBecomesAnError(t *testing.T) {
	t.Parallel()
	b := open(t, Network{})
	b.start()
	for range maxFailures {
		b.join().await(kindJob)
		b.dropAll()
	}
	b.want(t, "save", "save no worker finished the trial in 5 tries; at the last, worker w died")
	b.want(t, "end", "end <nil>")
}

func TestALinkOutlivesItsConnection(t *testing.T) {
	t.Parallel()
	b := open(t, Network{})
	b.start()
	p := b.join()
	job := p.await(kindJob)
	connections, err := b.server.Connz(&server.ConnzOptions{})
	must(t, err)
	answer := strings.Repeat("long ", maxFrame)
	p.answer(job, answer)
	for _, connection := range connections.Conns {
		if connection.Name == "sweep" {
			must(t, b.server.DisconnectClientByID(connection.Cid))
		}
	}
	p.end(job)
	b.want(t, "end", "end <nil>")
	if b.with("save") != "save "+answer || p.conn.Stats().Reconnects == 0 {
		t.Errorf("%d bytes were saved after %d reconnections", len(b.with("save")), p.conn.Stats().Reconnects)
	}
}

func TestAnotherFormatVersionIsTurnedAwayAtBothEnds(t *testing.T) {
	t.Parallel()
	b := open(t, Network{})
	conn, subject := b.dial(), b.keys.helloSubject()
	_, err := conn.Request(subject, sealJSON(b.keys, subject, hello{Format: format + 1, Name: "new"}), patience)
	must(t, err)
	b.want(t, "Worker", "Worker new was turned away: "+formatsDiffer(format+1, format).Error())

	// A coordinator of a later version, with a token of its own on the same server.
	later := deriveKeys("another dummy token")
	r := &route{Network: Network{NATS: b.route.shown}, keys: later, urls: []string{"nats://" + b.keys.password + "@" + b.route.shown}}
	_, err = conn.Subscribe(later.helloSubject(), func(msg *nats.Msg) {
		h, _ := openJSON[hello](later, msg.Subject, msg.Data)
		_ = msg.Respond(sealJSON(later, h.Session, offer{Format: format + 1}))
	})
	must(t, err)
	w := &worker{WorkerOptions: WorkerOptions{Notify: func(string) {}}, route: r, past: map[string]bool{}}
	_, err = w.serveOne(t.Context(), t.Context())
	wantError(t, err, "turned away: "+formatsDiffer(format, format+1).Error())
}

func TestASealOpensOnlyWithItsTokenAndInItsPlace(t *testing.T) {
	sealed := deriveKeys(token).seal("here", []byte("work"))
	for _, c := range []struct {
		token, place string
		opens        bool
	}{{token, "here", true}, {token, "there", false}, {token + "!", "here", false}} {
		if _, opened := deriveKeys(c.token).open(c.place, sealed); opened != c.opens {
			t.Errorf("%+v: opened is %v", c, opened)
		}
	}
}
