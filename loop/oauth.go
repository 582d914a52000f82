package loop

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sweep/sweep/loop/internal/login"
	"github.com/sweep/sweep/loop/internal/toolbox"
)

const grantClientCredentials = "client_credentials"

// OAuth has a [Server] reached by MCP's authorization flow. With its zero value, [Host.Login] registers a new client.
// ClientID and ClientSecret may hold secret references.
type OAuth struct {
	// ClientID is that of a registered client, or the address of its metadata document.
	ClientID     string   `json:"client_id,omitempty"`
	ClientSecret string   `json:"client_secret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"` // by default, those that the server asks for
	// Grant is "client_credentials" for a client that acts for itself. By default a person logs in.
	Grant string `json:"grant,omitempty"`
	// RedirectURL is the loopback address to which the browser returns, for a client that has registered one.
	RedirectURL string `json:"redirect_url,omitempty"`
}

// loginKey is the key in [Goal.Credentials] whose value names the login that a server is reached with.
func (s *Server) loginKey() string { return "server." + s.Name }

func (s *Server) validateOAuth(p *problems) {
	o := s.OAuth
	if o == nil {
		return
	}
	if s.URL == "" {
		p.add("oauth", "applies only to a url; a command takes its credentials in env")
	}
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			p.add("oauth", "sets the Authorization header itself; remove that from headers, or remove oauth")
		}
	}
	p.oneOf("oauth", o.Grant, grantClientCredentials)
	switch {
	case o.Grant == grantClientCredentials && (o.ClientID == "" || o.ClientSecret == ""):
		p.add("oauth", "grant = %q needs client_id and client_secret", grantClientCredentials)
	case o.ClientSecret != "" && o.ClientID == "":
		p.add("oauth", "client_secret needs client_id")
	}
	for _, scope := range o.Scopes {
		if len(strings.Fields(scope)) != 1 {
			p.add("oauth", `%q is not one scope; list them as in scopes = ["read", "write"]`, scope)
		}
	}
	if o.RedirectURL != "" {
		if err := login.CheckRedirectURL(o.RedirectURL); err != nil {
			p.add("oauth", "redirect_url %v", err)
		}
	}
}

// A LoginError means that a server takes no token that sweep can get without a person.
type LoginError struct {
	Server string
	As     string // whose login, if a goal's credentials name one

	oauth  *OAuth
	reason string
}

func (e *LoginError) Error() string {
	command := "sweep login " + e.Server
	whose := "a login"
	if e.As != "" {
		command += " --as " + e.As
		whose = "the login of " + e.As
	}
	switch {
	case e.oauth == nil:
		return fmt.Sprintf("server %q needs a login; add oauth = true to its block, and run `%s`", e.Server, command)
	case e.oauth.Grant == grantClientCredentials:
		return fmt.Sprintf("server %q turns its client away: %s; check client_id, client_secret and scopes in its oauth",
			e.Server, e.reason)
	}
	// The fix comes first, since a line of progress has no room for the rest.
	return fmt.Sprintf("run `%s`: server %q needs %s, since %s", command, e.Server, whose, e.reason)
}

// An authorizer is an account, with errors that name its server.
type authorizer struct {
	*login.Account
	lack LoginError
	host *Host
}

func (a *authorizer) Send(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	response, err := a.Account.Send(next, request)
	if lacking, ok := errors.AsType[login.TokenError](err); ok {
		refusal, _ := errors.AsType[*login.Refusal](err)
		return nil, toolbox.NoToken(a.explain(lacking), refusal != nil && refusal.OfRequest)
	}
	return response, err
}

func (a *authorizer) explain(err error) error {
	refusal, ok := errors.AsType[*login.Refusal](err)
	if !ok {
		return a.host.secrets.Error(err)
	}
	lack := a.lack
	lack.reason = a.host.Redact(refusal.Reason)
	return &lack
}

// authorizer returns nil for a server without OAuth. All connections of one principal share an account.
func (h *Host) authorizer(s Server, credentials map[string]string) (*authorizer, error) {
	if s.OAuth == nil {
		return nil, nil
	}
	secrets := h.resolver(credentials)
	options := login.Options{
		URL:               secrets.text(s.URL),
		As:                credentials[s.loginKey()],
		ClientID:          strings.TrimSpace(secrets.text(s.OAuth.ClientID)),
		ClientSecret:      strings.TrimSpace(secrets.text(s.OAuth.ClientSecret)),
		Scopes:            s.OAuth.Scopes,
		RedirectURL:       s.OAuth.RedirectURL,
		ClientCredentials: s.OAuth.Grant == grantClientCredentials,
	}
	if secrets.err != nil {
		return nil, secrets.err
	}
	key := fmt.Sprintf("%#v", options)
	options.Hide = func(secret string) {
		if len(secret) >= shortestSecret {
			h.secrets.Add(secret)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.accounts[key] == nil {
		account, err := login.New(options)
		if err != nil {
			return nil, err
		}
		h.accounts[key] = account
	}
	lack := LoginError{Server: s.Name, As: options.As, oauth: s.OAuth}
	return &authorizer{Account: h.accounts[key], lack: lack, host: h}, nil
}

// dial connects to a server, as the principal that credentials name.
func (h *Host) dial(ctx context.Context, s Server, config toolbox.Config, credentials map[string]string) (*toolbox.Conn, error) {
	account, err := h.authorizer(s, credentials)
	if err != nil {
		return nil, err
	}
	if account == nil {
		conn, err := toolbox.Connect(ctx, config)
		if errors.Is(err, toolbox.ErrLoginOffered) {
			err = &LoginError{Server: s.Name}
		}
		return conn, err
	}
	config.Authorizer = account
	conn, err := toolbox.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	// A server may list its tools to anyone, and wrong credentials must show before money is spent.
	if lack, ok := errors.AsType[*LoginError](account.explain(account.Ready(ctx))); ok {
		_ = conn.Close()
		return nil, lack
	}
	return conn, nil
}
