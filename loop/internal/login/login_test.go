package login

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// accountWithFile gives an account whose saved login is in a scratch folder, and the path of that.
func accountWithFile(t testing.TB, hide func(string)) (*Account, string) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	a, err := New(Options{URL: "http://127.0.0.1/mcp", Hide: hide})
	if err != nil {
		t.Fatal(err)
	}
	path, err := a.path()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a, path
}

func TestASavedLoginBeyondTheLimitIsRefused(t *testing.T) {
	a, path := accountWithFile(t, func(string) {})
	if err := os.WriteFile(path, make([]byte, maxSavedBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := a.read(); err == nil || !strings.Contains(err.Error(), "4 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestMetadataBeyondTheLimitIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"resource": %q}`, strings.Repeat("x", 1<<20))
	}))
	defer server.Close()
	a, err := New(Options{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	if _, _, err := a.discover(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzSavedLogin(f *testing.F) {
	f.Add([]byte(`{"token_url":"u","auth_style":1,"client_id":"c","client_secret":"s","resource":"r","access_token":"a",` +
		`"refresh_token":"r","expiry":"2030-01-01T00:00:00Z","scopes":["read"],"wanted_scopes":["write"]}`))
	f.Add([]byte(`{"access_token":""}`))
	var hidden []string
	a, path := accountWithFile(f, func(secret string) { hidden = append(hidden, secret) })
	f.Fuzz(func(t *testing.T, file []byte) {
		hidden = nil
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := a.read()
		if _, refused := errors.AsType[*Refusal](err); refused {
			return
		}
		if err != nil {
			t.Fatalf("a person is not told to log in: %v", err)
		}
		for _, secret := range []string{s.AccessToken, s.RefreshToken, s.ClientSecret} {
			if !slices.Contains(hidden, secret) {
				t.Errorf("%q would not be redacted", secret)
			}
		}
	})
}

func FuzzChallenge(f *testing.F) {
	f.Add(`Basic realm="a, b", Bearer error="insufficient_scope", scope="read write", resource_metadata="/m\"x"`)
	f.Fuzz(func(t *testing.T, header string) {
		response := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{challengeHeader: {header}}}
		found := challengeOf(response)
		if found == nil {
			t.Fatal("a 401 asks for no token")
		}
		response.StatusCode = http.StatusForbidden
		if asks := challengeOf(response) != nil; asks != found.stepUp {
			t.Errorf("a 403 asks for a token: %v, and for scopes: %v", asks, found.stepUp)
		}
	})
}
