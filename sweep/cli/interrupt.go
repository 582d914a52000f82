package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// How long requests in flight may take to finish after an interrupt. A CI kills soon after it interrupts.
const (
	graceAtTerminal = 30 * time.Second
	graceElsewhere  = 5 * time.Second
)

// An interruption turns signals into an orderly end. While paid work is under way, the first
// closes stop, and the second, or the end of a grace period, ends ctx. At other times the first ends ctx.
type interruption struct {
	ctx     context.Context
	stop    chan struct{}
	working atomic.Bool
	release func()
}

// outliveTerminal has the process ignore a hang-up, as nohup does.
func outliveTerminal() { signal.Ignore(syscall.SIGHUP) }

func (c *console) interruption(parent context.Context) *interruption {
	ctx, cancel := context.WithCancel(parent)
	signals := make(chan os.Signal, 2)
	released := make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // asking for it would undo nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	in := &interruption{ctx: ctx, stop: make(chan struct{})}
	in.release = func() {
		signal.Stop(signals)
		close(released)
		cancel()
	}
	grace := graceElsewhere
	if isTerminal(c.stdin) {
		grace = graceAtTerminal
	}
	go func() {
		select {
		case <-signals:
		case <-released:
			return
		}
		close(in.stop)
		if in.working.Load() {
			c.tell("\nStopping: requests in flight have %s to finish. Press Ctrl-C again to cut them off.", grace)
			select {
			case <-signals:
			case <-time.After(grace):
			case <-released:
			}
		}
		cancel()
		signal.Stop(signals) // one more ends the process outright
	}()
	return in
}
