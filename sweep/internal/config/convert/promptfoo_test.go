package convert

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func convertPromptfoo(t *testing.T, config string) (*Experiment, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "promptfooconfig.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return ToExperiment(dir, dir, environment)
}

func TestABadPromptfooConfigurationIsRefusedWithTheCause(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	lists := ""
	for i := range 12 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
		lists += fmt.Sprintf("v%d: [%s],", i, strings.Repeat("x,", 400))
	}
	for config, want := range map[string]string{
		"":                                       "empty",
		"name: ci":                               "not a promptfoo configuration",
		"prompts:\n\t- a":                        "not tabs",
		"// note\n{\n\"prompts\": []\n}":         "JSON has no comments",
		"prompts: [a]\nprompts: [b]":             "comes twice",
		"prompts:\n  - {{a}}":                    "put quotes",
		"prompts: [a]\n---\nprompts: [b]":        "more than one YAML document",
		"prompts: [a]\ntests: file://gone.csv":   "no file matches",
		"prompts: [a]\ntests: [vars: [a: b]]":    "without dashes",
		"prompts: [a]\ntests: [$ref: '#/tests']": "refers to itself",
		aliases:                                  "aliases",
		"tests: [vars: {" + lists + "}]":         "100,000 tests",
	} {
		if _, err := convertPromptfoo(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", config, err, want)
		}
	}
}

func TestPromptfoosProvidersBecomeModels(t *testing.T) {
	for provider, want := range map[string]string{
		`"anthropic:messages:claude-haiku-4-5"`: `provider = "anthropic" id = "claude-haiku-4-5"`,
		`"openai:responses:gpt-5"`:              `provider = "openai-responses" id = "gpt-5" }`,
		`"openai:gpt-4o"`:                       "temperature = 0 ",
		`"ollama:chat:qwen3:4b"`:                `id = "qwen3:4b" base_url = "http://localhost:11434/v1"`,
		`"groq:llama"`:                          `api_key = secret("GROQ_API_KEY")`,
		`{id: "google:gemini-2.5-pro", config: {generationConfig: {topP: 0.5}}}`:             "top_p = 0.5",
		`{id: "openai:m", config: {apiKey: hunter2222}}`:                                     `api_key = secret("M_API_KEY")`,
		`{id: "openai:m", config: {apiBaseUrl: "{{ env.URL }}/v1"}}`:                         `base_url = "${secret("URL")}/v1"`,
		`{id: "openai:m", config: {inputCost: 0.000001, outputCost: 0.000002}}`:              "price = { input = 1, output = 2 }",
		`{id: "openai:m", config: {headers: {Authorization: "Bearer hunter2222"}}}`:          `"Bearer ${secret("M_AUTHORIZATION")}"`,
		`{id: "openai:m", config: {response_format: {type: json_object}, max_tokens: "20"}}`: "max_output_tokens = 20 extra_body",
	} {
		e, err := convertPromptfoo(t, "prompts: [a]\ntests: [assert: [type: is-json]]\nproviders: ["+provider+"]")
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(strings.Fields(string(e.Files["sweep.hcl"])), " ")
		if !strings.Contains(got, want) || strings.Contains(fmt.Sprintf("%s", e.Files), "hunter") {
			t.Errorf("%s gave %s", provider, got)
		}
	}
}

func TestOnlyPatternsThatMeanTheSameStayInGo(t *testing.T) {
	for pattern, want := range map[string]bool{
		`^\d{3}-(?:a|b)[A-Z0-9]+\.$`: true, `(yes|no)\b`: true,
		`a.b`: false, `a\sb`: false, `(?i)a`: false, `[^a]`: false, `\p{L}`: false, `a{,2}`: false, `😀?`: false, `\Aa`: false,
	} {
		if got := portablePattern().MatchString(pattern); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}

func FuzzPromptfoo(f *testing.F) {
	for _, name := range []string{"checks.yaml", "scripts.yaml"} {
		data, err := os.ReadFile("../../../../cmd/sweep/testdata/promptfoo/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(strings.ReplaceAll(string(data), "- file://checks.csv", ""))
	}
	f.Add(`{prompts: ['[{"role": "user", "content": "{{a.b | trim}}"}]', {label: x, raw: "a\nb"}], providers: ["openai:m"],
		scenarios: [{config: [vars: {a: {b: c}}], tests: [assert: [{type: factuality, value: d, metric: "{{a.b}}"}]]}]}`)
	f.Fuzz(func(t *testing.T, config string) {
		if strings.ContainsAny(config, `*\`) && strings.Contains(config, "..") || strings.Contains(config, ":///") {
			t.Skip() // it might lead out of its folder
		}
		e, err := convertPromptfoo(t, config)
		if err != nil {
			return
		}
		if _, problems := hclsyntax.ParseConfig(e.Files["sweep.hcl"], "", hcl.InitialPos); problems.HasErrors() {
			t.Errorf("%v in:\n%s", problems, e.Files["sweep.hcl"])
		}
		for name := range e.Files {
			if !filepath.IsLocal(name) {
				t.Errorf("it writes %s", name)
			}
		}
	})
}
