package config

import (
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
)

const canary = "canary-plum-71"

func TestSecretsSurviveBeingPassedAround(t *testing.T) {
	f := files{".env": "TOKEN=" + canary, "a.hcl": `
locals { auth = merge({ A = "Bearer ${secret("TOKEN")}" }, { B = format("x%sy", secret("TOKEN")), C = "$${secret:TOKEN}" }) }
server "s" {
  url     = "http://127.0.0.1:1"
  headers = local.auth
  version = local.auth.C
}`}
	project := f.load(t, Options{})
	same(t, project.Servers[0].Headers, map[string]string{
		"A": "Bearer " + loop.Secret("TOKEN"), "B": "x" + loop.Secret("TOKEN") + "y", "C": loop.Secret(dollar) + "{secret:TOKEN}",
	})
	same(t, project.Servers[0].Version, "${secret:TOKEN}")
	for name, want := range map[string]string{"TOKEN": canary, dollar: "$"} {
		got, _ := project.Secret(name)
		same(t, got, want)
	}
}

const spelledOut = `
variable "given" { default = "CANARY" }
model "m" {
  provider = "openai"
  id       = "m"
  api_key  = var.given
  base_url = "http://me:CANARY@127.0.0.1:1/v1"
  headers  = { Authorization = "Bearer CANARY", "X-Api-Key" = "CANARY" }
}
server "s" {
  command = ["run", "--token", "CANARY", "--api-key=CANARY", "postgres://me:CANARY@db/x"]
  env     = { GITHUB_TOKEN = "CANARY", HEADERS = jsonencode({ apiKey = "CANARY" }), MAX_TOKENS = "4096", SORT_KEY = "name", USE_AUTH = "true" }
}
server "u" { url = "http://127.0.0.1:1/mcp?api_key=CANARY&v=2" }
`

func TestCredentialsThatAreSpelledOutBecomeReferences(t *testing.T) {
	load := func(value string) string {
		project := files{"a.hcl": strings.ReplaceAll(spelledOut, "CANARY", value)}.load(t, Options{})
		got, _ := project.Secret("literal.model.m.headers.Authorization")
		same(t, got, value)
		return encoded(t, []any{project.Models, project.Servers, project.Vars})
	}
	got := load(canary)
	same(t, load("another-value"), got)
	for _, setting := range []string{`"MAX_TOKENS":"4096"`, `"SORT_KEY":"name"`, `"USE_AUTH":"true"`, "v=2"} {
		if !strings.Contains(got, setting) {
			t.Errorf("%s was taken for a credential: %s", setting, got)
		}
	}
}

func TestMistakesShowNoCredential(t *testing.T) {
	for _, source := range []string{
		`model "m" { api_key = "CANARY }`,
		`model "m" { api_key = "CANARY" id = 1 }`,
		`model "m" { api_kye = "CANARY" }`,
		`model "m" { api_key = 'CANARY' }`,
		`model "m" { api_key = CANARY }`,
		`model "m" { api_key = secret("CANARY") }`,
		`model "m" { concurrency = env("MY_KEY") }`,
		`server "s" { header = { Authorization = "Bearer CANARY" } }`,
		`server "s" { headers = "Authorization: Bearer CANARY" }`,
		`server "s" { comand = ["run", "--token", "CANARY"] }`,
		`server "s" { command = ["run", "--token", "CANARY", [] ] }`,
		`server "s" { ulr = "http://me:CANARY@host" }`,
		`variable "api_key" { default = "CANARY" x }`,
		"suite \"s\" {\nquestion \"q\" { credentials = { USER = \"CANARY\" } }\n}",
	} {
		got := files{"a.hcl": strings.ReplaceAll(source, "CANARY", canary)}.mistakes(t, Options{Environ: []string{"MY_KEY=" + canary}}).Error()
		if strings.Contains(got, canary) {
			t.Errorf("%s:\n%s", source, got)
		}
	}
}

func TestDotEnv(t *testing.T) {
	vars, skipped := parseDotEnv("# note\nexport A=1 # one\nB = \"x\\ny\" # two\nC='a$HOME\\n'\nD=\"two\nlines\"\nstray\nE=a#b=c\nF=\nG=\"open")
	same(t, vars, map[string]string{"A": "1", "B": "x\ny", "C": `a$HOME\n`, "D": "two\nlines", "E": "a#b=c", "F": ""})
	same(t, skipped, []int{7, 10})
}

func FuzzDotEnv(f *testing.F) {
	f.Add("A=\"x\\\"\ny\" # c\nexport B='")
	f.Fuzz(func(t *testing.T, text string) {
		vars, skipped := parseDotEnv(text)
		if lines := strings.Count(text, "\n") + 1; len(vars)+len(skipped) > lines || len(skipped) > 0 && skipped[len(skipped)-1] > lines {
			t.Errorf("%d lines gave %v and %v", lines, vars, skipped)
		}
	})
}

func FuzzReplaceCredentials(f *testing.F) {
	f.Add("TOKEN", "Bearer abcdefgh")
	f.Add("", `http://a:b@c?key=12345678 {"token": "abcd"}`)
	f.Fuzz(func(t *testing.T, key, text string) {
		s := newSecrets(nil)
		replaced := replaceCredentials(key, text, func(credential string) string { return s.standIn("x", credential) })
		same(t, replaceSecrets(replaced, func(name string) string { return s.literals[name] }), text)
	})
}
