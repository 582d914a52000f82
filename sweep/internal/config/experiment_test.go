package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/result"
)

func variantNames(e spec.Experiment) string {
	var names []string
	for _, v := range e.Variants {
		names = append(names, v.Name)
	}
	return strings.Join(names, " ")
}

func TestVariantNames(t *testing.T) {
	for body, want := range map[string]string{
		``: "support",
		`matrix { temperature = [null, 0, 0.50] }`:                                                                     "temperature=unset temperature=0 temperature=0.50",
		`matrix { system = { z = "1", "a b" = "2" } }`:                                                                 "system=z system=a b",
		`matrix { system = { for k in ["z", "a"] : k => k } }`:                                                         "system=a system=z",
		`matrix { system = [file("v1.md"), "Be brief.", ""] }`:                                                         "system=v1 system=Be brief. system=none",
		`matrix { servers = subsets([server.files, server.tickets]) }`:                                                 "servers=none servers=files servers=tickets servers=files+tickets",
		`matrix { max_iterations = [10, null, 2] }`:                                                                    "max_iterations=10 max_iterations=2",
		`matrix { max_iterations = logsteps(1, 3, 5) }`:                                                                "max_iterations=1 max_iterations=2 max_iterations=3",
		`matrix { prompt_cache = [false, true, "long"] }`:                                                              "prompt_cache=false prompt_cache=true prompt_cache=long",
		"matrix {\naxis \"b\" {\nlevel \"x\" {}\n}\nloop = [\"parallel\"]\n}":                                          "b=x,loop=parallel",
		"matrix {\nmodel = [model.local]\nreasoning_effort = [\"low\", \"high\"]\n}":                                   "model=local,reasoning_effort=unset",
		"matrix {\nmodel = [model.small, model.local]\nseed = [1]\n}\nexclude = [\"model == 'small' && seed != nil\"]": "model=local,seed=1",
		"matrix {\ndesign = \"one_at_a_time\"\ntool_retries = [1, 0]\nmax_iterations = [2, 10]\n}": "tool_retries=0,max_iterations=10 " +
			"tool_retries=1,max_iterations=10 tool_retries=0,max_iterations=2",
	} {
		f := with(experimentWith(body))
		f["v1.md"] = "A long, long prompt.\n"
		if got := variantNames(f.load(t, Options{}).Experiments[0]); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestAgentsAndTheirParamsAreAxes(t *testing.T) {
	e := with(`
agent "mine" {
  command = ["python3", "agent.py"]
  params  = { k = 3, temperature = 1 }
}
experiment "e" {
  agent    = [agent.support, agent.mine]
  suite    = suite.faq
  baseline = "agent=mine,k=5,temperature=0.5"
  matrix {
    k           = [3, 5]
    temperature = [0.5]
  }
}`).load(t, Options{}).Experiments[0]
	same(t, variantNames(e), "agent=support,k=3,temperature=0.5 agent=mine,k=3,temperature=0.5 agent=mine,k=5,temperature=0.5")
	same(t, e.Agents, []string{"support", "mine"})
	same(t, e.Variants[0].Definition.Temperature, new(0.5))
	same(t, encoded(t, e.Variants[1].Definition.Command.Params), `{"k":3,"temperature":0.5}`)
	same(t, encoded(t, e.Variants[2].Definition.Command.Params), `{"k":5,"temperature":0.5}`)
}

func TestAParamMayBeCalledModels(t *testing.T) {
	for _, axis := range []string{`models = [2]`, "axis \"x\" {\nlevel \"two\" { models = 2 }\n}"} {
		e := with(`
agent "mine" {
  command = ["python3", "agent.py"]
  params  = { models = 1 }
}
experiment "e" {
  agent = agent.mine
  suite = suite.faq
  matrix {
`+axis+`
  }
}`).load(t, Options{}).Experiments[0]
		same(t, encoded(t, e.Variants[0].Definition.Command.Params), `{"models":2}`)
	}
}

func TestSeveralAxesAddInstructionsToAnAgentWithoutAModel(t *testing.T) {
	e := with(`
agent "bare" { instructions = "Own." }
experiment "e" {
  agent = agent.bare
  suite = suite.faq
  matrix {
    model        = [model.small]
    instructions = ["First."]
    axis "cite" {
      level "on" { instructions = "Second." }
    }
  }
}`).load(t, Options{}).Experiments[0]
	same(t, e.Variants[0].Definition.Instructions, []string{"Own.", "First.", "Second."})
}

func TestRulesAndWarnings(t *testing.T) {
	project := with(experimentWith(`
matrix { max_iterations = [2, 10] }
exclude = ["model == 'smal'"]
budget = 0
scope = "suite"
goal {
  at_least = 0.9
  minimize = "duration_ms"
  race = true
}
gate "g" {
  margin = 0
  max_broken = 0
  on_inconclusive = "pass"
}`)).load(t, Options{})
	e := project.Experiments[0]
	same(t, e.Baseline, "max_iterations=10")
	same(t, e.Budget, new(0.0))
	same(t, e.Scope, result.ScopeSuite)
	same(t, e.Goal, &result.Goal{AtLeast: new(0.9), Minimize: "duration_ms", Race: true})
	same(t, e.Gates, []result.Gate{{Name: "g", Margin: new(0.0), MaxBroken: new(0), PassInconclusive: true}})
	same(t, project.Warnings, []string{`main.hcl line 6: exclude "model == 'smal'" matches no variant; check its names and labels`})
}

func hugeGrid() files {
	var axes strings.Builder
	for _, name := range []string{"max_iterations", "max_total_tokens", "max_tool_result", "max_output_tokens", "context_keep", "context_limit"} {
		fmt.Fprintf(&axes, "%s = steps(1, 100, 1)\n", name)
	}
	return with(experimentWith("design = \"latin\"\nsamples = 50\nmatrix {\ncontext = [\"window\"]\ntemperature = between(0, 1)\n" + axes.String() + "}"))
}

func TestSamplesOfAHugeGridAreStable(t *testing.T) {
	e := hugeGrid().load(t, Options{}).Experiments[0]
	same(t, len(e.Variants), 50)
	same(t, len(e.Axes[1].Levels), 50)
	same(t, variantNames(hugeGrid().load(t, Options{}).Experiments[0]), variantNames(e))
}

func benchmarkLoad(b *testing.B, f files) {
	dir := f.write(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Load(dir, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkHugeGrid(b *testing.B) { benchmarkLoad(b, hugeGrid()) }

func BenchmarkLargestGrid(b *testing.B) {
	benchmarkLoad(b, with(experimentWith("matrix {\nmax_iterations = steps(1, 100, 1)\nmax_total_tokens = steps(1, 100, 1)\n}\nexclude = [\"max_iterations > 99\"]")))
}
