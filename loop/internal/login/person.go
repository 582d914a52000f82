package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// maxConsents is how often one login asks its person, for a server that wants more scopes at each step.
const maxConsents = 3

// refreshScope is what some servers need before they give a refresh token.
const refreshScope = "offline_access"

// A Person visits addresses in a browser.
type Person struct {
	// Show asks them to visit an address. It must not wait for that.
	Show func(address string)
	// Pasted gives the address at which their browser ended, if that was on another machine.
	Pasted <-chan string
}

// A Probe sends requests with a token that is on trial, and keeps the server's challenge.
type Probe struct {
	token   string
	refused atomic.Pointer[challenge]
}

// Send sends a request once.
func (p *Probe) Send(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	response, err := sendWith(next, request, p.token)
	if err == nil && request.Method != http.MethodDelete {
		p.refused.CompareAndSwap(nil, challengeOf(response))
	}
	return response, err
}

// LogIn has a person grant access, and saves it. connect tries the server: first with no token, then with each new one.
func (a *Account) LogIn(ctx context.Context, person Person, connect func(*Probe) error) error {
	var s saved
	if earlier, err := a.read(); err == nil {
		s.Wanted = earlier.Wanted
	}
	for consents := 0; ; consents++ {
		probe := &Probe{token: s.AccessToken}
		err := connect(probe)
		c := probe.refused.Load()
		switch {
		case err == nil && consents > 0, err != nil && c == nil:
			return err
		case c == nil:
			c = &challenge{} // it asks for a token only at a call
		case consents == 0:
		case consents < maxConsents && c.stepUp && !covers(s.Wanted, c.scopes):
			s.Wanted = union(s.Wanted, s.Scopes, c.scopes)
		case consents == maxConsents || !a.hasMoved(ctx, c, s.TokenURL):
			return c.refusal()
		}
		if err := a.authorize(ctx, person, c, &s); err != nil {
			return err
		}
		if err := a.locked(ctx, s.write); err != nil {
			return fmt.Errorf("the login cannot be saved: %w", err)
		}
	}
}

// hasMoved reports whether a server now names another authorization server than the one that gave a token.
func (a *Account) hasMoved(ctx context.Context, c *challenge, tokenURL string) bool {
	_, server, err := a.discover(ctx, c.metadata)
	return err == nil && server.TokenEndpoint != tokenURL
}

// authorize runs discovery, registration and the code flow, and puts what they give in s.
func (a *Account) authorize(ctx context.Context, person Person, c *challenge, s *saved) error {
	back, err := listen(a.redirectURL())
	if err != nil {
		return err
	}
	defer back.close()
	scopes := a.scopesFor(ctx, c, s.Wanted)
	config := a.registration(back.address, scopes)
	config.Client = a.client
	config.AcceptUnadvertisedIss = true // it is still compared
	config.ScopeFilter = func([]string) []string { return scopes }
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		s.Resource = address.Query().Get("resource")
		result, err := back.await(ctx, person, address)
		if err == nil {
			a.options.Hide(result.Code)
		}
		return result, err
	}
	config.NewTokenSource = func(_ context.Context, used *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		a.keep(s, used, token)
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.options.URL, nil)
	if err != nil {
		return err
	}
	response := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: http.NoBody}
	if c.metadata != "" {
		response.Header.Set(challengeHeader, fmt.Sprintf("Bearer resource_metadata=%q", c.metadata))
	}
	return a.advise(handler.Authorize(ctx, request, response))
}

// scopesFor chooses scopes before the library would, since some servers grant a client only those that it registered.
func (a *Account) scopesFor(ctx context.Context, c *challenge, wanted []string) []string {
	scopes := a.options.Scopes
	if len(scopes) == 0 {
		scopes = c.scopes
	}
	resource, server, err := a.discover(ctx, c.metadata)
	if err != nil {
		return union(scopes, wanted) // the library finds older servers' endpoints, or says what is wrong
	}
	if len(scopes) == 0 {
		scopes = resource.ScopesSupported
	}
	if slices.Contains(server.ScopesSupported, refreshScope) {
		scopes = union(scopes, []string{refreshScope})
	}
	return union(scopes, wanted)
}

func (a *Account) keep(s *saved, used *oauth2.Config, token *oauth2.Token) {
	s.TokenURL = used.Endpoint.TokenURL
	s.AuthStyle = used.Endpoint.AuthStyle
	s.ClientID = used.ClientID
	s.Scopes = used.Scopes
	if a.options.ClientID == "" { // a secret of the files' is read from them each time
		s.ClientSecret = used.ClientSecret
	}
	s.take(token)
	for _, secret := range []string{s.AccessToken, s.RefreshToken, s.ClientSecret} {
		a.options.Hide(secret)
	}
}

func (a *Account) redirectURL() string {
	if a.options.ClientID == "" {
		return cmp.Or(a.options.RedirectURL, "http://127.0.0.1:0/callback")
	}
	return cmp.Or(a.options.RedirectURL, DefaultRedirectURL)
}

// registration says who the client is: one that the files name, or else a new one.
func (a *Account) registration(redirectURL string, scopes []string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{RedirectURL: redirectURL}
	if a.options.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName:    "sweep",
				RedirectURIs:  []string{redirectURL},
				GrantTypes:    []string{"authorization_code", "refresh_token"},
				ResponseTypes: []string{"code"},
				Scope:         strings.Join(scopes, " "),
			},
		}
		return config
	}
	// The address of a client's metadata document is an id like any other.
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: a.options.ClientID}
	if a.options.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: a.options.ClientSecret}
	}
	return config
}

// advise adds the fix to the library's errors, which have no types.
func (a *Account) advise(err error) error {
	if _, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		return explain(err)
	}
	if err != nil && a.options.ClientID == "" && strings.Contains(err.Error(), "regist") {
		return fmt.Errorf("%w\nRegister a client with its authorization server, with the redirect address %s, "+
			"and write oauth = { client_id = \"...\" }", err, DefaultRedirectURL)
	}
	return err
}
