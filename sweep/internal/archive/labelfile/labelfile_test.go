package labelfile

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const trials = "variant,question,repetition,pass,answer\n" +
	"a,007,1,1,\"=SUM(1;2)\nand | more\"\na,007,2,0,two\nb,007,1,1,café\nb,007,2,,\n"

func sourceOf(t testing.TB, text string) Source {
	t.Helper()
	path := write(t, text)
	return Source{Set: must(trialfile.Read(path)), Path: path}
}

// outcome gives the verdicts by cell and the warnings, or else the error.
func outcome(t *testing.T, labels string, source Source) string {
	t.Helper()
	file, err := Read(write(t, labels), source)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(file.Labelled().Passes, file.Labelled().Warnings)
}

func wantIn(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q is not in %q", want, got)
	}
}

func TestPlainFiles(t *testing.T) {
	const header = "variant,question,repetition,pass\n"
	for labels, want := range map[string]string{
		header + "a,007,1,no\na,007,2,TRUE\nb,007,1,\n":               "map[0:false 1:true] []",
		"Ann's\n\nPass;Variant;Question;Repetition\r\nWAHR;b;007;1,0": "map[2:true] []",
		header + "a,007,1,\na,007,1,1\na,007,1,yes\na,007,1,skip\n":   "map[0:true] []",
		header + "a,007,1,1\na,007,1,0\n":                             "line 3: line 2 gives this trial the opposite",
		header + "a,007,1,maybe\n":                                    `line 2: pass is "maybe"`,
		header + "a,007,0,1\n":                                        "count repetitions from 1",
		header + "Total,,,1\n":                                        "remove rows of totals",
		header + "a,7,1,1\nc,007,1,1\nb,007,2,1\na,007,3,1\n":         "map[] [file.csv: 4 labels are set aside",
		header + "a,007,1,1\na,007,2,n/a\n":                           "1 of 2 trials were skipped",
		"variant,question,pass\na,007,1\n":                            "say which in a repetition column",
		"variant,question,verdict\na,007,1\n":                         `no "pass" column`,
		"variant,question,repetition,pass,trial_id\na,007,1,1,x\n":    "did not write",
	} {
		wantIn(t, outcome(t, labels, sourceOf(t, trials)), want)
	}
}

func passes(source Source, cells ...trial.Cell) []Entry {
	entries := must(source.Entries(cells))
	for i := range entries {
		entries[i].Mark = Pass
	}
	return entries
}

func TestALabelIsBoundToItsTrial(t *testing.T) {
	source := sourceOf(t, trials)
	source.Set.Trials[2].Finished = 1000
	sheet := must(OpenSheet(filepath.Join(t.TempDir(), "new.csv")))
	sheet.Add(passes(source, 0, 1, 2)...)
	wantIn(t, sheet.Text, `"'=SUM(1;2)`)
	wantIn(t, outcome(t, strings.ReplaceAll(sheet.Text, ",007,", ",7,"), source), "map[0:true 1:true 2:true] []")

	again := sourceOf(t, strings.Replace(trials, "two", "three", 1))
	again.Set.Trials[2].Finished = 2000
	wantIn(t, outcome(t, sheet.Text, again), "map[0:true] [file.csv: 2 labels are set aside (first on line 4)")
	entry := passes(again, 1)[0]
	entry.Mark = Fail
	sheet.Add(entry)
	wantIn(t, outcome(t, sheet.Text, again), "map[0:true 1:false]")

	bare := sourceOf(t, "variant,question,repetition,pass\nb,007,1,1\n")
	wantIn(t, outcome(t, sheet.Text, bare), "nothing shows that 1 label is about the same answers")
}

func TestAddingLeavesWhatWasTyped(t *testing.T) {
	source := sourceOf(t, trials)
	entry := passes(source, 0)[0]
	for _, typed := range []string{
		"By Ann\r\n\r\nMine;Pass;Variant;Question;Repetition;Trial ID;answer\r\n=A1;0;b;007;1;;\r\n",
		"variant|question|repetition|pass|trial_id|answer\rb|007|1|0||x",
		"variant\tquestion\trepetition\tpass\ttrial_id\t\t\nb\t007\t1\t0\t\t\t\n",
	} {
		sheet := must(OpenSheet(write(t, typed)))
		sheet.Add(entry)
		wantIn(t, sheet.Text, byteOrderMark+typed)
		wantIn(t, outcome(t, sheet.Text, source), "map[0:true 2:false] []")
		sheet = must(OpenSheet(write(t, sheet.Text)))
		err := sheet.Remove(entry)
		if err != nil || strings.TrimRight(sheet.Text, "\r\n") != byteOrderMark+strings.TrimRight(typed, "\r\n") {
			t.Errorf("undoing gave %q, %v", sheet.Text, err)
		}
		wantIn(t, fmt.Sprint(sheet.Remove(entry)), "has been edited")
	}
	_, err := OpenSheet(write(t, "variant,question,repetition,pass\n"))
	wantIn(t, fmt.Sprint(err), "add an empty column")
}

func TestTheDrawIsFairAndExtends(t *testing.T) {
	text := "variant,question,pass\n"
	for q := range 10 {
		text += fmt.Sprintf("a,%d,%d\nb,%[1]d,1\n", q, q%2)
	}
	set := sourceOf(t, text+"a,broken,\n").Set
	draw := Draw{Variants: []*trial.Series{&set.Variants[0], &set.Variants[1]}}
	drawn := make([]int, len(set.Trials))
	aFirst := 0
	for draw.Seed = range 1000 {
		draw.Count = 3
		few := (&File{}).Draw(set, draw)
		begun := &File{current: map[trial.Cell]row{few[0]: {mark: Pass}, few[1]: {mark: Fail}, few[2]: {mark: Blank}}}
		draw.Count = 50
		all := (&File{}).Draw(set, draw)
		if len(all) != 20 || !slices.Equal(all[:6], few) || !slices.Equal(begun.Draw(set, draw), all[2:]) {
			t.Fatalf("seed %d draws %v, and then %v", draw.Seed, few, all)
		}
		for _, cell := range few {
			drawn[cell]++
		}
		aFirst += int(few[0]+1) % 2
	}
	if slices.Min(drawn[:20]) < 250 || slices.Max(drawn) > 350 || aFirst < 450 || aFirst > 550 {
		t.Errorf("trials were drawn %v times, and a came first %d times", drawn, aFirst)
	}
}

// Whatever a person has made of the file, a label that sweep adds to it must count, and change no other.
func FuzzLabels(f *testing.F) {
	f.Add("variant,question,repetition,pass,trial_id\na,007,1,no,\na,007,2,TRUE,")
	f.Add("Ann's\n\nPass;Variant;Question;Repetition;Trial ID;Note\r\nWAHR;a;007;1,0;;\"x\ny\"\r\n")
	f.Add("sep=|\nvariant|question|repetition|pass|trial_id\na|7|2|skip|t0123456789_0123456789_z\n")
	f.Add("variant\tquestion\trepetition\tpass\ttrial_id\ra\t007\t1\t1\t\r")
	source := sourceOf(f, trials)
	const cell = 2
	entries := must(source.Entries([]trial.Cell{cell}))
	entries[0].Mark = Pass
	path := write(f, "")
	f.Fuzz(func(t *testing.T, labels string) {
		read := func(text string) (*File, error) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return Read(path, source)
		}
		before, err := read(labels)
		if err != nil || before.current[cell].mark.isVerdict() {
			return
		}
		sheet, err := OpenSheet(path)
		if err != nil {
			return
		}
		sheet.Add(entries...)
		after, err := read(sheet.Text)
		if err != nil {
			t.Fatalf("%q: %v", sheet.Text, err)
		}
		want := before.Labelled().Passes
		want[cell] = true
		if got := after.Labelled().Passes; !maps.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", sheet.Text, got, want)
		}
	})
}
