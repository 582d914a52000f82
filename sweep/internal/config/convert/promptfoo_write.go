package convert

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/sweep/internal/format"
)

const (
	testsFile = "tests.jsonl"
	// maxGroups keeps the experiment file, each of whose dataset blocks reads all the tests, quick to load.
	maxGroups = 1000
	// longestLiteral is the longest value that is written in the experiment file, and not in a column.
	longestLiteral = 2000
)

// A testGroup is the tests whose checks differ only in their values. It becomes one dataset block.
type testGroup struct {
	name  string
	tests []*testCase
	rows  []*node
}

// A suiteWriter writes the tests as a dataset, and the blocks that read it.
type suiteWriter struct {
	*promptfooConversion
	groups []*testGroup
	rows   []*node
	// ownColumns are the names of the columns that are no variables, by what they would be called.
	ownColumns map[string]string
	hasTags    bool
	shared     int      // how many checks, from the first, are the same in every test
	scripts    []string // the names of the checks that the runner grades
}

func (c *promptfooConversion) write(d *document) error {
	prompts := make([]string, len(c.prompts))
	for i, p := range c.prompts {
		prompts[i] = c.promptFields(p)
	}
	w := &suiteWriter{promptfooConversion: c, ownColumns: map[string]string{}}
	if err := w.group(); err != nil {
		return err
	}
	var suite document
	suite.open("suite", "tests")
	var blocks document
	w.countShared()
	for _, g := range w.groups {
		blocks.WriteString(w.dataset(g))
	}
	w.writeChecks(&blocks, w.groups[0], 0, w.shared)
	suite.WriteString(strings.TrimPrefix(blocks.String(), "\n"))
	suite.close()
	var rows bytes.Buffer
	for _, row := range w.rows {
		if rows.WriteString(row.json() + "\n"); rows.Len() > maxTreeBytes {
			return errTreeTooLarge
		}
	}
	c.Files[testsFile] = rows.Bytes()
	w.tell()

	d.line("# Converted from a promptfoo configuration. The tests' variables are in %s.", testsFile)
	d.WriteString(c.models.String())
	c.writeAgent(d, prompts)
	d.WriteString(suite.String())
	c.writeExperiment(d, prompts)
	return nil
}

func (w *suiteWriter) column(wish string) string {
	if w.ownColumns[wish] == "" {
		w.ownColumns[wish] = w.columns.name(wish)
	}
	return w.ownColumns[wish]
}

func (w *suiteWriter) group() error {
	byShape := map[string]*testGroup{}
	for _, t := range w.tests {
		w.convertChecks(t)
		row := w.row(t)
		shape := ""
		size := 0
		for _, k := range t.checks {
			shape += k.kind
			for _, a := range k.attributes {
				shape += fmt.Sprintf(" %s=%q", a.name, a.text)
				size += len(strings.Join(a.values, ""))
			}
		}
		written := row.json()
		if err := w.spend(size+len(written), 0); err != nil {
			return err
		}
		if all := written + fmt.Sprint(t.checks); WithoutKeys(all) != all {
			t.fail(errHoldsKey)
			continue
		}
		shape += strings.Join(t.problems, "\n")
		g := byShape[shape]
		if g == nil {
			g = &testGroup{name: strconv.Itoa(len(w.groups) + 1)}
			byShape[shape] = g
			w.groups = append(w.groups, g)
		}
		g.tests = append(g.tests, t)
		g.rows = append(g.rows, row)
		w.rows = append(w.rows, row)
	}
	switch {
	case len(w.groups) > maxGroups:
		return fmt.Errorf("the tests have over the limit of %s different lists of assertions; split it",
			format.Count(maxGroups))
	case len(w.groups) == 0:
		w.tell()
		return errors.New("no test can be converted:\n" + strings.Join(w.Warnings, "\n"))
	}
	return nil
}

// row gives a test's id, its tags, and what the prompts use of its variables.
func (w *suiteWriter) row(t *testCase) *node {
	variables := merged(t.variables)
	hasAffix := false
	for option, name := range map[string]string{"prefix": prefixVariable, "suffix": suffixVariable} {
		variables.put(name, t.options.get(option))
		hasAffix = hasAffix || t.options.get(option).String() != ""
	}
	for _, name := range []string{prefixVariable, suffixVariable} {
		text, err := render(variables.get(name).String(), t.variables)
		t.fail(err)
		variables.put(name, newText(text))
	}
	row := newMap().put(w.column("id"), newText(t.id))
	for _, column := range w.columns.list {
		text, err := column.template.render(variables)
		t.fail(err)
		row.put(column.name, newText(text))
		if name := column.template.lacking(variables); name != "" && len(t.problems) == 0 {
			w.warn("some test lacks the variable %s, which a prompt uses; it is left empty, as in promptfoo", name)
		}
	}
	for _, p := range w.prompts {
		text, _ := p.messages[len(p.messages)-1].content.render(variables) // its columns have had any error
		switch {
		case p.isChat && hasAffix:
			t.fail(errors.New("a prefix or suffix cannot go around a list of messages"))
		case p.isChat && t.readsPrompt:
			t.fail(errors.New("a script reads context.prompt, which for a list of messages only promptfoo has"))
		case !p.isChat && isStructured(text):
			t.fail(errors.New("its variables make the whole prompt JSON or a list of messages; give it a history"))
		case strings.TrimSpace(text) == "":
			t.fail(errors.New("its variables leave the prompt empty"))
		}
	}
	if tags := t.tags(); len(tags.items) > 0 {
		w.hasTags = true
		row.put(w.column("tags"), tags)
	}
	if slices.ContainsFunc(t.checks, check.readsContext) {
		row.put("__vars", newText(t.variables.json()))
		if holdsCredential(t.variables) {
			row.put("__vars", nil)
			t.fail(fmt.Errorf("a script would be given its variables, and %w", errHoldsKey))
		}
	}
	return row
}

// readsContext reports whether a check runs a script that may look at the test's variables.
func (k check) readsContext() bool {
	return k.kind == "command" && slices.ContainsFunc(k.attributes, func(a attribute) bool {
		return a.name == "watch" || strings.Contains(strings.Join(a.values, ""), "context")
	})
}

// countShared finds the checks of defaultTest that can stand once, in the suite.
func (w *suiteWriter) countShared() {
	if len(w.groups) == 1 {
		return
	}
	for _, k := range w.groups[0].tests[0].checks {
		text := fmt.Sprintf("%q", k)
		differs := func(t *testCase) bool {
			return len(t.checks) <= w.shared || fmt.Sprintf("%q", t.checks[w.shared]) != text
		}
		if !isLiteral(fmt.Sprint(k)) || slices.ContainsFunc(w.tests, differs) {
			return
		}
		w.shared++
	}
}

// isLiteral reports whether a value can stand in the experiment file, which composes accents.
func isLiteral(value string) bool {
	return len(value) <= longestLiteral && norm.NFC.IsNormalString(value)
}

func (w *suiteWriter) writeChecks(d *document, g *testGroup, from, to int) {
	columns := 0
	for i := from; i < to; i++ {
		k := g.tests[0].checks[i]
		d.open("check", k.kind)
		for j, a := range k.attributes {
			valuesOf := func(t *testCase) []string { return t.checks[i].attributes[j].values }
			d.set(a.name, w.attribute(g, a, &columns, valuesOf))
		}
		d.close()
		if k.kind == "command" {
			w.Files[runnerFile] = []byte(runnerSource)
			w.scripts = append(w.scripts, k.attributes[0].text)
		}
	}
}

// dataset writes a group's block, which is a comment if its tests are not converted whole.
func (w *suiteWriter) dataset(g *testGroup) string {
	var d document
	d.open("dataset", testsFile)
	if len(w.groups) > 1 {
		d.set("where", quote("row."+w.column("checks")+" == '"+g.name+"'"))
		for _, row := range g.rows {
			row.put(w.column("checks"), newText(g.name))
		}
	}
	d.set("id", "row."+w.column("id"))
	if w.hasTags {
		d.set("tags", "row."+w.column("tags"))
	}
	first := g.tests[0]
	w.writeChecks(&d, g, w.shared, len(first.checks))
	d.close()
	if len(first.problems) == 0 {
		return d.String()
	}
	var comment document
	comment.line("\n# Left out, until this is written as checks and the block is uncommented:")
	for _, problem := range first.problems {
		comment.line("#   %s", format.OneLine(problem))
	}
	for line := range strings.Lines(strings.TrimPrefix(string(d.bytes()), "\n")) {
		comment.line("%s", strings.TrimSpace("# "+line))
	}
	return comment.String()
}

// attribute fills each slot with the value that all of a group's tests have, or else with a column.
func (w *suiteWriter) attribute(g *testGroup, a attribute, columns *int, valuesOf func(*testCase) []string) string {
	pieces := strings.Split(a.text, slot)
	text := pieces[0]
	for i, value := range a.values {
		differs := slices.ContainsFunc(g.tests, func(t *testCase) bool { return valuesOf(t)[i] != value })
		switch {
		case differs || !isLiteral(value):
			*columns++
			column := w.column("expected_" + strconv.Itoa(*columns))
			for at, t := range g.tests {
				g.rows[at].put(column, newText(valuesOf(t)[i]))
			}
			text += "row." + column
		case a.name == "expr":
			text += exprText(value)
		case a.name == "command":
			described, _ := new(treeReader).parseJSON(value) // it was written from a tree
			text += "jsonencode(" + described.hcl() + ")"
		default:
			text += quote(value)
		}
		text += pieces[i+1]
	}
	if a.name == "expr" {
		return quote(text)
	}
	return text
}

// exprText writes a text as an expr spells it.
func exprText(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case !unicode.IsPrint(r) && r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return "'" + out.String() + "'"
}

// tell names each reason for which tests are left out, and what the others need.
func (w *suiteWriter) tell() {
	var problems []string
	affected := map[string][]string{}
	converted := 0
	for _, t := range w.tests {
		if len(t.problems) == 0 {
			converted++
		}
		for _, problem := range t.problems {
			if affected[problem] == nil {
				problems = append(problems, problem)
			}
			affected[problem] = append(affected[problem], t.id)
		}
	}
	for _, problem := range problems {
		ids := affected[problem]
		w.warn("%s left out (%s): %s", format.Counted(len(ids), "test is", "tests are"),
			format.QuotedList(ids[:min(len(ids), 3)], len(ids), "and"), problem)
	}
	if w.scripts != nil {
		slices.Sort(w.scripts)
		w.scripts = slices.Compact(w.scripts)
		w.warn("these checks run as commands, by %s, and so need Node, as promptfoo does: %s", runnerFile,
			format.List(w.scripts[:min(len(w.scripts), 10)], len(w.scripts), "and"))
	}
	if converted < len(w.tests) && len(w.groups) > 0 {
		w.warn("the suite has %s of the %s; sweep.hcl has the others' blocks as comments",
			format.Count(converted), format.Plural(len(w.tests), "test"))
	}
	w.IsEmpty = converted == 0
}
