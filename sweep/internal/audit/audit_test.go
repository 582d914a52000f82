package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
)

func TestTheNetworkIsAsStated(t *testing.T) {
	for _, c := range []struct {
		command, setting string
		own              *loop.Sandbox
		want             bool
	}{
		{"npx -y pkg", "auto", nil, true},
		{"/opt/bin/uvx pkg", "auto", nil, true},
		{"node server.js", "auto", nil, false},
		{"npx pkg", "auto", &loop.Sandbox{}, false},
		{"node server.js", "auto", &loop.Sandbox{Network: true}, true},
		{"npx pkg", "off", &loop.Sandbox{Network: true}, false},
		{"node server.js", "on", nil, true},
	} {
		s := Confinement{Engine: "bubblewrap", Network: c.setting}.apply(loop.Server{Command: strings.Fields(c.command), Sandbox: c.own})
		if s.Sandbox.Network != c.want || s.Sandbox.Engine != "bubblewrap" {
			t.Errorf("%+v: got %+v", c, s.Sandbox)
		}
	}
}

func TestAPackageThatCannotBeHadFailsAtInstall(t *testing.T) {
	for stderr, want := range map[string]string{"npm error code E404": "install", "× No solution found when resolving": "install", "TypeError: x": "start"} {
		failure := &loop.ServerError{Stage: "start", Err: errors.New(stderr)}
		if stage, _ := diagnose(loop.Server{Command: []string{"npx", "pkg"}}, failure); stage != want {
			t.Errorf("%s: got %s, want %s", stderr, stage, want)
		}
	}
}

func TestFileNamesDoNotDependOnTheOrder(t *testing.T) {
	one, other := fileNames([]string{"Git", "git", "index"}), fileNames([]string{"index", "git", "Git"})
	if fmt.Sprint(one) != fmt.Sprint([]string{other[2], "git", other[0]}) {
		t.Errorf("%q, but %q", one, other)
	}
}

func FuzzExampleOf(f *testing.F) {
	f.Add(string(defaultContract))
	f.Add(`{"type":"array","minItems":9,"items":{"anyOf":[{"type":"integer","minimum":3}]}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if example := exampleOf(json.RawMessage(schema), 0); !json.Valid([]byte(asTemplate(string(example)))) {
			t.Errorf("got %s", example)
		}
	})
}
