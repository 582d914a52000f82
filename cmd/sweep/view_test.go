package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestViewFollowsAnApplyAndNeverBlocksOne(t *testing.T) {
	t.Parallel()
	g := newGate(3, yes)
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", g.serve))+suite(5, "")+experiment("", ""))
	view := p.start("view")
	eventually(t, "it is serving", func() bool { return strings.HasSuffix(view.stdout.String(), "/\n") })
	get := func(path, host string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(view.stdout.String())+path, nil)
		p.check(err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		p.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		p.check(err)
		return response.StatusCode, string(body)
	}

	apply := p.start("apply", "--yes", "--concurrency", "1")
	g.waitUntilItHolds(t, 1)
	_, progress := get("progress", "")
	equal(t, progress, strings.Contains(progress, `"running":true`) && strings.Contains(progress, `"total":5`), true)
	status, page := get("", "")
	equal(t, "the page during the apply", status == http.StatusOK && strings.Contains(page, "may still be going on"), true)
	status, _ = get("", "sweep.example.com")
	equal(t, "status for a foreign host", status, http.StatusForbidden)

	apply.kill()
	g.open()
	p.apply(0)
	_, progress = get("progress", "")
	equal(t, progress, strings.Contains(progress, `"running":true`), false)
	p.apply(0, "--fresh")
	_, later := get("progress", "")
	var before, after struct{ Version string }
	p.check(json.Unmarshal([]byte(progress), &before))
	p.check(json.Unmarshal([]byte(later), &after))
	equal(t, "an apply between two polls is seen", before.Version != after.Version, true)
	_, page = get("", "")
	equal(t, "the page has the version", strings.Contains(page, `"version":"`+after.Version+`"`), true)
	p.check(view.Process.Signal(os.Interrupt))
	view.ends(0)
}
