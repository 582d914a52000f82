package login

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// maxSends allows for a request that meets the first challenge, an expiry and a step-up.
const maxSends = 4

// A TokenError means that a request was not taken up, for want of a token.
type TokenError struct{ error }

func (e TokenError) Unwrap() error { return e.error }

// Send sends a request with the account's token, and again with another if the server refuses that one.
func (a *Account) Send(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	token, err := a.firstToken(ctx)
	for sends := 1; err == nil; sends++ {
		var response *http.Response
		if response, err = sendWith(next, request, token); err != nil {
			return nil, err
		}
		refused := challengeOf(response)
		if refused == nil {
			return response, nil
		}
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection can be used again
		_ = response.Body.Close()
		err = refused.refusal()
		if sends < maxSends {
			token, err = a.answer(ctx, refused, token)
		}
	}
	return nil, TokenError{err}
}

// Ready gets a token, for a server that may ask for one only at the first call.
func (a *Account) Ready(ctx context.Context) error {
	_, err := a.tokens.Get(ctx)
	return err
}

func (a *Account) firstToken(ctx context.Context) (string, error) {
	if a.options.ClientCredentials && a.challenge.Load() == nil {
		return "", nil // the challenge says where to get one
	}
	return a.tokens.Get(ctx)
}

// answer returns a token that may meet a challenge.
func (a *Account) answer(ctx context.Context, c *challenge, refused string) (string, error) {
	if a.options.ClientCredentials {
		a.noteChallenge(c)
		if c.stepUp && a.hasAskedForAll(refused) {
			return "", c.refusal()
		}
	} else if c.stepUp {
		return a.stepUp(ctx, c, refused)
	}
	token, err := a.tokens.Replace(ctx, refused)
	if err == nil && token == refused {
		err = c.refusal()
	}
	return token, err
}

func (c *challenge) refusal() *Refusal {
	if c.stepUp {
		return &Refusal{Reason: fmt.Sprintf("a request needs the scopes %q", strings.Join(c.scopes, " ")), OfRequest: true}
	}
	return &Refusal{Reason: "it refuses even a new token"}
}

func sendWith(next http.RoundTripper, request *http.Request, token string) (*http.Response, error) {
	request = request.Clone(request.Context())
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if request.GetBody != nil {
		var err error
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return next.RoundTrip(request)
}
