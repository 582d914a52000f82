package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/sandbox"
)

const (
	// discoverPatience is how long silence after server/discover is taken for a slow start.
	discoverPatience = 2 * time.Second
)

var quiet = slog.New(slog.DiscardHandler)

// intolerant holds the commands that ignored server/discover or died of it, so
// that a server started for each trial pays for that only once.
var intolerant sync.Map

// errMixedEras means that a slow starter took both greetings, and may hold to either.
var errMixedEras = errors.New("the server answered in both eras")

// openProgram starts a server's program and finds its era.
func openProgram(ctx context.Context, config Config) (*session, error) {
	key := fmt.Sprintf("%q", append([]string{config.Name}, config.Command...))
	if _, known := intolerant.Load(key); known {
		s, err := launch(ctx, config, (*session).initialize)
		if err != nil {
			intolerant.Delete(key)
		}
		return s, err
	}
	s, err := launch(ctx, config, func(s *session, ctx context.Context) error {
		ignored, err := s.greet(ctx)
		if ignored && err == nil {
			intolerant.Store(key, true)
		}
		return err
	})
	switch {
	case errors.Is(err, errMixedEras):
		return launch(ctx, config, (*session).becomeModern)
	case is[brokenError](err):
		if s, err = launch(ctx, config, (*session).initialize); err == nil {
			intolerant.Store(key, true)
		}
	}
	return s, err
}

func launch(ctx context.Context, config Config, greet func(*session, context.Context) error) (*session, error) {
	program, err := startChild(config)
	if err != nil {
		return nil, &StartError{Stage: StageStart, Err: err}
	}
	pipes := transport.NewIO(newMender(program.lines), program.outbox, nil)
	transport.WithCommandLogger(quiet)(pipes)
	s := &session{transport: pipes, child: program, wire: config.Wire}
	if err = s.listen(context.Background()); err == nil {
		err = greet(s, ctx)
	}
	if err != nil {
		return nil, s.fail(StageConnect, err)
	}
	return s, nil
}

func (s *session) becomeModern(ctx context.Context) (err error) {
	s.info, err = s.discover(ctx)
	s.modern = err == nil
	return err
}

// greet finds the era of a program that may be slow to start, or may ignore
// what it does not know. The outcome never depends on how slow it is.
func (s *session) greet(ctx context.Context) (ignored bool, err error) {
	probe, stopProbe := context.WithCancel(ctx)
	defer stopProbe()
	var info Info
	discovered := make(chan error, 1)
	go func() {
		var err error
		info, err = s.discover(probe)
		discovered <- err
	}()

	select {
	case err = <-discovered:
		if errors.Is(err, errNotModern) {
			return false, s.initialize(ctx)
		}
	case <-time.After(discoverPatience):
		legacyErr := s.initialize(ctx)
		select {
		case err = <-discovered:
		case <-time.After(discoverPatience / 4):
			return true, legacyErr
		}
		if err != nil {
			return false, legacyErr
		}
		if legacyErr == nil {
			return false, errMixedEras
		}
	}
	s.info, s.modern = info, err == nil
	return false, err
}

// A child is a server's program, with its pipes made safe to use.
type child struct {
	*process.Child
	lines     *lineLimiter
	outbox    *outbox
	launch    sandbox.Launch
	sandboxed bool
	destroyed sync.Once
}

// sandboxSpec is the strictest sandbox for a server that has no settings for one.
func (config Config) sandboxSpec() sandbox.Spec {
	box := cmp.Or(config.Sandbox, &Sandbox{})
	return sandbox.Spec{
		Engine: box.Engine, Image: box.Image, Network: box.Network, Read: box.Read, Write: box.Write,
		Command: config.Command, Dir: config.Dir, Env: config.Env,
	}
}

func startChild(config Config) (*child, error) {
	launch := sandbox.Launch{Run: process.Spec{Args: config.Command, Dir: config.Dir, Env: process.Environment(config.Env)}}
	if config.Sandbox != nil {
		var err error
		launch, err = sandbox.Wrap(config.sandboxSpec())
		if err != nil {
			return nil, err
		}
	}
	program, err := process.Start(launch.Run)
	if err != nil {
		return nil, err
	}
	return &child{
		Child: program, lines: &lineLimiter{source: program.Stdout}, outbox: &outbox{sink: program.Stdin},
		launch: launch, sandboxed: config.Sandbox != nil,
	}, nil
}

func (c *child) ended() bool { return c.lines.ended.Load() || c.Status() != "" }

// fate says why the program stopped answering.
func (c *child) fate() error {
	if c.lines.overflowed.Load() {
		return errMessageTooLarge
	}
	select {
	case <-c.Done():
	case <-time.After(courtesyTimeout):
	}
	switch status := c.Status(); {
	case status == "":
		return errors.New("the server closed its pipes")
	case c.sandboxed:
		return fmt.Errorf("the server exited (%s) in its sandbox, which has only the paths and network that it was given", status)
	default:
		return fmt.Errorf("the server exited (%s)", status)
	}
}

func (c *child) destroy() {
	c.destroyed.Do(func() {
		_ = c.Kill() // nothing more can be done
		_ = c.Stdout.Close()
		c.launch.CleanUp()
	})
}
