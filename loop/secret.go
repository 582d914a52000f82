package loop

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const secretPrefix = "${secret:"

// Shorter values are not removed from text. They are placeholders such as
// "none" or "ollama", and removing those would spoil answers.
const (
	shortestSecret = 4
	shortestAPIKey = 8
)

const redactedWarning = "a secret's value was replaced by [redacted] in an answer or a tool's result, which may have changed the outcome; " +
	"do not use secret() for a value that is an ordinary word"

// Secret returns a reference to the secret of the given name, for use alone or
// inside a longer text. A [Host] resolves it only when it makes a connection.
func Secret(name string) string { return secretPrefix + name + "}" }

// expandSecrets replaces each reference in text. Values are not searched for further references.
func expandSecrets(text string, value func(name string) string) string {
	var expanded strings.Builder
	for {
		before, rest, _ := strings.Cut(text, secretPrefix)
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return expanded.String() + text
		}
		expanded.WriteString(before)
		expanded.WriteString(value(name))
		text = after
	}
}

// secretNames returns the names by which credentials can change who a connection to s is.
func (s Server) secretNames() []string {
	if o := s.OAuth; o != nil {
		return append(secretNames([]string{s.URL, o.ClientID, o.ClientSecret}, s.Headers), s.loginKey())
	}
	return secretNames(slices.Concat(s.Command, []string{s.URL}), s.Env, s.Headers)
}

func secretNames(texts []string, tables ...map[string]string) []string {
	var names []string
	for _, table := range tables {
		texts = slices.AppendSeq(slices.Clip(texts), maps.Values(table))
	}
	for _, text := range texts {
		expandSecrets(text, func(name string) string {
			names = append(names, name)
			return ""
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A resolver fills in the secrets of one connection, and keeps the first error.
type resolver struct {
	host        *Host
	credentials map[string]string
	shortest    int
	err         error
}

func (h *Host) resolver(credentials map[string]string) *resolver {
	return &resolver{host: h, credentials: credentials, shortest: shortestSecret}
}

func (r *resolver) text(text string) string {
	return expandSecrets(text, func(name string) string {
		name = cmp.Or(r.credentials[name], name)
		value, _ := r.host.options.Secret(name)
		if value == "" && r.err == nil {
			r.err = &MissingSecretError{name}
		}
		// A server may echo a value without the line end that its file gave it.
		if trimmed := strings.TrimSpace(value); len(trimmed) >= r.shortest {
			r.host.secrets.Add(trimmed)
		}
		return value
	})
}

func (r *resolver) list(texts []string) []string {
	resolved := slices.Clone(texts)
	for i, text := range texts {
		resolved[i] = r.text(text)
	}
	return resolved
}

func (r *resolver) table(table map[string]string) map[string]string {
	resolved := maps.Clone(table)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		resolved[key] = r.text(table[key])
	}
	return resolved
}
