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

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/redact"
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
}

// A Host runs agents. They share its connections to servers, one for each
// server and principal, and its rate limits, one set for each model.
// It is safe for concurrent use.
type Host struct {
	options HostOptions
	id      string
	secrets redact.Set
	client  *http.Client

	setups      shared[struct{}]
	connections shared[*connection]

	mu        sync.Mutex
	closed    bool
	open      map[*connection]bool
	kept      map[string][]*connection // isolated servers between runs, by session
	endpoints map[string]*provider.Endpoint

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
	return &Host{
		options:   options,
		id:        rand.Text(),
		client:    provider.NewClient(),
		open:      map[*connection]bool{},
		kept:      map[string][]*connection{},
		endpoints: map[string]*provider.Endpoint{},
	}
}

// Close stops every server that the host started, and removes the copies of their folders.
func (h *Host) Close() error {
	h.mu.Lock()
	h.closed = true
	open := slices.Collect(maps.Keys(h.open))
	h.mu.Unlock()
	h.client.CloseIdleConnections()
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
		text := h.Redact(strings.TrimRight(string(message), "\r\n"))
		h.wireMu.Lock()
		defer h.wireMu.Unlock()
		fmt.Fprintf(h.options.Wire, "%s %s %s %s\n", time.Now().Format("15:04:05.000"), peer, direction, text)
	}
}

// path resolves each part against those before it, starting from the host's folder.
func (h *Host) path(parts ...string) string {
	path := h.options.Dir
	for _, part := range parts {
		if part = filepath.FromSlash(part); filepath.IsAbs(part) {
			path = part
		} else {
			path = filepath.Join(path, part)
		}
	}
	return path
}

// endpoint returns the endpoint of a model, with its secrets resolved.
func (h *Host) endpoint(m Model) (*provider.Endpoint, error) {
	if m.APIKey == "" && m.BaseURL == "" {
		m.APIKey = Secret(keyVariable(m.Provider))
	}
	secrets := h.resolver(nil)
	secrets.text(m.BaseURL)
	headers := secrets.table(m.Headers)
	secrets.shortest = shortestAPIKey
	apiKey := strings.TrimSpace(secrets.text(m.APIKey))
	if len(apiKey) >= shortestAPIKey {
		h.secrets.Add(apiKey) // a Go program may give the key itself
	}
	if secrets.err != nil {
		return nil, secrets.err
	}
	return h.sharedEndpoint("send", m, func(options *provider.EndpointOptions) {
		options.APIKey, options.Headers, options.Wire = apiKey, headers, h.wire("model "+m.ID)
		h.delegateLimits(m, options)
	}), nil
}

// sharedEndpoint returns a model's one endpoint for a use. adjust completes the options of a new one.
func (h *Host) sharedEndpoint(use string, m Model, adjust func(*provider.EndpointOptions)) *provider.Endpoint {
	key := fmt.Sprintf("%q %q %d %d %d", []string{use, m.Provider, m.ID, m.BaseURL, m.APIVersion, m.APIKey},
		m.Headers, m.Concurrency, m.RequestsPerMinute, m.TokensPerMinute)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.endpoints[key] == nil {
		options := provider.EndpointOptions{
			Client: h.client, Concurrency: m.Concurrency, RequestsPerMinute: m.RequestsPerMinute, TokensPerMinute: m.TokensPerMinute,
		}
		adjust(&options)
		h.endpoints[key] = provider.NewEndpoint(options)
	}
	return h.endpoints[key]
}
