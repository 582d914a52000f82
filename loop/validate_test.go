package loop_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/sweep/sweep/loop"
)

func TestValidateReportsEveryProblemOnce(t *testing.T) {
	err := loop.Definition{
		Model: loop.Model{Provider: "anthropic", ID: "m"}, Seed: new(int64(1)), TopP: new(math.NaN()), PromptCache: "shrot",
		Servers: []loop.Server{lookup("a"), lookup("a")}, DenyTools: []string{"a/["}, ToolDescriptions: map[string]string{"lookup": ""},
		Loop: "parallei", MaxIterations: -1, MaxCost: 1, StopWhen: "answer", Context: "all",
		QuestionTemplate: "{{question}}", OutputSchema: []byte(`{"type": "thing"}`),
	}.Validate()
	same(t, fieldsOf(err), []string{
		"top_p", "prompt_cache", "seed", "servers", "deny_tools", "tool_descriptions", "loop",
		"max_iterations", "context", "max_cost", "stop_when", "question_template", "output_schema",
	})
	mentions(t, err, `did you mean "parallel"?`)
	same(t, fieldsOf(loop.Definition{}.Validate()), []string{"model"})
}

func TestValidateParts(t *testing.T) {
	same(t, fieldsOf(loop.Model{
		Provider: "opnai", BaseURL: "localhost:80", Headers: map[string]string{"A": "b\n"}, Price: &loop.Price{Rates: loop.Rates{Input: -1}},
	}.Validate()), []string{"provider", "id", "base_url", "headers", "price"})
	same(t, fieldsOf(simulation(2, loop.Rule{Match: "("}, loop.Rule{Answer: "{{1}}"}, loop.Rule{Answer: "{{order.id}}"}).Validate()),
		[]string{"accuracy", "rule", "rule", "rule"})
	same(t, fieldsOf(loop.Server{
		Name: "s", URL: "ftp://x", Tools: []loop.FixtureTool{{Name: "t", Expr: "1 +"}}, Watch: []string{"["}, Isolation: "each",
	}.Validate()), []string{"command", "url", "watch", "isolation", "tool"})
}

func TestCommandAgentsRefuseWhatTheyWouldIgnore(t *testing.T) {
	d := loop.Definition{Command: &loop.Command{Args: []string{"agent"}}, MaxIterations: loop.DefaultMaxIterations}
	must(t, d.Validate())
	d.Temperature, d.MaxIterations = new(0.0), 3
	same(t, fieldsOf(d.Validate()), []string{"temperature", "max_iterations"})
}

func TestCheckGoal(t *testing.T) {
	object := loop.Definition{InputSchema: []byte(`{"type": "object", "required": ["id"]}`)}
	must(t, object.CheckGoal(asked(`{"id": 1}`, "free text").Goal))
	mentions(t, object.CheckGoal(asked(`{}`).Goal), "missing property 'id'")
	mentions(t, object.CheckGoal(asked("text").Goal), "got string")
	mentions(t, object.CheckGoal(loop.Goal{}), "no turns")
	must(t, loop.Definition{InputSchema: []byte(`{"type": "string"}`)}.CheckGoal(asked("42").Goal))

	other := filepath.Join(t.TempDir(), "other.json")
	must(t, os.WriteFile(other, []byte("{}"), 0o600))
	linked := loop.Definition{InputSchema: []byte(`{"$ref": ` + quoted("file:///"+filepath.ToSlash(other)) + `}`)}
	mentions(t, linked.CheckGoal(asked("text").Goal), "never fetched")
}
