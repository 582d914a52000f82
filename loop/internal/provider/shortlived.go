package provider

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop/internal/renew"
)

// A Credential is a key or a token, with what its source says of the account.
type Credential struct {
	Secret  string
	KeyID   string // AWS's, as is Session
	Session string

	Region       string
	Project      string
	QuotaProject string
}

// A ShortLived is the [Authenticator] for credentials that are replaced when they expire or are refused.
type ShortLived struct {
	Source *renew.Cache[Credential]
	// Present puts a credential in a request, or signs the request with it.
	Present func(*http.Request, Credential) error
	// Advice says what to check when a credential is refused.
	Advice string
	// OnSecret is told each secret before it is first sent.
	OnSecret func(string)

	mu      sync.Mutex
	secrets []string
}

// Authenticate implements [Authenticator].
func (s *ShortLived) Authenticate(request *http.Request) (Renewal, error) {
	used, err := s.Source.Get(request.Context())
	if err != nil {
		return nil, CredentialError{err}
	}
	s.note(used.Secret, used.KeyID, used.Session)
	renewal := func(ctx context.Context, refusal *Error) (bool, error) {
		// AWS answers an expired key or signature with 403.
		if refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusForbidden {
			return false, nil
		}
		refusal.Hint = s.Advice
		fresh, err := s.Source.Replace(ctx, used)
		if err != nil {
			return false, CredentialError{err}
		}
		return fresh != used, nil
	}
	return renewal, s.Present(request, used)
}

func (s *ShortLived) note(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if secret != "" && !slices.Contains(s.secrets, secret) {
			s.secrets = append(s.secrets, secret)
			s.OnSecret(secret)
		}
	}
}

// Secrets returns all that have been sent.
func (s *ShortLived) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

// A CredentialError means that no credential could be had. Its source may come back, so it is waited for.
type CredentialError struct{ Err error }

func (e CredentialError) Error() string { return e.Err.Error() }
func (e CredentialError) Unwrap() error { return e.Err }

// Ready gets the first credential, if credentials are short-lived, and says why it could not.
func (e *Endpoint) Ready(ctx context.Context) error {
	shortLived, ok := e.options.Auth.(*ShortLived)
	if !ok {
		return nil
	}
	return shortLived.Source.Prime(ctx)
}
