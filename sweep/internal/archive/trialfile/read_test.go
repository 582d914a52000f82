package trialfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func saved(t testing.TB, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustRead(t testing.TB, name, content string) *trial.Set {
	t.Helper()
	in, err := Read(saved(t, t.TempDir(), name, content))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// outline gives each trial's place, outcome and cost.
func outline(in *trial.Set) []string {
	var lines []string
	for _, t := range in.Trials {
		lines = append(lines, fmt.Sprintf("%s|%s|%d %s %.6g", t.Variant, t.Question, t.Repetition, t.Outcome, t.CostUSD.Float()))
	}
	return lines
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	want := []string{"a|é|1 pass 1.125", "a|é|2 fail 0.5", "b|é|1 error NaN"}
	for name, content := range map[string]string{
		"plain.csv":  "variant,question,repetition,pass,cost_usd\na,é,1,1,1.125\na,é,2,0,0.5\nb,é,1,,\n",
		"german.csv": "Ergebnisse\r\n\r\nVariant;Question;Pass;Cost (USD)\r\na;\xe9;WAHR;1,125\r\na ;\xe9;FALSCH;0,5\r\nb;\xe9;;#N/A\r\n;;;\r\n",
		"pandas.tsv": "\tpass\tvariant\tquestion\trepetition\tcost_usd\n0\t1.0\ta\té\t0.0\t$1.125\n1\t0.0\ta\te\u0301\t1.0\t5e-1\n2\tNaN\tb\té\t0.0\tNaN\n",
		"hand.yaml":  "- {variant: a, question: é, pass: yes, cost_usd: 1.125}\n- {variant: a, question: é, pass: no, cost_usd: .5}\n- {variant: b, question: é}\n",
		"rows.jsonl": `{"variant":"a","question":"é","pass":true,"cost_usd":"1.125"}` + "\n" +
			`{"variant":"a","question":"é","note":1,"pass":false,"cost_usd":0.5}` + "\n" + `{"variant":"b","question":"é","pass":null}`,
	} {
		if diff := cmp.Diff(want, outline(mustRead(t, name, content))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestErrorRowMayLackPassEvenWhenFirst(t *testing.T) {
	in := mustRead(t, "t.jsonl", `{"variant":"a","question":"1","error":"503"}`+"\n"+`{"variant":"a","question":"2","pass":1,"cost_usd":2}`)
	if diff := cmp.Diff([]string{"a|1|1 error NaN", "a|2|1 pass 2"}, outline(in)); diff != "" || in.Trials[0].Error != "503" {
		t.Error(diff, in.Trials[0].Error)
	}
}

func TestAxesFromNames(t *testing.T) {
	in := mustRead(t, "t.csv", "variant;question;pass\nm=a,s=1;q;1\nm=b,s=1;q;1\n")
	if diff := cmp.Diff([]result.Axis{{Name: "m", Levels: []string{"a", "b"}}, {Name: "s", Levels: []string{"1"}}}, in.Axes); diff != "" {
		t.Error(diff)
	}
	if in := mustRead(t, "t.csv", "variant;question;pass\nm=a;q;1\nother;q;1\n"); len(in.Axes) > 0 || in.Variants[0].Labels != nil {
		t.Errorf("unlike names give %+v", in)
	}
}

func TestDoubtfulColumnsAreNotRead(t *testing.T) {
	in := mustRead(t, "t.csv", "variant,question,pass,cost,score\na,1,1,3,1\na,2,1,3,85\n")
	if len(in.Warnings) != 2 || in.Trials[0].Score.IsKnown() || in.Trials[0].CostUSD.IsKnown() {
		t.Errorf("got %+v", in)
	}
}

func TestLookalikeVariantsAreNamed(t *testing.T) {
	in := mustRead(t, "t.csv", "variant,question,pass\nsmall,1,1\nSmall.,2,1\n")
	if len(in.Warnings) != 1 || !strings.Contains(in.Warnings[0], `"small" and "Small."`) {
		t.Errorf("the warnings are %q", in.Warnings)
	}
}

func TestRefusals(t *testing.T) {
	const top = "variant,question,repetition,pass,cost_usd\n"
	for _, c := range []struct{ name, content, want string }{
		{"t.csv", top, "no trials"},
		{"t.csv", "variant,question,passed\na,q,1\n", `no "pass" column`},
		{"t.jsonl", `{"variant":"a","question":"q","passed":1}`, `no "pass" column`},
		{"t.csv", top + "a,q,1,1,\nb,q,1,1,\na,q,1,0,\n", `t.csv line 4: duplicate trial: variant "a", question "q", repetition 1 is also on line 2`},
		{"t.csv", top + "a,q,1,0.5,\n", `line 2: pass is "0.5"`},
		{"t.csv", top + "a,q,1.5,1,\n", "repetition: 1.5 is not a whole number"},
		{"t.csv", top + "a,q,1,1,-1\n", "below zero"},
		{"t.csv", top + "a,q,1,1,#DIV/0!\n", `cost_usd: "#DIV/0!" is not a number`},
		{"t.csv", top + "a,q,1,1,\"1,250\"\n", "could be 1.25 or 1250"},
		{"t.csv", top + "a,q,1,1,2\nTotal,,1,1,2\n", "line 3: the question is empty"},
		{"t.csv", "variant,question,pass,outcome\na,q,0,error\n", "make them agree"},
		{"t.csv", "variant,question,pass,axis.m\na,1,1,x\na,2,1,y\n", `has axis.m "y" here and "x" above`},
		{"t.csv", "variant,question,pass,cost_usd,cost_usd\na,1,1,1,2\n", `both named "cost_usd"`},
		{"report.json", `{"format":1,"experiments":[]}`, "give the trials.csv"},
		{"p.json", `{"results":{"version":2,"results":[]}}`, "only version 3"},
		{"p.json", `{"evalId":"x","results":{"version":3,"results":[`, "not valid JSON on line 1"},
		{"p.json", `{"results":{"version":3,"results":[{},{}]}}`, "give each provider its own label"},
		{"run.json", `{"runId":"r","suiteId":"s","agents":[]}`, "not its summary"},
		{"x.eval", "PK", "not a whole Inspect AI log"},
		{"i.json", `{"version":2,"eval":{},"samples":[{"id":1,"scores":{"s":{"value":7}}}]}`, "sample 1: scorer s gives 7"},
	} {
		if _, err := Read(saved(t, t.TempDir(), c.name, c.content)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestLooks(t *testing.T) {
	experiment, run := t.TempDir(), t.TempDir()
	saved(t, experiment, "trials.csv", "")
	saved(t, run, "trials.csv", "")
	for path, want := range map[string]bool{
		"absent.CSV": true, "testdata/promptfoo.json": true, "testdata/inspect": true, run: true,
		saved(t, experiment, "main.hcl", ""): false, experiment: false, t.TempDir(): false, "absent": false,
	} {
		if Looks(path) != want {
			t.Errorf("Looks(%q) is not %v", path, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(false, "variant,question,pass,axis.a\na,q,1,x\n")
	f.Add(false, "0")
	f.Add(true, `{"results":{"version":3}}`)
	f.Add(true, `{"evalId":"x","results":{"version":3,"results":[{"success":true,"vars":{"a":1}}]}}`)
	f.Add(true, `{"runId":"r","suiteId":"s","results":[{"agentId":"a","questionId":"q","repetition":1}]}`)
	f.Add(true, inspectJSON("a", "t1", `{"n":1}`, `NaN`))
	f.Fuzz(func(t *testing.T, isJSON bool, content string) {
		in, err := Read(saved(t, t.TempDir(), map[bool]string{false: "t.csv", true: "t.json"}[isJSON], content))
		if err != nil {
			return
		}
		for _, v := range in.Variants {
			if v.Name == "" || len(v.Labels) != len(in.Axes) {
				t.Fatalf("variant %+v under %+v", v, in.Axes)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	records := make([]*result.Record, 10_000)
	for i := range records {
		records[i] = sampleRecord()
		records[i].Question = fmt.Sprint("q", i)
	}
	for _, format := range []string{"csv", "jsonl"} {
		path := saved(b, b.TempDir(), "t."+format, written(b, format, nil, records...))
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if _, err := Read(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
