package toolbox

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// startTimeout bounds a start whose context has no deadline, and every restart.
	// A package manager may have to install the server first.
	startTimeout = 3 * time.Minute
	// defaultCallTimeout stands in for a Config.CallTimeout of zero.
	defaultCallTimeout = time.Minute
	// stuckAfter is how long a program may take to show life after a call was given up on.
	stuckAfter = 5 * time.Second

	everyTurn = math.MaxInt32
)

// A Conn is a connection to one server, which it restarts when needed.
type Conn struct {
	config     Config
	tools      []Tool
	info       Info
	stuckAfter time.Duration

	current  atomic.Pointer[session]
	renewing *semaphore.Weighted // held while current is examined or replaced
	turns    *semaphore.Weighted // see takeTurn
	traffic  traffic
	watch    toolWatch
	restarts atomic.Int64

	life     context.Context
	end      context.CancelFunc
	closed   sync.Once
	closeErr error
}

// Connect starts or reaches a server and lists its tools. ctx bounds only
// that. The error is a *StartError.
func Connect(ctx context.Context, config Config) (*Conn, error) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(startTimeout)
	}
	// The deadline is kept here, so that a caller can state one and still be told how far the server got.
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if config.CallTimeout <= 0 {
		config.CallTimeout = defaultCallTimeout
	}
	began := time.Now()
	s, tools, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		config: config, tools: tools, info: s.info, stuckAfter: stuckAfter,
		renewing: semaphore.NewWeighted(1), turns: semaphore.NewWeighted(everyTurn),
	}
	c.info.Startup = time.Since(began)
	c.life, c.end = context.WithCancel(context.Background())
	c.current.Store(s)
	return c, nil
}

func open(ctx context.Context, config Config) (s *session, tools []Tool, err error) {
	switch {
	case config.Shell:
		return openShell(ctx, config)
	case len(config.Command) > 0:
		s, err = openProgram(ctx, config)
	case config.URL != "":
		s, err = openAddress(ctx, config)
	case len(config.Fixture) > 0:
		return openFixture(config)
	default:
		err = &StartError{Stage: StageStart, Err: errors.New("the server has no command, url or tools; give it one of them")}
	}
	if err != nil {
		return nil, nil, err
	}
	s.tools = map[string]*toolTraits{}
	if tools, err = s.listTools(ctx, s.tools); err != nil {
		return nil, nil, s.fail(StageList, err)
	}
	return s, tools, nil
}

// Tools returns the tools that the server listed at first, in its order. The caller must not change them.
func (c *Conn) Tools() []Tool { return c.tools }

// Info returns what the first start taught.
func (c *Conn) Info() Info { return c.info }

// Close ends calls under way, and the server's program with its descendants.
// It returns within eight seconds, or eighteen if a container must be removed.
func (c *Conn) Close() error {
	c.closed.Do(func() {
		c.end()
		_ = c.renewing.Acquire(context.Background(), 1) // a restart under way has just been cancelled
		defer c.renewing.Release(1)
		c.closeErr = c.current.Load().close()
	})
	return c.closeErr
}

// session returns one that works, and how long the caller was kept waiting for it.
func (c *Conn) session(ctx context.Context) (*session, time.Duration, error) {
	if s := c.current.Load(); s.usable() && !s.suspect.Load() {
		return s, 0, nil
	}
	began := time.Now()
	if err := c.renewing.Acquire(ctx, 1); err != nil {
		return nil, time.Since(began), err
	}
	defer c.renewing.Release(1)
	s, err := c.renew(ctx)
	return s, time.Since(began), err
}

func (c *Conn) renew(ctx context.Context) (*session, error) {
	if c.life.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	s := c.current.Load()
	if s.usable() && (!s.suspect.Load() || c.showsLife(ctx, s)) {
		s.suspect.Store(false)
		return s, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	old := s
	old.discard()
	s, _, err := open(ctx, c.config)
	if err != nil {
		return nil, err
	}
	c.current.Store(s)
	if !old.brokenByCall.Load() {
		c.restarts.Add(1)
	}
	return s, nil
}

// showsLife tells a program with one stuck call from one that is stuck
// altogether, which would time out the calls of every later trial.
func (c *Conn) showsLife(ctx context.Context, s *session) bool {
	ctx, cancel := context.WithTimeout(ctx, c.stuckAfter)
	defer cancel()
	_, err := s.request(ctx, "tools/list", params{})
	return err == nil || is[*rpcError](err)
}
