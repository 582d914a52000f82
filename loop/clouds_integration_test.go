//go:build integration

package loop_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/offline"
)

// A cloudCall is one request, as testdata/clouds/sdks.py reads it.
type cloudCall struct {
	Provider    string       `json:"provider"`
	Platform    string       `json:"platform"`
	ID          string       `json:"id"`
	Region      string       `json:"region"`
	Project     string       `json:"project"`
	APIKey      string       `json:"api_key"`
	APIVersion  string       `json:"api_version"`
	ServiceTier string       `json:"service_tier"`
	Runtime     bool         `json:"runtime"`
	Stream      bool         `json:"stream"`
	Sent        fakeapi.Sent `json:"sent"`
}

func cloudCalls() []cloudCall {
	const (
		key       = fakeapi.Key
		responses = "openai-responses"
		profile   = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
		arn       = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc123"
	)
	byPlatform := map[string][]cloudCall{
		"bedrock": {
			{Provider: "anthropic", ID: profile, Region: "us-east-1", Runtime: true},
			{Provider: "anthropic", ID: profile, Region: "us-east-1", Runtime: true, Stream: true},
			{Provider: "anthropic", ID: profile, Region: "us-east-1", Runtime: true, APIKey: key},
			{Provider: "anthropic", ID: arn, Region: "eu-west-1", Runtime: true},
			{Provider: "anthropic", ID: "anthropic.claude-opus-5-5", Region: "us-east-1"},
			{Provider: "anthropic", ID: "anthropic.claude-opus-5-5", Region: "us-east-1", APIKey: key, Stream: true},
			{Provider: "openai", ID: "openai.gpt-oss-120b", Region: "us-west-2", ServiceTier: "flex"},
			{Provider: "openai", ID: "openai.gpt-oss-120b-1:0", Region: "us-west-2", Runtime: true},
			{Provider: responses, ID: "openai.gpt-6-sol", Region: "us-east-2"},
			{Provider: responses, ID: "openai.gpt-6-sol", Region: "us-east-2", APIKey: key},
		},
		"vertex": {
			{Provider: "anthropic", ID: "claude-opus-5-5", Region: "global"},
			{Provider: "anthropic", ID: "claude-opus-5-5", Region: "eu"},
			{Provider: "anthropic", ID: "claude-haiku-4-5@20251001", Region: "us-east5", Stream: true},
			{Provider: "gemini", ID: "gemini-3.5-flash", Region: "global"},
			{Provider: "gemini", ID: "gemini-3.5-flash", Region: "us"},
			{Provider: "gemini", ID: "gemini-3.5-flash", Region: "europe-west4", Stream: true},
			{Provider: responses, ID: "gpt-6-sol", Region: "global"},
		},
		"azure": {
			{Provider: "openai", ID: "mine", APIVersion: "2024-10-21", APIKey: key},
			{Provider: "openai", ID: "mine", APIVersion: "2024-10-21"},
			{Provider: responses, ID: "mine", APIVersion: "2025-04-01-preview", APIKey: key},
			{Provider: "openai", ID: "mine", ServiceTier: "priority"},
			{Provider: responses, ID: "mine", APIVersion: "preview", APIKey: key},
			{Provider: responses, ID: "mine", ServiceTier: "flex"},
			{Provider: "anthropic", ID: "claude-opus-5-5", APIKey: key},
			{Provider: "anthropic", ID: "claude-opus-5-5", Stream: true},
		},
	}
	var all []cloudCall
	for _, platform := range []string{"bedrock", "vertex", "azure"} {
		for _, call := range byPlatform[platform] {
			call.Platform = platform
			if platform != "bedrock" {
				call.Project = fakeapi.CloudProject
			}
			all = append(all, call)
		}
	}
	return all
}

func (c cloudCall) run(t *testing.T, host *loop.Host, baseURL string) {
	t.Helper()
	d := loop.Definition{
		Model: loop.Model{
			Provider: c.Provider, Platform: c.Platform, ID: c.ID, Region: c.Region, Project: c.Project,
			APIKey: c.APIKey, APIVersion: c.APIVersion, BaseURL: baseURL,
		},
		System: "Be brief.", MaxOutputTokens: 100, ServiceTier: c.ServiceTier,
		Servers: []loop.Server{{Name: "bins", Tools: []loop.FixtureTool{{
			Name: "lookup", Description: "Finds a bin.", Expr: "1",
			InputSchema: json.RawMessage(`{"type":"object","properties":{"bin":{"type":"string"}}}`),
		}}}},
	}
	if c.Stream {
		d.ExtraBody = json.RawMessage(`{"stream":true}`)
	}
	same(t, finish(t, prepareOn(t, host, d), asked("Où est la clé ?")).Answer, "In bin 7.")
}

// inMemory hands each request to a handler, and notes its address. Nothing is dialled.
type inMemory struct {
	handler http.Handler
	address string
}

func (m *inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	m.address = request.URL.String()
	reply := httptest.NewRecorder()
	m.handler.ServeHTTP(reply, request.Clone(request.Context()))
	return reply.Result(), nil
}

type sdkResult struct{ Answer, Address, Signed string }

func runSDKs(t *testing.T, url string, calls []cloudCall) []sdkResult {
	t.Helper()
	work, err := json.Marshal(map[string]any{"url": url, "calls": calls})
	must(t, err)
	python := filepath.Join(os.Getenv("SWEEP_TEST_TOOLS"), "clouds", "bin", "python")
	command := exec.CommandContext(t.Context(), python, "testdata/clouds/sdks.py")
	command.Stdin, command.Stderr = bytes.NewReader(work), os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v (.ci/install/clouds.sh installs the SDKs)", err)
	}
	var results []sdkResult
	must(t, json.Unmarshal(output, &results))
	return results
}

var (
	// aboutTheClient are the headers in which a client describes itself and its connection.
	aboutTheClient = regexp.MustCompile(`^(User-Agent|Accept|Accept-Encoding|Connection|Content-Length|X-Stainless-.*|X-Goog-Api-Client)$`)
	signature      = regexp.MustCompile(`/\d{8}/(.*), SignedHeaders=.*`)
)

// comparableHeader leaves out what differs between any two signed requests: the time, and what is hashed.
func comparableHeader(header http.Header) map[string]string {
	kept := map[string]string{}
	for name := range header {
		switch {
		case name == "X-Amz-Date" || name == "X-Amz-Content-Sha256":
			kept[name] = fmt.Sprint(len(header.Get(name)), " characters")
		case !aboutTheClient.MatchString(name):
			kept[name] = signature.ReplaceAllString(header.Get(name), "/DAY/$1")
		}
	}
	return kept
}

func parsedJSON(t *testing.T, text string) (value any) {
	t.Helper()
	text = strings.ReplaceAll(text, "parameters_json_schema", "parametersJsonSchema") // Google takes either
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestRequestsToCloudsAgreeWithTheVendorsSDKs(t *testing.T) {
	offline.Run(t, func(t *testing.T) {
		for name, value := range fakeapi.CloudAccounts(t, func() (string, int) { return "ya29.fake-for-tests", 3600 }) {
			t.Setenv(name, value)
		}
		t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "fake-payer")
		answer := func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "In bin 7."} }
		cloud := fakeapi.NewCloud(t, nil, answer)
		host := newHost(t, loop.HostOptions{Secret: os.LookupEnv})
		calls := cloudCalls()
		for i, call := range calls {
			call.run(t, host, cloud.URL)
			calls[i].Sent = cloud.Sent()[i]
		}
		results := runSDKs(t, cloud.URL, calls)
		if sent := len(cloud.Sent()); sent != 2*len(calls) {
			t.Fatalf("%d requests were sent for %d calls by each side", sent, len(calls))
		}

		unsent := &inMemory{handler: fakeapi.NewCloud(t, nil, answer)}
		host.UseTransport(unsent)
		for i, call := range calls {
			t.Run(fmt.Sprint(i, " ", call.Platform, " ", call.Provider), func(t *testing.T) {
				ours, theirs := call.Sent, cloud.Sent()[len(calls)+i]
				same(t, results[i].Answer, "In bin 7.")
				same(t, ours.URI, theirs.URI)
				same(t, comparableHeader(ours.Header), comparableHeader(theirs.Header))
				same(t, parsedJSON(t, ours.Body), parsedJSON(t, theirs.Body))
				if call.Platform == "bedrock" && call.APIKey == "" {
					same(t, ours.Header.Get("Authorization"), results[i].Signed)
				}

				call.run(t, host, "")
				origin := strings.Join(strings.Split(results[i].Address, "/")[:3], "/")
				same(t, unsent.address, origin+theirs.URI)
			})
		}
	})
}
