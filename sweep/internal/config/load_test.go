package config

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

type files map[string]string

// common declares what most tests need besides their own subject.
const common = `
model "small" {
  provider = "anthropic"
  id = "small-1"
  api_version = "2023-06-01"
  price    = { input = 1, output = 5 }
}
model "local" {
  provider    = "openai"
  id          = "qwen3"
  base_url    = "http://127.0.0.1:11434/v1"
  unsupported = ["reasoning_effort"]
}
server "files" { command = ["files-server"] }
server "tickets" { url = "http://127.0.0.1:1/mcp" }
agent "support" { model = model.small }
suite "faq" {
  question "refund" {
    prompt = "How long?"
    check "contains" { value = "30 days" }
  }
}
`

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (f files) load(t testing.TB, options Options) *spec.Project {
	t.Helper()
	project, err := Load(f.write(t), options)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func (f files) mistakes(t *testing.T, options Options) *Error {
	t.Helper()
	var mistakes *Error
	if _, err := Load(f.write(t), options); !errors.As(err, &mistakes) {
		t.Fatalf("got %v, want mistakes", err)
	}
	return mistakes
}

func with(source string) files { return files{"common.hcl": common, "main.hcl": source} }

func experimentWith(body string) string {
	return "experiment \"e\" {\nagent = agent.support\nsuite = suite.faq\n" + body + "\n}\n"
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func encoded(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheReferenceLoads(t *testing.T) {
	page, err := os.ReadFile("../../../docs/language.md")
	if err != nil {
		t.Fatal(err)
	}
	f := files{
		"prompts/v1.md": "Be brief.\n", "prompts/v2.md": "Be thorough.\n",
		"questions.csv": "id,question,answer,topic\na,Where is order 7?,Oslo,orders\nb,Who are you?,Support,other\n",
		"targets.csv":   "name,command,task,requires\nmemory,npx -y memory-server,Store a fact,\n",
	}
	for _, example := range regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(withUnixLineEnds(string(page)), -1) {
		f["all.hcl"] += example[1]
	}
	project := f.load(t, Options{})
	same(t, project.Warnings, nil)
	same(t, len(project.Experiments), 2)
	same(t, len(project.Audits[0].Targets), 2)
	cheaper := project.Experiments[0]
	same(t, len(cheaper.Variants), 80)
	same(t, cheaper.Baseline, "model=small,system=v1,servers=files,max_iterations=8,cite=off")
	same(t, len(cheaper.Questions), 3)
	for _, f := range agentFields {
		if !strings.Contains(string(page), "`"+f.name+"`") {
			t.Errorf("the reference lacks the field %s", f.name)
		}
	}
	for name := range (&loader{}).functions() {
		if !strings.Contains(string(page), "`"+name) {
			t.Errorf("the reference lacks the function %s", name)
		}
	}
}

func TestEveryAgentField(t *testing.T) {
	project := with(`agent "all" {
  model = model.local
  temperature = 0
  top_p = 0.9
  seed = 9007199254740993
  max_output_tokens = null
  extra_body = { top_k = 5, stop = ["<end>"] }
  system = "S"
  instructions = "I"
  question_template = "Q: {{prompt}}"
  servers = [server.files]
  allow_tools = []
  deny_tools = ["files/rm"]
  approve_tools = "files/*"
  tool_descriptions = { "files/ls" = "Lists." }
  loop = "parallel"
  tool_retries = 2
  max_iterations = 10
  max_total_tokens = 900
  timeout = "90s"
  stop_when = "iterations > 2"
  context = "window"
  context_keep = 3
  context_limit = 800
  max_tool_result = 700
  input_schema = { type = "string" }
  output_schema = "{\"type\": \"object\", \"required\": [\"a\"]}"
}`).load(t, Options{})
	same(t, project.Agents[1].Definition, loop.Definition{
		Model: project.Models[1], Temperature: new(0.0), TopP: new(0.9), Seed: new(int64(9007199254740993)),
		MaxOutputTokens: loop.Unlimited, ExtraBody: []byte(`{"stop":["<end>"],"top_k":5}`),
		System: "S", Instructions: []string{"I"}, QuestionTemplate: "Q: {{prompt}}", Servers: project.Servers[:1],
		AllowTools: []string{}, DenyTools: []string{"files/rm"}, ApproveTools: []string{"files/*"},
		ToolDescriptions: map[string]string{"files/ls": "Lists."}, Loop: "parallel", ToolRetries: 2, MaxTotalTokens: 900,
		Timeout: 90e9, StopWhen: "iterations > 2", Context: "window", ContextKeep: 3, ContextLimit: 800, MaxToolResult: 700,
		InputSchema: []byte(`{"type":"string"}`), OutputSchema: []byte(`{"type":"object","required":["a"]}`),
	})
}

func TestBuiltInPricesApplyOnlyAtTheProvidersAddress(t *testing.T) {
	model := func(name, rest string) string {
		return `model "` + name + "\" {\nprovider = \"anthropic\"\nid = \"claude-haiku-4-5\"\n" + rest + "\n}\n"
	}
	models := files{"a.hcl": model("listed", "") + model("proxied", `base_url = "http://127.0.0.1:1"`) +
		model("free", "price = { input = 0, output = 0 }\nprice_tiers = [{ above = 1000, input = 2, output = 3, cache_read = 0 }]"),
	}.load(t, Options{}).Models
	same(t, models[0].Price != nil, true)
	same(t, models[1].Price, nil)
	same(t, models[2].Price, &loop.Price{Tiers: []loop.Tier{{Above: 1000, Rates: loop.Rates{Input: 2, Output: 3, CacheRead: new(0.0)}}}})
}

func TestFixtureParameters(t *testing.T) {
	project := files{"a.hcl": `server "s" {
  data = { b = 1.50 }
  tool "t" {
    parameters = { z = "string", limit = "integer?", a = { enum = ["x"] } }
    expr = "data.b"
  }
}`}.load(t, Options{})
	same(t, string(project.Servers[0].Data), `{"b":1.5}`)
	same(t, string(project.Servers[0].Tools[0].InputSchema),
		`{"type":"object","properties":{"z":{"type":"string"},"limit":{"type":"integer"},"a":{"enum":["x"]}},"required":["z","a"]}`)
}

func TestVariables(t *testing.T) {
	project := with(`
variable "a" { default = 1 }
variable "b" { default = 1 }
variable "c" { default = "1" }
variable "d" { type = list(number) }
variable "e" { default = ["x"] }
variable "f" { default = model.small }
variable "g" {
  type    = object({ n = optional(number, 4) })
  default = {}
}
variable "min_pass" { default = 0.5 }
`).load(t, Options{
		Vars:    map[string]string{"a": "5", "c": "007", "d": `[1, "2"]`, "e": `["y", "z"]`, "f": "local", "min_pass": "0.95"},
		Environ: []string{"SWEEP_VAR_a=6", "SWEEP_VAR_b=7", "SWEEP_VAR_other=8"},
	})
	same(t, encoded(t, project.Vars), `{"a":5,"b":7,"c":"007","d":[1,2],"e":["y","z"],"f":"local","g":{"n":4},"min_pass":0.95}`)
}

func TestExpressions(t *testing.T) {
	for source, want := range map[string]string{
		`steps(0, 0.3, 0.1)`:         `[0,0.1,0.2,0.3]`,
		`steps(2, 9, 3)`:             `[2,5,8]`,
		`steps(1, 0, -0.5)`:          `[1,0.5,0]`,
		`steps(0, 1, 0.1)[3] == 0.3`: `true`,
		`logsteps(0.001, 10, 5)`:     `[0.001,0.01,0.1,1,10]`,
		`logsteps(256, 4194304, 3)`:  `[256,32768,4194304]`,
		`subsets([1, 2, 3])`:         `[[],[1],[2],[3],[1,2],[1,3],[2,3],[1,2,3]]`,
		`local.a`:                    `3`,
		`[length("abc"), length({ a = 1 }), coalesce("", null, "x"), sum([1, 2])]`: `[3,1,"x",3]`,
		`[replace("a.b", ".", "-"), replace("ab1", "/[a-z]/", "x")]`:               `["a-b","xx1"]`,
		`{ for f in fileset("p", "**/*.md") : f => file("p/${f}") }`:               `{"a.md":"A","q/b.md":"B"}`,
		`fileset(".", "p/*.md")`:                            `["p/a.md"]`,
		`templatefile("t.tpl", { xs = ["a", "b"] })`:        `"A,B,"`,
		`[env("SET"), env("FROM_FILE"), env("UNSET", "d")]`: `["1","2","d"]`,
		`try(jsondecode("{\"a\": [1, null, {}]}").a, 0)`:    `[1,null,{}]`,
		`try({ a = 1 }.b, format("%03d", 7))`:               `"007"`,
		`[for m in [model.small, model["local"]] : m.name]`: `["small","local"]`,
	} {
		f := with("locals {\na = local.b + 1\nb = 2\n}\nserver \"s\" {\ndata = " + source + "\ntool \"t\" { expr = \"1\" }\n}")
		f["p/a.md"], f["p/q/b.md"], f["t.tpl"], f[".env"] = "A", "B", "%{ for x in xs }${upper(x)},%{ endfor }", "SET=0\nFROM_FILE=2"
		if got := string(f.load(t, Options{Environ: []string{"SET=1"}}).Servers[2].Data); got != want {
			t.Errorf("%s = %s, want %s", source, got, want)
		}
	}
}

func TestFilesSavedOnWindowsGiveTheSameProject(t *testing.T) {
	clean := files{
		"a.hcl":  common + "agent \"a\" {\n model = model.small\n system = file(\"p\\\\v.md\")\n instructions = <<-EOT\n  One\n  Two\n  EOT\n}\n",
		"p/v.md": "Héllo\nthere\n", ".env": "KEY=value\nOTHER=x\n",
	}
	want := clean.load(t, Options{})
	same(t, len(want.Files), 2)
	for name, encode := range map[string]func(string) string{
		"UTF-8 with a mark": func(text string) string { return "\uFEFF" + text },
		"UTF-16": func(text string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		saved := files{}
		for path, text := range clean {
			saved[path] = encode(strings.ReplaceAll(text, "\n", "\r\n"))
		}
		got := saved.load(t, Options{})
		same(t, got.Agents, want.Agents)
		if key, _ := got.Secret("KEY"); key != "value" {
			t.Errorf("%s: KEY is %q", name, key)
		}
	}
}

func TestFormat(t *testing.T) {
	got, err := Format("a.hcl", []byte("\uFEFFlocals {\r\na=1 # one\r\n   bcd = 2\r\n}\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	same(t, string(got), "locals {\r\n  a   = 1 # one\r\n  bcd = 2\r\n}\r\n")
	if _, err := Format("a.hcl", []byte("locals {")); err == nil || !strings.Contains(err.Error(), "a.hcl line 1") {
		t.Errorf("got %v", err)
	}
}

func TestFiles(t *testing.T) {
	dir := files{"b.hcl": "", "a.hcl": "", ".lock.hcl": "", "c.txt": "", "sub/d.hcl": "", "empty/x": ""}.write(t)
	got, err := Files(dir)
	if err != nil {
		t.Fatal(err)
	}
	same(t, got, []string{filepath.Join(dir, "a.hcl"), filepath.Join(dir, "b.hcl")})
	for _, path := range []string{"c.txt", "empty", "absent"} {
		if _, err := Files(filepath.Join(dir, path)); err == nil {
			t.Errorf("%s was accepted", path)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(experimentWith("matrix {\ntemperature = between(0, 1)\nservers = subsets([server.files])\n}\ndesign = \"latin\"\nsamples = 3"))
	f.Add("suite \"s\" {\ndataset \"q.csv\" {\nprompt = \"${row.a}!\"\ncheck \"number\" { value = row.b }\n}\n}")
	f.Add("variable \"v\" { default = [1] }\nlocals { a = [for x in var.v : format(\"%d\", x)] }")
	f.Add("audit \"a\" {\ntargets \"q.csv\" {\nname = row.a\ncommand = row.b\n}\n}")
	dir := files{"common.hcl": common, "q.csv": "a,b\nx,1\n"}.write(f)
	f.Fuzz(func(t *testing.T, source string) {
		if strings.Contains(source, "fileset") {
			t.Skip("it could walk the whole disk")
		}
		if err := os.WriteFile(filepath.Join(dir, "main.hcl"), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		project, err := Load(dir, Options{})
		if err != nil {
			return
		}
		for _, e := range project.Experiments {
			if len(e.Variants) == 0 || len(e.Questions) == 0 {
				t.Errorf("%d variants and %d questions", len(e.Variants), len(e.Questions))
			}
		}
	})
}
