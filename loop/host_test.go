package loop_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

const canary = `canary-plum-71"<é`

func linesIn(t *testing.T, path string) int {
	content, err := os.ReadFile(path)
	must(t, err)
	return bytes.Count(content, []byte("\n"))
}

func caller(tool string, arguments map[string]string, servers ...loop.Server) loop.Definition {
	rule := loop.Rule{Calls: []loop.RuleCall{{Name: "r", Tool: tool, Arguments: arguments}}, Answer: "{{r}}"}
	return loop.Definition{Model: simulation(1, rule), Servers: servers}
}

func TestDefinitionsShareAServerAndItsSetup(t *testing.T) {
	dir := t.TempDir()
	starts, setups := filepath.Join(dir, "starts"), filepath.Join(dir, "setups")
	server := program("s", "counter", "-log", starts, "-needs", setups)
	server.Setup = mcpservers.Command("echo", "-log", setups)
	host := newHost(t, loop.HostOptions{})
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			d := caller("bump", nil, server)
			d.MaxIterations = i + 2
			if _, err := host.Prepare(t.Context(), d, nil); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	same(t, []int{linesIn(t, starts), linesIn(t, setups)}, []int{1, 1})
	agent := prepareOn(t, host, caller("bump", nil, server))
	same(t, finish(t, agent, asked("q")).Answer+finish(t, agent, asked("q")).Answer, "12")
}

func TestAServerThatCannotStartIsTriedOnce(t *testing.T) {
	starts := filepath.Join(t.TempDir(), "starts")
	server := program("s", "exit-at-start", "-log", starts, "TOKEN")
	server.Env = map[string]string{"TOKEN": loop.Secret("TOKEN")}
	host := newHost(t, loop.HostOptions{Secret: secrets(map[string]string{"TOKEN": canary})})
	_, err := host.Prepare(t.Context(), caller("x", nil, server), nil)
	mentions(t, err, `server "s"`, "TOKEN=[redacted] cannot start")
	before := linesIn(t, starts)
	_, err = host.Prepare(t.Context(), caller("y", nil, server), nil)
	same(t, linesIn(t, starts), before)
	failure, _ := errors.AsType[*loop.ServerError](err)
	omits(t, failure.Err, "plum")

	server.Setup = mcpservers.Command("exit-at-start")
	_, err = host.Inspect(t.Context(), server)
	failure, _ = errors.AsType[*loop.ServerError](err)
	same(t, failure.Stage, "setup")
	mentions(t, err, "status 3", "cannot start")
}

func TestInspect(t *testing.T) {
	info, err := newHost(t, loop.HostOptions{}).Inspect(t.Context(), program("s", "paged"))
	must(t, err)
	same(t, []string{info.ProtocolVersion, info.Name, info.Version, info.Tools[4].Shown}, []string{mcpservers.Modern, "test-server", "1.2.3", "tool5"})
}

func TestIsolatedInstancesEachSeeAFreshServer(t *testing.T) {
	server := program("s", "counter")
	server.Isolation = "trial"
	agent := prepare(t, caller("bump", nil, server))
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			in := asked("q")
			if err := agent.Run(t.Context(), in, loop.RunOptions{}); err != nil {
				t.Error(err)
			}
			same(t, in.Answer, "1")
			same(t, in.Elapsed, in.Steps[1].Duration+in.Steps[2].Duration+in.Steps[3].Duration)
		})
	}
	group.Wait()

	in := asked("q")
	must(t, agent.Run(t.Context(), in, loop.RunOptions{KeepServers: true}))
	in.Goal.Turns = append(in.Goal.Turns, "again")
	same(t, finish(t, agent, in).Answer, "2")
}

func TestIsolatedWorkdirIsACopy(t *testing.T) {
	dir := t.TempDir()
	note := filepath.Join(dir, "data", "note")
	must(t, os.Mkdir(filepath.Dir(note), 0o700))
	must(t, os.WriteFile(note, []byte("old"), 0o600))
	server := program("files", "files-in-workdir")
	server.Isolation, server.Workdir = "trial", "data"
	model := newScript(t, calls(`read {"path":"note"}`, `write {"path":"note","text":"new"}`), says("ok"))
	agent, in := prepareOn(t, newHost(t, loop.HostOptions{Dir: dir}), model.agent(server)), asked("q")
	var copied string
	var final []byte
	must(t, agent.Run(t.Context(), in, loop.RunOptions{BeforeCleanup: func(workdirs map[string]string) {
		copied = workdirs["files"]
		final, _ = os.ReadFile(filepath.Join(copied, "note"))
	}}))
	original, _ := os.ReadFile(note)
	same(t, []string{resultsOf(in)[0], string(final), string(original)}, []string{"old", "new", "old"})
	_, err := os.Stat(copied)
	same(t, errors.Is(err, os.ErrNotExist), true)
}

func TestSecretsAreNeverWritten(t *testing.T) {
	server := program("s", "secret-echo")
	server.Env = map[string]string{"TOKEN": loop.Secret("TOKEN")}
	const key = "key-plum-72"
	model := newScript(t, calls(`env {"name":"TOKEN"}`), says("your key is "+key), refuses(401, "invalid_api_key", "bad key "+key+" "+canary))
	d := model.agent(server)
	d.Model.APIKey = loop.Secret("KEY")
	var wire bytes.Buffer
	host := newHost(t, loop.HostOptions{Wire: &wire, Secret: secrets(map[string]string{"TOKEN": canary, "KEY": key})})
	in := asked("first", "second")
	err := prepareOn(t, host, d).Run(t.Context(), in, loop.RunOptions{})
	must(t, host.Close())
	for _, text := range []any{err, saved(t, in), wire.String(), model.sent()} {
		omits(t, text, "plum")
		mentions(t, text, "[redacted]")
	}
	mentions(t, wire.String(), "model m send", "server s receive")
}

func TestASecretThatAStreamSplitsIsNotLogged(t *testing.T) {
	streams := func(parts ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for _, part := range parts {
				fmt.Fprintf(w, `data: {"id":"c","choices":[{"delta":{"content":%s}}]}`+"\n\n", quoted(part))
			}
			fmt.Fprintf(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":%s}`+"\n\ndata: [DONE]\n\n", usualUsage)
		}
	}
	d := newScript(t, streams("it is key-pl", "um-72."), streams("a whole ", "key-plum-72")).agent()
	d.Model.APIKey = loop.Secret("KEY")
	var wire bytes.Buffer
	host := newHost(t, loop.HostOptions{Wire: &wire, Secret: secrets(map[string]string{"KEY": "key-plum-72"})})
	in := finish(t, prepareOn(t, host, d), asked("first", "second"))
	for _, text := range []string{saved(t, in), wire.String()} {
		omits(t, text, "key-pl")
		omits(t, text, "um-72")
	}
	mentions(t, wire.String(), "receive [redacted]: this stream", `{"content":"a whole "}`)
}

func TestAPlaceholderKeyDoesNotSpoilAnswers(t *testing.T) {
	d := newScript(t, says("none")).agent()
	d.Model.APIKey = loop.Secret("KEY")
	host := newHost(t, loop.HostOptions{Secret: secrets(map[string]string{"KEY": "none"})})
	same(t, finish(t, prepareOn(t, host, d), asked("q")).Answer, "none")
}

func TestTheUsualKeyIsOnlyForTheProvidersOwnAddress(t *testing.T) {
	var read []string
	host := newHost(t, loop.HostOptions{Secret: func(name string) (string, bool) {
		read = append(read, name)
		return "", false
	}})
	d := newScript(t, says("ok")).agent()
	must(t, prepareOn(t, host, d).Ready())
	same(t, len(read), 0)
	d.Model.BaseURL = ""
	missing, _ := errors.AsType[*loop.MissingSecretError](prepareOn(t, host, d).Ready())
	same(t, missing, &loop.MissingSecretError{Name: "OPENAI_API_KEY"})
}

func TestEachPrincipalHasItsOwnConnection(t *testing.T) {
	server := program("s", "secret-echo")
	server.Env = map[string]string{"WHO": "I am " + loop.Secret("TOKEN")}
	d := caller("^env$", map[string]string{"name": "WHO"}, server)
	// The values are too short to be removed, so the test can see them.
	host := newHost(t, loop.HostOptions{Secret: secrets(map[string]string{"ALICE": "a", "BOB": "b"})})
	_, err := host.Prepare(t.Context(), d, nil)
	mentions(t, err, "TOKEN is not set")
	for _, who := range []string{"ALICE", "BOB"} {
		in := asked("q")
		in.Goal.Credentials = map[string]string{"TOKEN": who}
		agent, err := host.Prepare(t.Context(), d, in.Goal.Credentials)
		must(t, err)
		same(t, finish(t, agent, in).Answer, "I am "+strings.ToLower(who[:1]))
		stranger := asked("q")
		stranger.Goal.Credentials = map[string]string{"TOKEN": "EVE"}
		mentions(t, agent.Run(t.Context(), stranger, loop.RunOptions{}), "pass its credentials")
	}
}
