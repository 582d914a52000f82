package trialfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var (
	requiredColumns = []string{"variant", "question", "pass"}
	// numberColumns are in the order of numbersOf.
	numberColumns = append(result.MeasurementNames(), "judge_cost_usd", userCostColumn)
)

func numbersOf(t *result.Trial, into []*result.Number) []*result.Number {
	return append(append(into, t.All()...), &t.JudgeCostUSD, &t.UserCostUSD)
}

// A column is an index into a row's cells, or absent.
type column int

const absent column = -1

func (c column) of(cells []string) string {
	if c == absent {
		return ""
	}
	return strings.TrimSpace(cells[c])
}

// A table is a file with a trial on each row.
type table struct {
	*collector
	rows  *dataset.Reader
	bound int // how many columns there were when they were last looked up

	variant, question, repetition, pass, outcome, stopReason column
	failure, calls                                           column
	marks
	evidence
	held            heldRows
	numbers, labels []column
	axes            []string
}

func readTable(path string) (*trial.Set, error) {
	numbers := slices.Concat(numberColumns, shareColumns[:])
	rows, err := dataset.Open(path, dataset.Options{Want: requiredColumns, Numbers: numbers})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	t := &table{collector: newCollector(nameOf(path)), rows: rows}
	t.draft.Warnings = rows.Warnings
	if err := t.readAll(path, info.Size()); err != nil {
		return nil, err
	}
	t.review()
	err = t.complete(t.axes)
	if err == nil && !t.scoresOnly() {
		err = t.require(requiredColumns)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t.restoreSize(&t.draft)
	t.restoreEarlyOrder()
	t.restoreCounterparts(&t.draft)
	t.restoreEvidence()
	t.restoreTags()
	t.restoreRetries()
	set, err := trial.NewSet(t.draft)
	if err != nil {
		return nil, err
	}
	if holdsTranscripts(rows) {
		set.Transcripts = &transcripts{path: path, read: info, set: set}
	}
	if set, err = t.restoreHoldout(set); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}

func (t *table) readAll(path string, size int64) error {
	const sample = 10_000 // rows, by which the size of the whole is judged
	var read int64
	for {
		row, err := t.rows.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if len(row.Cells) != t.bound {
			if err := t.bind(); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		read += t.sizeOf(row)
		wholeOverRead := float64(size) / float64(read)
		if len(t.draft.Trials) == sample && !t.rows.Keyed && sample*wholeOverRead > maxTrials {
			if line := lineBeyondLimit(path); line > 0 {
				return fmt.Errorf("%s line %d: %w", path, line, errTooManyTrials)
			}
		}
		t.makeRoom(wholeOverRead)
		if err := t.readRow(row); err != nil {
			return fmt.Errorf("%s line %d: %w", path, row.Line, err)
		}
	}
}

// lineBeyondLimit finds the first trial too many, or returns 0. Counting rows is far quicker than keeping them.
func lineBeyondLimit(path string) int {
	rows, err := dataset.Open(path, dataset.Options{Want: requiredColumns})
	if err != nil {
		return 0
	}
	defer rows.Close()
	var row dataset.Row
	for range maxTrials + 1 {
		if row, err = rows.Next(); err != nil {
			return 0 // the reading proper reports any mistake
		}
	}
	return row.Line
}

// sizeOf estimates a row's bytes in the file.
func (t *table) sizeOf(row dataset.Row) int64 {
	n := 0
	for i, cell := range row.Cells {
		n += len(cell) + 1
		if t.rows.Keyed {
			n += len(t.rows.Columns[i]) + len(`"":`)
		}
	}
	return int64(n)
}

// makeRoom grows the trials toward the number that the file seems to hold. Growing
// by small steps would keep two copies of nearly all of them alive at once.
func (t *table) makeRoom(wholeOverRead float64) {
	const spare, largestStep = 1.05, 32
	if n := len(t.draft.Trials); n == cap(t.draft.Trials) {
		room := int(float64(n) * min(wholeOverRead*spare, largestStep))
		t.draft.Trials = slices.Grow(t.draft.Trials, max(min(room, maxTrials)-n, 1))
	}
}

// bind looks the columns up. In JSONL, later rows may bring more of them.
func (t *table) bind() error {
	find := func(name string) column {
		if i, ok := t.rows.Column(name); ok {
			return column(i)
		}
		return absent
	}
	needed := requiredColumns
	if _, scored := t.rows.Column("score"); t.rows.Keyed || scored {
		needed = []string{"variant", "question"} // an error's row may have no pass
	}
	if err := t.require(needed); err != nil {
		return err
	}
	t.bound = len(t.rows.Columns)
	t.variant = find("variant")
	t.question = find("question")
	t.repetition = find("repetition")
	t.pass = find("pass")
	t.outcome = find("outcome")
	t.stopReason = find("stop_reason")
	t.failure = find("error")
	t.calls = find("calls")
	t.simulated = find(simulatedColumn)
	t.dropped = find(droppedColumn)
	t.against = find(againstColumn)
	t.planned = find(questionsColumn)
	t.repetitions = find(repetitionsColumn)
	t.group = find(groupColumn)
	t.tags = find(tagsColumn)
	t.held.column = find(holdoutColumn)
	t.held.optimized = find(optimizedColumn)
	t.draft.HasUsers = find(userCostColumn) != absent
	t.search = find(searchColumn)
	t.early = find(earlyColumn)
	t.part = find(partColumn)
	t.retry = find(retryColumn)
	t.derived = find(derivedColumn)
	for i, name := range shareColumns {
		t.shares[i] = find(name)
	}
	t.bindCheckScore()
	t.numbers, t.labels, t.axes = nil, nil, nil
	for _, name := range numberColumns {
		t.numbers = append(t.numbers, find(name))
	}
	return t.bindAxes()
}

func (t *table) require(names []string) error {
	for _, name := range names {
		if _, ok := t.rows.Column(name); !ok {
			return fmt.Errorf("no %q column; a file of trials needs variant, question, and pass or score, and this has %.300s",
				name, fmt.Sprintf("%q", t.rows.Columns))
		}
	}
	return nil
}

func (t *table) bindAxes() error {
	for i, name := range t.rows.Columns {
		if len(name) <= len(axisPrefix) || !strings.EqualFold(name[:len(axisPrefix)], axisPrefix) {
			continue
		}
		if !strings.HasPrefix(name, axisPrefix) { // the header's case has been changed
			name = strings.ToLower(name)
		}
		axis := name[len(axisPrefix):]
		if slices.Contains(t.axes, axis) {
			return fmt.Errorf("two columns are named %q; rename one", name)
		}
		t.axes = append(t.axes, axis)
		t.labels = append(t.labels, column(i))
	}
	return nil
}

func (t *table) text(c column, cells []string) string {
	if t.rows.Keyed {
		return c.of(cells)
	}
	return strings.TrimSpace(unescapeFormula(c.of(cells)))
}

func (t *table) readRow(row dataset.Row) error {
	trial, err := t.trial(row.Cells)
	if err != nil {
		return err
	}
	variant, err := t.add(trial, row.Line)
	if err != nil {
		return err
	}
	question := t.draft.Trials[len(t.draft.Trials)-1].Question
	t.readGroup(question, row.Cells)
	t.readTags(question, row.Cells)
	if err := t.readSpend(row.Cells); err != nil {
		return err
	}
	if err := t.readMarks(variant, row.Cells); err != nil {
		return err
	}
	return t.label(variant, row.Cells)
}

func (t *table) label(variant *trial.Series, cells []string) error {
	for i, c := range t.labels {
		if i == len(variant.Labels) {
			variant.Labels = append(variant.Labels, "")
		}
		switch label := t.text(c, cells); {
		case label == "", label == variant.Labels[i]:
		case variant.Labels[i] == "":
			variant.Labels[i] = t.intern(label)
		default:
			return fmt.Errorf("variant %q has %s%s %q here and %q above; give different variants different names",
				variant.Name, axisPrefix, t.axes[i], label, variant.Labels[i])
		}
	}
	return nil
}

func (t *table) trial(cells []string) (trial result.Trial, err error) {
	trial.Variant = t.text(t.variant, cells)
	trial.Question = t.text(t.question, cells)
	if trial.Variant == "" || trial.Question == "" {
		return trial, nil // the collector's complaint is the more useful
	}
	if trial.Outcome, err = agreedOutcome(t.pass.of(cells), t.outcome.of(cells)); err != nil {
		return trial, err
	}
	trial.Repetition = unnumbered
	if cell := t.repetition.of(cells); cell != "" {
		if trial.Repetition, err = t.wholeNumber(cell, maxRepetition); err != nil {
			return trial, fmt.Errorf("repetition: %w", err)
		}
	}
	for i, number := range numbersOf(&trial, make([]*result.Number, 0, 16)) {
		if *number, err = t.measurement(t.numbers[i].of(cells), numberColumns[i]); err != nil {
			return trial, fmt.Errorf("%s: %w", numberColumns[i], err)
		}
	}
	if err := t.readQuality(&trial, cells); err != nil {
		return trial, err
	}
	trial.StopReason = loop.StopReason(t.intern(t.stopReason.of(cells)))
	if trial.Outcome == result.Error {
		trial.Error = t.cause(cmp.Or(t.failure.of(cells), "no cause is on file"))
	}
	trial.Tools = t.tools(t.calls.of(cells))
	return trial, nil
}

// tools counts the calls of a JSONL row. Any other column of that name is somebody else's.
func (t *table) tools(cell string) []result.ToolCalls {
	var calls []struct {
		Server, Tool string
		IsError      bool `json:"is_error"`
	}
	if !strings.HasPrefix(cell, "[{") || json.Unmarshal([]byte(cell), &calls) != nil {
		return nil
	}
	var tools []result.ToolCalls
	for _, c := range calls {
		if c.Server != "" {
			c.Tool = c.Server + "/" + c.Tool
		}
		if c.Tool != "" {
			tools = countCall(tools, t.intern(c.Tool), c.IsError)
		}
	}
	return tools
}

func countCall(tools []result.ToolCalls, tool string, failed bool) []result.ToolCalls {
	i := slices.IndexFunc(tools, func(t result.ToolCalls) bool { return t.Tool == tool })
	if i < 0 {
		i = len(tools)
		tools = append(tools, result.ToolCalls{Tool: tool})
	}
	tools[i].Calls++
	if failed {
		tools[i].Errors++
	}
	return tools
}

// review warns of columns that may not mean what the file's author thinks.
func (t *table) review() {
	if _, ok := t.rows.Column("cost_usd"); !ok {
		for _, name := range t.rows.Columns {
			if strings.Contains(strings.ToLower(name), "cost") && !slices.Contains(numberColumns, name) {
				t.warn("the column %.60q is not read; if it is each trial's cost in dollars, name it cost_usd", name)
			}
		}
	}
	t.checkScores()
	t.checkShares()
}

// checkScores forgets scores that are on some other scale.
func (c *collector) checkScores() {
	trials := c.draft.Trials
	for i := range trials {
		if score := trials[i].Score.Float(); score < 0 || score > 1 {
			c.warn("the scores are not read, because they are not all between 0 and 1")
			for i := range trials {
				trials[i].Score = result.Number{}
			}
			return
		}
	}
}
