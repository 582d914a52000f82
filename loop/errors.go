package loop

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrPaused means that [RunOptions.Pause] was closed. The instance can be resumed.
	ErrPaused = errors.New("paused")
	// ErrCannotResume means that an instance needs state that died with an
	// earlier process. Unless [Instance.RewindTurn] helps, start again with a new instance.
	ErrCannotResume = errors.New("the instance cannot be resumed")
	// ErrModelStopped means that the host has given up on a model, as after a spent quota or a refused key.
	ErrModelStopped = errors.New("the model was stopped")
	// ErrNoCounter means that a provider has no endpoint that counts tokens.
	ErrNoCounter = errors.New("the provider cannot count tokens")

	errClosed = errors.New("the host is closed")
)

// A FieldError is a problem with one field, which it names as experiment files do.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// A ServerError means that a server could not be brought up.
type ServerError struct {
	Server string
	Stage  string // "setup", "start", "connect" or "list"
	Err    error
}

func (e *ServerError) Error() string {
	return fmt.Sprintf("server %q failed at %s: %v", e.Server, e.Stage, e.Err)
}

func (e *ServerError) Unwrap() error { return e.Err }

// A MissingSecretError names a secret that is unset or empty.
type MissingSecretError struct {
	Name string
}

func (e *MissingSecretError) Error() string {
	return fmt.Sprintf("the secret %s is not set; export it, or put it in .env beside the experiment files", e.Name)
}

// problems collects the faults of a value, so that all are reported at once.
type problems []error

func (p *problems) add(field, format string, args ...any) {
	*p = append(*p, &FieldError{field, fmt.Sprintf(format, args...)})
}

// within adds the problems of a part of the value, as problems of the field that holds it.
func (p *problems) within(field, label string, err error) {
	for _, inner := range unjoin(err) {
		p.add(field, "%s: %v", label, inner)
	}
}

func (p problems) err() error { return errors.Join(p...) }

func unjoin(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, inner := range joined.Unwrap() {
		all = append(all, unjoin(inner)...)
	}
	return all
}

// suggest ends a message with the candidate that name misspells, or else with the first few candidates.
func suggest(name string, candidates []string) string {
	const listed = 20
	if near := Nearest(name, candidates); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(candidates) == 0 {
		return ""
	}
	return "; the choices include " + strings.Join(candidates[:min(len(candidates), listed)], ", ")
}
