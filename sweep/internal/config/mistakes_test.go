package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesComeAllAtOnceInSourceOrder(t *testing.T) {
	got := with(`experiment "cheaper" {
  agent = agent.support
  suite = suite.fqa
  matrix {
    temprature = [0, 1]
  }
}
agent "b" { model = model.smal }
`).mistakes(t, Options{Vars: map[string]string{"n": "1"}})
	same(t, got.Error(), `Error: Unknown variable
--var sets "n", but no variable block declares it. There are none.

Error: Unknown suite
  on main.hcl line 3, in experiment "cheaper":
  3:   suite = suite.fqa
There is no suite.fqa. Did you mean "faq"?

Error: Unknown axis
  on main.hcl line 5, in experiment "cheaper":
  5:     temprature = [0, 1]
An axis is a field of the agent. Did you mean "temperature"?

Error: Unknown model
  on main.hcl line 8, in agent "b":
  8: agent "b" { model = model.smal }
There is no model.smal. Did you mean "small"?`)
}

func TestEachMistakeIsReportedOnce(t *testing.T) {
	in := func(body string) files { return with(experimentWith(body)) }
	axes := func(body string) files { return in("matrix {\n" + body + "\n}") }
	agent := func(body string) files {
		return with("agent \"a\" {\nmodel = model.small\n" + body + "\n}\nexperiment \"e\" {\nagent = agent.a\nsuite = suite.faq\nmatrix { max_iterations = [1, 2] }\n}")
	}
	question := func(body string) files { return withSuite("question \"q\" {\nprompt = \"?\"\n"+body+"\n}", "") }
	rows := func(body, csv string) files {
		return withDataset("prompt = row.question\ncheck \"exact\" { value = row.expected }\n"+body, "question,"+csv)
	}
	local := func(expr string) files { return with("locals {\na = " + expr + "\nb = [local.a]\n}") }
	doubling := "locals {\nv0 = \"" + strings.Repeat("x", 1<<16) + "\"\n"
	for i := range 40 {
		doubling += fmt.Sprintf("v%d = [local.v%d, local.v%[2]d]\n", i+1, i)
	}
	for _, c := range []struct {
		files files
		want  string
	}{
		{with("agent \"a\" {\nsystem = \"open\n}\nagent \"b\" {}\n"), "line 2"},
		{with("modell \"m\" { provider = \"simulated\" }\nagent \"a\" { model = model.m }"), `Did you mean "model"?`},
		{with(`agent "support" {}`), "already declared at common.hcl line 16"},
		{with(`agent "../x" {}`), "Invalid name"},
		{with(`agent "a" {}`), "model is required"},
		{with(`agent "a" { modell = model.small }`), `Did you mean "model"?`},
		{with(`agent "a" { model = "small" }`), "Write model.small without quotes"},
		{with(`agent "a" { model = server.files }`), "but it is server.files"},
		{with("model \"m\" {\nprovider = \"antropic\"\nid = \"x\"\n}\nagent \"a\" { model = model.m }"), `Did you mean "anthropic"?`},
		{with("model \"m\" {\nprovider = \"simulated\"\nprice = { input = 1, outpxt = 2 }\n}"), `Did you mean "output"?`},
		{with("model \"m\" {\nprovider = \"simulated\"\nprice {}\n}"), "price = { ... }"},
		{with("model \"m\" {\nprovider = \"simulated\"\nsimulation {\nrule {\nmatch = \"(\"\nanswer = \"a\"\n}\n}\n}"), "line 4"},
		{with(`server "s" { command = "npx server" }`), "A command is a list"},
		{with("server \"s\" {\ntool \"a\" { expr = \"1\" }\ntool \"b\" { expr = \"1 +\" }\n}"), "line 3"},
		{with("server \"s\" {\ncommxnd = [\"a\"]\nenv = { A = 1 }\n}"), `Did you mean "command"?`},
		{with(`variable "v" {}`), "--var v=VALUE"},
		{with("variable \"v\" {\ntype = number\ndefault = \"x\"\n}\nlocals { a = var.v + 1 }"), "a number is required"},
		{with("variable \"v\" {\ndefault = 0\nvalidation {\ncondition = var.v > 0\nerror_message = \"Too few.\"\n}\n}"), "Too few."},
		{local("local.b"), "local.a needs local.b needs local.a"},
		{local(`file("main.hlc")`), `did you mean "main.hcl"?`},
		{local(`[for x in [1, 2, 3] : x.y]`), "line 2"},
		{local(`steps(1, 5, 0)`), "step must lead"},
		{local(`upper(secret("A"))`), "cannot be read, compared or changed"},
		{local(`secret("A") == "" ? 1 : 2`), "cannot be read, compared or changed"},
		{local(`format("%.3s", secret("A"))`), "would change a secret"},
		{agent(`system = "Key: ${secret("A")}"`), "Secret not allowed here"},
		{agent(`extra_body = { k = [secret("A")] }`), "Secret not allowed here"},
		{agent(`system = "Hello ${customer}"`), "$${"},
		{agent(`extra_body = { k = between(1, 2) }`), "only as a whole axis"},
		{agent(`timeout = 30`), `"30s"`},
		{agent(`tool_retries = 1.5`), "whole number"},
		{agent(`max_cost = 0`), "above 0"},
		{agent(`top_p = 2`), "line 3"},
		{agent(`stop_when = "iteratons > 1"`), `Did you mean "iterations"?`},
		{axes(`system = [secret("A")]`), "Secret not allowed here"},
		{axes(`output_schema = [{}]`), "measured against"},
		{axes(`temperature = 0.5`), "list of levels"},
		{axes(`temperature = []`), "no levels"},
		{axes(`temperature = [1, 1]`), `labelled "1"`},
		{axes(`temperature = between(0, 1)`), "only sampled designs"},
		{axes(`system = ["a, b"]`), "Label the levels with a map"},
		{axes(`system = { "a=b" = "x" }`), "without , or ="},
		{axes(`system = { a = "x", a = "y" }`), "twice"},
		{axes("model = [model.small, model.local]\nseed = [1, 2]"), "line 6"},
		{axes("top_p = [1]\naxis \"a\" {\nlevel \"x\" { top_p = 0.5 }\n}"), "both set top_p"},
		{axes("temprature = [0]\nexclude = [\"axis.temperature == '0'\"]"), "Unknown axis"},
		{in(`exclude = ["max_iteration > 1"]`), "did you mean max_iterations?"},
		{in(`exclude = ["true"]`), "Every variant is excluded"},
		{in(`exclude = ["system == '${secret("A")}'"]`), "Secret not allowed here"},
		{in("matrix { top_p = [1] }\nbaseline = \"top_p=2\""), "top_p takes 1"},
		{in("matrix { top_p = [1, 0.5] }\ngate \"g\" { margin = 0.1 }"), `baseline = "top_p=1"`},
		{in(`gate "g" {}`), "Empty gate"},
		{in(`gate "g" { margin = 5 }`), "0.05 is 5 points"},
		{in("gate \"g\" {\nmargin = 0\nwhere = \"model == 'x'\"\n}"), "matches no variant"},
		{in(`goal { withn = 0.1 }`), `Did you mean "within"?`},
		{with("agent \"b\" {\nmodel = model.small\noutput_schema = { type = \"object\" }\n}\n" +
			"experiment \"e\" {\nagent = [agent.support, agent.b]\nsuite = suite.faq\n}"), "different contracts"},
		{agent(`input_schema = { type = "object" }`), `"refund" (common.hcl line 18)`},
		{question(""), "Question without a check"},
		{question(`chek "exact" { value = "a" }`), `Did you mean "check"?`},
		{question(`check "contanes" { value = "a" }`), `Did you mean "contains"?`},
		{question(`check "exact" { value = " " }`), "empty"},
		{question(`check "regex" { pattern = "(" }`), "Invalid regex check"},
		{question(`check "judge" { rubric = "a" }`), "judge = model.NAME"},
		{question(`check "expr" { expr = "anser == 'a'" }`), `Did you mean "answer"?`},
		{question(`check "expr" { expr = "answer == row.a" }`), "only a dataset's questions"},
		{rows("", "expectd\na,b\n"), `no column "expected". Did you mean "expectd"?`},
		{rows("", "expected\na,b\nc,\n"), "q.csv line 3: The expected value is empty"},
		{rows("id = row.expected", "expected\na,b\nc,b\n"), `"b" is already used`},
		{rows(`where = "row.expected == 'x'"`, "expected\na,b\n"), "matches none of the 1 rows"},
		{rows(`where = "row.expectd == 'x'"`, "expected\na,b\n"), `Did you mean "expected"?`},
		{rows(`check "expr" { expr = "answer == '${row.expected}'" }`, "expected\na,b\n"), "never evaluated"},
		{withSuite("dataset \"q.cvs\" {\nprompt = row.a\ncheck \"exact\" { value = row.b }\n}", ""), `did you mean "q.csv"?`},

		{local(strings.Repeat("[", 5000)), "Too deeply nested"},
		{local(strings.Repeat("-", 5000) + "1"), "Too deeply nested"},
		{local(`steps(0, 1e12, 1)`), "limit"},
		{local(`subsets(range(40))`), "limit"},
		{local(`"${1e999999999}!"`), "limit"},
		{local(`format("%999999999d", 1)`), "limit"},
		{local(`setproduct(range(999), range(999), range(999))`), "limit"},
		{local(`[for r in [range(999)] : [for a in r : [for b in r : [for c in r : 1 if false]]]]`), "limit"},
		{files{"a.hcl": `locals { a = templatefile("t", {}) }`, "t": `${templatefile("t", {})}${templatefile("t", {})}`}, "limit"},
		{with(doubling + "}"), "limit"},
		{axes("max_iterations = steps(1, 999, 1)\nmax_total_tokens = steps(1, 999, 1)"), "998001 combinations"},
		{in("repetitions = 20000000"), "Too many trials"},
	} {
		t.Run(c.want, func(t *testing.T) {
			got := c.files.mistakes(t, Options{})
			if len(got.Mistakes) != 1 || !strings.Contains(strings.ToLower(got.Error()), strings.ToLower(c.want)) {
				t.Errorf("want one mistake with %q, got:\n%v", c.want, got)
			}
			t.Log(got)
		})
	}
}

func TestManyBadRowsGiveFewMistakes(t *testing.T) {
	got := withDataset("prompt = row.q\ncheck \"number\" { value = row.n }", "q,n\n"+strings.Repeat("a,x\n", 5000)).mistakes(t, Options{})
	same(t, len(got.Mistakes), mostRowMistakes)
}
