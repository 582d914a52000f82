package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
)

// The causes of a session's end, besides an [unfitError].
var (
	errDone      = errors.New("the apply is done")
	errDismissed = errors.New("the coordinator let this worker go")
	errSilent    = errors.New("the coordinator is not answering")
	errLeft      = errors.New("the worker was stopped")
)

// A workerSession is a worker's time with one coordinator.
type workerSession struct {
	worker *worker
	*link
	closeLink context.CancelFunc
	host      *loop.Host
	files     plan.FileGuard
	ctx       context.Context
	end       context.CancelCauseFunc
	busy      sync.WaitGroup

	mu      sync.Mutex
	setups  []setup
	runners []*runner.Local
	jobs    map[uint64]*supervisor
	replies map[uint64]chan *message
	calls   uint64
	leaving bool
}

func (w *worker) newSession(conn *nats.Conn, apply, session string) *workerSession {
	s := &workerSession{worker: w, jobs: map[uint64]*supervisor{}, replies: map[uint64]chan *message{}}
	js, _ := jetstream.New(conn) // only options can fail
	wire := &wire{names: names{w.route.keys.space, apply}, keys: w.route.keys, conn: conn, js: js}
	// The link outlasts the work, to report on its end.
	linked, closeLink := context.WithCancel(context.Background())
	s.link = wire.newLink(linked, session, wire.up())
	s.closeLink = closeLink
	s.host = loop.NewHost(loop.HostOptions{Dir: w.dir, Secret: w.secrets(), Wire: w.Wire, Admit: s.admit})
	return s
}

// run returns neither done nor an error if the worker should look for an apply again.
func (s *workerSession) run(ctx context.Context) (done bool, err error) {
	defer s.closeLink()
	s.ctx, s.end = context.WithCancelCause(ctx)
	if consuming, err := s.join(); err != nil {
		s.end(fmt.Errorf("cannot join the apply: %w", err))
		sleep(ctx, heartbeat)
	} else {
		s.serve()
		consuming.Stop()
	}
	if err := s.host.Close(); err != nil {
		s.worker.Notify("Warning: " + err.Error())
	}
	cause := context.Cause(s.ctx)
	if _, unfit := errors.AsType[unfitError](cause); unfit {
		return false, cause
	}
	switch {
	case errors.Is(cause, errDone):
		return true, nil
	case errors.Is(cause, errLeft), ctx.Err() != nil:
		return false, context.Canceled
	}
	s.worker.Notify("Out of work: " + sentence(cause.Error()))
	return false, nil
}

func (s *workerSession) join() (jetstream.ConsumeContext, error) {
	if _, err := s.showPresence(s.session); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	return s.consume(ctx, s.session, s.down(s.session), func(f frame) {
		if err := s.receive(f, s.handle); err != nil {
			s.end(unfitError{fmt.Errorf("it cannot read what the coordinator sends\n%s", sameVersion)})
		}
	})
}

func (s *workerSession) serve() {
	s.tell(&message{Kind: kindJoin, Text: s.worker.name})
	go func() {
		if s.keepAlive(s.ctx, coordinatorEnd) {
			s.end(errSilent)
		}
	}()
	select {
	case <-s.worker.Stop:
	case <-s.ctx.Done():
	}
	s.leave()
	s.end(errLeft)
	bye := &message{Kind: kindBye}
	if unfit, ok := errors.AsType[unfitError](context.Cause(s.ctx)); ok {
		bye.Text = unfit.error.Error()
	}
	s.tell(bye)
	if !errors.Is(context.Cause(s.ctx), errSilent) {
		s.flush(goodbyeTimeout / 3)
	}
}

// leave stops the jobs at their next checkpoints, and waits for them.
func (s *workerSession) leave() {
	s.tell(&message{Kind: kindLeaving})
	s.mu.Lock()
	s.leaving = true
	for _, job := range s.jobs {
		job.pause()
	}
	if s.runners == nil {
		s.end(errLeft) // it is still starting servers
	}
	s.mu.Unlock()
	s.busy.Wait()
}

func (s *workerSession) handle(m *message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch job := s.jobs[m.Attempt]; {
	case m.Kind == kindDismiss && m.Done:
		s.end(errDone)
	case m.Kind == kindDismiss:
		s.end(errDismissed)
	case m.Kind == kindReply && s.replies[m.Call] != nil:
		s.replies[m.Call] <- m
		delete(s.replies, m.Call)
	case m.Kind == kindPause && job != nil:
		job.pause()
	case m.Kind == kindCancel && job != nil:
		job.cancel()
	case m.Kind == kindJob && s.leaving:
		s.tell(&message{Kind: kindEnd, Attempt: m.Attempt})
	case m.Kind == kindJob && m.Experiment >= 0 && m.Experiment < len(s.runners):
		s.start(m)
	case m.Kind == kindSetup && !s.leaving:
		s.busy.Go(func() { s.prepare(m.Setups) })
	}
}

func (s *workerSession) prepare(setups []setup) {
	var (
		runners []*runner.Local
		names   []string
	)
	tree := plan.Tree{Dir: s.worker.dir, Host: s.host, Outputs: outputs.Of(s.worker.dir), Files: &s.files}
	tree.Outputs.AddStream(s.worker.Wire)
	for i := range setups {
		local, err := setups[i].prepare(s.ctx, tree, s.worker.Environ)
		if err != nil {
			s.end(unfitError{explainUnfit(err)})
			return
		}
		runners = append(runners, local)
		names = append(names, setups[i].Name)
	}
	context.AfterFunc(s.ctx, s.files.Start())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setups = setups
	s.runners = runners
	if !s.leaving {
		s.tell(&message{Kind: kindReady, Number: s.worker.Concurrency})
		s.worker.Notify(fmt.Sprintf("Joined an apply of %s at %s.", strings.Join(names, ", "), s.worker.route.shown))
	}
}

// checkFiles ends the session once the worker's scripts or watched files are no longer those that it joined with.
func (s *workerSession) checkFiles() error {
	err := s.files.Check()
	if err != nil {
		s.end(unfitError{err})
	}
	return err
}

func (s *workerSession) start(m *message) {
	m.takeAttachments()
	job := s.newSupervisor(m, &s.setups[m.Experiment])
	local := s.runners[m.Experiment]
	s.jobs[m.Attempt] = job
	s.busy.Go(func() {
		defer job.cancel()
		err := local.Run(job.ctx, *m.Job, job)
		end := &message{Kind: kindEnd, Attempt: m.Attempt, Done: err == nil && job.ctx.Err() == nil}
		if err != nil && !runner.IsInterruption(job.ctx, err) {
			end.Text = s.host.Redact(err.Error())
		}
		s.mu.Lock()
		delete(s.jobs, m.Attempt)
		s.mu.Unlock()
		s.tell(end)
	})
}

// call numbers a message, sends it and waits for the reply.
func (s *workerSession) call(ctx context.Context, paused <-chan struct{}, m *message) (*message, error) {
	reply := make(chan *message, 1)
	s.mu.Lock()
	s.calls++
	m.Call = s.calls
	s.replies[m.Call] = reply
	s.mu.Unlock()
	err := s.send(m)
	if err == nil {
		select {
		case answer := <-reply:
			return answer, nil
		case <-paused:
			err = loop.ErrPaused
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.replies, m.Call)
	return nil, err
}

// admit is [loop.HostOptions.Admit].
func (s *workerSession) admit(ctx context.Context, model loop.Model, requestBytes int) (func(*loop.Usage), error) {
	m := &message{Kind: kindAdmit, Model: &model, Number: requestBytes}
	release := func(used *loop.Usage) { s.tell(&message{Kind: kindRelease, Call: m.Call, Usage: used}) }
	if _, err := s.call(ctx, nil, m); err != nil {
		release(&loop.Usage{})
		return nil, err
	}
	return release, nil
}
