package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// label gives `sweep label` a line for each word.
func (p *project) label(code int, words string, args ...string) *process {
	p.t.Helper()
	run := p.command(append([]string{"label"}, args...)...)
	run.Stdin = strings.NewReader(strings.ReplaceAll(words, " ", "\n"))
	p.check(run.Start())
	return run.ends(code)
}

func labelCounts(e *result.Experiment) (counts []int) {
	for _, v := range e.Variants {
		if v.Labelled != nil {
			counts = append(counts, v.Labelled.Labels, v.Labelled.FalsePasses, v.Labelled.FalseFailures)
		}
	}
	return counts
}

func TestLabelsFromTheCommandToEveryReport(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", obeys)
	watching := server("w", "counter", `watch = ["*csv*"]`)
	p := newProject(t, model("m", "openai", agent)+watching+suite(12, "")+
		experiment("servers = [server.w]", fmt.Sprintf(oldAndNew, "=no\\u001b")+`labels = "labels.csv"`))
	p.write("data.csv", "what the server reads")
	equal(t, "warnings without the file", len(p.apply(0).Warnings), 0)
	p.run(0, "plan", "--out", "saved.json")

	asked := p.label(0, "u f u p p s q", "--count", "3").says("expected", "Saved 2 labels", "1 skipped, 3 left")
	for _, secret := range []string{"system=", "PASS", "FAIL", "\x1b"} {
		equal(t, "it shows "+secret, strings.Contains(asked.stderr.String(), secret), false)
	}
	equal(t, "so far", fmt.Sprint(labelCounts(p.report(0))), "[1 0 0 1 0 1]")
	p.label(1, "p what p", "--count", "3").says(`"what" is not one of`)
	typed := p.read("labels.csv")
	p.label(0, "", "--count", "12", "--sheet").says("Added 20 rows")
	p.label(0, "", "--count", "12", "--sheet").says("Added 0 rows")
	equal(t, "earlier rows are kept", strings.HasPrefix(p.read("labels.csv"), typed), true)
	p.write("labels.csv", strings.NewReplacer("\n,", "\r\nTRUE,", "\nskip,", "\n1,").Replace(p.read("labels.csv")))
	p.write(".~lock.labels.csv#", "a spreadsheet has it open")

	const all = "[12 0 0 12 0 12]"
	p.wantPlan(0, 0, "")
	equal(t, "in an apply", fmt.Sprint(labelCounts(p.run(0, "apply", "saved.json", "--json").experiment())), all)
	equal(t, "requests", len(agent.Requests()), 24)
	exported := p.report(0, "results/e/trials.csv", "--labels", "labels.csv")
	equal(t, "on the export", fmt.Sprint(labelCounts(exported)), all)
	equal(t, "the answers were checked", strings.Contains(fmt.Sprint(exported.Warnings), "labels.csv"), false)
	p.run(0, "report").says("The checks agree with 50% of 24 labels: 0 false passes, 12 false failures")
	p.run(0, "report", "--format", "markdown").says("false failures", "12/12")
	p.run(0, "compare", "system=old", "system=new").says("B less A", "12/12")
	p.write("none.txt", "variant,question,pass\n")
	p.run(0, "report", "--labels", "none.txt").says("holds no verdict")
	p.run(1, "report", "--labels", "absent.csv").says("absent.csv")
	coder := p.codingAgent()
	coder.gets("compare", `{"a": "system=old", "b": "system=new", "labels": "labels.csv"}`, "B less A")
	coder.gets("report", `{"path": "results/e/trials.csv", "labels": "labels.csv"}`, "24 labels")
	coder.isRefused("report", `{"labels": "../labels.csv"}`, "is outside")

	p.run(0, "report", "--details").says("People's labels", "12/12")
	first := p.report(0).Run
	p.edit(`new = "=no`, `new = "yes, but no`)
	rerun := p.apply(0)
	equal(t, "after one variant ran again", fmt.Sprint(labelCounts(rerun)), "[12 0 0]")
	equal(t, "the warning", strings.Contains(fmt.Sprint(rerun.Warnings), "12 labels are set aside"), true)
	across := func() result.Contrast {
		compared := p.run(0, "compare", "system=new@"+first, "system=new", "--json")
		return decode[result.Contrast](t, compared.stdout.String())
	}
	p.label(0, "f f", "--variant", "system=new")
	both := across()
	equal(t, "each run's own labels", fmt.Sprint(both.A.Labelled.FalseFailures, both.B.Labelled.FalsePasses), "12 2")
	p.write("labels.csv", "variant,question,pass\nsystem=new,q1,1\n")
	both = across()
	equal(t, "a plain label is about the run in hand", both.A.Labelled == nil && both.B.Labelled != nil, true)

	p.write("labels.csv", "variant,question,repetition,pass,trial_id\nsystem=old,q1,1,perhaps,\n")
	p.run(0, "report").says("No label is used", "line 2")
	p.label(1, "p").says("line 2")
}
