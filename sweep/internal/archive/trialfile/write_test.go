package trialfile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const header = "variant,question,repetition,pass,cost_usd,outcome,stop_reason,score,token_cost_usd,tool_cost_usd," +
	"uncached_cost_usd,cache_read_tokens,cache_write_tokens,duration_ms,input_tokens,output_tokens," +
	"peak_context_tokens,iterations,tool_calls,judge_cost_usd,answer,axis.model"

func sampleRecord() *result.Record {
	r := &result.Record{Answer: "It is 30 days, from delivery.", Axes: map[string]string{"model": "small"}}
	r.Trial = result.Trial{Variant: "model=small", Question: "refund", Repetition: 2, Outcome: result.Pass, StopReason: loop.StopAnswered}
	for i, number := range numbersOf(&r.Trial, nil) {
		*number = result.Known(float64(i + 1))
	}
	r.CostUSD, r.DurationMS = result.Known(0.0000016), result.Known(1.234)
	r.UserCostUSD = result.Known(0) // its column is written only where there are users
	return r
}

func written(t testing.TB, format string, configure func(*Writer), records ...*result.Record) string {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, format, []string{"model"})
	if err != nil {
		t.Fatal(err)
	}
	if configure != nil {
		configure(w)
	}
	for _, record := range records {
		if err := w.Write(record); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCSVColumns(t *testing.T) {
	failed := &result.Record{Trial: result.Trial{Variant: "v", Question: "q", Repetition: 1, Outcome: result.Error}}
	want := header + "\n" +
		`model=small,refund,2,1,0.0000016,pass,answered,1,3,4,5,6,7,1.234,9,10,11,12,13,14,"It is 30 days, from delivery.",small` + "\n" +
		"v,q,1,,,error,,,,,,,,,,,,,,,,\n"
	if diff := cmp.Diff(want, written(t, "csv", nil, sampleRecord(), failed)); diff != "" {
		t.Error(diff)
	}
	if got := written(t, "csv", nil); got != header+"\n" {
		t.Errorf("with no trials: %q", got)
	}
	if _, err := NewWriter(io.Discard, "xml", nil); err == nil {
		t.Error("xml is accepted")
	}
}

func TestCSVTextStaysText(t *testing.T) {
	for answer, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", "\t=1": "'\t=1", " =1": "' =1", "'=1": "''=1",
		"-5.5": "-5.5", "'tis": "'tis", "a\"b\nc": "a\"b\nc", "\x1b[2J\u009b\x00\r!": `\x1b[2J\x9b\x00\x0d!`, "\xff": "\ufffd",
	} {
		record := sampleRecord()
		record.Answer = answer
		rows, err := csv.NewReader(strings.NewReader(written(t, "csv", nil, record))).ReadAll()
		if err != nil || rows[1][20] != want {
			t.Errorf("%q is written as %q, %v", answer, rows, err)
		}
	}
}

func TestJSONLIsVerbatimAndInOrder(t *testing.T) {
	record := sampleRecord()
	record.Answer, record.Prompt = "=<b>\x1b", "How long?"
	record.Grades = []result.Grade{{Check: "contains", Outcome: result.Pass, Score: 1}}
	record.Steps = []loop.Step{{Kind: loop.StepTool, Call: &loop.Call{Server: "files", Tool: "read", IsError: true}}}
	line := written(t, "jsonl", nil, record)
	decoder := json.NewDecoder(strings.NewReader(line))
	if _, err := decoder.Token(); err != nil {
		t.Fatal(err)
	}
	var keys []string
	for decoder.More() {
		key, _ := decoder.Token()
		var value loose
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		if keys = append(keys, key.(string)); key == "answer" && string(value) != record.Answer {
			t.Errorf("the answer is %q", value)
		}
	}
	if got := strings.Join(keys, ","); got != header+",prompt,checks,calls,steps" {
		t.Errorf("the keys are %s", got)
	}
	in := mustRead(t, "t.jsonl", line)
	if diff := cmp.Diff([]result.ToolCalls{{Tool: "files/read", Calls: 1, Errors: 1}}, in.Trials[0].Tools); diff != "" {
		t.Error(diff)
	}
}

func TestRoundTrip(t *testing.T) {
	first, second := sampleRecord(), sampleRecord()
	second.Variant, second.Question, second.Axes = "=big, \"é\"", "'@q", map[string]string{"model": "-x"}
	second.Outcome, second.CostUSD, second.Answer = result.Fail, result.Number{}, "3,5"
	for _, format := range []string{"csv", "jsonl"} {
		got := mustRead(t, "ours."+format, written(t, format, func(w *Writer) {
			w.Simulated, w.Dropped = true, map[string]*result.Drop{second.Variant: {After: 12}}
		}, first, second))
		want, err := trial.NewSet(trial.Set{
			Name: "ours", Simulated: true, Trials: []result.Trial{first.Trial, second.Trial},
			Axes: []result.Axis{{Name: "model", Levels: []string{"small", "-x"}}},
			Variants: []trial.Series{
				{Name: first.Variant, Labels: []string{"small"}},
				{Name: second.Variant, Labels: []string{"-x"}, Dropped: &result.Drop{After: 12, Reason: "a race dropped it"}},
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(trial.Set{}, trial.Series{})); diff != "" {
			t.Errorf("%s: %s", format, diff)
		}
	}
}

func FuzzAnyAnswerCanBeReadBack(f *testing.F) {
	f.Add("a\r\n\"b\",\x00\xff")
	f.Fuzz(func(t *testing.T, answer string) {
		record := sampleRecord()
		record.Answer = answer
		for _, format := range []string{"csv", "jsonl"} {
			in := mustRead(t, "t."+format, written(t, format, nil, record))
			if diff := cmp.Diff([]result.Trial{record.Trial}, in.Trials); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for _, format := range []string{"csv", "jsonl"} {
		b.Run(format, func(b *testing.B) {
			w, _ := NewWriter(io.Discard, format, []string{"model"})
			record := sampleRecord()
			b.ReportAllocs()
			for b.Loop() {
				if err := w.Write(record); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
