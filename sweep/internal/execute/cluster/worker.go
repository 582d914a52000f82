package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

// WorkerOptions say whom a worker serves, and with what.
type WorkerOptions struct {
	Network
	// Path is the folder, or a file in it, that relative paths, watched files and .env are resolved in.
	Path        string
	Environ     []string
	Concurrency int
	// Stay keeps the worker for later applies.
	Stay bool
	// Stop, once closed, lets requests in flight finish and leaves their trials at a checkpoint.
	Stop <-chan struct{}
	// Wire, if set, gets the raw model and MCP traffic, with secrets removed.
	Wire io.Writer
	// Notify is told what the worker is doing, from any goroutine.
	Notify func(text string)
}

type worker struct {
	WorkerOptions
	route     *route
	name, dir string
	variables func(name string) (string, bool)
	past      map[string]bool // the applies that it has no more to do with
}

// An unfitError is the reason why a worker was turned away.
type unfitError struct{ error }

func (e unfitError) Error() string { return "this worker was turned away: " + e.error.Error() }

// Work runs trials until an apply says that it is done. If it is stopped first, it returns [context.Canceled].
func Work(ctx context.Context, options WorkerOptions) error {
	w, err := newWorker(options)
	if err != nil {
		return err
	}
	// Between applies there is nothing to checkpoint.
	idle, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-w.Stop:
			cancel()
		case <-idle.Done():
		}
	}()
	for idle.Err() == nil {
		done, err := w.serveOne(ctx, idle)
		if _, unfit := errors.AsType[unfitError](err); unfit && w.Stay {
			w.Notify("Warning: " + err.Error())
		} else if err != nil || done && !w.Stay {
			return err
		}
	}
	return context.Canceled
}

func newWorker(options WorkerOptions) (*worker, error) {
	host, _ := os.Hostname() // the process's number is name enough
	w := &worker{WorkerOptions: options, name: fmt.Sprintf("%s/%d", host, os.Getpid()), past: map[string]bool{}}
	info, err := os.Stat(w.Path)
	if err != nil {
		return nil, fmt.Errorf("%w\nGive the folder that the experiment's relative paths start from", err)
	}
	if w.dir, err = filepath.Abs(w.Path); err != nil {
		return nil, err
	}
	if !info.IsDir() {
		w.dir = filepath.Dir(w.dir)
	}
	if w.variables, err = config.Secrets(w.dir, w.Environ); err != nil {
		return nil, err
	}
	w.route, err = w.Network.route(w.variables, false)
	return w, err
}

// secrets reads experiment files only for a credential that they spell out, which no coordinator sends.
func (w *worker) secrets() func(string) (string, bool) {
	load := sync.OnceValues(func() (*spec.Project, error) {
		return config.Load(w.Path, config.Options{Environ: w.Environ, SkipSuites: true})
	})
	return func(name string) (string, bool) {
		value, ok := w.variables(name)
		if !ok && strings.HasPrefix(name, spec.LiteralSecretPrefix) {
			if files, err := load(); err == nil {
				return files.Secret(name)
			}
		}
		return value, ok
	}
}

// serveOne finds an apply and works for it, until it is done or gone.
func (w *worker) serveOne(ctx, idle context.Context) (done bool, err error) {
	session := rand.Text()
	conn, o, err := w.findApply(idle, session)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	switch {
	case o.Format != format:
		err = unfitError{formatsDiffer(format, o.Format)}
	case o.Done:
		done = true
	default:
		done, err = w.newSession(conn, o.Apply, session).run(ctx)
	}
	w.past[o.Apply] = done || err != nil
	if done {
		w.Notify("The apply is done.")
	}
	return done, err
}

func (w *worker) findApply(ctx context.Context, session string) (conn *nats.Conn, o offer, err error) {
	told := false
	for ; ; sleep(ctx, redialInterval) {
		if ctx.Err() != nil {
			conn.Close()
			return nil, o, ctx.Err()
		}
		if conn == nil || !conn.IsConnected() {
			conn.Close()
			conn, err = w.route.dial()
			if _, passing := errors.AsType[unreachableError](err); err != nil && !passing {
				return nil, o, err
			}
		}
		if err == nil {
			if o, found := w.callHello(ctx, conn, session); found {
				return conn, o, nil
			}
		}
		if !told {
			w.Notify(fmt.Sprintf("Waiting for an apply with the same %s at %s.", TokenVariable, w.route.shown))
			told = true
		}
	}
}

// callHello picks, of the applies that answer, one with work to do and the fewest workers.
func (w *worker) callHello(ctx context.Context, conn *nats.Conn, session string) (best offer, found bool) {
	keys := w.route.keys
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return best, false
	}
	defer func() { _ = answers.Unsubscribe() }() // only a closed connection refuses
	greeting := sealJSON(keys, keys.helloSubject(), hello{Format: format, Session: session, Name: w.name})
	if conn.PublishRequest(keys.helloSubject(), answers.Subject, greeting) != nil {
		return best, false
	}
	for patience := goodbyeTimeout; !found || w.NATS != ""; patience = 100 * time.Millisecond {
		wait, cancel := context.WithTimeout(ctx, patience)
		msg, err := answers.NextMsgWithContext(wait)
		cancel()
		if err != nil {
			break
		}
		o, ok := openJSON[offer](keys, session, msg.Data)
		if ok && !w.past[o.Apply] && (!found || o.betterThan(best)) {
			best, found = o, true
		}
	}
	return best, found
}

func (o offer) betterThan(other offer) bool {
	usable := func(o offer) bool { return !o.Done && o.Format == format }
	return usable(o) && (!usable(other) || o.Workers < other.Workers)
}
