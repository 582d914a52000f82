package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/where"
)

type suite struct {
	b         *block
	judge     *loop.Model
	checks    []*checkForm // on every question
	questions []spec.Question
	// These keep one mistake in the suite from being blamed on each of its questions.
	hasCheck, judgeIsMistaken, variantsAreLost bool
	places                                     map[string]string // by id
	copies                                     map[string]int    // how often a prompt has come again, by its first id
	// stopWhens are the conditions of the variants that answer the suite, which may read row.
	stopWhens map[string]value
	// columns are those that the variants' templates use, each with where it is first named.
	columns map[string]value
}

func (l *loader) decodeSuite(b *block, experiments []*experiment) {
	experiments = slices.DeleteFunc(slices.Clone(experiments), func(e *experiment) bool { return e.suite != b.label() })
	s := &suite{
		b: b, judge: b.get("judge").model(),
		places: map[string]string{}, copies: map[string]int{}, stopWhens: map[string]value{},
		columns: map[string]value{},
	}
	for _, e := range experiments {
		e.noteStopWhens(s.stopWhens)
		e.noteColumns(s.columns)
		s.variantsAreLost = s.variantsAreLost || len(e.Variants) == 0
	}
	s.hasCheck = holdsCheck(b)
	s.judgeIsMistaken = b.faulty["judge"] || b.misspells("judge")
	s.checks = s.decodeChecks(b, nil)
	sources := append(b.inner("question", 1), b.inner("dataset", 1)...)
	slices.SortFunc(sources, func(x, y *block) int {
		return x.syntax.TypeRange.Start.Byte - y.syntax.TypeRange.Start.Byte
	})
	for _, source := range sources {
		if source.syntax.Type == "dataset" {
			s.decodeDataset(source)
		} else {
			s.decodeQuestion(source)
		}
	}
	b.close()
	if len(s.questions) == 0 && !b.failed {
		b.fail("Empty suite", "A suite needs at least one question. Add a question or a dataset block.")
	}
	for _, e := range experiments {
		e.Questions = slices.Clip(s.questions)
		e.checkTemplates()
		e.checkQuestions()
		e.checkStates()
		e.checkQuality()
		e.holdOut()
	}
}

func (e *experiment) noteStopWhens(into map[string]value) {
	for _, v := range e.Variants {
		if source := v.Definition.StopWhen; source != "" && into[source].b == nil {
			at := &hclsyntax.LiteralValueExpr{SrcRange: e.setterOf("stop_when", v)}
			into[source] = value{b: e.b, name: "stop_when", expr: at}
		}
	}
}

var mustache = patterns.Lazy(`\{\{ *row\b`)

// A questionForm is what question and dataset blocks have in common.
type questionForm struct {
	form[spec.Question]
	checks []*checkForm
	// isMadeOfCells is set if there is no prompt, and templates make the question of its row.
	isMadeOfCells bool
}

func (s *suite) decodeForm(b *block, t *dataFile) *questionForm {
	f := &questionForm{}
	f.isMadeOfCells = !b.has("prompt") && !b.has("turns") && !b.misspells("prompt") &&
		(len(s.columns) > 0 || s.variantsAreLost) && (t != nil || b.has("row"))
	if t != nil {
		f.read(t, b, "id", func(q *spec.Question, v value) {
			q.ID = strings.TrimSpace(v.text())
			if q.ID == "" && v.isText() {
				v.invalid("The id is empty. Give the row one, or remove id to name questions by their prompts.")
			}
		})
	}
	f.read(t, b, "prompt", func(q *spec.Question, v value) { q.Goal.Turns = []string{turn(v)} })
	f.read(t, b, "turns", func(q *spec.Question, v value) { q.Goal.Turns = convertAll(v.spread().items(), turn) })
	f.readGiven(t, b)
	f.read(t, b, "tags", func(q *spec.Question, v value) {
		q.Tags = slices.DeleteFunc(v.spread().texts(), func(tag string) bool { return tag == "" })
	})
	f.read(t, b, "group", func(q *spec.Question, v value) { q.Group = strings.TrimSpace(v.text()) })
	f.read(t, b, "approve", func(q *spec.Question, v value) { q.Goal.Approve = v.boolean() })
	f.read(t, b, "credentials", func(q *spec.Question, v value) { q.Goal.Credentials = v.credentials() })
	f.read(t, b, "inputs", func(q *spec.Question, v value) {
		if document := v.document(); len(document) > len("{}") {
			q.Goal.Inputs = nil
			_ = json.Unmarshal(document, &q.Goal.Inputs) // an object, or null after a mistake
		}
	})
	if prompt := b.attribute("prompt"); t != nil && prompt != nil &&
		mustache().MatchString(b.l.report.textAt(prompt.Expr.Range())) {
		b.l.warn("%s: {{row.NAME}} is sent as it stands; write ${row.NAME} for a cell", place(prompt.NameRange))
	}
	hasUser := f.decodeConversation(b, t)
	f.checks = append(s.decodeChecks(b, t), s.checks...)
	f.warnOfTurns()
	switch {
	case b.has("prompt") && b.has("turns"):
		b.failAt(b.rangeOf("turns"), "Invalid turns", "A question has a prompt or turns, not both. "+
			"Make the prompt the first of the turns.")
	case hasUser, b.has("history"), b.misspells("history"), f.isMadeOfCells:
	case !b.has("turns") && !b.misspells("turns"):
		b.require("prompt")
	}
	b.close()
	if !s.hasCheck && !holdsCheck(b) {
		b.fail("Question without a check", `Nothing would tell a pass from a failure. `+
			`Add one here or to the suite, such as check "contains" { value = "..." }.`)
	}
	return f
}

// ask gives a question with no prompt of its own its first turn, if it can.
func (f *questionForm) ask(q *spec.Question) {
	askLastMessage(q)
	if len(q.Goal.Turns) == 0 && f.isMadeOfCells && q.Goal.User == nil {
		q.Goal.Turns = []string{""}
	}
}

func holdsCheck(b *block) bool {
	return b.misspells("check") ||
		slices.ContainsFunc(b.syntax.Body.Blocks, func(inner *hclsyntax.Block) bool { return inner.Type == "check" })
}

func turn(v value) string {
	text := v.textWithSecrets()
	if v.isNull() || v.isText() && strings.TrimSpace(text) == "" {
		v.invalid("The text to ask is empty. Fill it in, or leave the question out.")
	}
	v.warnOfMessages(text)
	return v.public(text)
}

// spread reads a cell that holds a JSON list, as those of JSON and YAML datasets do, as that list.
func (v value) spread() value {
	var texts []string
	if !v.isCell || !strings.HasPrefix(v.cell, "[") || json.Unmarshal([]byte(v.cell), &texts) != nil {
		return v
	}
	items := make([]cty.Value, len(texts))
	for i, text := range texts {
		items[i] = cty.StringVal(text)
	}
	v.isCell = false
	v.cty = cty.TupleVal(items)
	return v
}

// exprs gives every expr that is asked about the form's questions, and where it stands.
func (s *suite) exprs(f *questionForm) map[string]value {
	exprs := maps.Clone(s.stopWhens)
	for _, c := range f.checks {
		maps.Copy(exprs, c.exprs)
	}
	return exprs
}

func (s *suite) decodeQuestion(b *block) {
	row := convertMap(b.get("row"), entry.cellText)
	f := s.decodeForm(b, nil)
	for _, c := range f.checks {
		for source, v := range c.exprs {
			columns, _ := where.RowColumns(source)
			if column, lacks := firstLacking(row, columns); lacks {
				v.invalid("This reads row.%s, but only a dataset's questions have a row. "+
					"Move the check into the dataset block, or give question %q row = { %[1]s = ... }.",
					column, b.label())
			}
		}
	}
	if !b.l.admitQuestion(b, len(f.checks)) {
		return
	}
	q := f.base
	q.ID = b.label()
	q.Place = place(b.syntax.TypeRange)
	q.Checks = f.fillChecks(nil)
	s.giveRow(&q, b, row)
	f.ask(&q)
	if strings.TrimSpace(q.ID) == "" {
		b.fail("Invalid name", "A question's label is its id, and cannot be empty.")
	}
	s.add(q, b, b.failed, b.failAt)
}

func (s *suite) decodeDataset(b *block) {
	t := b.l.openDataFile(b, slices.Collect(maps.Keys(s.columns))...)
	drawn := decodeSample(b)
	f := s.decodeForm(b, t)
	drawn.narrow(t)
	columns := map[string]int{}
	for source, v := range s.exprs(f) {
		t.columnsOfExpr(source, v, columns)
	}
	if t.Table != nil {
		s.questions = slices.Grow(s.questions, min(len(t.Rows), maxQuestions))
	}
	cells := s.templateColumns(t)
	given := t.columnsGivenTo(f.checks)
	var shared []check.Check
	if !slices.ContainsFunc(f.checks, func(c *checkForm) bool { return len(c.rest) > 0 }) {
		shared = f.fillChecks(nil)
	}
	var repeats repeatedPrompts
	defer repeats.warn(b.l)
	for r := range t.rows() {
		if !b.l.admitQuestion(b, len(f.checks)) {
			return
		}
		q := f.fill(r)
		q.Place = r.place()
		q.Goal.Row = r.cells(columns)
		q.Goal.Cells = r.cells(cells)
		q.Row = r.cells(given)
		f.ask(&q)
		q.Checks = shared
		if shared == nil {
			q.Checks = f.fillChecks(r)
		}
		if q.ID == "" {
			q.ID = s.unusedID(s.defaultID(&q, r), q.Place, &repeats)
		}
		if !r.failed {
			s.add(q, b, false, r.report)
		}
	}
}

func (f *questionForm) fillChecks(r *row) []check.Check {
	checks := make([]check.Check, len(f.checks))
	for i, c := range f.checks {
		checks[i] = c.fill(r)
		if len(c.rest) > 0 && !r.failed {
			c.validate(checks[i], r.report)
		}
	}
	return checks
}

// defaultID goes by the prompt or, where that does not tell a question that has more to it from others, by its row.
func (s *suite) defaultID(q *spec.Question, r *row) string {
	goal := &q.Goal
	id := promptID(slices.Concat(q.Wording(), givenNames(goal)))
	_, taken := s.places[id]
	hasMore := len(goal.Cells)+len(goal.History) > 0
	if hasMore && (taken || slices.Contains(goal.Turns, "")) {
		return promptID(r.Cells)
	}
	return id
}

func promptID(turns []string) string {
	sum := sha256.Sum256([]byte(strings.Join(turns, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// repeatedPrompts are the rows of a dataset with no id that ask what an earlier row does.
type repeatedPrompts struct {
	count           int
	place, original string // of the first
}

func (r *repeatedPrompts) warn(l *loader) {
	if r.count > 0 {
		l.warn("%s has the same prompt as %s (%s in all). Each counts as a question of its own; "+
			"remove them if that is not meant, or tell them apart with id = row.COLUMN",
			r.place, r.original, format.Plural(r.count, "repeat"))
	}
}

// unusedID numbers the later questions that have one prompt, as ID-2 and ID-3.
func (s *suite) unusedID(id, place string, repeats *repeatedPrompts) string {
	original, taken := s.places[id]
	if !taken {
		return id
	}
	if repeats.count == 0 {
		repeats.place = place
		repeats.original = original
	}
	repeats.count++
	s.copies[id]++
	return fmt.Sprintf("%s-%d", id, s.copies[id]+1)
}

func (s *suite) add(q spec.Question, b *block, failed bool, fail func(at hcl.Range, summary, detail string)) {
	first, taken := s.places[q.ID]
	switch {
	case taken:
		fail(b.rangeOf("id"), "Duplicate question",
			fmt.Sprintf("The id %q is already used at %s. Give each question its own.", q.ID, first))
	case failed:
		s.places[q.ID] = q.Place
	case len(q.Goal.Turns) == 0 && q.Goal.User == nil:
		fail(b.syntax.TypeRange, "Empty question", "There is nothing to ask. Give it a prompt, "+
			"at least one turn, or a history that ends with a message of the user.")
	case conversationProblem(&q) != "":
		fail(b.syntax.TypeRange, "Invalid question", conversationProblem(&q))
	default:
		s.places[q.ID] = q.Place
		s.questions = append(s.questions, q)
	}
}

// checkQuestions holds the questions against the limit on trials and the agents' contract.
func (e *experiment) checkQuestions() {
	if !e.admitTrials() || len(e.Variants) == 0 || e.b.failed || e.Variants[0].Definition.InputSchema == nil {
		return
	}
	broken := 0
	for _, q := range e.Questions {
		if err := e.Variants[0].Definition.CheckGoal(q.Goal); err != nil {
			e.b.failAt(e.setterOf("input_schema", e.Variants[0]), "Question breaks the contract",
				sentence(fmt.Sprintf("question %q (%s): %v", q.ID, q.Place, err)))
			broken++
			if broken == mostRowMistakes {
				return
			}
		}
	}
}
