package convert

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

func environment(name string) string {
	return map[string]string{"SET": "value", "HOME": "/home/me"}[name]
}

func parseServers(text, workspace string, getenv func(string) string) (*List, error) {
	return (&converter{workspace: workspace, getenv: getenv}).parseServers(text, "mcp.json")
}

func entryOf(t *testing.T, server string) (*List, string) {
	t.Helper()
	list, err := parseServers(`{"mcpServers": {"s": `+server+`}}`, "/project", environment)
	if err != nil {
		t.Fatal(err)
	}
	s := list.Entries[0].Server
	return list, fmt.Sprint(s.Command, s.Env, s.URL, s.Headers)
}

const oneServer = `{"notes": {"command": "run", "args": ["café", 8080,], /* why */ "env": {"A": true, "B": null}}}`

var forms = []string{
	`{"globalShortcut": "", "mcpServers": ` + oneServer + `}`,
	"// VS Code\n{\"inputs\": [], \"servers\": " + oneServer + ",\n}\n// the end",
	`{"editor.fontSize": 12, "mcp": {"servers": ` + oneServer + `}}`,
	oneServer,
}

func TestEveryClientsFormIsReadHoweverItIsSaved(t *testing.T) {
	for _, form := range forms {
		windows := strings.ReplaceAll(form, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{form, "\ufeff" + windows, wide, strings.ReplaceAll(windows, "é", "\xe9")} {
			path := filepath.Join(t.TempDir(), "mcp.json")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			list, err := ReadServers(path, environment)
			if err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			if e := list.Entries[0]; len(list.Entries) != 1 || fmt.Sprint(e.Name, e.Server.Command, e.Server.Env) != "notes[run café 8080] map[A:true]" {
				t.Errorf("%q gave %+v", text, list.Entries)
			}
		}
	}
}

func TestSecretsAreTakenOutAndPutBackUnchanged(t *testing.T) {
	const random = "canary7Qx2Lm9Zp4Rt6Vb8Nc"
	for _, server := range []string{
		`{"command": "x", "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "canary"}}`,
		`{"command": "x", "env": {"AWS_ACCESS_KEY_ID": "canary", "clientSecret": "canary two"}}`,
		`{"command": "x", "env": {"WHATEVER": "canary-plum-71"}}`,
		`{"command": "x", "env": {"DATABASE_URL": "postgres://me:can@ry-canary@db/x"}}`,
		`{"command": "x", "env": {"DSN": "Server=db;Password=canary;Pooling=true"}}`,
		`{"command": "x", "env": {"HEADERS": "{\"Authorization\": \"Bearer canary\"}"}}`,
		`{"command": "x", "args": ["--api-key", "canary", "--token=canary2", "-e", "API_KEY=canary3"]}`,
		`{"command": "x", "args": ["--header", "Authorization: Bearer canary", "--header", "X-Api-Key:canary2"]}`,
		`{"command": "x", "args": ["--config", "{\"apiKey\":\"canary\"}", "ghp_canaryaaaaaaaaaaaaaaaa", "` + random + `"]}`,
		`{"command": "sh", "args": ["-c", "TOKEN='canary one' run --password canary2"]}`,
		`{"url": "https://example.test/mcp?profile=a&api_key=canary"}`,
		`{"url": "https://example.test/s/` + random + `/mcp"}`,
		`{"url": "https://canarytoken@example.test/mcp"}`,
		`{"url": "https://example.test", "headers": {"Authorization": "Basic canary==", "Cookie": "a=canary; b=2", "X-Odd": "canary-9x"}}`,
	} {
		list, shown := entryOf(t, server)
		if strings.Contains(shown, "canary") || list.Entries[0].Problem != "" {
			t.Errorf("%s gave %s %s", server, shown, list.Entries[0].Problem)
		}
		var source struct {
			Command, URL string
			Args         []string
			Env, Headers map[string]string
		}
		if err := json.Unmarshal([]byte(server), &source); err != nil {
			t.Fatal(err)
		}
		secret := list.Secrets(func(string) (string, bool) { return "", false })
		restored := reference().ReplaceAllStringFunc(shown, func(match string) string {
			value, _ := secret(SecretNames(match)[0])
			return value
		})
		if want := fmt.Sprint(append(strings.Fields(source.Command), source.Args...), source.Env, source.URL, source.Headers); restored != want {
			t.Errorf("the server would get %s, not %s", restored, want)
		}
	}
}

func TestSettingsAreNotSecrets(t *testing.T) {
	list, shown := entryOf(t, `{"command": "npx", "args": ["-y", "@acme/server-postgres-mcp@2026.8.31", "--no-auth", "data", "--max-tokens", "4096", "/srv/a1b2c3d4e5f6a7b8c9d0e1/x"],
		"env": {"AWS_REGION": "eu-west-1", "LOG": "debug", "TOKEN_FILE": "/run/t", "MODEL": "gpt-4o-mini", "USE_AUTH": "false", "PORT": "8080"}}`)
	if len(list.Variables) > 0 {
		t.Errorf("got %s", shown)
	}
}

func TestSubstitutions(t *testing.T) {
	for text, want := range map[string]string{
		"${A}-${env:b}": "${secret:A}-${secret:b}", "${input:api-key}": "${secret:INPUT_API_KEY}", "${SET:-x}": "${secret:SET}", "${UNSET:-x}": "x",
		"${workspaceFolder}/d": "/project/d", "${userHome}": "/home/me", "${env:HOME}/d": "/home/me/d", "$A $a ${ } 100%": "${secret:A} $a ${ } 100%", "--key=<YOUR_KEY>": "--key=${secret:S_KEY}",
	} {
		list, _ := entryOf(t, fmt.Sprintf(`{"command": "x", "args": [%q]}`, text))
		if got := list.Entries[0].Server.Command[1]; got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
		for _, variable := range list.Variables {
			if variable.Value != "" {
				t.Errorf("%s: %s has a value", text, variable.Name)
			}
		}
	}
}

func TestOneServersSecretNeverReachesAnother(t *testing.T) {
	list, err := parseServers(`{"a": {"command": "x", "env": {"TOKEN": "first"}}, "b": {"command": "x", "env": {"TOKEN": "second"}},
		"c": {"command": "x", "env": {"TOKEN": "${TOKEN}"}}, "d": {"command": "x", "env": {"TOKEN": "${TOKEN_2}"}}}`, "/", environment)
	if err != nil {
		t.Fatal(err)
	}
	secret := list.Secrets(func(name string) (string, bool) { return "$" + name, true })
	for i, want := range []string{"first", "second", "$TOKEN", "$TOKEN_2"} {
		if got, _ := secret(SecretsOf(list.Entries[i].Server)[0]); got != want {
			t.Errorf("server %d gets %q, want %q", i, got, want)
		}
	}
}

func TestMistakesAreNamedWithoutQuotingTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"{\"mcpServers\": {\n\"a\": {\"env\": {\"KEY\": canary}}}}": "line 2",
		`{"mcpServers": {"a": {"command": "C:\canary"}}}`:           `write \ as \\`,
		`{"mcpServers": {}}`: "no servers", `[1]`: "no servers", ``: "empty", "```json\n{}\n```": "Markdown",
		`{"servers": {"a": {"command": "x"}, "a": {"command": "y"}}}`: "two servers",
		strings.Repeat("[", 1<<20):                                    "more than",
		strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000):     "too deeply",
	} {
		if _, err := parseServers(text, "/", environment); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
	for server, want := range map[string]string{
		`{"command": "x", "args": "canary"}`: `"args" cannot hold`, `{}`: "command", `"canary"`: "write an object",
		`{"url": "ftp://host"}`: "url", `{"command": "x", "cwd": "${ELSEWHERE}"}`: "cwd",
	} {
		if list, _ := entryOf(t, server); !strings.Contains(list.Entries[0].Problem, want) || strings.Contains(list.Entries[0].Problem, "canary") {
			t.Errorf("%s: got %q, want %q", server, list.Entries[0].Problem, want)
		}
	}
}

func FuzzServers(f *testing.F) {
	for _, form := range forms {
		f.Add(form)
	}
	f.Add(`{"a b": {"command": "x y", "env": {"TOKEN": "$${input:k}", "U": "a://b:cccc@d?key=eeee"}}, "c": {"url": "http://h/${X}", "headers": {"K": "Bearer abcd"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := parseServers(text, "/nowhere", environment)
		if err != nil {
			return
		}
		if e, err := list.toExperiment("."); err == nil {
			if _, problems := hclsyntax.ParseConfig(e.Files["sweep.hcl"], "sweep.hcl", hcl.InitialPos); problems.HasErrors() {
				t.Errorf("%v in:\n%s", problems, e.Files["sweep.hcl"])
			}
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, text := range []string{"${a}", "$${a}", "%{if}", "%%{", "a$", "\\\"\r\n\t\u2028", "é\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		expression, problems := hclsyntax.ParseExpression([]byte(quote(text)), "", hcl.InitialPos)
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		if value, problems := expression.Value(nil); problems.HasErrors() || value.AsString() != norm.NFC.String(text) {
			t.Errorf("%s is %#v, not %q", quote(text), value, text)
		}
	})
}
