package convert

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// converted gives the experiment file, on one line, and then the warnings.
func converted(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	e, err := ToExperiment(path, t.TempDir(), environment)
	if err != nil {
		return err.Error()
	}
	return strings.Join(strings.Fields(string(e.Files["sweep.hcl"])), " ") + "\n" + strings.Join(e.Warnings, "\n")
}

func says(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
	if strings.Contains(strings.ToLower(got), "canary") {
		t.Errorf("a secret is in %s", got)
	}
}

func TestSettingsAreCarriedOverOrNamed(t *testing.T) {
	for settings, want := range map[string]string{
		`"disabledTools": ["rm", "a[1]"]`:            `deny_tools = ["s/rm", "s/a\\[1\\]"]`,
		`"excludeTools": ["rm"]`:                     `deny_tools = ["s/rm"]`,
		`"includeTools": ["ls"]`:                     `allow_tools = ["s/ls", "other/*"]`,
		`"includeTools": []`:                         `allow_tools = ["other/*"]`,
		`"tools": ["*"]`:                             `server.other] }`,
		`"tools": {"ls": true}`:                      `not carried over: "tools"`,
		`"timeout": 90`:                              `timeout = "1m30s"`,
		`"timeout": 30000`:                           `timeout = "30s"`,
		`"timeout": "45s"`:                           `timeout = "45s"`,
		`"timeout": 1800`:                            `timeout 1800 is read as seconds`,
		`"timeout": "soon"`:                          `not carried over: "timeout"`,
		`"env": {"TOKEN": "$MY_PAT"}`:                `"TOKEN" = secret("MY_PAT")`,
		`"env": {"A": "%MY_PAT%", "B": "{env:b}"}`:   `"A" = secret("MY_PAT") "B" = secret("b")`,
		`"env": {"PASSWORD": "x$CANARY"}`:            `"PASSWORD" = secret("PASSWORD")`,
		`"env": {"PASSWORD": "$canary_1"}`:           `env PASSWORD starts with $`,
		`"env": {"A": "${UNSET:-1}"}`:                `UNSET is not set`,
		`"args": ["--root=$HOME/a", "$5"]`:           `"--root=/home/me/a", "$5"]`,
		`"args": ["sh", "-c", "A=1; run $A"]`:        `"A=1; run $A"]`,
		`"oauth": {"secret": "canary"}, "trust": 1`:  `server "s": not carried over: "oauth", "trust"`,
		`"headers": {"A": "canary"}, "type": "ws"`:   `not carried over: "headers", "type"`,
		`"autoApprove": [], "environment": "canary"`: `not carried over: "environment"`,
	} {
		text := `{"mcpServers": {"s": {"command": "run", ` + settings + `}, "other": {"command": "x"}}}`
		says(t, converted(t, "mcp.json", text), want)
	}
}

func TestOtherClientsFiles(t *testing.T) {
	says(t, converted(t, ".gemini/settings.json", `{"mcp": {"excluded": ["s"]}, "theme": "dark", "mcpServers":
		{"s": {"httpUrl": "http://127.0.0.1/?$top=1", "headers": {"Authorization": "Bearer $PAT"}, "timeout": 500}}}`),
		`timeout = "500ms"`, `"Bearer ${secret("PAT")}"`, `?$top=1"`, `and not "mcp.excluded", "theme"`)
	says(t, converted(t, "opencode.json",
		`{"mcp": {"s": {"type": "local", "command": ["run", "a b"], "environment": {"A": "1"}}}}`),
		`command = ["run", "a b"] env = { "A" = "1" }`)
	says(t, converted(t, "config.yaml", "mcpServers:\n  - name: s\n"), "YAML is not read")
}

func TestCodexsTOML(t *testing.T) {
	const config = `model = "gpt-5.6"
[mcp_servers.web]
url = "http://127.0.0.1/mcp"
bearer_token_env_var = "WEB_TOKEN"
env_http_headers = { X-Team = "TEAM" }
disabled_tools = ["post"]

[mcp_servers.docs]
command = "run"
args = ['C:\docs', 8080]
env_vars = ["REGION"]
enabled_tools = ["search"]
tool_timeout_sec = 1.5
startup_timeout_sec = 20

[mcp_servers.docs.env]
WEB_TOKEN = "canary-canary"
`
	for _, name := range []string{"config.toml", "codex.txt"} {
		says(t, converted(t, name, "\ufeff"+strings.ReplaceAll(config, "\n", "\r\n")),
			`"Authorization" = "Bearer ${secret("WEB_TOKEN")}" "X-Team" = secret("TEAM")`,
			`["run", "C:\\docs", "8080"] env = { "REGION" = secret("REGION") "WEB_TOKEN" = secret("WEB_TOKEN_2") }`,
			`timeout = "1.5s"`, `servers = [server.web, server.docs]`,
			`allow_tools = ["web/*", "docs/search"] deny_tools = ["web/post"]`,
			`server "docs": not carried over: "startup_timeout_sec"`, `and not "model"`)
	}
	says(t, converted(t, "config.toml", "[mcp_servers.a]\ntoken = canary\n"), "line 2: this is not valid TOML")
}

func TestMaveriksUnknownSettingsAreNamed(t *testing.T) {
	keys := unreadKeys[maverikConfig]([]byte(`{"agents": [{"id": "a", "temperature": 1}, {"temperature": 0}], "x": 1}`))
	says(t, strings.Join(keys, " ")+".", "agents.temperature x.")
}
