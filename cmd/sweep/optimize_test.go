package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

type proposerRequest struct {
	Field, Current, Aim string
	Examples            []struct {
		Question     string
		FailedChecks []string `json:"failed_checks"`
	}
}

func rewriting(text string) fakeapi.Reply {
	reply, _ := json.Marshal(map[string]string{"reasoning": "A reason.", "text": text})
	return fakeapi.Reply{Text: "```json\n" + string(reply) + "\n```", Usage: fakeapi.Usage{Input: 500, Output: 50}}
}

// A workshop has 60 questions, each with an answer of its own. Its agent gets a third right, and a
// third more for each of the words "alpha" and "beta" that it is given.
type workshop struct {
	*project
	agent, proposer *fakeapi.Server
}

func knowsWords(r fakeapi.Request, number int) bool {
	return number%3 == 0 || strings.Contains(string(r.Body), []string{"", "alpha", "beta"}[number%3])
}

// addsAWord proposes a useless word between the two that help.
func addsAWord(r proposerRequest, count int) fakeapi.Reply {
	word := map[int]string{1: "alpha", 3: "beta"}[count]
	return rewriting(fmt.Sprintf("%s\nRule %d: %s ${x} \"quoted\".", strings.TrimSpace(r.Current), count, word))
}

func newWorkshop(
	t *testing.T, knows func(fakeapi.Request, int) bool, propose func(proposerRequest, int) fakeapi.Reply,
) workshop {
	var w workshop
	w.agent = fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		var number int
		_, _ = fmt.Sscanf(r.Last().Text[strings.Index(r.Last().Text, "riddle-"):], "riddle-%d", &number)
		reply := fakeapi.Reply{Text: "no idea", Usage: fakeapi.Usage{Input: 50 + len(r.System)/4, Output: 20}}
		if knows(r, number) {
			reply.Text = fmt.Sprintf("solution-%d.", number)
		}
		return reply
	})
	var count atomic.Int64
	w.proposer = fakeapi.New(t, "anthropic", func(r fakeapi.Request) fakeapi.Reply {
		return propose(decode[proposerRequest](t, r.Last().Text), int(count.Add(1)))
	})
	w.project = newProject(t, model("m", "openai", w.agent)+model("p", "anthropic", w.proposer)+`
suite "s" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.prompt
    check "exact" { value = row.answer }
  }
}
agent "a" {
  model             = model.m
  system            = "Be right."
  max_output_tokens = 50
}
experiment "e" {
  agent  = agent.a
  suite  = suite.s
  budget = 1
  optimize {
    proposer          = model.p
    max_candidates    = 4
    max_output_tokens = 100
  }
}
`)
	w.writeQuestions(60, nil)
	return w
}

// writeQuestions gives the changed ones another wording, and an answer that the agent never gives.
func (w workshop) writeQuestions(count int, changed []string) {
	rows := "id,prompt,answer\n"
	for q := range count {
		if slices.Contains(changed, fmt.Sprint("q", q)) {
			rows += fmt.Sprintf("q%[1]d,A far longer riddle-%[1]d.,no idea\n", q)
		} else {
			rows += fmt.Sprintf("q%[1]d,riddle-%[1]d.,solution-%[1]d.\n", q)
		}
	}
	w.write("questions.csv", rows)
}

func bodies(fake *fakeapi.Server) (all string) {
	for _, request := range fake.Requests() {
		all += string(request.Body) + "\n"
	}
	return all
}

// patch applies the proposal, and checks that the files' agent is then the chosen one.
func (p *project) patch(e *result.Experiment) {
	p.t.Helper()
	if _, err := exec.LookPath("patch"); err != nil {
		p.t.Skip("patch is not installed")
	}
	patch := exec.CommandContext(p.t.Context(), "patch", "--binary", "-p1", "-i", "results/"+e.Name+"/proposal.diff")
	patch.Dir = p.dir
	if output, err := patch.CombinedOutput(); err != nil {
		p.t.Fatalf("%v\n%s\n%s", err, output, e.Optimization.Diff)
	}
	stored := p.plan("--variant", string(e.Optimization.From)).Trials.Stored
	equal(p.t, "the patched agent's stored trials", stored, e.Variant(string(e.Holdout.Chosen)).Trials)
}

func TestOptimizeFindsAGainAndGivesItAsADiff(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	w.write("sweep.hcl", strings.ReplaceAll(w.read("sweep.hcl"), "\n", "\r\n"))
	before := w.read("sweep.hcl")
	w.run(0, "plan").says("the final test, set aside first", "the proposer, for about 4 candidates")
	equal(t, "requests by the plan", len(w.agent.Requests())+len(w.proposer.Requests()), 0)

	e := w.apply(0)
	o := e.Optimization
	equal(t, "the result", fmt.Sprint(o.Verdict, " ", o.Candidates, " ", o.Ended), "better 4 max_candidates")
	equal(t, "both words", strings.Contains(o.Proposal["system"], "alpha") && strings.Contains(o.Proposal["system"], "beta"), true)
	near(t, "held-out quality", e.Holdout.Quality.Mean, 1)
	near(t, "the proposer's spend", e.Spend.ProposerUSD, 4*(500*2+50*8)/1e6)
	near(t, "all spend", e.Spend.ChargedUSD, e.Spend.AgentUSD.Float()+e.Spend.ProposerUSD.Float())
	near(t, "search and test", e.Spend.ChargedUSD, o.SearchUSD.Float()+o.TestUSD.Float())
	equal(t, "the files", w.read("sweep.hcl"), before)
	first := decode[proposerRequest](t, w.proposer.Requests()[0].Last().Text)
	equal(t, "the request", first.Field+" "+first.Current, "system Be right.")
	equal(t, "a check's reason", strings.Contains(first.Examples[0].FailedChecks[0], "solution-"), true)

	requests := len(w.agent.Requests())
	w.wantPlan(0, 0, "")
	equal(t, "the same run", w.apply(0).Run, e.Run)
	equal(t, "requests", fmt.Sprint(len(w.agent.Requests()), len(w.proposer.Requests())), fmt.Sprint(requests, 4))
	w.run(0, "report").says("is better", "+Rule 1: alpha", "A reason.", "on the proposer")
	w.run(0, "report", "--details").says("candidate-1")
	w.run(0, "report", "--format", "markdown").says("\n    +Rule 1: alpha")
	w.run(0, "show", "--variant", "candidate-1").says("riddle-")
	equal(t, "from a file", w.report(0, "results/e/trials.csv").Holdout.Summary, e.Holdout.Summary)
	w.wantSpendInExports(e.Spend)
	w.write("bare.csv", strings.ReplaceAll(w.read("results/e/trials.csv"), "spent_", "other_"))
	w.run(0, "report", "bare.csv").says("leaves out the proposer")
	w.patch(e)
}

func TestAnExportOfAnUnfinishedOptimizationIsIncomplete(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	equal(t, "the store's verdict", w.apply(4, "--budget", "0.02").Holdout.Verdict, result.HoldoutUntested)
	w.run(4, "report", "results/e/trials.csv").says("Nothing has been tested", "incomplete")
}

func TestNothingHeldReachesTheProposerOrChangesTheChoice(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	e := w.apply(0)
	held := w.heldIDs()
	equal(t, "held", len(held), e.Holdout.Questions)
	sent := bodies(w.proposer)
	equal(t, "some question reaches it", strings.Contains(sent, "riddle-") && strings.Contains(sent, "solution-"), true)
	for _, id := range held {
		equal(t, id+" reaches it", strings.Contains(sent, "-"+id[1:]+"."), false)
	}

	// Now the held questions favour the baseline, and its trials of them are in the store before the search begins.
	other := newWorkshop(t, knowsWords, addsAWord)
	other.writeQuestions(60, held)
	other.write("earlier.hcl", "experiment \"earlier\" {\n  agent = agent.a\n  suite = suite.s\n}\n")
	other.apply(0, "--experiment", "earlier")
	turned := other.apply(0, "--experiment", "e")
	equal(t, "what it is sent", bodies(other.proposer), sent)
	equal(t, "the choice", turned.Holdout.Chosen, e.Holdout.Chosen)
	equal(t, "the test", turned.Holdout.Verdict, result.HoldoutWorse)
	equal(t, "the result", fmt.Sprint(turned.Optimization.Verdict, turned.Optimization.Proposal == nil), "no_gaintrue")
	equal(t, "a diff", turned.Optimization.Diff, "")
}

func TestAKilledSearchCarriesOnWithoutAskingAgain(t *testing.T) {
	t.Parallel()
	want := newWorkshop(t, knowsWords, addsAWord).apply(0).Optimization
	var stuck, released atomic.Bool
	w := newWorkshop(t, func(r fakeapi.Request, number int) bool {
		if strings.Contains(r.System, "beta") && !released.Load() {
			stuck.Store(true)
			<-r.Context.Done()
		}
		return knowsWords(r, number)
	}, addsAWord)
	doomed := w.start("apply", "--yes")
	eventually(t, "the third candidate's first trial", stuck.Load)
	doomed.kill()
	released.Store(true)
	w.run(4, "report").says("the search has not ended", "candidate-3")
	got := w.apply(0).Optimization
	equal(t, "the proposal", got.Proposal["system"], want.Proposal["system"])
	equal(t, "the search's cost", got.SearchUSD, want.SearchUSD)
	equal(t, "proposals", len(w.proposer.Requests()), 4)
}

func TestASearchLeavesEnoughForTheFinalTest(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	w.edit("budget = 1", "budget = 0.032")
	e := w.apply(0)
	equal(t, "the result", fmt.Sprint(e.Optimization.Verdict, " ", e.Optimization.Ended), "better budget")
	equal(t, "within the budget", e.Spend.ChargedUSD.Float() <= 0.032, true)
	equal(t, "the same run", w.apply(0).Run, e.Run)

	w.edit("budget = 0.032", "budget = 1")
	w.apply(4, "--budget", "0.003")
	e = w.apply(0)
	equal(t, "with more", fmt.Sprint(e.Optimization.Ended, " ", e.Holdout.Uses, " ", len(w.proposer.Requests())), "max_candidates 2 4")
}

func TestAShorterPromptThatDoesAsWellWinsUnderAGoal(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(_ fakeapi.Request, number int) bool { return number%9 > 0 }, func(r proposerRequest, count int) fakeapi.Reply {
		if r.Aim == "shorten" {
			return rewriting("Be right.")
		}
		return addsAWord(r, count)
	})
	w.writeQuestions(100, nil)
	w.write("prompt.md", strings.Repeat("Be thorough.\n", 100))
	w.edit(`"Be right."`, `file("prompt.md")`)
	w.edit("budget = 1", "budget = 1\n  goal { within = 0.15 }")
	e := w.apply(0)
	equal(t, "the result", fmt.Sprint(e.Optimization.Verdict, " ", e.Optimization.Proposal), "cheaper map[system:Be right.\n]")
	w.patch(e)
}

func TestRewritingsThatCheatOrGrowAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, func(r proposerRequest, count int) fakeapi.Reply {
		answers := ""
		for q := range 60 {
			answers += fmt.Sprintf("solution-%d. ", q)
		}
		return []fakeapi.Reply{
			rewriting(answers), rewriting(strings.Repeat("alpha ", 400)), rewriting("Say {{row.answer}}"), {Text: "I cannot."},
		}[count-1]
	})
	e := w.apply(0)
	for i, why := range []string{"lists the answers", "the limit is 2,009", "adds {{row.answer}}", "not a JSON object"} {
		equal(t, e.Optimization.Rewrites[i].Refused, strings.Contains(e.Optimization.Rewrites[i].Refused, why), true)
	}
	equal(t, "the result", fmt.Sprint(e.Optimization.Verdict, " ", e.Optimization.Candidates), "no_gain 0")
	w.run(0, "report").says("No gain is shown", "made no candidate")
}

func TestOptimizeBesideAMatrixAndAGate(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(r fakeapi.Request, number int) bool {
		return r.MaxOutputTokens == 60 && knowsWords(r, number)
	}, addsAWord)
	w.edit("budget = 1", "budget = 1\n  matrix { max_output_tokens = [50, 60] }\n  gate \"g\" { max_broken = 0 }")
	w.edit("proposer   ", "rewrite = \"question_template\"\n proposer")
	e := w.apply(0)
	equal(t, "the result", fmt.Sprint(e.Optimization.Verdict, " ", e.Optimization.From), "better max_output_tokens=60")
	equal(t, "the gate", fmt.Sprint(len(e.Gates), e.Gates[0].Variant, " ", e.Gates[0].Verdict), fmt.Sprint(1, e.Holdout.Chosen, " pass"))
	w.run(0, "report").says("Take the settings of max_output_tokens=60")
	w.report(0, "results/e/trials.csv")
	w.patch(e)
}

func TestAMeteredAgentsInstructionsAreOptimized(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, func(r fakeapi.Request, _ int) bool { return strings.Contains(r.System, "alpha") }, addsAWord)
	w.writeQuestions(30, nil)
	w.edit(`system            = "Be right."`, meteredBy("any"))
	w.edit(`check "exact"`, `check "contains"`)
	w.edit("max_candidates    = 4", "max_candidates = 1")
	e := w.apply(0)
	equal(t, e.Summary, e.Optimization.Verdict, result.HoldoutBetter)
	equal(t, "instructions", strings.Contains(e.Optimization.Proposal["instructions"], "alpha"), true)
	w.patch(e)
}

func TestWorkersRunTheCandidates(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	f := &fleet{project: w.project, token: "SWEEP_CLUSTER_TOKEN=" + strings.Repeat("t", 32)}
	f.env = append(f.env, f.token)
	apply := f.coordinate()
	f.worker().ends(0)
	near(t, "held-out quality", apply.ends(0).experiment().Holdout.Quality.Mean, 1)
}

func TestPlanRefusesASearchThatCannotWork(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	sound := w.read("sweep.hcl")
	for _, c := range [][3]string{
		{"budget = 1", "budget = 1\nholdout = 0.06", "can show nothing"},
		{"budget = 1", "budget = 1\nholdout = 0", "tell a gain from luck"},
		{"budget = 1", "", "Missing budget"},
		{"proposer   ", "rewrite = [\"sysetm\"]\n proposer", "system"},
		{"proposer   ", "rewrite = [\"tool_descriptions\"]\n proposer", "has no tool"},
		{"max_candidates    = 4", "max_candidates = 301", "The limit is 300"},
	} {
		w.write("sweep.hcl", sound)
		w.edit(c[0], c[1])
		w.run(1, "apply", "--yes").says(c[2])
	}
	equal(t, "requests", len(w.agent.Requests()), 0)
}

func TestTheOptimizeExample(t *testing.T) {
	t.Parallel()
	p := example(t, "optimize")
	e := p.apply(0)
	equal(t, "verdict", e.Optimization.Verdict, result.HoldoutBetter)
	equal(t, "the harmful idea", strings.Contains(e.Optimization.Diff, "from memory"), false)
	equal(t, "the tool's description", strings.Contains(e.Optimization.Diff, "units on the shelf for a part"), true)
	example(t, "optimize-local").run(0, "validate")
	p.patch(e)
}

func TestTheForecastOfAnOptimizationKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, knowsWords, addsAWord)
	w.edit("budget = 1", "budget = 0.002")
	planned := w.plan()
	near(t, "the forecast", planned.Forecast.CostUSD.Mean, 0.002)
	near(t, "its high end", planned.Forecast.CostUSD.High, 0.002)
	wantWithin(t, "the warnings", fmt.Sprint(planned.Warnings), "The final test alone may take")
}
