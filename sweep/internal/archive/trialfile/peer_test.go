package trialfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func readPeer(t *testing.T, path string, want []string, warnings ...string) *trial.Set {
	t.Helper()
	in, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, outline(in)); diff != "" {
		t.Fatal(diff)
	}
	if len(in.Warnings) != len(warnings) {
		t.Fatalf("the warnings are %q", in.Warnings)
	}
	for i, warning := range warnings {
		if !strings.Contains(in.Warnings[i], warning) {
			t.Errorf("got the warning %q, want %q", in.Warnings[i], warning)
		}
	}
	return in
}

// twice fills in two repetitions of each trial.
func twice(lines ...string) []string {
	var all []string
	for _, line := range lines {
		all = append(all, fmt.Sprintf(line, 1), fmt.Sprintf(line, 2))
	}
	return all
}

// usage gives a trial's tokens in, read from the cache and out, and its judge's cost.
func usage(in *trial.Set, i int) string {
	t := in.Trials[i]
	return fmt.Sprintf("%v %v %v %.6g", t.InputTokens, t.CacheReadTokens, t.OutputTokens, t.JudgeCostUSD.Float())
}

func TestPromptfoo(t *testing.T) {
	in := readPeer(t, "testdata/promptfoo.json", twice(
		"openai:chat:small|france|%d pass NaN", "openai:chat:small|country=Australia|%d fail NaN",
		"openai:chat:small|country=Peru|%d error NaN", "openai:chat:small|country=Spain|%d error NaN",
		"large|france|%d pass 0.0028", "large|country=Australia|%d pass 0.0028",
		"large|country=Peru|%d pass 0.0028", "large|country=Spain|%d error 0.0028",
	), "judge broke")
	if got := usage(in, 8); got != "1000 800 100 NaN" || in.Name != "capitals" {
		t.Errorf("%s: a judged trial used %s", in.Name, got)
	}
}

func TestPromptfooCacheIsNotFree(t *testing.T) {
	in := readPeer(t, "testdata/promptfoo-cached.jsonl", []string{
		"openai:chat:small|france|1 pass NaN", "openai:chat:small|country=Australia|1 fail NaN",
		"openai:chat:small|country=Peru|1 error NaN", "openai:chat:small|country=Spain|1 error NaN",
		"large|france|1 pass NaN", "large|country=Australia|1 pass NaN", "large|country=Peru|1 pass NaN", "large|country=Spain|1 error NaN",
	}, "judge broke", "7 of 8 trials were answered from promptfoo's cache")
	if trial := in.Trials[4]; trial.DurationMS.IsKnown() || trial.InputTokens.IsKnown() {
		t.Errorf("a cached trial has %+v", trial.Measurements)
	}
}

func TestPromptfooLookalikesStayApart(t *testing.T) {
	var rows []string
	for column, prompt := range []string{"a", "b", "a"} {
		for test, city := range []string{"Rome", "Oslo"} {
			rows = append(rows, fmt.Sprintf(`{"promptIdx":%d,"testIdx":%d,"provider":{"id":"m"},"prompt":{"label":%q},`+
				`"testCase":{"description":"city"},"vars":{"city":%q},"success":true}`, column, test, prompt, city))
		}
	}
	var want []string
	for _, variant := range []string{"provider=m,prompt=a", "provider=m,prompt=b", "provider=m #2,prompt=a"} {
		want = append(want, variant+"|city|1 pass NaN", variant+"|city #2|1 pass NaN")
	}
	readPeer(t, saved(t, t.TempDir(), "p.jsonl", strings.Join(rows, "\n")), want)
}

func TestInspectFolder(t *testing.T) {
	const large, small = "openai-api/fake/large", "openai-api/fake/small"
	in := readPeer(t, "testdata/inspect", twice(
		large+"|2|%d pass 0.0016", large+"|france|%d pass 0.0032", large+"|peru|%d pass 0.0016",
		small+"|2|%d fail NaN", small+"|france|%d pass NaN", small+"|peru|%d error NaN",
	), "only its headline one, includes")
	if got := usage(in, 2); got != "2000 1600 200 0.01456" {
		t.Errorf("two requests and a judge used %s", got)
	}
	if trial := in.Trials[2]; trial.Iterations.Float() != 2 || trial.Tools[0].Tool != "atlas" || !trial.DurationMS.IsKnown() {
		t.Errorf("got %+v", trial)
	}
	if cause := in.Trials[11].Error; !strings.Contains(cause, "the model is unavailable") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestInspectJudgeOnTheAgentsModel(t *testing.T) {
	in := readPeer(t, "testdata/inspect-ungraded.json",
		[]string{"openai-api/fake/large|peru|1 error NaN", "openai-api/fake/large|spain|1 error 0.0016"}, "1 of 2 trials were answered from Inspect's cache")
	if got := usage(in, 1); got != "1000 800 100 0.0016" {
		t.Errorf("the trial used %s", got)
	}
}

func inspectJSON(created, id, args, score string) string {
	return fmt.Sprintf(`{"version":2,"status":"success","eval":{"created":%q,"task_id":%q,"task":"t","model":"m","task_args":%s},`+
		`"samples":[{"id":"NaN","epoch":1,"scores":{"s":{"value":%s}}}]}`, created, id, args, score)
}

func TestInspectLogsAreToldApart(t *testing.T) {
	folder := t.TempDir()
	saved(t, folder, "logs.json", `{"a.json":{}}`)
	saved(t, folder, "a.json", inspectJSON("1", "retried", `{"n":1}`, `NaN`))
	saved(t, folder, "b.json", inspectJSON("2", "retried", `{"n":1}`, `"C"`))
	saved(t, folder, "c.json", inspectJSON("3", "other", `{"n":2}`, `"P"`))
	saved(t, folder, "d.json", inspectJSON("4", "again", `{"n":2}`, `true`))
	readPeer(t, folder, []string{"n=1,log=1|NaN|1 pass NaN", "n=2,log=1|NaN|1 fail NaN", "n=2,log=2|NaN|1 pass NaN"}, "part mark")
}

func TestMaverik(t *testing.T) {
	in := readPeer(t, "testdata/maverik.json", []string{
		"support|refund|1 pass 0.0066", "support|delivery|1 error NaN", "support@v2|refund|1 fail NaN", "support@v2|delivery|1 pass NaN",
	})
	if got := usage(in, 0); got != "1400 800 100 NaN" || in.Trials[2].StopReason != loop.StopMaxIterations {
		t.Errorf("got %s, and the stop reason %q", got, in.Trials[2].StopReason)
	}
}
