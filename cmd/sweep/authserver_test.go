package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// A guarded is a server on the official Go SDK, behind an authorization server whose refresh tokens work once.
type guarded struct {
	*httptest.Server

	mu        sync.Mutex
	person    string           // who is at the browser
	grants    map[string]grant // by code, access token or refresh token
	secrets   []string
	renewals  int
	outage    int // so many token requests fail
	openLists bool
}

type grant struct{ kind, person, scope, challenge string }

const (
	robotID     = "robot"
	robotSecret = "robot-secret-1234"
)

func newGuarded(t *testing.T) *guarded {
	g := &guarded{person: "me", grants: map[string]grant{}}
	tools := mcp.NewServer(&mcp.Implementation{Name: "guarded", Version: "1"}, nil)
	for _, name := range []string{"whoami", "erase"} {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
		tools.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := r.Extra.Header.Get("Person") + " with " + r.Extra.Header.Get("Authorization")
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	served := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools },
		&mcp.StreamableHTTPOptions{Stateless: true})
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if g.admits(w, r) {
			served.ServeHTTP(w, r)
		}
	})
	mux.HandleFunc("/.well-known/oauth-protected-resource/mcp", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, 200, `{"resource":"%s/mcp","authorization_servers":[%[1]q],"scopes_supported":["read"]}`, g.URL)
	})
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, 200, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, g.URL)
	})
	mux.HandleFunc("POST /register", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, 201, `{"client_id":"new","token_endpoint_auth_method":"none"}`)
	})
	mux.HandleFunc("GET /authorize", g.authorize)
	mux.HandleFunc("POST /token", g.token)
	g.Server = httptest.NewServer(mux)
	t.Cleanup(g.Close)
	return g
}

func replyJSON(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, format, args...)
}

func (g *guarded) locked(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *guarded) issue(kind string, of grant) string {
	secret := kind + "-" + rand.Text()
	of.kind = kind
	g.grants[secret] = of
	g.secrets = append(g.secrets, secret)
	return secret
}

// end makes every token of these kinds void.
func (g *guarded) end(kinds ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for secret, of := range g.grants {
		if slices.Contains(kinds, of.kind) {
			delete(g.grants, secret)
		}
	}
}

func (g *guarded) admits(w http.ResponseWriter, r *http.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	of := g.grants[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	challenge := fmt.Sprintf(`Bearer resource_metadata="%s/.well-known/oauth-protected-resource/mcp"`, g.URL)
	switch {
	case g.openLists && r.Header.Get("Mcp-Method") != "tools/call":
		return true
	case of.kind != "access":
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case !strings.Contains(of.scope, "read"),
		r.Header.Get("Mcp-Name") == "erase" && !strings.Contains(of.scope, "write"):
		w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		r.Header.Set("Person", of.person)
		return true
	}
	return false
}

func (g *guarded) authorize(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	asked := r.URL.Query()
	answer := url.Values{"state": {asked.Get("state")}, "error": {"access_denied"}}
	if g.person != "" {
		code := g.issue("code", grant{person: g.person, scope: asked.Get("scope"), challenge: asked.Get("code_challenge")})
		answer = url.Values{"state": {asked.Get("state")}, "code": {code}}
	}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

func (g *guarded) token(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.outage > 0 {
		g.outage--
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	presented := r.FormValue("code") + r.FormValue("refresh_token")
	of := g.grants[presented]
	delete(g.grants, presented)
	var good bool
	switch r.FormValue("grant_type") {
	case "authorization_code":
		good = of.kind == "code" && of.challenge == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	case "refresh_token":
		good = of.kind == "refresh"
		g.renewals++
	case "client_credentials":
		id, secret, _ := r.BasicAuth()
		good = id == robotID && secret == robotSecret
		of = grant{person: id, scope: r.FormValue("scope")}
		g.renewals++
	}
	if !good || r.FormValue("resource") != g.URL+"/mcp" {
		replyJSON(w, 400, `{"error":"invalid_grant","error_description":"%s is no good"}`, presented)
		return
	}
	replyJSON(w, 200, `{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":3600}`,
		g.issue("access", of), g.issue("refresh", of))
}

func (g *guarded) block(oauth string) string {
	return fmt.Sprintf("server \"desk\" {\n  url = \"%s/mcp\"\n  oauth = %s\n}\n", g.URL, oauth)
}
