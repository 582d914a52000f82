// Package renew keeps a short-lived credential for many users, and gets each new one once.
package renew

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// Timeout bounds one fetch.
	Timeout = 2 * time.Minute
	// margin is how long before its expiry a credential is replaced, unless that is over half its life.
	margin = time.Minute
	// rest is how long a fetch that brought nothing new is not repeated.
	rest = time.Second
)

// A Fetch gets a credential to replace stale, which is zero at first. A zero expiry is unknown.
type Fetch[T comparable] func(ctx context.Context, stale T) (fresh T, expiry time.Time, err error)

// A Cache holds the current credential. It is safe for concurrent use.
type Cache[T comparable] struct {
	fetch Fetch[T]

	mu          sync.Mutex
	value       T
	held        bool
	expiry, due time.Time
	err         error // of the latest fetch
	restUntil   time.Time
	fetching    chan struct{}      // closed when the fetch under way ends
	cancel      context.CancelFunc // of the latest fetch
}

// New returns a cache that fetches nothing until it is asked.
func New[T comparable](fetch Fetch[T]) *Cache[T] { return &Cache[T]{fetch: fetch} }

// Get returns the credential. One that cannot be replaced in good time serves until it expires.
func (c *Cache[T]) Get(ctx context.Context) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held && !passed(c.due) {
		return c.value, nil
	}
	err := c.renew(ctx)
	if c.held && !passed(c.expiry) {
		err = ctx.Err()
	}
	return c.value, err
}

// Prime gets the first credential, and does nothing once there has been one.
func (c *Cache[T]) Prime(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held {
		return nil
	}
	return c.renew(ctx)
}

// Replace returns what to use in place of a credential that was refused. That may be the same one.
func (c *Cache[T]) Replace(ctx context.Context, refused T) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value != refused {
		return c.value, nil
	}
	err := c.renew(ctx)
	return c.value, err
}

// Stop cuts short the fetch under way, and gives it a moment to end any program that it started.
func (c *Cache[T]) Stop() {
	c.mu.Lock()
	done, cancel := c.fetching, c.cancel
	c.mu.Unlock()
	if done == nil {
		return
	}
	cancel()
	select {
	case <-done:
	case <-time.After(rest):
	}
}

func passed(moment time.Time) bool { return !moment.IsZero() && !time.Now().Before(moment) }

// renew starts a fetch or joins the one under way, and lets go of the lock while it waits.
func (c *Cache[T]) renew(ctx context.Context) error {
	if c.fetching == nil {
		if time.Now().Before(c.restUntil) {
			return c.err
		}
		c.fetching = make(chan struct{})
		// A fetch may use up a refresh token, so no caller may cut it short.
		own, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
		c.cancel = cancel
		go c.run(own, c.value)
	}
	done := c.fetching
	c.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	}
	c.mu.Lock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.err
}

func (c *Cache[T]) run(ctx context.Context, stale T) {
	fresh, expiry, err := c.fetch(ctx, stale)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w (the limit is %s)", err, Timeout)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	c.err = err
	if err != nil || fresh == stale {
		c.restUntil = time.Now().Add(rest)
	}
	if err == nil {
		c.value = fresh
		c.held = true
		// Without its monotonic reading, the time goes on while the machine sleeps.
		c.expiry = expiry.Round(0)
		c.due = c.expiry
		if !expiry.IsZero() {
			c.due = c.expiry.Add(-min(margin, time.Until(expiry)/2))
		}
	}
	close(c.fetching)
	c.fetching = nil
}
