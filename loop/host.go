package loop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/login"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/redact"
	"github.com/sweep/sweep/loop/internal/workdir"
)

// HostOptions configure a [Host].
type HostOptions struct {
	// Dir is the folder that definitions' paths are relative to: by default, the current one.
	Dir string
	// Secret looks up a secret: by default, [os.LookupEnv].
	Secret func(name string) (string, bool)
	// Wire, if set, is sent the raw traffic with models and servers, without secrets.
	Wire io.Writer
	// Admit, if set, keeps models' limits in the host's place, so that hosts on many
	// machines can share them. It should end in a call of one host's [Host.Admit].
	Admit func(ctx context.Context, model Model, requestBytes int) (release func(used *Usage), err error)
	// Parent, if set, shares with this host and its other children what is known of each model's outages,
	// and the short-lived keys that have been fetched.
	Parent *Host
}

// A Host runs agents. They share its connections to servers, one for each
// server and principal, and its rate limits, one set for each model.
// It is safe for concurrent use.
type Host struct {
	options HostOptions
	id      string
	secrets redact.Set
	client  *http.Client

	setups      onceByKey[struct{}]
	connections onceByKey[*connection]
	keys        keySources

	mu        sync.Mutex
	closed    bool
	open      map[*connection]bool
	kept      map[string][]*connection // isolated servers between runs, by session
	endpoints map[string]*provider.Endpoint
	watches   map[string]*blame.Watch // by model
	accounts  map[string]*login.Account

	wireMu sync.Mutex
}

// NewHost returns a host, which must be closed.
func NewHost(options HostOptions) *Host {
	if options.Secret == nil {
		options.Secret = os.LookupEnv
	}
	if dir, err := filepath.Abs(options.Dir); err == nil {
		options.Dir = dir
	}
	workdir.RemoveAbandoned()
	return &Host{
		options:   options,
		id:        rand.Text(),
		client:    provider.NewClient(),
		open:      map[*connection]bool{},
		kept:      map[string][]*connection{},
		endpoints: map[string]*provider.Endpoint{},
		watches:   map[string]*blame.Watch{},
		accounts:  map[string]*login.Account{},
	}
}

// Close stops every server that the host started, and removes the copies of their folders.
func (h *Host) Close() error {
	h.mu.Lock()
	h.closed = true
	open := slices.Collect(maps.Keys(h.open))
	for _, account := range h.accounts {
		account.Close()
	}
	h.mu.Unlock()
	h.client.CloseIdleConnections()
	h.keys.close()
	return h.release(open...)
}

// release closes connections side by side, so that stubborn servers' delays do not add up.
func (h *Host) release(connections ...*connection) error {
	errs := make([]error, len(connections))
	var group sync.WaitGroup
	for i, c := range connections {
		if c != nil {
			group.Go(func() {
				errs[i] = c.close()
				h.mu.Lock()
				defer h.mu.Unlock()
				delete(h.open, c)
			})
		}
	}
	group.Wait()
	return h.secrets.Error(errors.Join(errs...))
}

// adopt makes c one of the connections that Close closes.
func (h *Host) adopt(c *connection) error {
	h.mu.Lock()
	closed := h.closed
	h.open[c] = true
	h.mu.Unlock()
	if closed {
		return errors.Join(errClosed, h.release(c))
	}
	return nil
}

// Redact returns text without the value of any secret that the host has resolved.
func (h *Host) Redact(text string) string { return h.secrets.Text(text) }

// wire returns what logs the traffic with one peer, or nil if none is logged.
func (h *Host) wire(peer string) func(direction string, message []byte) {
	if h.options.Wire == nil {
		return nil
	}
	return func(direction string, message []byte) {
		text := h.secrets.Log(strings.TrimRight(string(message), "\r\n"))
		h.wireMu.Lock()
		defer h.wireMu.Unlock()
		fmt.Fprintf(h.options.Wire, "%s %s %s %s\n", time.Now().Format("15:04:05.000"), peer, direction, text)
	}
}

// path resolves each part against those before it, starting from the host's folder.
func (h *Host) path(parts ...string) string {
	path := h.options.Dir
	for _, part := range parts {
		part = filepath.FromSlash(part)
		if filepath.IsAbs(part) {
			path = part
		} else {
			path = filepath.Join(path, part)
		}
	}
	return path
}

// endpoint returns the endpoint of a model, with its secrets resolved.
func (h *Host) endpoint(m Model) (*provider.Endpoint, error) {
	access, err := h.access(m)
	if err != nil {
		return nil, err
	}
	watch := h.watch(m)
	return h.sharedEndpoint("send", m, func(options *provider.EndpointOptions) {
		options.Watch = watch
		options.Auth = access.auth
		options.Headers = access.headers
		options.Platform = access.platform
		options.Wire = h.wire("model " + m.ID)
		h.delegateLimits(m, options)
	}), nil
}

// sharedEndpoint returns a model's one endpoint for a use. adjust completes the options of a new one.
func (h *Host) sharedEndpoint(use string, m Model, adjust func(*provider.EndpointOptions)) *provider.Endpoint {
	key := fmt.Sprintf("%s %s %d %d %d", use, m.address(), m.Concurrency, m.RequestsPerMinute, m.TokensPerMinute)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.endpoints[key] == nil {
		options := provider.EndpointOptions{
			Client:            h.client,
			Concurrency:       m.Concurrency,
			RequestsPerMinute: m.RequestsPerMinute,
			TokensPerMinute:   m.TokensPerMinute,
		}
		adjust(&options)
		h.endpoints[key] = provider.NewEndpoint(options)
	}
	return h.endpoints[key]
}
