//go:build integration && unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestALoginToThePythonSDKLastsAcrossAnExpiry(t *testing.T) {
	t.Parallel()
	var printed, logged syncBuffer
	python := filepath.Join(os.Getenv("SWEEP_TEST_TOOLS"), "mcp-python/bin/python")
	server := exec.CommandContext(t.Context(), python, "../../loop/testdata/mcpservers/python_oauth_server.py")
	server.Stdout = &printed
	server.Stderr = &logged
	if err := server.Start(); err != nil {
		t.Fatalf("%v (the SDK is installed in SWEEP_TEST_TOOLS by .ci/install/mcp.sh)", err)
	}
	t.Cleanup(func() {
		_ = server.Wait()
		if t.Failed() {
			t.Log(logged.String())
		}
	})
	eventually(t, "the server listens", func() bool { return strings.Contains(printed.String(), "\n") })
	address := strings.TrimSpace(printed.String())

	// The model holds its first replies until the server refuses the newest token.
	var expiry sync.Once
	block := fmt.Sprintf("server \"desk\" {\n url = %q\n oauth = true\n}\n", address)
	p, fake := deskProject(t, block, func(r fakeapi.Request) fakeapi.Reply {
		expiry.Do(func() {
			issued := strings.Fields(printed.String())
			eventually(t, "the token expires", func() bool { return refuses(address, issued[len(issued)-2]) })
		})
		return calling("whoami", "{}")(r)
	})
	p.logIn(0, false).says("It has 1 tool.")
	run := p.run(0, "apply", "--yes", "--json", "--concurrency", "16", "--debug-wire=wire.log")
	equal(t, "passes", run.experiment().Variants[0].Passed, 16)
	equal(t, "requests", len(fake.Requests()), 32)
	for _, record := range p.records() {
		equal(t, "the answer", record.Answer, "yes [redacted]")
	}
	equal(t, "it was refreshed", strings.Count(printed.String(), "access-") > 1, true)
	p.wantNone(strings.Fields(printed.String())[1:], run.stdout.String(), run.stderr.String())
}

func refuses(address, token string) bool {
	request, _ := http.NewRequest(http.MethodPost, address, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusUnauthorized
}
