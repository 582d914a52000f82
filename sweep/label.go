package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive/labelfile"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/view/folder"
)

const defaultLabelCount = 30

// LabelOptions say which trials people are to judge, and where their verdicts go.
type LabelOptions struct {
	Options
	// Run is a run's id. The default is the latest.
	Run string
	// File holds the labels, and need not exist yet. The default is the experiment's.
	File string
	// Variants are those to draw from. The default is all that a race did not drop.
	Variants []string
	// Count is how many labels each variant should have, with those in the file. The default is 30.
	Count int
	// Seed picks another draw.
	Seed int
}

// A Labelling is the trials that still need a person's verdict. It is not safe for concurrent use.
type Labelling struct {
	// File is where the verdicts go.
	File string
	// Trials are drawn at random for each variant. Judge them in order, so that stopping early leaves a fair draw.
	Trials []BlindTrial
	// Warnings are about the file, such as labels that no longer apply.
	Warnings []string

	entries []labelfile.Entry
	listed  []bool // the file has a blank row for it
}

// A BlindTrial is what a person needs to judge a trial, without its variant or the checks' verdict.
type BlindTrial struct {
	Prompt string
	// Expected has the question's reference answers and rubrics, a line each, as today's files give them.
	Expected string
	Answer   string
	// HasAnswer is false for a file of trials that holds no answers.
	HasAnswer bool
}

// Label draws trials for people to judge, from the stored run of the experiment files, or the file of trials, at path.
func Label(path string, options LabelOptions) (*Labelling, error) {
	results, err := Open(path, ReportOptions{Options: options.Options, Run: options.Run})
	if err != nil {
		return nil, err
	}
	defer results.Close()
	e, err := only(results.experiments)
	if err != nil {
		return nil, err
	}
	l := &Labelling{File: options.File}
	if l.File == "" && e.run != nil {
		l.File = e.run.LabelsFile
	}
	if l.File == "" {
		return nil, errors.New("there is no file to keep the labels in\n" +
			`Add labels = "labels.csv" to the experiment, or name a file with --labels`)
	}
	if _, err := labelfile.OpenSheet(l.File); err != nil { // before anybody judges anything
		return nil, err
	}
	source := e.labelSource(path)
	file, err := labelfile.Read(l.File, source)
	if errors.Is(err, fs.ErrNotExist) {
		file = &labelfile.File{}
	} else if err != nil {
		return nil, err
	}
	l.Warnings = file.Labelled().Warnings
	draw := labelfile.Draw{Count: cmp.Or(options.Count, defaultLabelCount), Seed: options.Seed}
	if draw.Variants, err = variantsToLabel(e.set, options.Variants); err != nil {
		return nil, err
	}
	cells := file.Draw(e.set, draw)
	if l.entries, err = source.Entries(cells); err != nil {
		return nil, err
	}
	questions := e.questionsToday(path, options.Options)
	for i, cell := range cells {
		entry := &l.entries[i]
		entry.Expected = expectedOf(questions[e.set.Trials[cell].Question], entry.Prompt)
		l.listed = append(l.listed, file.HasRow(cell))
		l.Trials = append(l.Trials, BlindTrial{
			Prompt: entry.Prompt, Expected: entry.Expected, Answer: entry.Answer, HasAnswer: entry.HasAnswer,
		})
	}
	return l, nil
}

func variantsToLabel(set *trial.Set, names []string) ([]*trial.Series, error) {
	named := map[int]bool{}
	for _, name := range names {
		v, err := set.FindVariant(name)
		if err != nil {
			return nil, err
		}
		named[v] = true
	}
	var variants []*trial.Series
	for v := range set.Variants {
		variant := &set.Variants[v]
		if named[v] || len(names) == 0 && variant.Dropped == nil && !variant.Imported {
			variants = append(variants, variant)
		}
	}
	return variants, nil
}

// questionsToday is empty where the files do not load, since the store keeps no references.
func (e *experimentResults) questionsToday(path string, options Options) map[string]*spec.Question {
	questions := map[string]*spec.Question{}
	if e.run == nil {
		return questions
	}
	options.Experiment = e.set.Name
	if project, err := Load(path, options); err == nil {
		for i, question := range project.experiments[0].Questions {
			questions[question.ID] = &project.experiments[0].Questions[i]
		}
	}
	return questions
}

// isAsked reports whether a prompt, as a person who labels is shown it, is a goal's.
func isAsked(goal *loop.Goal, prompt string) bool {
	if goal.User != nil {
		return strings.Contains(prompt, goal.User.Instructions)
	}
	turns := strings.Join(goal.Turns, "\n\n")
	hasMore := len(goal.History)+len(goal.Attachments) > 0
	return turns == prompt || hasMore && turns != "" && strings.HasSuffix(prompt, "\n\n"+turns)
}

// expectedOf is empty unless the question is still the one that was asked.
func expectedOf(question *spec.Question, prompt string) string {
	if question == nil || !isAsked(&question.Goal, prompt) {
		return ""
	}
	var lines []string
	for _, c := range question.Checks {
		switch {
		case c.Negate:
		case c.Judge != nil:
			lines = append(lines, c.Judge.Reference, c.Judge.Rubric)
		default:
			lines = append(lines, c.Value)
		}
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(lines, func(line string) bool { return line == "" })), "\n")
}

// Judge saves a verdict on Trials[i].
func (l *Labelling) Judge(i int, pass bool) error {
	if pass {
		return l.mark(i, labelfile.Pass)
	}
	return l.mark(i, labelfile.Fail)
}

// Skip saves that Trials[i] could not be judged, so that it is not drawn again.
func (l *Labelling) Skip(i int) error { return l.mark(i, labelfile.Skip) }

// Undo takes back what was saved of Trials[i].
func (l *Labelling) Undo(i int) error { return l.mark(i, labelfile.Blank) }

// mark replaces whatever this labelling has saved of a trial.
func (l *Labelling) mark(i int, mark labelfile.Mark) error {
	sheet, err := labelfile.OpenSheet(l.File)
	if err != nil {
		return err
	}
	entry := l.entries[i]
	if entry.Mark != labelfile.Blank {
		if err := sheet.Remove(entry); err != nil {
			return fmt.Errorf("%s: %w", l.File, err)
		}
	}
	entry.Mark = mark
	if mark != labelfile.Blank {
		sheet.Add(entry)
	}
	if err := l.save(sheet); err != nil {
		return err
	}
	l.entries[i] = entry
	return nil
}

// WriteSheet gives each trial a row with no verdict, to be filled in a spreadsheet. It returns how many were new.
func (l *Labelling) WriteSheet() (int, error) {
	var blanks []labelfile.Entry
	for i, entry := range l.entries {
		if !l.listed[i] && entry.Mark == labelfile.Blank {
			blanks = append(blanks, entry)
		}
	}
	if len(blanks) == 0 {
		return 0, nil
	}
	sheet, err := labelfile.OpenSheet(l.File)
	if err != nil {
		return 0, err
	}
	sheet.Add(blanks...)
	if err := l.save(sheet); err != nil {
		return 0, err
	}
	for i, entry := range l.entries {
		l.listed[i] = l.listed[i] || entry.Mark == labelfile.Blank
	}
	return len(blanks), nil
}

func (l *Labelling) save(sheet *labelfile.Sheet) error {
	return folder.WriteOutput(l.File, func(w io.Writer) error {
		_, err := io.WriteString(w, sheet.Text)
		return err
	})
}

func (e *experimentResults) labelSource(path string) labelfile.Source {
	if e.run != nil {
		return labelfile.Source{Set: e.set}
	}
	return labelfile.Source{Set: e.set, Path: path}
}

// readLabels gives the results at path the labels of a file, in place of the experiment's own.
func (r *Results) readLabels(path, file string) error {
	if file == "" {
		return nil
	}
	e, err := only(r.experiments)
	if err != nil {
		return fmt.Errorf("--labels: %w", err)
	}
	labels, err := labelfile.Read(file, e.labelSource(path))
	if err != nil {
		return fmt.Errorf("--labels: %w", err)
	}
	e.set.Labelled = labels.Labelled()
	if labelled := &e.set.Labelled; len(labelled.Passes)+len(labelled.Warnings) == 0 {
		labelled.Warnings = []string{file + " holds no verdict on these trials yet; put 1 or 0 in its pass column."}
	}
	if e.run != nil {
		e.run.LabelsFile = file // for a comparison with another run
	}
	return nil
}
