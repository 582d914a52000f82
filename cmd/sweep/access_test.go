package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/offline"
)

// keyScript prints canary-key-1 when it is first run, then canary-key-2, and so on.
const keyScript = `echo >> runs; echo "canary-key-$(grep -c '' runs)"`

func commandModel(name string, cloud *fakeapi.Cloud) string {
	return fmt.Sprintf(`
model %q {
  provider        = "openai"
  platform        = "azure"
  id              = "gpt-4.1"
  base_url        = %q
  api_key_command = ["sh", "key.sh"]
}
`, name, cloud.URL)
}

// An expiringKeys takes each key for so many requests, and then refuses it, quoting it as servers do.
type expiringKeys struct {
	life int
	mu   sync.Mutex
	uses map[string]int
}

func (k *expiringKeys) admit(sent fakeapi.Sent) (int, string) {
	key := sent.Header.Get("Api-Key") + sent.Header.Get("Authorization")
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.uses == nil {
		k.uses = map[string]int{}
	}
	if k.uses[key]++; k.uses[key] > k.life {
		return http.StatusUnauthorized, "expired: " + key
	}
	return 0, ""
}

// wantWrittenNowhere looks for secrets in the project's files, in traces, and in all that reads the store.
func (p *project) wantWrittenNowhere(applied *process, traces *traceCollector, secrets ...string) {
	p.t.Helper()
	written := map[string]string{"apply": applied.stdout.String() + applied.stderr.String()}
	for _, args := range []string{"plan --json", "report --json", "export --json", "show"} {
		run := p.command(strings.Fields(args)...)
		_ = run.Run() // some exit with a finding
		written[args] = run.stdout.String() + run.stderr.String()
	}
	maps.Copy(written, p.files())
	delete(written, "key.sh")
	traces.mu.Lock()
	written["traces"] = traces.raw.String()
	traces.mu.Unlock()
	for _, name := range []string{"export --json", "wire.log", "traces"} {
		equal(p.t, name+" holds an echo", strings.Contains(written[name], "[redacted]"), true)
	}
	for name, text := range written {
		for _, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				p.t.Errorf("%s holds %s: %q", name, secret, text[max(at-600, 0):min(at+200, len(text))])
			}
		}
	}
}

// echoing answers with every credential that the cloud has been sent.
func echoing(cloud **fakeapi.Cloud) func(fakeapi.Request) fakeapi.Reply {
	return func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if strings.Contains(r.System, "verdict") {
			return verdict("PASS")
		}
		for _, sent := range (*cloud).Sent() {
			for _, name := range []string{"Api-Key", "Authorization", "X-Amz-Security-Token"} {
				reply.Text += " " + sent.Header.Get(name)
			}
		}
		// Gemini's fake parts its text in the middle, which must not fall inside a credential.
		reply.Text += strings.Repeat(".", len(reply.Text))
		return reply
	}
}

const withContent = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true"

func TestAKeyFromACommandIsRenewedOnceAndWrittenNowhere(t *testing.T) {
	t.Parallel()
	var cloud *fakeapi.Cloud
	cloud = fakeapi.NewCloud(t, (&expiringKeys{life: 20}).admit, echoing(&cloud))
	p := newProject(t, commandModel("m", cloud)+commandModel("j", cloud)+suite(24, judged)+experiment("", ""))
	p.write("key.sh", keyScript)
	p.env = append(p.env, withContent)
	traces := collectTraces(p)

	applied := p.run(0, "apply", "--yes", "--json", "--concurrency", "8", "--debug-wire=wire.log")
	equal(t, "passed", applied.experiment().Variants[0].Passed, 24)
	near(t, "spent on the agent", applied.experiment().Spend.AgentUSD, 24*costOfYes)
	p.wantWrittenNowhere(applied, traces, "canary")
	equal(t, "runs of the command, for 48 requests", len(p.read("runs")), 3)

	p.edit(`api_key_command = ["sh", "key.sh"]`, `api_key = secret("KEY")`)
	p.wantPlan(0, 0, "")
}

func TestAFailingKeyCommandStopsApplyBeforeItSpends(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+model("j", "openai", fake)+suite(1, judged)+experiment("", ""))
	p.edit(`api_key  = secret("KEY")`, `api_key_command = ["sh", "key.sh"]`)
	for script, says := range map[string]string{
		"echo canary-key-1; echo no login for canary-key-1 >&2; exit 3": "no login for [redacted]",
		"true":                             "printed nothing",
		`echo '{"token": "canary-key-1"}'`: "only the key",
		"echo canary-key-1; echo Welcome":  "only the key",
		"yes canary | head -n 9000":        "16 KiB",
	} {
		p.write("key.sh", script)
		run := p.run(1, "apply", "--yes").says(`model "m"`, "api_key_command", says)
		equal(t, "the key is shown", strings.Contains(run.stderr.String(), "canary"), false)
	}
	equal(t, "requests", len(fake.Requests()), 0)
	p.write("key.sh", `printf '\357\273\277 `+fakeapi.Key+`\r\n'`)
	p.edit(judged, "")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 1)
}

func TestOnlyWhatSpendsRunsAKeyCommand(t *testing.T) {
	t.Parallel()
	cloud := fakeapi.NewCloud(t, nil, yes)
	p := newProject(t, commandModel("m", cloud)+suite(1, "")+experiment("", ""))
	p.write("key.sh", keyScript)
	p.run(0, "validate")
	p.run(0, "plan")
	p.codingAgent().expect(false, "plan", `{}`)
	_, err := os.Stat(filepath.Join(p.dir, "runs"))
	equal(t, "it has not run", os.IsNotExist(err), true)

	p.codingAgent("--budget", "1").expect(false, "apply", `{}`)
	p.apply(0)
	p.report(0)
	equal(t, "runs", len(p.read("runs")), 1)
}

func TestAProgramThatIsNotMeteredIsToldWhereItsModelIs(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
model "m" {
  provider        = "gemini"
  platform        = "vertex"
  id              = "gemini-2.5-flash"
  region          = "eu"
  project         = "mine"
  api_key_command = ["false"]
}
`+suite(1, "")+experiment(`command = ["sh", "-c", "cat > input; echo '{\"answer\": \"yes\"}'"]`, ""))
	p.apply(0)
	wantWithin(t, "its input", p.read("input"), `"platform":"vertex","region":"eu","project":"mine"`)
}

func TestASimulatedUserMayBeOnAPlatform(t *testing.T) {
	t.Parallel()
	cloud := fakeapi.NewCloud(t, (&expiringKeys{life: 1}).admit, customer)
	agent, unused := fakeapi.New(t, "openai", counter), fakeapi.New(t, "anthropic", customer)
	p := newProject(t, conversationFiles(agent, unused, "budget = 5")+commandModel("cloud", cloud))
	p.edit("model.u", "model.cloud")
	p.write("key.sh", keyScript)
	wantOneConversation(t, p.apply(0))
	equal(t, "runs", len(p.read("runs")), 2)
}

func TestAProposerMayBeOnAPlatform(t *testing.T) {
	t.Parallel()
	cloud := fakeapi.NewCloud(t, nil, func(fakeapi.Request) fakeapi.Reply { return rewriting("Be right. alpha beta") })
	w := newWorkshop(t, knowsWords, addsAWord)
	w.write("sweep.hcl", w.read("sweep.hcl")+commandModel("cloud", cloud))
	w.edit("model.p", "model.cloud")
	w.write("key.sh", "exit 1")
	w.run(1, "apply", "--yes").says(`model "cloud": api_key_command`)
	equal(t, "requests before the proposer has a key", len(w.agent.Requests()), 0)

	w.write("key.sh", keyScript)
	spent := w.apply(0).Spend.ProposerUSD
	equal(t, "it is asked", len(cloud.Sent()) > 0, true)
	near(t, "spent on it", spent, float64(len(cloud.Sent()))*(500*2+50*8)/1e6)
}

func TestAWorkerRunsItsOwnKeyCommand(t *testing.T) {
	t.Parallel()
	cloud := fakeapi.NewCloud(t, (&expiringKeys{life: 4}).admit, yes)
	f := newFleet(t, commandModel("m", cloud)+suite(6, "")+experiment(`service_tier = "flex"`, ""))
	apply := f.coordinate()
	machine := f.machine()
	machine.write("key.sh", keyScript)
	worker := f.workOn(machine)
	equal(t, "passed", apply.ends(0).experiment().Variants[0].Passed, 6)
	worker.ends(0)
	equal(t, "runs on the worker", len(machine.read("runs")), 2)
}

func TestEachCloudsOwnCredentialsAreRenewedAndWrittenNowhere(t *testing.T) {
	t.Parallel()
	offline.Run(t, func(t *testing.T) {
		google := &expiringKeys{life: 2}
		var cloud *fakeapi.Cloud
		cloud = fakeapi.NewCloud(t, func(sent fakeapi.Sent) (int, string) {
			switch session := sent.Header.Get("X-Amz-Security-Token"); {
			case strings.Contains(sent.URI, "/projects/"+fakeapi.CloudProject+"/"):
				return google.admit(sent)
			case session == "canary/session+1":
				return http.StatusForbidden, "The security token included in the request is expired: " + session
			}
			return 0, ""
		}, echoing(&cloud))
		p := newProject(t, strings.ReplaceAll(`
model "m" {
  provider = "anthropic"
  platform = "bedrock"
  id       = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
  base_url = "URL"
}
model "vertex" {
  provider = "gemini"
  platform = "vertex"
  id       = "gemini-2.5-flash"
  region   = "global"
  base_url = "URL"
}
model "azure" {
  provider = "openai-responses"
  platform = "azure"
  id       = "gpt-4.1"
  base_url = "URL"
}
`, "URL", cloud.URL)+suite(3, "")+experiment("", "matrix { model = [model.m, model.vertex, model.azure] }\nbudget = 1"))

		var minted atomic.Int32
		accounts := fakeapi.CloudAccounts(t, func() (string, int) { return fmt.Sprint("canary-google-", minted.Add(1)), 3600 })
		for name, value := range accounts {
			if name == "AWS_EC2_METADATA_DISABLED" || !strings.HasPrefix(name, "AWS_") {
				p.env = append(p.env, name+"="+value)
			}
		}
		// A profile gives the region, and a program gives short-lived keys.
		aws := newProject(t, "")
		aws.write("config", "[profile work]\nregion = eu-west-1\ncredential_process = sh "+aws.dir+"/keys.sh\n")
		aws.write("keys.sh", `cd "$(dirname "$0")"; echo >> runs; echo '{"Version": 1, "AccessKeyId": "canary-id",
"SecretAccessKey": "canary-secret", "SessionToken": "canary/session+'$(grep -c '' runs)'"}'`)
		p.write(".env", "AWS_PROFILE=work\n")
		p.env = append(p.env, "AWS_CONFIG_FILE="+aws.dir+"/config", withContent)
		traces := collectTraces(p)

		p.wantPlan(9, 0, "")
		equal(t, "tokens that a plan asks for", minted.Load(), 0)
		applied := p.run(0, "apply", "--yes", "--json", "--debug-wire=wire.log")
		for v, cost := range []float64{80*1.1 + 20*5.5, 80*0.3 + 20*2.5, 80*2 + 20*8} {
			variant := applied.experiment().Variants[v]
			equal(t, "passed", variant.Passed, 3)
			near(t, "cost", variant.Metrics["cost_usd"].Mean, cost/1e6)
		}
		equal(t, "Google's tokens", minted.Load(), 2)
		equal(t, "AWS's keys", len(aws.read("runs")), 2)
		equal(t, "signed for the profile's region", strings.Contains(fmt.Sprint(cloud.Sent()), "/eu-west-1/bedrock/"), true)
		p.wantWrittenNowhere(applied, traces, "canary", fakeapi.AzureToken)
		traces.named(t, "chat gemini-2.5-flash", 3, "gen_ai.provider.name=gcp.vertex_ai")

		p.wantPlan(0, 0, "")
		p.edit(`"global"`, `"us-east5"`)
		p.wantPlan(3, 0, "")
	})
}

func TestMistakesInAccessAreNamedWithTheirFix(t *testing.T) {
	t.Parallel()
	for attributes, says := range map[string]string{
		`platform = "aws"`:     "bedrock",
		`region = "us-east-1"`: "only with a platform",
		`platform = "vertex"`:  `"global"`,
		`platform = "azure"`:   "resource's name",
		"platform = \"azure\"\nproject = \"https://a.openai.azure.com\"": "base_url",
		"platform = \"bedrock\"\nregion = \"a.example/\"":                "us-east-1",
		"api_key = secret(\"KEY\")\napi_key_command = [\"sh\"]":          "remove one",
	} {
		block := "model \"m\" {\nprovider = \"anthropic\"\nid = \"a\"\n" + attributes + "\n}\n"
		newProject(t, block+suite(1, "")+experiment("", "")).run(1, "validate").says(says)
	}
}

// atTheTierAsked names the tier that served a request, as OpenAI does.
func atTheTierAsked(r fakeapi.Request) fakeapi.Reply {
	asked := struct {
		Tier string `json:"service_tier"`
	}{"default"}
	_ = json.Unmarshal(r.Body, &asked)
	reply := yes(r)
	reply.Usage.ServiceTier = asked.Tier
	return reply
}

const tierPrices = "  price_service_tiers = { flex = { input = 1, output = 4 }, priority = { input = 4, output = 16 } }\n  price  "

func TestServiceTierIsAnAxisPricedAsServed(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := atTheTierAsked(r)
		switch tier := reply.Usage.ServiceTier; {
		case tier == "flex" && refusals.Add(1) <= 12:
			return fakeapi.Reply{Status: 429, Text: "Resource unavailable", Header: http.Header{"Retry-After-Ms": {"1"}}}
		case tier == "priority" && r.Last().Text == "q1":
			reply.Usage.ServiceTier = "default"
		}
		return reply
	})
	judge := fakeapi.New(t, "gemini", func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
	p := newProject(t, model("m", "openai", fake)+model("j", "gemini", judge)+suite(2, judged)+
		experiment("", "matrix { service_tier = [null, \"flex\", \"priority\"] }\nbudget = 5"))
	p.edit(`rubric = "Is polite."`, "\nrubric = \"Is polite.\"\nservice_tier = \"flex\"\n")
	p.run(1, "plan").says(`model "m" has no price for the service tier "flex"`, `judge "j" has no price for the service tier "flex"`)

	p.edit("  price  ", tierPrices)
	report := p.apply(0)
	for v, times := range []float64{1, 0.5, 1.5} {
		equal(t, "passed", report.Variants[v].Passed, 2)
		near(t, "cost", report.Variants[v].Metrics["cost_usd"].Mean, times*costOfYes)
	}
	warned := p.run(0, "report").says(`requests for the tier "priority" were served at "default"`).stdout.String()
	equal(t, "flex is warned of", strings.Contains(warned, `for the tier "flex"`), false)
	judgeUSD := float64(len(judge.Requests())) * costOfVerdict / 2
	near(t, "spent on the judge", report.Spend.JudgeUSD, judgeUSD)
	near(t, "charged", report.Spend.ChargedUSD, 6*costOfYes+judgeUSD)
	equal(t, "the judge asks for flex", strings.Contains(string(judge.Requests()[0].Body), `"serviceTier":"flex"`), true)

	p.edit("  model = model.m\n", "  model = model.m\n  timeout = \"1m\"\n")
	p.run(0, "plan").says("can queue for 15 minutes")
}

func TestABudgetReservesForTheMostExpensiveTierThatMayServe(t *testing.T) {
	t.Parallel()
	// The longest reply costs $0.033 at flex, $0.066 at the standard rates, and $0.131 at priority.
	for _, c := range []struct {
		asked, served, budget string
		requests              int
	}{
		{`"flex"`, "flex", "0.05", 0},
		{`"priority"`, "priority", "0.1", 0},
		{"null", "priority", "0.1", 1},
	} {
		fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
			reply := yes(r)
			reply.Usage.ServiceTier = c.served
			return reply
		})
		p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("service_tier = "+c.asked, ""))
		p.edit("  price  ", tierPrices)
		p.run(4, "apply", "--yes", "--budget", c.budget, "--concurrency", "1")
		equal(t, "requests when "+c.asked+" is asked for", len(fake.Requests()), c.requests)
	}
}
