package login

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
)

// saved is a person's login, as its file holds it.
type saved struct {
	issuer
	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
	Scopes       []string  `json:"scopes,omitempty"`
	// Wanted are scopes that requests have needed, which each later login asks for too.
	Wanted []string `json:"wanted_scopes,omitempty"`
}

// maxSavedBytes leaves room for a registration and a token, each from a reply that its library cuts at 1 MiB.
const maxSavedBytes = 4 << 20

var errNoLogin = &Refusal{Reason: "there is none on this machine"}

func (s *saved) take(token *oauth2.Token) {
	s.AccessToken = token.AccessToken
	s.RefreshToken = token.RefreshToken
	s.Expiry = token.Expiry
	if granted, _ := token.Extra("scope").(string); granted != "" {
		s.Scopes = strings.Fields(granted)
	}
}

// path is named for the server's address, so that no other server is ever sent the token.
func (a *Account) path() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", &Refusal{Reason: "there is no folder for logins: " + err.Error()}
	}
	o := a.options
	name := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", o.URL, o.As, o.ClientID, slices.Sorted(slices.Values(o.Scopes))))
	return filepath.Join(dir, "sweep", "logins", fmt.Sprintf("%x.json", name[:16])), nil
}

func (a *Account) read() (*saved, error) {
	path, err := a.path()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSavedBytes) {
		return nil, &Refusal{Reason: fmt.Sprintf("%s is not a file of at most %d MiB", path, maxSavedBytes>>20)}
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoLogin
	} else if err != nil {
		return nil, &Refusal{Reason: "the saved one cannot be read: " + err.Error()}
	}
	var s saved
	if json.Unmarshal(data, &s) != nil || s.AccessToken == "" {
		return nil, &Refusal{Reason: path + " is damaged"}
	}
	for _, secret := range []string{s.AccessToken, s.RefreshToken, s.ClientSecret} {
		a.options.Hide(secret)
	}
	return &s, nil
}

// locked runs change while no other process can, since a refresh token may be good for one use.
func (a *Account) locked(ctx context.Context, change func(path string) error) error {
	path, err := a.path()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	defer lock.Close()
	return change(path)
}

func (s *saved) write(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "draft") // which only its owner can read
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(s), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func (s *saved) serves(stale string) bool {
	return s.AccessToken != stale && (s.Expiry.IsZero() || time.Now().Before(s.Expiry))
}

// tokenOfLogin takes the saved token if it is another than stale, as after another process's refresh or a new login.
func (a *Account) tokenOfLogin(ctx context.Context, stale string) (string, time.Time, error) {
	s, err := a.read()
	if err == nil && !s.serves(stale) {
		err = a.locked(ctx, func(path string) error {
			if s, err = a.read(); err != nil || s.serves(stale) {
				return err
			}
			return a.refresh(ctx, s, path)
		})
	}
	if err != nil {
		return "", time.Time{}, err
	}
	return s.AccessToken, s.Expiry, nil
}

func (a *Account) refresh(ctx context.Context, s *saved, path string) error {
	if s.RefreshToken == "" {
		return &Refusal{Reason: "the last one has ended, and its authorization server gave no way to renew it"}
	}
	from := s.issuer
	from.ClientSecret = cmp.Or(from.ClientSecret, a.options.ClientSecret)
	grant := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.RefreshToken}}
	token, err := a.requestToken(ctx, from, grant)
	if err != nil {
		return err
	}
	s.take(token)
	return s.write(path)
}

// stepUp notes the scopes that a request lacked, for the next login to ask for. That login may have happened already.
func (a *Account) stepUp(ctx context.Context, c *challenge, refused string) (string, error) {
	var renewed bool
	err := a.locked(ctx, func(path string) error {
		s, err := a.read()
		if err != nil {
			return err
		}
		if renewed = s.serves(refused); renewed || covers(s.Wanted, c.scopes) {
			return nil
		}
		s.Wanted = union(s.Wanted, s.Scopes, c.scopes)
		return s.write(path)
	})
	if err != nil || !renewed {
		return "", cmp.Or(err, error(c.refusal()))
	}
	return a.tokens.Replace(ctx, refused)
}

// LogOut forgets the saved login, and reports whether there was one.
func (a *Account) LogOut(ctx context.Context) (found bool, err error) {
	err = a.locked(ctx, os.Remove)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
