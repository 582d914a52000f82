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
	"github.com/sweep/sweep/sweep/internal/patterns"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/where"
)

type suite struct {
	b         *block
	judge     *loop.Model
	checks    []*checkForm // on every question
	questions []spec.Question
	// These keep one mistake in the suite from being blamed on each of its questions.
	hasCheck, judgeIsMistaken bool
	places                    map[string]string // by id
	// stopWhens are the conditions of the variants that answer the suite, which may read row.
	stopWhens map[string]value
}

func (l *loader) decodeSuite(b *block, experiments []*experiment) {
	experiments = slices.DeleteFunc(slices.Clone(experiments), func(e *experiment) bool { return e.suite != b.label() })
	s := &suite{b: b, judge: b.get("judge").model(), places: map[string]string{}, stopWhens: map[string]value{}}
	for _, e := range experiments {
		e.noteStopWhens(s.stopWhens)
	}
	s.hasCheck, s.judgeIsMistaken = holdsCheck(b), b.faulty["judge"] || b.misspells("judge")
	s.checks = s.decodeChecks(b, nil)
	sources := append(b.inner("question", 1), b.inner("dataset", 1)...)
	slices.SortFunc(sources, func(x, y *block) int { return x.syntax.TypeRange.Start.Byte - y.syntax.TypeRange.Start.Byte })
	for _, source := range sources {
		if source.syntax.Type == "dataset" {
			s.decodeDataset(source)
		} else {
			s.decodeQuestion(source)
		}
	}
	if b.close(); len(s.questions) == 0 && !b.failed {
		b.fail("Empty suite", "A suite needs at least one question. Add a question or a dataset block.")
	}
	for _, e := range experiments {
		e.Questions = slices.Clip(s.questions)
		e.checkQuestions()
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
}

func (s *suite) decodeForm(b *block, t *table) *questionForm {
	f := &questionForm{}
	if t != nil {
		f.read(t, b, "id", func(q *spec.Question, v value) {
			if q.ID = strings.TrimSpace(v.text()); q.ID == "" && v.isText() {
				v.invalid("The id is empty. Give the row one, or remove id to name questions by their prompts.")
			}
		})
	}
	f.read(t, b, "prompt", func(q *spec.Question, v value) { q.Goal.Turns = []string{turn(v)} })
	f.read(t, b, "turns", func(q *spec.Question, v value) { q.Goal.Turns = convertAll(v.spread().items(), turn) })
	f.read(t, b, "tags", func(q *spec.Question, v value) {
		q.Tags = slices.DeleteFunc(v.spread().texts(), func(tag string) bool { return tag == "" })
	})
	f.read(t, b, "approve", func(q *spec.Question, v value) { q.Goal.Approve = v.boolean() })
	f.read(t, b, "credentials", func(q *spec.Question, v value) { q.Goal.Credentials = v.credentials() })
	f.read(t, b, "inputs", func(q *spec.Question, v value) {
		if document := v.document(); len(document) > len("{}") {
			q.Goal.Inputs = nil
			_ = json.Unmarshal(document, &q.Goal.Inputs) // an object, or null after a mistake
		}
	})
	if prompt := b.attribute("prompt"); t != nil && prompt != nil && mustache().MatchString(b.l.report.textAt(prompt.Expr.Range())) {
		b.l.warn("%s: {{row.NAME}} is sent as it stands; write ${row.NAME} for a cell", place(prompt.NameRange))
	}
	f.checks = append(s.decodeChecks(b, t), s.checks...)
	switch {
	case b.has("prompt") && b.has("turns"):
		b.failAt(b.rangeOf("turns"), "Invalid turns", "A question has a prompt or turns, not both. Make the prompt the first of the turns.")
	case !b.has("turns") && !b.misspells("turns"):
		b.require("prompt")
	}
	if b.close(); !s.hasCheck && !holdsCheck(b) {
		b.fail("Question without a check", `Nothing would tell a pass from a failure. Add one here or to the suite, such as check "contains" { value = "..." }.`)
	}
	return f
}

func holdsCheck(b *block) bool {
	return b.misspells("check") || slices.ContainsFunc(b.syntax.Body.Blocks, func(inner *hclsyntax.Block) bool { return inner.Type == "check" })
}

func turn(v value) string {
	text := v.textWithSecrets()
	if v.isNull() || v.isText() && strings.TrimSpace(text) == "" {
		v.invalid("The text to ask is empty. Fill it in, or leave the question out.")
	}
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
	v.isCell, v.cty = false, cty.TupleVal(items)
	return v
}

// exprs gives every expr that is asked about the form's questions, and where it stands.
func (s *suite) exprs(f *questionForm) map[string]value {
	exprs := maps.Clone(s.stopWhens)
	for _, c := range f.checks {
		if c.base.Expr != "" {
			exprs[c.base.Expr] = c.expr.value
		}
	}
	return exprs
}

func (s *suite) decodeQuestion(b *block) {
	f := s.decodeForm(b, nil)
	for _, c := range f.checks {
		if columns, _ := where.RowColumns(c.base.Expr); len(columns) > 0 {
			c.expr.invalid("This reads row.%s, but only a dataset's questions have a row. Move the check into the dataset block.", columns[0])
		}
	}
	if !b.l.admitQuestion(b, len(f.checks)) {
		return
	}
	q := f.base
	q.ID, q.Place, q.Checks = b.label(), place(b.syntax.TypeRange), f.fillChecks(nil)
	if strings.TrimSpace(q.ID) == "" {
		b.fail("Invalid name", "A question's label is its id, and cannot be empty.")
	}
	s.add(q, b, b.failed, b.failAt)
}

func (s *suite) decodeDataset(b *block) {
	t := b.l.openTable(b)
	f := s.decodeForm(b, t)
	columns := map[string]int{}
	for source, v := range s.exprs(f) {
		t.columnsOfExpr(source, v, columns)
	}
	if t.Table != nil {
		s.questions = slices.Grow(s.questions, min(len(t.Rows), maxQuestions))
	}
	var shared []spec.Check
	if !slices.ContainsFunc(f.checks, func(c *checkForm) bool { return len(c.rest) > 0 }) {
		shared = f.fillChecks(nil)
	}
	for r := range t.rows() {
		if !b.l.admitQuestion(b, len(f.checks)) {
			return
		}
		q := f.fill(r)
		if q.Place, q.Goal.Row, q.Checks = r.place(), r.cells(columns), shared; shared == nil {
			q.Checks = f.fillChecks(r)
		}
		if q.ID == "" {
			q.ID = promptID(q.Goal.Turns)
		}
		if !r.failed {
			s.add(q, b, false, r.report)
		}
	}
}

func (f *questionForm) fillChecks(r *row) []spec.Check {
	checks := make([]spec.Check, len(f.checks))
	for i, c := range f.checks {
		if checks[i] = c.fill(r); len(c.rest) > 0 && !r.failed {
			c.validate(checks[i], r.report)
		}
	}
	return checks
}

func promptID(turns []string) string {
	sum := sha256.Sum256([]byte(strings.Join(turns, "\x00")))
	return hex.EncodeToString(sum[:6])
}

func (s *suite) add(q spec.Question, b *block, failed bool, fail func(at hcl.Range, summary, detail string)) {
	first, taken := s.places[q.ID]
	switch {
	case taken && b.syntax.Type == "dataset" && !b.has("id"):
		fail(b.rangeOf("prompt"), "Duplicate question", fmt.Sprintf("The same prompt stands at %s. Remove one, or tell them apart with id = row.COLUMN.", first))
	case taken:
		fail(b.rangeOf("id"), "Duplicate question", fmt.Sprintf("The id %q is already used at %s. Give each question its own.", q.ID, first))
	case failed:
		s.places[q.ID] = q.Place
	case len(q.Goal.Turns) == 0:
		fail(b.syntax.TypeRange, "Empty question", "There is nothing to ask. Give it a prompt, or at least one turn.")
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
			e.b.failAt(e.setterOf("input_schema", e.Variants[0]), "Question breaks the contract", sentence(fmt.Sprintf("question %q (%s): %v", q.ID, q.Place, err)))
			if broken++; broken == mostRowMistakes {
				return
			}
		}
	}
}
