package main

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// costOfUser is that of one reply of customer.
const costOfUser = 0.0012

// customer says two things, the second with the mark that ends the conversation.
func customer(r fakeapi.Request) fakeapi.Reply {
	reply := fakeapi.Reply{Text: "Count.", Usage: fakeapi.Usage{Input: 400, Output: 50}}
	if len(r.Messages) > 1 {
		reply.Text = "Again. ###STOP###"
	}
	return reply
}

// counter calls its tool for each message. With customer, a conversation is four requests of its own, and two of the user's.
var counter = calling("count", "{}")

func conversationFiles(agent, user *fakeapi.Server, inExperiment string) string {
	return model("m", "openai", agent) + model("u", "anthropic", user) + `
server "tally" {
  state = { n = 0 }
  tool "count" { expr = "set(state.n, state.n + 1)" }
}
suite "s" {
  question "q" {
    state = { n = 10 }
    user {
      model        = model.u
      instructions = "You like numbers."
    }
    check "expr" { expr = "state.n == 12" }
  }
}
` + experiment("servers = [server.tally]", inExperiment)
}

func wantOneConversation(t *testing.T, report *result.Experiment) {
	t.Helper()
	equal(t, "passed", report.Variants[0].Passed, 1)
	near(t, "cost_usd", report.Variants[0].Metrics["cost_usd"].Mean, 4*costOfYes)
	near(t, "agent_usd", report.Spend.AgentUSD, 4*costOfYes)
	near(t, "user_usd", report.Spend.UserUSD, 2*costOfUser)
	near(t, "lost", report.Spend.LostUSD, 0)
}

func TestASimulatedUserIsPartOfTheQuestionAndBilledApart(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", counter)
	user := fakeapi.New(t, "anthropic", customer)
	p := newProject(t, conversationFiles(agent, user, "budget = 5"))
	traces := collectTraces(p)
	guess := p.plan().Forecast
	if !(guess.UserCostUSD.Low.Float() > 0 && guess.WorstCaseUSD.Float() > guess.CostUSD.High.Float()+guess.UserCostUSD.High.Float()) {
		t.Errorf("the user is not in the forecast: %+v", guess)
	}
	report := p.apply(0)
	wantOneConversation(t, report)
	near(t, "charged", report.Spend.ChargedUSD, 4*costOfYes+2*costOfUser)
	near(t, "this run's user", report.Spend.ThisRun.UserUSD, 2*costOfUser)
	near(t, "this run's tokens", report.Spend.ThisRun.InputTokens, 4*80)
	p.run(0, "show").says("You like numbers.", "simulated user (", `{"n":12}`, "the simulated user cost $0.0024")
	own := traces.named(t, "invoke_agent user", 1, "sweep.user=true")[0]
	chat := traces.named(t, "chat u-id", 2, "sweep.user=true", "gen_ai.usage.input_tokens=400")[0]
	equal(t, "the user has a trace of its own", bytes.Equal(chat.TraceId, own.TraceId), true)

	for _, format := range []string{"csv", "jsonl"} {
		p.write("trials."+format, p.run(0, "export", "--format", format).stdout.String())
		near(t, "user_usd of the "+format, p.report(0, "trials."+format).Spend.UserUSD, 2*costOfUser)
	}
	p.run(0, "show", "trials.jsonl").says("You like numbers.", `"n":12`)

	p.edit("budget = 5", "repetitions = 2")
	near(t, "forecast from history", p.plan().Forecast.UserCostUSD.Mean, 2*costOfUser)
	p.edit("repetitions = 2", "")

	// A new name or price runs nothing, and a new check reads the stored state.
	files := strings.Replace(p.read("sweep.hcl"), model("u", "anthropic", user),
		strings.NewReplacer(`model "u"`, `model "v"`, "input = 2, output = 8", "input = 4, output = 16").Replace(model("u", "anthropic", user)), 1)
	p.write("sweep.hcl", strings.Replace(files, "model.u", "model.v", 1))
	near(t, "at today's price", p.report(0).Spend.UserUSD, 4*costOfUser)
	record := p.records()[0]
	near(t, "user_cost_usd", record.UserCostUSD, 4*costOfUser)
	near(t, "its first step", result.Known(*record.Steps[0].CostUSD), 2*costOfUser)
	equal(t, "prompt", record.Prompt, "Count.")
	p.edit("state.n == 12", "state.n == initial_state.n")
	p.wantPlan(0, 1, "changed check")
	equal(t, "failed", p.apply(0).Variants[0].Failed, 1)
	equal(t, "requests", len(agent.Requests())+len(user.Requests()), 6)

	for old, replacement := range map[string]string{"You like": "You hate", "n = 10": "n = 11", "model.v": "model.m"} {
		before := p.read("sweep.hcl")
		p.edit(old, replacement)
		p.wantPlan(1, 0, "changed question")
		p.write("sweep.hcl", before)
	}
}

func TestAConversationKilledAtAnyRequestResumesWithNothingPaidTwice(t *testing.T) {
	t.Parallel()
	var answered atomic.Int32
	g := newGate(0, func(r fakeapi.Request) fakeapi.Reply {
		answered.Add(1)
		if r.Model == "u-id" {
			return customer(r)
		}
		return counter(r)
	})
	p := newProject(t, conversationFiles(fakeapi.New(t, "openai", g.serve), fakeapi.New(t, "anthropic", g.serve), ""))
	for kills := range int32(6) {
		g.left.Store(min(kills, 1))
		apply := p.start("apply", "--yes")
		g.waitUntilItHolds(t, kills+1)
		apply.kill()
	}
	g.open()
	wantOneConversation(t, p.apply(0))
	equal(t, "requests answered", answered.Load(), 6)
	equal(t, "answer", p.records()[0].Answer, "yes 12")
}

func TestAMeteredProgramThatIsKilledBeginsOnlyItsMessageAgain(t *testing.T) {
	t.Parallel()
	g := newGate(3, yes) // of its two requests for the second message, one is answered
	user := fakeapi.New(t, "anthropic", customer)
	p := newProject(t, conversationFiles(fakeapi.New(t, "openai", g.serve), user, ""))
	p.edit("servers = [server.tally]", meteredBy("first", "second"))
	p.edit("state = { n = 10 }", "")
	p.edit("state.n == 12", "iterations == 4")
	apply := p.start("apply", "--yes")
	g.waitUntilItHolds(t, 1)
	apply.kill()
	g.open()
	report := p.apply(0)
	equal(t, "passed", report.Variants[0].Passed, 1)
	near(t, "cost_usd", report.Spend.AgentUSD, 4*costOfYes)
	near(t, "paid on resuming", report.Spend.ThisRun.AgentUSD, 2*costOfYes)
	near(t, "lost", report.Spend.LostUSD, costOfYes)
	equal(t, "the user's requests", len(user.Requests()), 2)
}

func TestAConversationMovesToAnotherWorker(t *testing.T) {
	t.Parallel()
	g := newGate(1, customer)
	agent := fakeapi.New(t, "openai", counter)
	f := newFleet(t, conversationFiles(agent, fakeapi.New(t, "anthropic", g.serve), ""))
	apply := f.coordinate()
	doomed := f.worker()
	g.waitUntilItHolds(t, 1)
	doomed.kill()
	g.open()
	heir := f.worker()
	report := apply.ends(0).experiment()
	heir.ends(0)
	wantOneConversation(t, report)
	near(t, "this run's user", report.Spend.ThisRun.UserUSD, 2*costOfUser)
	equal(t, "the agent's requests", len(agent.Requests()), 4)
}

func TestAUsersFaultIsAnErrorOfItsOwnQuestions(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[string]fakeapi.Reply{
		"its reply was empty": {Text: " ", Usage: fakeapi.Usage{Input: 400, Output: 50}},
		"bad key":             {Status: 401, Text: "bad key"},
	} {
		var mended atomic.Bool
		user := fakeapi.New(t, "anthropic", func(r fakeapi.Request) fakeapi.Reply {
			if len(r.Messages) > 1 && !mended.Load() {
				return fault
			}
			return customer(r)
		})
		agent := fakeapi.New(t, "openai", counter)
		p := newProject(t, conversationFiles(agent, user, ""))
		p.edit(`suite "s" {`, "suite \"s\" {\nquestion \"plain\" {\nprompt = \"Count.\"\ncheck \"contains\" { value = \"1\" }\n}")
		variant := p.apply(4, "--concurrency", "1").Variants[0]
		equal(t, "passed, failed and errors", fmt.Sprint(variant.Passed, variant.Failed, variant.Errors), "1 0 1")
		p.run(0, "show", "--question", "q").says("ERROR: the simulated user broke", cause)
		mended.Store(true)
		equal(t, "passed once mended", p.apply(0).Variants[0].Passed, 2)
		equal(t, "the agent's requests", len(agent.Requests()), 6)
	}
}

func TestABudgetCoversTheUser(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", counter)
	user := fakeapi.New(t, "anthropic", customer)
	p := newProject(t, conversationFiles(agent, user, "budget = 0.05"))
	p.edit("[server.tally]", "[server.tally]\nmax_output_tokens = 100")
	p.run(0, "plan").says(`cannot cover one request to simulated user "u"`)
	equal(t, "complete", p.apply(4).Complete, false)
	equal(t, "requests", len(agent.Requests())+len(user.Requests()), 0)
}

func TestJudgesAndCommandsAreGivenTheTurnsThatTheyName(t *testing.T) {
	t.Parallel()
	judge := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
	p := newProject(t, conversationFiles(fakeapi.New(t, "openai", counter), fakeapi.New(t, "anthropic", customer), "")+
		model("j", "openai", judge))
	p.edit(`suite "s" {`, `suite "s" {
  judge = model.j
  check "judge" {
    rubric = "Counts."
    turn   = "all"
  }
  check "judge" { rubric = "Is kind." }
  check "command" {
    command = ["grep", "-q", "\"answer\":\"yes 11\""]
    turn    = 1
  }
  check "command" { command = ["grep", "-q", "\"state\":{\"n\":12}"] }`)
	report := p.apply(0)
	wantOneConversation(t, report)
	near(t, "judge_usd", report.Spend.JudgeUSD, 3*costOfVerdict)
	for i, want := range []struct {
		answer       string
		conversation int
		note         string
	}{{"yes 11", 0, `"answer" alone`}, {"yes 12", 3, `"answer" alone`}, {"yes 12", 3, "every reply"}} {
		request := judge.Requests()[i]
		brief := decode[struct {
			Question, Answer string
			User             string `json:"user_instructions"`
			Conversation     []any
		}](t, request.Last().Text)
		equal(t, "the judge's brief", fmt.Sprint(brief.Question, brief.User, brief.Answer, len(brief.Conversation)),
			fmt.Sprint("Count.", "You like numbers.", want.answer, want.conversation))
		equal(t, "its note", strings.Contains(request.System, want.note), true)
	}
}

func TestTheConversationsPageLoads(t *testing.T) {
	t.Parallel()
	var files []string
	for _, b := range blocksOf(t, "docs/conversations.md") {
		if b.language == "hcl" {
			files = append(files, b.text)
		}
	}
	p := newProject(t, strings.Join(files, "\n"))
	p.write("wiki.md", "The policy.")
	p.write("work/server.py", "")
	p.write("tasks.jsonl", `{"id": 0, "instruction": "Fly.", "output_1": "4", "output_2": "", "output_3": ""}`)
	p.run(0, "fmt", "--check")
	p.run(0, "validate").says("valid")
}

func TestSupportDesk(t *testing.T) {
	t.Parallel()
	p := example(t, "support-desk")
	report := p.apply(0, "--concurrency", "64")
	p.run(0, "explain").says("You want to cancel order")
	equal(t, "passed when it asks", report.Variant("system=careful").Passed, 24)
	equal(t, "cancelled against the customer's will", report.Variant("system=quick").Failed, 8)
	p.edit("matrix {", "matrix {\nuser = [model.customer]")
	p.run(1, "validate").says("part of the question")
}
