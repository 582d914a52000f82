package provider_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestWhereEachProviderWantsItsKey(t *testing.T) {
	const azure = "https://mine.openai.azure.com/openai/v1"
	for _, test := range []struct{ format, baseURL, version, want string }{
		{"openai", "", "", "Authorization: Bearer "},
		{"openai", azure, "", "Api-Key: "},
		{"openai-responses", azure, "", "Api-Key: "},
		{"anthropic", "", "", "Authorization: Bearer "},
		{"anthropic", "", "2023-06-01", "X-Api-Key: "},
		{"gemini", "", "", "X-Goog-Api-Key: "},
	} {
		header := specs[test.format].KeyHeader(test.baseURL, test.version)
		if got := header.Name + ": " + header.Prefix; got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestAModelsOwnHeaderReplacesTheKey(t *testing.T) {
	options := provider.EndpointOptions{
		Auth:    provider.Key{Header: provider.Bearer, Value: "another-key"},
		Headers: map[string]string{"authorization": "Bearer " + fakeapi.Key},
	}
	m := newModel(t, options, func(int, fakeapi.Request) fakeapi.Reply { return pass })
	if err := m.send("q"); err != nil {
		t.Error(err)
	}
}

// A signer makes a new signature over a header for each attempt.
type signer struct{ made []string }

func (s *signer) Authenticate(request *http.Request) (provider.Renewal, error) {
	s.made = append(s.made, fmt.Sprintf("signed-%s-%d", request.Header.Get("X-Team"), len(s.made)))
	request.Header.Set("X-Signature", s.made[len(s.made)-1])
	return keyFor("openai").Authenticate(request)
}

func (s *signer) Secrets() []string { return s.made }

func TestAuthenticationComesLastOnEachAttempt(t *testing.T) {
	virtual(t, "signed", func(t *testing.T) {
		var seen []string
		options := provider.EndpointOptions{Auth: &signer{}, Headers: map[string]string{"X-Team": "red"}}
		m := newModel(t, options, func(n int, r fakeapi.Request) fakeapi.Reply {
			seen = append(seen, r.Header.Get("X-Signature"))
			return fakeapi.Reply{Status: []int{503, 400}[n-1], Text: r.Header.Get("X-Signature")}
		})
		err := m.send("q")
		if !slices.Equal(seen, []string{"signed-red-0", "signed-red-1"}) {
			t.Errorf("the server saw %q", seen)
		}
		if err == nil || !strings.Contains(err.Error(), "[redacted]") || strings.Contains(err.Error(), "signed-") {
			t.Errorf("the error is %v", err)
		}
	})
}
