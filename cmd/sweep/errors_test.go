package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// unavailable is a 503 that asks for no wait.
func unavailable() fakeapi.Reply {
	return fakeapi.Reply{Status: 503, Text: "down for repairs", Header: http.Header{"Retry-After-Ms": {"1"}}}
}

func TestAWaitIsShownAndIsNotTheAgentsTime(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	fake := fakeapi.New(t, "anthropic", func(r fakeapi.Request) fakeapi.Reply {
		if requests.Add(1) <= 2 {
			return fakeapi.Reply{Status: 429, Text: "slow down", Header: http.Header{"Retry-After": {"1"}}}
		}
		return yes(r)
	})
	p := newProject(t, model("m", "anthropic", fake)+suite(1, "")+experiment("", ""))
	p.run(0, "apply", "--yes", "--details").says("wait")
	record := p.records()[0]
	equal(t, "outcome", record.Outcome, result.Pass)
	waited := p.report(0).Variants[0].WaitMS
	equal(t, fmt.Sprint("waited ", waited), waited.Float() >= 1900, true)
	reply := record.Steps[len(record.Steps)-1]
	near(t, "duration", record.DurationMS, float64(reply.Duration.Microseconds())/1000)
}

func TestADeadModelStopsAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	for cause, refusal := range map[string]fakeapi.Reply{
		"bad key": {Status: 401, Text: "bad key"},
		"quota":   {Status: 429, RawBody: `{"error":{"message":"You exceeded your current quota","type":"insufficient_quota","code":"insufficient_quota"}}`},
	} {
		dead := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return refusal })
		p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+model("dead", "openai", dead)+
			suite(60, "")+experiment("", "matrix { model = [model.m, model.dead] }"))
		report := p.apply(4)
		equal(t, "passed", report.Variant("model=m").Passed, 60)
		equal(t, "errors", report.Variant("model=dead").Errors, 60)
		equal(t, fmt.Sprint(len(dead.Requests()), " requests are few"), len(dead.Requests()) < 20, true)
		p.run(4, "report").says(cause)
	}
}

func TestASilentModelDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	live := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", live)+model("silent", "openai", fakeapi.New(t, "openai", hang))+
		suite(60, "")+experiment("", "matrix { model = [model.m, model.silent] }"))
	run := p.start("apply", "--yes")
	defer run.kill()
	eventually(t, "the live model has had every question", func() bool { return len(live.Requests()) == 60 })
}

func TestErrorsAreNeitherPassesNorFailures(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.System == "new" && r.Last().Text != "q1" && !mended.Load() {
			return unavailable()
		}
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 10 * len(r.System), Output: 1}}
	})
	p := newProject(t, model("m", "openai", fake)+suite(10, "")+
		experiment(`system = "older"`, "matrix { system = [\"older\", \"new\"] }\ngoal { within = 0.05 }\ngate \"g\" { margin = 0.3 }"))
	report := p.apply(4)
	equal(t, "winner", report.Winner, "")
	equal(t, "gate", string(report.Gates[0].Verdict), "inconclusive")
	p.run(4, "report").says("1 passed, 0 failed, 9 errors", "down for repairs")
	p.wantPlan(9, 0, "earlier error")

	mended.Store(true)
	before := len(fake.Requests())
	equal(t, "winner", p.apply(0).Winner, "system=new")
	equal(t, "requests to mend it", len(fake.Requests())-before, 9)
}

func TestANonsenseReplyIsNeverGraded(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.Last().Text == "q1" || requests.Add(1) == 1 {
			return fakeapi.Reply{RawBody: "<html>Sign in to the guest network</html>"}
		}
		return yes(r)
	})
	variant := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", "")).apply(4).Variants[0]
	equal(t, "passed, failed and errors", [3]int{variant.Passed, variant.Failed, variant.Errors}, [3]int{1, 0, 1})
}

func TestNoAgentRunsWithoutItsTools(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+server("broken", "exit-at-start", `env = { WHY = "no database" }`, "WHY")+
		suite(2, "")+experiment("", "matrix { servers = subsets([server.broken]) }"))
	p.run(1, "plan").says("no database")
	report := p.apply(4)
	equal(t, "errors", report.Variant("servers=broken").Errors, 2)
	equal(t, "requests, all by the variant with no server", len(fake.Requests()), 2)
	p.run(4, "report").says("no database")
}

func TestStoppingShortIsAFailureThatCosts(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		reply.Calls = []fakeapi.Call{{Name: "bump"}}
		return reply
	})
	p := newProject(t, model("m", "openai", fake)+server("c", "counter", "")+suite(1, "")+experiment("servers = [server.c]\nmax_iterations = 3", ""))
	p.apply(0)
	record := p.records()[0]
	equal(t, "outcome", record.Outcome, result.Fail)
	equal(t, "stop reason", record.StopReason, loop.StopMaxIterations)
	near(t, "cost", record.CostUSD, 3*costOfYes)
	p.run(1, "report", "--where", "max_iterations > 5").says("no variant")
}

func TestAMissingKeyIsFoundBeforeAnythingIsSpent(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+strings.Replace(model("j", "openai", fake), "KEY", "JUDGE_KEY", 1)+suite(2, judged)+experiment("", ""))
	p.run(0, "plan")
	p.run(1, "apply", "--yes").says("JUDGE_KEY")
	equal(t, "requests", len(fake.Requests()), 0)
}

func TestOneTrialsCrashDoesNotFailTheOthers(t *testing.T) {
	t.Parallel()
	// The server reads four calls, answers none of them if one is the bad one, and answers a lone call at once.
	const serve = `calls=0
while read -r line; do
  id=$(echo "$line" | sed 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/')
  case $line in
  *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
  *'"tools/list"'*) result='{"tools":[{"name":"work","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*)
    calls=$((calls + 1))
    if [ ! -e crashed ]; then [ $calls -lt 4 ] && continue; touch crashed; exit 1; fi
    case $line in *q1*) exit 1 ;; esac
    result='{"content":[{"type":"text","text":"done"}]}' ;;
  *'"id"'*) echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":-32601,"message":"no"}}'; continue ;;
  *) continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
`
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		return calling("work", fmt.Sprintf(`{"on":%q}`, r.Messages[0].Text))(r)
	})
	p := newProject(t, model("m", "openai", fake)+`server "s" { command = ["sh", "serve.sh"] }`+"\n"+
		suite(4, `check "contains" { value = "done" }`)+experiment("servers = [server.s]", ""))
	p.write("serve.sh", serve)
	p.apply(0)
	var outcomes []result.Outcome
	for _, record := range p.records() {
		outcomes = append(outcomes, record.Outcome)
	}
	equal(t, "outcomes", fmt.Sprint(outcomes), "[fail pass pass pass]")
	p.write("serve.sh", serve+"# mended\n")
	p.wantPlan(4, 0, "changed script")
}

func TestTimingOutDoesNotMakeAVariantCheaper(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.write("trials.csv", "variant,question,pass,cost_usd,input_tokens,stop_reason\n"+
		"a,1,1,0.2,9,answered\na,2,0,,,timeout\nb,1,0,,,timeout\nb,2,0,,,timeout\n")
	report := p.report(0, "trials.csv")
	near(t, "cost with one timeout", report.Variant("a").Metrics["cost_usd"].Mean, 0.2)
	equal(t, "cost is known with nothing else", report.Variant("b").Metrics["cost_usd"].Mean.IsKnown(), false)

	p.write("sweep.hcl", model("m", "openai", fakeapi.New(t, "openai", hang))+suite(1, "")+experiment(`timeout = "2s"`, ""))
	p.run(0, "apply", "--yes", "--wait", "0").says("cut off by the timeout", "answered nothing at all")
	record := p.records()[0]
	equal(t, "stop reason", record.StopReason, loop.StopTimeout)
	equal(t, "the trial's cost is known", record.CostUSD.IsKnown(), false)
}

func TestAnErrorSentAsASuccessIsNotCharged(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{RawBody: `{"error":{"message":"upstream is down","code":502}}`, Header: http.Header{"Retry-After-Ms": {"1"}}}
	})
	report := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", "budget = 1")).apply(4, "--wait", "0")
	equal(t, "errors", report.Variants[0].Errors, 2)
	near(t, "charged", report.Spend.ChargedUSD, 0)
}

func TestMisspeltToolsAreCaught(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+shop+suite(1, "check \"tool\" {\nname = \"shop/stokc\"\nmax = 0\n}")+
		experiment("servers = [server.shop]\ndeny_tools = [\"shpo/price\"]", "budget = 0.01"))
	p.run(1, "validate").says(`Did you mean "shop"`)
	p.edit("shpo", "shop")
	p.run(0, "plan").says(`names "shop/stokc"`, "cannot cover one request")
}

func TestWaitingInAServersQueueFailsNoTrial(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("echo", `{"text":"done"}`))
	p := newProject(t, model("m", "openai", fake)+server("s", "serial", `timeout = "2s"`)+
		suite(8, `check "contains" { value = "done" }`)+experiment("servers = [server.s]", ""))
	equal(t, "passed", p.apply(0, "--concurrency", "8").Variants[0].Passed, 8)
}

func TestAPolicyOrADescriptionThatNamesNothingIsPointedOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+server("north", "named", "", "delete_all", "read")+server("south", "echo", "")+
		suite(1, "")+experiment(`deny_tools = ["*/delete_*", "north/remov*"]`, "matrix { servers = subsets([server.north, server.south]) }"))
	equal(t, "warnings", fmt.Sprint(p.plan().Warnings), "[\"north/remov*\" in the tool policy matches no tool of any variant. `sweep tools` lists them.]")
	p.edit(`deny_tools = ["*/delete_*", "north/remov*"]`, `tool_descriptions = { "nort/read" = "Reads." }`)
	p.run(1, "validate").says(`No server is named "nort". Did you mean "north"?`)
}
