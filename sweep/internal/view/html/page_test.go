package html

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

func recordsOf(t *testing.T, s section) []result.Record {
	t.Helper()
	records := make([]result.Record, len(s.Transcripts))
	for i, data := range s.Transcripts {
		if err := json.Unmarshal(data, &records[i]); err != nil {
			t.Fatal(err)
		}
	}
	return records
}

func TestHostileTextStaysInTheData(t *testing.T) {
	page := written(t, sample{systems: 1, questions: 3, repetitions: 1, taint: hostile}.experiment(t))
	for _, unwanted := range []string{"<img", "<!--", "<style>*", "\x1b", "canary-plum-71"} {
		if bytes.Contains(page, []byte(unwanted)) {
			t.Errorf("the page holds %q", unwanted)
		}
	}
	if got := dataOf(t, page).Experiments[0].Report.Name; got != "support"+hostile {
		t.Errorf("the name became %q", got)
	}
}

func TestGridHasEveryTrialInItsCell(t *testing.T) {
	e := sample{systems: 2, questions: 8, repetitions: 3}.experiment(t)
	e.Set.Trials[5].Outcome = result.Error
	want := map[[2]string]string{}
	for _, trial := range e.Set.Trials {
		want[[2]string{trial.Variant, trial.Question}] += fmt.Sprint(trial.Repetition, string(trial.Outcome[:1]))
	}
	slices.Reverse(e.Set.Trials)
	e.Set = mustSet(t, *e.Set)
	s := dataOf(t, written(t, e)).Experiments[0]
	for row, question := range s.Grid.Questions {
		for column, got := range strings.Split(s.Grid.Rows[row], ",") {
			cell := [2]string{s.Report.Variants[column].Name, question}
			if got = regexp.MustCompile(`\(\d+\)`).ReplaceAllString(got, ""); got != want[cell] {
				t.Errorf("%v is %q, want %q", cell, got, want[cell])
			}
			delete(want, cell)
		}
	}
	if len(want) > 0 || len(s.Transcripts) != len(e.Set.Trials) {
		t.Errorf("%d cells are missing; %d of %d transcripts", len(want), len(s.Transcripts), len(e.Set.Trials))
	}
}

func TestLargeTranscriptsAreBoundedFailuresFirst(t *testing.T) {
	e := sample{systems: 2, questions: 150, repetitions: 2, resultSize: 100_000}.experiment(t)
	most := fileLimits
	most.transcripts = 500_000
	s, err := newSection(e, most)
	if err != nil {
		t.Fatal(err)
	}
	asked := int(e.Set.Transcripts.(*madeUp).asked.Load())
	for _, failures := range s.Causes.Variants { // each group reads its example
		asked -= len(failures.Groups)
		if failures.Unexplained != nil {
			asked--
		}
	}
	if size := encodedSize(s.Transcripts); size > most.transcripts+100 || size < most.transcripts-transcriptRoom || asked > len(s.Transcripts)+1 {
		t.Errorf("%d bytes embedded, from %d transcripts loaded", size, asked)
	}
	failing := map[string]bool{}
	passes := 0
	for _, r := range recordsOf(t, s) {
		if r.Outcome == result.Pass {
			passes++
		} else {
			failing[r.Variant] = true
		}
		found := r.Steps[2].Call.Result
		if !strings.Contains(found, "not in this file") || strings.ContainsRune(found, utf8.RuneError) {
			t.Errorf("embedded a result of %d bytes", len(found))
		}
	}
	if len(failing) != 4 || passes == 0 || passes > len(s.Transcripts)/2 {
		t.Errorf("%d transcripts have failures of %d variants, and %d passes", len(s.Transcripts), len(failing), passes)
	}
}

func TestWhatDoesNotFitIsSaid(t *testing.T) {
	e := sample{systems: 6, questions: 40, repetitions: 1}.experiment(t)
	most := limits{variants: 25_000, charts: 20_000, grid: 500, definitions: 1000}
	s, err := newSection(e, most)
	if err != nil {
		t.Fatal(err)
	}
	if s.Report.Variant(string(e.Report.Winner)) == nil || s.Report.Variant(e.Report.Baseline) == nil {
		t.Error("the winner or the baseline was left out")
	}
	said := strings.Join(s.Omissions, " ")
	if !strings.Contains(said, fmt.Sprintf("lists %d of 12 variants", len(s.Report.Variants))) || !strings.Contains(said, "Charts too large") {
		t.Errorf("omissions: %q", said)
	}
	if n := len(s.Grid.Questions); s.Grid.Total != 40 || n == 0 || n == 40 || s.Trials != 480 || len(e.Report.Variants) != 12 {
		t.Errorf("%d of %d questions, %d trials", n, s.Grid.Total, s.Trials)
	}
}

func TestDefinitionsKeepReferencesAndHideCredentials(t *testing.T) {
	zero := 0.0
	definition := &loop.Definition{Temperature: &zero, Model: loop.Model{ID: "small"}, Servers: []loop.Server{{
		Name: "files", Env: map[string]string{"API_TOKEN": "canary", "OTHER_KEY": loop.Secret("K"), "LOG": "warn"},
	}}}
	fields, err := fieldsOf(definition)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"temperature": "0", "model.id": "small", "servers": "files",
		"server.files.env": `{"API_TOKEN":"(hidden)","LOG":"warn","OTHER_KEY":"${secret:K}"}`,
	} {
		if fields[name] != want {
			t.Errorf("%s is %q, want %q", name, fields[name], want)
		}
	}
	if definition.Servers[0].Env["API_TOKEN"] != "canary" {
		t.Error("the definition itself was changed")
	}
}

func TestAStoreThatFailsWritesNoPage(t *testing.T) {
	e, broken := sample{systems: 1, questions: 2, repetitions: 1}.experiment(t), errors.New("disk on fire")
	e.Set.Transcripts.(*madeUp).err = broken
	var out bytes.Buffer
	if err := Write(&out, []Experiment{e}); !errors.Is(err, broken) || out.Len() > 0 {
		t.Errorf("%v, with %d bytes written", err, out.Len())
	}
}

func BenchmarkWrite(b *testing.B) {
	for name, s := range map[string]sample{
		"100k":               {systems: 10, questions: 1000, repetitions: 5},
		"100k-of-100KB":      {systems: 10, questions: 1000, repetitions: 5, resultSize: 100_000},
		"100k-200-variants":  {systems: 100, questions: 500, repetitions: 1},
		"100k-5000-variants": {systems: 2500, questions: 20, repetitions: 1},
		"1M":                 {systems: 5, questions: 100_000, repetitions: 1},
	} {
		b.Run(name, func(b *testing.B) {
			e := s.experiment(b)
			size := len(written(b, e))
			for b.Loop() {
				if err := Write(io.Discard, []Experiment{e}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(size)/megabyte, "MB")
		})
	}
}
