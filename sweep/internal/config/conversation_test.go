package config

import (
	"strings"
	"testing"
)

const someCheck = "\ncheck \"contains\" { value = \"x\" }\n"

func TestEachRowHasItsOwnUser(t *testing.T) {
	questions := withDataset(`user {
  model        = model.small
  instructions = "You are ${row.who}."
  max_turns    = row.turns
}
check "contains" {
  value = "x"
  turn  = row.turn
}`, "who,turns,turn\nAda,3,2\nBen,5,\nCy,2, Any\nDi,2,last\n").questions(t)
	same(t, questions[1].Goal.User.Instructions, "You are Ben.")
	var turns []string
	for _, q := range questions {
		turns = append(turns, q.Checks[0].Turn)
	}
	same(t, turns, []string{"2", "", "any", ""})
	same(t, []int{questions[0].MostTurns(), questions[1].MostTurns()}, []int{3, 5})
	same(t, strings.Contains(questions[1].ID, "-"), false) // it is no repeat of the first
}

func TestMistakesInConversations(t *testing.T) {
	user := func(body string) string { return "user {\nmodel = model.small\n" + body + "\n}" + someCheck }
	checked := func(kind, body string) string { return "prompt = \"p\"\ncheck \"" + kind + "\" {\n" + body + "\n}" }
	for body, want := range map[string]string{
		user(""):                                                            "needs instructions",
		user("instructions = row.b"):                                        "q.csv line 2: The user's instructions are empty",
		user("instructions = null"):                                         "instructions are empty",
		user("instructions = \"i\"\nmax_turns = 201"):                       "from 1 to 200",
		user("instructions = \"i\"\nmax_turns = row.a"):                     "from 1 to 200",
		"prompt = \"p\"\n" + user("instructions = \"i\"\nmax_turns = 1"):    "would never speak",
		"user {\ninstructions = \"i\"\n}" + someCheck:                       "needs model",
		checked("contains", "value = \"x\"\nturn = 0"):                      "the number of a turn",
		checked("contains", "value = \"x\"\nturn = 2"):                      "looks at turn 2, and it has at most 1 turn",
		checked("contains", "value = \"x\"\nturn = \"any\"\nnegate = true"): "two ways",
		checked("tool", "name = \"t\"\nturn = \"any\"\nmax = 0"):            "One turn with no call",
		checked("expr", "expr = \"state.n == 1\"\nturn = 1"):                "only as the conversation left it",
		checked("expr", "expr = \"state.n == 1\""):                          "no server of this experiment has one",
		"prompt = \"p\"\nstate = [1]" + someCheck:                           "must be a map",
	} {
		got := withDataset(body, "a,b\n999,\n").mistakes(t, Options{}).Error()
		if got = strings.Join(strings.Fields(got), " "); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", body, got, want)
		}
	}
}

func TestAQuestionSetsOnlyPartsThatAServerHas(t *testing.T) {
	f := withDataset("prompt = \"p\"\nstate = row.state"+someCheck, "state\n\"{\"\"order\"\": 1}\"\n")
	f["main.hcl"] = strings.Replace(f["main.hcl"], "agent.support", "agent.desk", 1) + `
server "desk" {
  state = { orders = 0 }
  tool "count" { expr = "state.orders" }
}
agent "desk" {
  model   = model.small
  servers = [server.desk]
}`
	if got := f.mistakes(t, Options{}).Error(); !strings.Contains(got, "state.order,") || !strings.Contains(got, `"orders"`) {
		t.Error(got)
	}
}

func TestChecksThatMayMissTheTurnThatIsMeantAreWarnedOf(t *testing.T) {
	for check, want := range map[string]string{
		`"contains" { value = row.a }`:                      "often a goodbye",
		`"expr" { expr = "answer != ''" }`:                  "often a goodbye",
		"\"tool\" {\nname = \"t\"\nturn = \"last\"\n}":      "whole conversation",
		"\"contains\" {\nvalue = \"x\"\nturn = \"last\"\n}": "",
		`"expr" { expr = "tool_calls < 3" }`:                "",
		`"tool" { name = row.a }`:                           "",
	} {
		f := withDataset("user {\nmodel = model.small\ninstructions = row.a\n}\ncheck "+check, "a\nx\n")
		got := strings.Join(f.load(t, Options{}).Warnings, "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", check, got, want)
		}
	}
}

func TestAUserOpensWhereTemplatesReadCells(t *testing.T) {
	withTemplate := func(template string) files {
		f := withDataset("user {\nmodel = model.small\ninstructions = row.a\n}"+someCheck, "a\nx\n")
		f["main.hcl"] = strings.Replace(f["main.hcl"], "agent.support", "agent.desk", 1) +
			"\nagent \"desk\" {\nmodel = model.small\nquestion_template = \"" + template + "\"\n}"
		return f
	}
	same(t, len(withTemplate("{{row.a}}: {{prompt}}").questions(t)[0].Goal.Turns), 0)
	if got := withTemplate("{{row.a}}").mistakes(t, Options{}).Error(); !strings.Contains(got, "lacks {{prompt}}") {
		t.Error(got)
	}
}
