package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/result"
)

const sameVersion = "Run the same version of sweep on both"

// CoordinatorOptions say where a coordinator meets its workers.
type CoordinatorOptions struct {
	Network
	Secret func(name string) (string, bool)
	// Scratch is a folder that the embedded server may make and remove.
	Scratch string
	// Notify is told of workers that come and go, from any goroutine.
	Notify func(text string)
}

// An Experiment is one that a coordinator hands out.
type Experiment struct {
	*plan.Resolved
	Planned result.PlannedExperiment
	// Metered says that a budget applies.
	Metered bool
	// Traced says that the supervisor may want the words of each step, beside its measurements.
	Traced bool
}

// A Coordinator hands an apply's jobs to workers.
type Coordinator struct {
	wire
	route  *route
	server *embedded // nil on an existing cluster
	notify func(string)
	ctx    context.Context
	cancel context.CancelFunc

	limits    *loop.Host // keeps the models' rate limits, and sends nothing
	setups    []setup
	consuming jetstream.ConsumeContext
	opening   sync.Mutex

	mu       sync.Mutex
	sessions map[string]*peer // those that have ended too, so that they cannot begin again
	pool     pool
	offered  time.Time // when a worker was last invited
	closing  bool
	done     bool
}

// Open listens or connects. Workers get no answer until [Coordinator.Serve].
func Open(options CoordinatorOptions) (*Coordinator, error) {
	r, err := options.route(options.Secret, options.NATS == "")
	if err != nil {
		return nil, err
	}
	c := &Coordinator{
		route: r, notify: options.Notify, sessions: map[string]*peer{}, limits: loop.NewHost(loop.HostOptions{}),
	}
	c.names = names{r.keys.space, rand.Text()}
	c.keys = r.keys
	c.pool.changed = make(chan struct{})
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if err := c.connect(options.Scratch); err != nil {
		c.Close(false)
		return nil, err
	}
	return c, nil
}

func (c *Coordinator) connect(scratch string) (err error) {
	if c.route.NATS != "" {
		c.conn, err = c.route.dial()
	} else if c.server, err = c.route.listen(scratch); err == nil {
		c.conn, err = nats.Connect("", nats.InProcessServer(c.server), nats.Token(c.keys.password),
			nats.Timeout(requestTimeout))
	}
	if err != nil {
		return err
	}
	if c.js, err = jetstream.New(c.conn); err != nil {
		return err
	}
	if _, err := c.showPresence(coordinatorEnd); err != nil {
		return err
	}
	if err := c.openStream(); err != nil {
		return fmt.Errorf("cannot use JetStream at %s: %w\n"+
			"The account needs JetStream, and permission to create streams and consumers", c.route.shown, err)
	}
	if c.server == nil {
		c.removeAbandonedStreams()
	}
	return nil
}

// openStream makes the apply's stream if it is not there, as after the restart of a NATS server.
func (c *Coordinator) openStream() error {
	c.opening.Lock()
	defer c.opening.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	if c.consuming != nil {
		_, err := c.js.Consumer(ctx, c.stream(), coordinatorEnd)
		if !errors.Is(err, jetstream.ErrStreamNotFound) && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
		c.consuming.Stop()
	}
	if err := c.createStream(ctx); err != nil {
		return err
	}
	consuming, err := c.consume(ctx, coordinatorEnd, c.up(), c.takeFrame)
	if err == nil {
		c.consuming = consuming
	}
	return err
}

// removeAbandonedStreams tidies up after applies with this token that were killed.
func (c *Coordinator) removeAbandonedStreams() {
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	ours := names{space: c.space}.stream()
	for info := range c.js.ListStreams(ctx, jetstream.WithStreamListSubject("sweep."+c.space+".>")).Info() {
		if strings.HasPrefix(info.Config.Name, ours) && info.State.Consumers == 0 && time.Since(info.Created) > idleLifetime {
			_ = c.js.DeleteStream(ctx, info.Config.Name) // another apply may have been quicker
		}
	}
}

// Serve starts taking workers, and returns a runner for each experiment.
func (c *Coordinator) Serve(experiments []Experiment) ([]runner.Runner, error) {
	var runners []runner.Runner
	for i, experiment := range experiments {
		c.setups = append(c.setups, setupOf(experiment))
		runners = append(runners, &remote{coordinator: c, experiment: experiment, index: i})
	}
	c.mu.Lock()
	c.offered = time.Now()
	c.mu.Unlock()
	go func() {
		for sleep(c.ctx, heartbeat/2) {
			c.mu.Lock()
			c.assign() // a wait for better workers may be over
			c.mu.Unlock()
		}
	}()
	_, err := c.conn.Subscribe(c.keys.helloSubject(), c.answerHello)
	return runners, err
}

func (c *Coordinator) answerHello(msg *nats.Msg) {
	h, ok := openJSON[hello](c.keys, msg.Subject, msg.Data)
	if !ok {
		return
	}
	c.mu.Lock()
	o := offer{Format: format, Apply: c.apply, Workers: len(c.pool.peers), Done: c.done}
	closing := c.closing
	if !closing {
		c.offered = time.Now()
	}
	c.mu.Unlock()
	switch {
	case h.Format != format:
		c.notify(fmt.Sprintf("Worker %s was turned away: %s", h.Name, formatsDiffer(h.Format, format)))
	case closing && !o.Done, !closing && c.openStream() != nil:
		return // it will call again
	}
	_ = msg.Respond(sealJSON(c.keys, h.Session, o))
}

func formatsDiffer(worker, coordinator int) error {
	return fmt.Errorf("its format version is %d, and the coordinator's is %d\n%s", worker, coordinator, sameVersion)
}

// Places says how many trials the workers have room for, until changed is closed.
func (c *Coordinator) Places() (places int, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.pool.peers {
		places += p.places
	}
	return places, c.pool.changed
}

const (
	// lateJoinWait lets workers that are about to join hear that a short apply is done.
	lateJoinWait = 4 * redialInterval
	// goodbyeTimeout bounds each wait for the other end's last messages.
	goodbyeTimeout = 3 * time.Second
)

// Close dismisses the workers. With done, they are told that the apply will not be back.
func (c *Coordinator) Close(done bool) {
	c.mu.Lock()
	c.closing, c.done = true, done
	for _, p := range c.pool.peers {
		p.tell(&message{Kind: kindDismiss, Done: done})
	}
	offered := c.offered
	c.mu.Unlock()
	if done {
		time.Sleep(time.Until(offered.Add(lateJoinWait)))
	}
	c.awaitGoodbyes()
	c.cancel()
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.consuming != nil {
		c.consuming.Stop()
		ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
		defer cancel()
		_ = c.js.DeleteStream(ctx, c.stream()) // else a later apply removes it
	}
	if c.conn != nil {
		c.conn.Close()
	}
	if c.server != nil {
		c.server.close()
	}
}

func (c *Coordinator) awaitGoodbyes() {
	for timeout := time.After(goodbyeTimeout); ; {
		c.mu.Lock()
		left, changed := len(c.pool.peers), c.pool.changed
		c.mu.Unlock()
		if left == 0 {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			return
		}
	}
}
