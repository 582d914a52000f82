package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/cloud"
	"github.com/sweep/sweep/loop/internal/renew"
)

// An access is how requests reach a model. Its secrets are resolved.
type access struct {
	headers  map[string]string
	auth     provider.Authenticator
	platform provider.Platform // nil for none
}

// codecAddress is empty on a platform, which takes requests that are made as for the provider's own address.
func (m *Model) codecAddress() string {
	if m.Platform != "" {
		return ""
	}
	return m.BaseURL
}

// access runs no program and asks no cloud: short-lived credentials are fetched when they are first needed.
func (h *Host) access(m Model) (access, error) {
	spec := providerNamed(m.Provider)
	secrets := h.resolver(nil)
	baseURL := secrets.text(m.BaseURL)
	command := secrets.list(m.APIKeyCommand)
	a := access{headers: secrets.table(m.Headers)}
	secrets.shortest = shortestAPIKey
	key := strings.TrimSpace(secrets.text(h.keyReference(&m)))
	h.hideKey(key) // a Go program may give the key itself
	if secrets.err != nil {
		return a, secrets.err
	}

	platform, onPlatform := cloud.Named(m.Platform)
	header := func(key string) provider.KeyHeader {
		if onPlatform {
			return platform.KeyHeader(spec.Vendor, key)
		}
		return spec.KeyHeader(baseURL, m.APIVersion)
	}
	a.auth = provider.Key{Header: header(key), Value: key}
	if len(command) > 0 {
		a.auth = h.keyCommand(command, header)
	}
	if !onPlatform {
		return a, nil
	}

	config := cloud.Config{
		Vendor: spec.Vendor, Model: m.ID, BaseURL: baseURL, APIVersion: m.APIVersion,
		Region: m.Region, Project: m.Project, Variable: h.variable, Dir: h.options.Dir,
	}
	if key == "" && len(command) == 0 && !carriesKey(a.headers) {
		name := fmt.Sprintf("%q", []string{m.Platform, spec.Vendor, m.Region, m.Project})
		config.Credentials = h.keySource(name, platform.Fetch(config))
		a.auth = &provider.ShortLived{
			Source: config.Credentials, Present: platform.Present(config), Advice: platform.Advice, OnSecret: h.hideKey,
		}
	}
	var err error
	a.platform, err = platform.New(config)
	return a, err
}

// keyReference is the model's key or else, where it may have one by default, its usual variable.
func (h *Host) keyReference(m *Model) string {
	spec := providerNamed(m.Provider)
	platform, onPlatform := cloud.Named(m.Platform)
	switch {
	case m.APIKey != "" || len(m.APIKeyCommand) > 0:
	case !onPlatform && m.BaseURL == "":
		return Secret(spec.KeyVariable)
	case onPlatform && !carriesKey(m.Headers) && h.variable(platform.KeyVariable(spec.Vendor)) != "":
		return Secret(platform.KeyVariable(spec.Vendor))
	}
	return m.APIKey
}

// carriesKey reports whether a model's own headers hold its credential.
func carriesKey(headers map[string]string) bool {
	for name := range headers {
		if slices.Contains([]string{"authorization", "api-key", "x-api-key", "x-goog-api-key"}, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// variable reads a cloud's setting, and hides it from then on if it is a credential.
func (h *Host) variable(name string) string {
	if name == "" {
		return ""
	}
	value, _ := h.options.Secret(name)
	value = strings.TrimSpace(value)
	if NamesCredential(name) && name != "GOOGLE_APPLICATION_CREDENTIALS" { // a path
		h.hideKey(value)
	}
	return value
}

func (h *Host) hideKey(key string) {
	if len(key) >= shortestAPIKey {
		h.secrets.Add(key)
	}
}

// authenticate gets a model's first credentials, if they are short-lived.
func (h *Host) authenticate(ctx context.Context, m *Model, endpoint *provider.Endpoint) error {
	if err := endpoint.Ready(ctx); err != nil {
		return h.secrets.Error(fmt.Errorf("%s: %w", m.peer(), err))
	}
	return nil
}

// keySources are a host's short-lived credentials, by where they come from.
type keySources struct {
	mu     sync.Mutex
	byName map[string]*renew.Cache[provider.Credential]
}

// keySource returns the one source of that name, for all the models of the host and its children.
func (h *Host) keySource(name string, fetch renew.Fetch[provider.Credential]) *renew.Cache[provider.Credential] {
	if h.options.Parent != nil {
		return h.options.Parent.keySource(name, fetch)
	}
	s := &h.keys
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName == nil {
		s.byName = map[string]*renew.Cache[provider.Credential]{}
	}
	if s.byName[name] == nil {
		s.byName[name] = renew.New(fetch)
	}
	return s.byName[name]
}

func (s *keySources) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range s.byName {
		source.Stop()
	}
}
