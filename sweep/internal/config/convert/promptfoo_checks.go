package convert

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/format"
)

// runnerSource grades the assertions that no check of ours means exactly.
//
//go:embed promptfoo.mjs
var runnerSource string

const runnerFile = "promptfoo.mjs"

// The kinds of assertion that the runner knows, and those that go to a judge.
var (
	scriptKinds = []string{
		"equals", "contains", "icontains", "contains-any", "contains-all", "icontains-any", "icontains-all",
		"starts-with", "regex", "is-json", "contains-json", "levenshtein", "word-count", "cost", "latency",
		"javascript", "python", "assert-set",
	}
	judgeKinds = []string{"llm-rubric", "g-eval", "factuality", "model-graded-factuality", "model-graded-closedqa"}
)

// slot stands in an attribute for one of the test's own values.
const slot = "\x00"

// A check is a block whose values may differ from test to test.
type check struct {
	kind       string
	attributes []attribute
}

// An attribute is HCL or, if it is named expr, an expr. Each slot in it takes one of the values.
type attribute struct {
	name   string
	text   string
	values []string
}

func (k *check) set(name, text string, values ...string) {
	k.attributes = append(k.attributes, attribute{name, text, values})
}

// convertChecks gives a test its checks, or the problems that keep it out of the suite.
func (c *promptfooConversion) convertChecks(t *testCase) {
	assertions := c.readAssertions(t, t.settings.get("assert"), false)
	threshold, err := amount(t.settings, "threshold")
	t.fail(err)
	if len(assertions) == 1 && threshold != nil && assertions[0].kind == "llm-rubric" && !assertions[0].negated {
		assertions[0].threshold = threshold // its score is the test's
		threshold = nil
	}
	decides := false
	for _, a := range assertions {
		decides = decides || a.weight > 0 && (a.members == nil || a.totalWeight() > 0)
		c.addChecks(t, a, threshold == nil)
	}
	if threshold != nil && len(t.problems) == 0 {
		whole := &assertion{kind: "assert-set", name: "threshold", threshold: threshold, members: assertions}
		k, err := c.checkOf(t, whole)
		if err != nil {
			t.fail(fmt.Errorf("its threshold: %w", err))
			return
		}
		k.set("weight", "0")
		t.checks = append(t.checks, k)
	}
	if (!decides || threshold.String() == "0") && len(t.problems) == 0 {
		t.fail(errors.New("it has no assertion that could fail it"))
	}
}

func (c *promptfooConversion) addChecks(t *testCase, a *assertion, required bool) {
	if a.kind == "assert-set" && a.threshold == nil {
		total := a.totalWeight()
		for _, member := range a.members {
			share := *member
			share.weight = a.weight * member.weight / cmp.Or(total, 1)
			c.addChecks(t, &share, required)
		}
		return
	}
	k, err := c.checkOf(t, a)
	if err != nil {
		t.fail(fmt.Errorf("the assertion %s: %w", a.source.get("type"), err))
		return
	}
	if a.weight != 1 {
		k.set("weight", number(a.weight))
	}
	if !required || a.weight == 0 {
		k.set("required", "false")
	}
	t.checks = append(t.checks, k)
}

func (a *assertion) totalWeight() (total float64) {
	for _, member := range a.members {
		total += member.weight
	}
	return total
}

func (c *promptfooConversion) checkOf(t *testCase, a *assertion) (check, error) {
	k := check{}
	k.set("name", quote(a.name))
	text, values, isExpr := a.condition()
	switch {
	case slices.Contains(judgeKinds, a.kind):
		k.kind = "judge"
		return k, c.setJudge(&k, t, a)
	case isExpr && !c.parsesAnswers(a):
		k.kind = "expr"
		k.set("expr", text, values...)
	case a.kind == "is-json" && (a.transforms == nil || a.onlyParses()):
		k.kind = "json_schema"
		return k, c.setSchema(&k, a)
	case a.isScriptable():
		k.kind = "command"
		return k, c.setScript(&k, a)
	default:
		return k, errors.New("a judge or a JSON schema cannot be weighed against others, or follow a transform")
	}
	return k, nil
}

// onlyParses reports whether all that is done to an answer is to parse it, which a schema does anyway.
func (a *assertion) onlyParses() bool {
	return len(a.transforms) == 1 && strings.TrimSpace(a.transforms[0].text) == "JSON.parse(output)" &&
		a.value != nil && !a.negated
}

// parsesAnswers reports whether an assertion would see a provider's JSON as promptfoo writes it again, without spaces.
func (c *promptfooConversion) parsesAnswers(a *assertion) bool {
	return a.kind != "cost" && a.kind != "latency" &&
		slices.ContainsFunc(c.providers, func(p *provider) bool { return p.givesJSON })
}

// lowersOtherwise are the letters that Go and JavaScript put in lower case differently.
const lowersOtherwise = "Σσςİ\u0307"

// portablePattern matches the patterns that mean the same in Go and JavaScript. Those differ on what a space and a
// line end are, on whether an emoji is one character, and on much of the rarer syntax.
var portablePattern = patterns.Lazy(`^(?:[^\\.\[({\x{10000}-\x{10ffff}]|\\[bdwnt[:punct:]]|\((?:\?:|\b|\^)|` +
	`\{[1-9]\d*(?:,\d*)?\}|\[[\w ,.!?'-]+\])*$`)

// condition gives an expr that holds exactly when the assertion passes, if there is one.
func (a *assertion) condition() (text string, values []string, ok bool) {
	if a.transforms != nil {
		return "", nil, false
	}
	values = []string{a.value.String()}
	ok = true
	switch a.kind {
	case "equals":
		text = "answer == " + slot
		ok = a.value.isScalar()
	case "starts-with":
		text = "answer startsWith " + slot
	case "regex":
		text = "answer matches " + slot
		_, err := regexp.Compile(values[0])
		ok = err == nil && portablePattern().MatchString(values[0])
	case "cost":
		text = "cost_usd <= " + a.threshold.text
		values = nil
	case "latency":
		text = "duration_ms <= " + a.threshold.text
		values = nil
	case "contains", "contains-any", "contains-all", "icontains", "icontains-any", "icontains-all":
		text, values, ok = a.containsCondition()
	default:
		ok = false
	}
	if a.negated {
		text = "!(" + text + ")"
	}
	return text, values, ok
}

func (a *assertion) containsCondition() (text string, values []string, ok bool) {
	const mostTerms = 200
	term := "answer contains " + slot
	ignoresCase := strings.HasPrefix(a.kind, "i")
	if ignoresCase {
		term = "lower(answer) contains lower(" + slot + ")"
	}
	ok = len(a.value.list()) <= mostTerms
	for _, item := range a.value.list() {
		values = append(values, item.text)
		ok = ok && (!ignoresCase || !strings.ContainsAny(item.text, lowersOtherwise))
	}
	joint := " && "
	if strings.HasSuffix(a.kind, "-any") {
		joint = " || "
	}
	return strings.Join(slices.Repeat([]string{term}, len(values)), joint), values, ok
}

func (a *assertion) isScriptable() bool {
	return slices.Contains(scriptKinds, a.kind) && (a.kind != "is-json" || a.value == nil) &&
		!slices.ContainsFunc(a.members, func(member *assertion) bool { return !member.isScriptable() })
}

func (c *promptfooConversion) setScript(k *check, a *assertion) error {
	const longestArgument = 100_000
	described := a.forRunner()
	if c.parsesAnswers(a) {
		if slices.ContainsFunc(c.providers, func(p *provider) bool { return !p.givesJSON }) {
			return errors.New("promptfoo parses the answers of only some providers for it; convert those apart")
		}
		described.put("parse", &node{kind: boolNode, text: "true"})
	}
	if len(described.json()) > longestArgument {
		return errors.New("it is too long to be a program's argument")
	}
	k.set("command", `["node", `+quote(runnerFile)+", "+slot+"]", described.json())
	if files := a.files(); files != nil {
		k.set("watch", listOf(files, quote))
	}
	return nil
}

func (a *assertion) forRunner() *node {
	kind := a.kind
	if a.negated {
		kind = "not-" + kind
	}
	described := newMap().put("type", newText(kind))
	if a.value != nil {
		described.put("value", a.value)
	}
	if a.threshold != nil {
		described.put("threshold", a.threshold)
	}
	if config := a.source.get("config"); config != nil {
		described.put("config", config)
	}
	if a.transforms != nil {
		described.put("transforms", newList(a.transforms...))
	}
	if a.members != nil {
		members := newList()
		for _, member := range a.members {
			members.items = append(members.items, member.forRunner().put("weight", newNumber(member.weight)))
		}
		described.put("assert", members)
	}
	return described
}

// files are the scripts that an assertion runs.
func (a *assertion) files() (files []string) {
	scripts := a.transforms
	if a.kind == "javascript" || a.kind == "python" {
		scripts = append(slices.Clone(scripts), a.value)
	}
	for _, script := range scripts {
		if file := script.get("file"); file != nil {
			files = append(files, file.text)
		}
	}
	for _, member := range a.members {
		files = append(files, member.files()...)
	}
	return files
}

func (c *promptfooConversion) setSchema(k *check, a *assertion) (err error) {
	schema := a.value
	if schema.is(textNode) {
		if schema, err = c.parse(schema.text); err != nil {
			return err
		}
	}
	if schema != nil && !schema.is(mapNode) {
		return errors.New("its value is not a JSON schema")
	}
	if schema != nil { // promptfoo reads this draft, in which formats count
		schema = merged(newMap().put("$schema", newText("http://json-schema.org/draft-07/schema#")), schema)
	}
	text := merged(schema).json()
	if _, err := loop.SchemaProblem(json.RawMessage(text), ""); err != nil {
		return fmt.Errorf("its schema cannot be used: %s", format.OneLine(err.Error()))
	}
	k.set("schema", slot, text)
	k.set("bare", "true")
	if a.negated {
		k.set("negate", "true")
	}
	return nil
}

func (c *promptfooConversion) setJudge(k *check, t *testCase, a *assertion) error {
	rubric := a.value.String()
	threshold := a.threshold
	switch {
	case a.transforms != nil:
		return errors.New("a judge cannot follow a transform")
	case cmp.Or(a.source.get("rubricPrompt"), t.options.get("rubricPrompt"), t.options.get("factuality")) != nil:
		return errors.New("its rubricPrompt or factuality scores have no counterpart; put them into the rubric")
	case a.kind == "g-eval" && a.value.is(listNode):
		rubric = "Score the answer on each of these, and take the mean: " + a.value.json()
	case !a.value.isScalar() && a.value != nil && a.kind == "llm-rubric":
		rubric = a.value.json()
	case strings.TrimSpace(rubric) == "":
		return errors.New("its value is empty, or is not a text")
	}
	switch a.kind {
	case "g-eval":
		threshold = cmp.Or(threshold, newNumber(0.7))
	case "model-graded-closedqa":
		threshold = nil
	case "factuality", "model-graded-factuality":
		threshold = nil
		k.set("reference", slot, rubric)
		rubric = "The answer does not disagree with the reference on any fact. It may say more than it, or less."
	}
	if threshold != nil {
		rubric += "\n\nGive a score from 0 to 1. Only a score of " + threshold.text + " or more passes."
	}
	model, err := c.judge(cmp.Or(a.source.get("provider"), t.options.get("provider")))
	k.set("model", "model."+model)
	k.set("rubric", slot, rubric)
	if a.negated {
		k.set("negate", "true")
	}
	return err
}
