// Package login is the client's side of MCP's authorization flow. [Account.LogIn] needs a person, and saves
// what they grant. [Account.Send] needs nobody: it uses that login, or the client's own credentials.
package login

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sweep/sweep/loop/internal/loopback"
	"github.com/sweep/sweep/loop/internal/renew"
)

// Options describe a server, and who logs in to it. Secrets are resolved.
type Options struct {
	URL string
	// As tells apart several people's logins to one server.
	As                     string
	ClientID, ClientSecret string
	Scopes                 []string
	RedirectURL            string
	// ClientCredentials has the client act for itself, with no person.
	ClientCredentials bool
	// Hide is told each token and secret before it is used.
	Hide func(secret string)
}

// An Account holds the token for one server and one principal. It is safe for concurrent use.
type Account struct {
	options Options
	client  *http.Client // for the authorization server
	tokens  *renew.Cache[string]
	// challenge is the latest that a client with its own credentials has met, with the scopes of all earlier ones.
	challenge atomic.Pointer[challenge]
	newest    atomic.Pointer[clientToken]
}

// A Refusal says why an account has no token that its server takes. Only a person can change that.
type Refusal struct {
	Reason string
	// OfRequest is set if the token is good, and one request needs more scopes than it has.
	OfRequest bool
}

func (r *Refusal) Error() string { return r.Reason }

// New returns an account, having read and sent nothing.
func New(options Options) (*Account, error) {
	address, err := url.Parse(options.URL)
	if err != nil || address.Scheme != "https" && !loopback.Is(address.Hostname()) {
		return nil, errors.New("oauth needs a url that starts with https://, since anyone on the way could read its token")
	}
	a := &Account{options: options, client: newClient()}
	if options.ClientCredentials {
		a.tokens = renew.New(a.tokenForClient)
	} else {
		a.tokens = renew.New(a.tokenOfLogin)
	}
	return a, nil
}

// Close hangs up on the authorization server.
func (a *Account) Close() { a.client.CloseIdleConnections() }

func newClient() *http.Client {
	const maxRedirects = 10
	// With a dialer of ours, the library lets a company's authorization server have a private address.
	// It still insists on HTTPS.
	transport := &http.Transport{
		Proxy:       http.ProxyFromEnvironment,
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	}
	return &http.Client{
		Transport: transport,
		Timeout:   30 * time.Second,
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			first := earlier[0]
			holdsSecrets := first.Method != http.MethodGet
			sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
			if len(earlier) < maxRedirects && (sameOrigin || !holdsSecrets && next.URL.Scheme == "https") {
				return nil
			}
			return http.ErrUseLastResponse
		},
	}
}

func union(lists ...[]string) []string {
	var all []string
	for _, scope := range slices.Concat(lists...) {
		if !slices.Contains(all, scope) {
			all = append(all, scope)
		}
	}
	return all
}

func covers(held, wanted []string) bool { return len(union(held, wanted)) == len(union(held)) }
