package login

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

// A clientToken is one of a client's own, with the challenged scopes that were known when it was asked for.
type clientToken struct {
	token  string
	scopes []string
}

// hasAskedForAll reports whether a new token would be asked for just as this one was.
func (a *Account) hasAskedForAll(token string) bool {
	newest := a.newest.Load()
	return newest != nil && newest.token == token && covers(newest.scopes, a.challenge.Load().scopes)
}

// tokenForClient is the client credentials grant. The library's handler takes no scopes and sends no resource.
func (a *Account) tokenForClient(ctx context.Context, _ string) (string, time.Time, error) {
	a.challenge.CompareAndSwap(nil, &challenge{})
	c := a.challenge.Load()
	resource, server, err := a.discover(ctx, c.metadata)
	if err != nil {
		return "", time.Time{}, err
	}
	from := issuer{
		TokenURL:     server.TokenEndpoint,
		AuthStyle:    oauth2.AuthStyleInHeader,
		ClientID:     a.options.ClientID,
		ClientSecret: a.options.ClientSecret,
		Resource:     resource.Resource,
	}
	if methods := server.TokenEndpointAuthMethodsSupported; slices.Contains(methods, "client_secret_post") {
		from.AuthStyle = oauth2.AuthStyleInParams
	}
	scopes := union(a.options.Scopes, c.scopes)
	if len(a.options.Scopes) == 0 && (len(scopes) == 0 || c.stepUp) {
		scopes = union(resource.ScopesSupported, scopes)
	}
	grant := url.Values{}
	if len(scopes) > 0 {
		grant.Set("scope", strings.Join(scopes, " "))
	}
	token, err := a.requestToken(ctx, from, grant)
	if err != nil {
		return "", time.Time{}, err
	}
	a.newest.Store(&clientToken{token.AccessToken, c.scopes})
	return token.AccessToken, token.Expiry, nil
}

// noteChallenge has later tokens meet a challenge. Scopes that the files give are all that a client asks for.
func (a *Account) noteChallenge(c *challenge) {
	for {
		old := a.challenge.Load()
		var next challenge
		if old != nil {
			next = *old
		}
		if c.metadata != "" {
			next.metadata = c.metadata
		}
		if len(a.options.Scopes) == 0 && !covers(next.scopes, c.scopes) {
			// If no scope had been named, the token that fell short had all the supported ones.
			next.stepUp = next.stepUp || c.stepUp && len(next.scopes) == 0
			next.scopes = union(next.scopes, c.scopes)
		}
		if a.challenge.CompareAndSwap(old, &next) {
			return
		}
	}
}
