package labelfile

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const idColumn = "trial_id"

var requiredColumns = []string{"variant", "question", "pass"}

// A Mark is what a row's pass column says.
type Mark string

// The marks, as they are written.
const (
	Blank Mark = ""
	Pass  Mark = "1"
	Fail  Mark = "0"
	Skip  Mark = "skip"
)

func (m Mark) isVerdict() bool { return m == Pass || m == Fail }

type row struct {
	line              int
	variant, question string
	repetition        int // 0 if the file does not say
	mark              Mark
	id                trialID
}

// A File is a file of labels, matched to trials. The zero File has none.
type File struct {
	path     string
	current  map[trial.Cell]row // of each trial's rows, the one that says most
	warnings []string
	// Rows that hold a verdict, and are not used.
	stale, unmatched []row
	// unchecked counts the verdicts in use that are bound to an answer which the source does not hold.
	unchecked int
}

func readTable(path string) (*dataset.Table, error) {
	want := append([]string{"repetition", idColumn}, requiredColumns...)
	table, err := dataset.Read(path, dataset.Options{Want: want, Numbers: []string{"repetition"}})
	if err != nil {
		return nil, err
	}
	for _, name := range requiredColumns {
		if _, ok := table.Column(name); !ok {
			return nil, fmt.Errorf(
				"%s: no %q column; labels need variant, question, repetition and pass, and this has %.300s",
				path, name, fmt.Sprintf("%q", table.Columns))
		}
	}
	return table, nil
}

// Read loads the labels at path. If there is no such file, its error is [io/fs.ErrNotExist].
func Read(path string, source Source) (*File, error) {
	table, err := readTable(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, current: map[trial.Cell]row{}, warnings: table.Warnings}
	var (
		finder = newFinder(source.Set)
		rows   []row
		cells  []trial.Cell // of rows
		bound  []trial.Cell
		parser = newParser(table)
	)
	for _, line := range table.Rows {
		r, err := parser.parse(line)
		if err != nil {
			return nil, f.errorAt(r, err)
		}
		cell, found, err := finder.find(r)
		switch {
		case err != nil:
			return nil, f.errorAt(r, err)
		case found:
			rows = append(rows, r)
			cells = append(cells, cell)
			if r.id.answer != "" {
				bound = append(bound, cell)
			}
		case r.mark.isVerdict() && source.Set.Part == "": // a part is meant to lack trials
			f.unmatched = append(f.unmatched, r)
		}
	}
	exchanges, err := source.Exchanges(bound)
	if err != nil {
		return nil, err
	}
	for i, r := range rows {
		if err := f.add(r, cells[i], source.idOf(cells[i], exchanges)); err != nil {
			return nil, f.errorAt(r, err)
		}
	}
	return f, nil
}

func (f *File) errorAt(r row, err error) error {
	return fmt.Errorf("%s line %d: %w", f.path, r.line, err)
}

// add takes a row about a cell, whose trial now has the given id.
func (f *File) add(r row, cell trial.Cell, now trialID) error {
	earlier, repeated := f.current[cell]
	switch {
	case r.id.contradicts(now):
		if r.mark.isVerdict() {
			f.stale = append(f.stale, r)
		}
	case !repeated || !earlier.mark.isVerdict() && r.mark != Blank:
		f.current[cell] = r
		if r.mark.isVerdict() && r.id.answer != "" && now.answer == "" {
			f.unchecked++
		}
	case r.mark.isVerdict() && r.mark != earlier.mark:
		return fmt.Errorf("line %d gives this trial the opposite verdict; keep one of the two", earlier.line)
	}
	return nil
}

// A parser knows where a table's columns are.
type parser struct {
	table   *dataset.Table
	columns map[string]int
}

func newParser(table *dataset.Table) parser {
	p := parser{table: table, columns: map[string]int{}}
	for _, name := range append([]string{"repetition", idColumn}, requiredColumns...) {
		if i, ok := table.Column(name); ok {
			p.columns[name] = i
		}
	}
	return p
}

func (p parser) parse(line dataset.Row) (r row, err error) {
	cell := func(name string) string {
		if i, ok := p.columns[name]; ok {
			return trialfile.Text(line.Cells[i])
		}
		return ""
	}
	r = row{line: line.Line, variant: cell("variant"), question: cell("question")}
	if r.mark, err = markOf(cell("pass")); err != nil {
		return r, err
	}
	if r.mark.isVerdict() && (r.variant == "" || r.question == "") {
		return r, errors.New("the variant or the question is empty; give each label both, and remove rows of totals")
	}
	if text := cell("repetition"); text != "" {
		number, err := p.table.Number(text)
		if err != nil || number < 1 || number > math.MaxInt32 || number != math.Trunc(number) {
			return r, fmt.Errorf("repetition is %.40q; count repetitions from 1, as reports do", text)
		}
		r.repetition = int(number)
	}
	r.id, err = parseTrialID(cell(idColumn))
	return r, err
}

func markOf(cell string) (Mark, error) {
	switch strings.ToLower(cell) {
	case "":
		return Blank, nil
	case "s", "skip", "skipped", "?":
		return Skip, nil
	case "p": // as at the terminal
		return Pass, nil
	}
	switch outcome, ok := trialfile.Truth(cell); {
	case !ok:
		return Blank, fmt.Errorf("pass is %.40q; write 1 or 0 (or yes or no), or skip, or leave it empty", cell)
	case outcome == result.Pass:
		return Pass, nil
	case outcome == result.Fail:
		return Fail, nil
	}
	return Skip, nil // such as n/a
}

// A finder looks up the passes and failures that rows name.
type finder struct {
	set       *trial.Set
	questions map[string]int // by the hash of each id
	variants  map[string]*trial.Series
}

func newFinder(set *trial.Set) finder {
	f := finder{set: set, questions: map[string]int{}, variants: map[string]*trial.Series{}}
	for q, id := range set.Questions {
		f.questions[shortHash(id)] = q
	}
	for v := range set.Variants {
		f.variants[norm.NFC.String(set.Variants[v].Name)] = &set.Variants[v]
	}
	return f
}

func (f finder) find(r row) (cell trial.Cell, found bool, err error) {
	variant := f.set.Variant(r.variant)
	if variant == nil {
		variant = f.variants[norm.NFC.String(r.variant)]
	}
	q, asked := f.questions[r.id.question]
	if !asked {
		q, asked = f.questions[shortHash(r.question)]
	}
	if variant == nil || !asked {
		return 0, false, nil
	}
	if r.repetition == 0 && variant.Repetitions > 1 {
		return 0, false, fmt.Errorf("each question has %d trials; say which in a repetition column",
			variant.Repetitions)
	}
	for _, cell := range variant.GradedOf(q) {
		if r.repetition == 0 || f.set.Trials[cell].Repetition == r.repetition {
			return cell, true, nil
		}
	}
	return 0, false, nil
}

// Labelled returns the verdicts that stand, and says what became of the others.
func (f *File) Labelled() trial.Labelled {
	labelled := trial.Labelled{Passes: map[trial.Cell]bool{}, Warnings: slices.Clone(f.warnings)}
	skipped := 0
	for cell, r := range f.current {
		if r.mark == Skip {
			skipped++
		}
		if !r.mark.isVerdict() {
			continue
		}
		labelled.Passes[cell] = r.mark == Pass
		if r.id.answer == "" && r.id.finished == "" {
			labelled.Unbound = append(labelled.Unbound, cell)
		}
	}
	warn := func(text string, args ...any) {
		labelled.Warnings = append(labelled.Warnings, filepath.Base(f.path)+": "+fmt.Sprintf(text, args...))
	}
	if len(f.stale) > 0 {
		warn("%s set aside (first on line %d), for judging another run's answer. `sweep label` draws from this run.",
			format.Counted(len(f.stale), "label is", "labels are"), f.stale[0].line)
	}
	if len(f.unmatched) > 0 {
		first := f.unmatched[0]
		warn("%s set aside, for naming no trial here that passed or failed (first on line %d: %.100q on %.100q).",
			format.Counted(len(f.unmatched), "label is", "labels are"), first.line, first.variant, first.question)
	}
	if f.unchecked > 0 {
		warn("these trials come without their answers, so nothing shows that %s about the same answers.",
			format.Counted(f.unchecked, "label is", "labels are"))
	}
	if judged := len(labelled.Passes); judged > 0 && 10*skipped > skipped+judged {
		warn("%s of %s were skipped. The figures by people take those to be like the rest.",
			format.Count(skipped), format.Plural(skipped+judged, "trial"))
	}
	return labelled
}
