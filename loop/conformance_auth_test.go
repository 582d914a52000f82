//go:build integration && unix

package loop_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// actAsAuthorizingClient does what a user does: it runs an agent, and logs in whenever it is told to.
// The suite judges the requests. Some scenarios want a login to fail.
func actAsAuthorizingClient(t *testing.T, scenario, url string) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	server := loop.Server{Name: "suite", URL: url, OAuth: conformanceOAuth(t, scenario)}
	model := fakeapi.New(t, "openai", func(request fakeapi.Request) fakeapi.Reply {
		if request.Last().Role != "user" || len(request.Tools) == 0 {
			return fakeapi.Reply{Text: "done"}
		}
		return fakeapi.Reply{Calls: conformanceCalls(t, request.Tools)}
	})
	const maxLogins = 3
	for logins := 0; ; logins++ {
		host := loop.NewHost(loop.HostOptions{Secret: func(string) (string, bool) { return fakeapi.Key, true }})
		t.Cleanup(func() { _ = host.Close() })
		agent, err := host.Prepare(t.Context(), loop.Definition{
			Model:   loop.Model{Provider: "openai", ID: "scripted", BaseURL: model.URL, APIKey: loop.Secret("KEY")},
			Servers: []loop.Server{server},
		}, nil)
		if err == nil {
			err = agent.Run(t.Context(), &loop.Instance{Goal: loop.Goal{Turns: []string{"Use your tools."}}}, loop.RunOptions{})
		}
		if _, lacking := errors.AsType[*loop.LoginError](err); lacking && logins < maxLogins {
			if _, err = host.Login(t.Context(), server, loop.LoginOptions{Show: visit(t)}); err == nil {
				continue
			}
		}
		if (err != nil) != mustNotLogIn(scenario) {
			t.Errorf("the run ended with the error %v", err)
		}
		return
	}
}

func mustNotLogIn(scenario string) bool {
	switch strings.TrimPrefix(scenario, "auth/") {
	case "scope-retry-limit", "resource-mismatch", "metadata-issuer-mismatch",
		"iss-supported-missing", "iss-wrong-issuer", "iss-unexpected", "iss-normalized":
		return true
	}
	return false
}

func conformanceOAuth(t *testing.T, scenario string) *loop.OAuth {
	var oauth loop.OAuth
	if text := os.Getenv("MCP_CONFORMANCE_CONTEXT"); text != "" {
		if err := json.Unmarshal([]byte(text), &oauth); err != nil {
			t.Fatal(err)
		}
	}
	oauth.RedirectURL = "http://127.0.0.1:0/callback" // scenarios run side by side
	switch scenario {
	case "auth/basic-cimd":
		oauth.ClientID = "https://conformance-test.local/client-metadata.json"
	case "auth/client-credentials-basic":
		oauth.Grant = "client_credentials"
	}
	return &oauth
}

// visit is a browser.
func visit(t *testing.T) func(string) {
	return func(address string) {
		page, err := http.Get(address)
		if err != nil {
			t.Error(err)
			return
		}
		_ = page.Body.Close()
	}
}
