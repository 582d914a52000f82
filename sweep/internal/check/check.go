// Package check decides whether an answer passes.
package check

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/result"
)

// The kinds of check that need more than the transcript.
const (
	Judge   = "judge"
	Command = "command"
)

const maxVotes = 25

// A Verdict is one check's decision on one trial.
type Verdict struct {
	Outcome result.Outcome `json:"outcome"`
	Score   float64        `json:"score"`
	Reason  string         `json:"reason,omitempty"`
	// Requests holds the usage of each reply from a judge; nil where it reported none.
	Requests []*loop.Usage `json:"requests,omitempty"`
}

// Label is what reports call a check.
func Label(c spec.Check) string {
	if c.Name != "" {
		return c.Name
	}
	return c.Kind
}

// Validate finds, offline, what would keep a check from working.
func Validate(c spec.Check) error {
	var err error
	switch c.Kind {
	case "exact", "contains":
		if strings.TrimSpace(c.Value) == "" {
			err = errors.New("the expected value is empty; give the text that the answer must have")
		}
	case "number":
		err = validateNumber(c)
	case "regex":
		_, err = patterns.get(c.Pattern)
	case "json_schema":
		_, err = schemas.get(string(c.Schema))
	case "expr":
		_, err = conditions.get(c.Expr)
	case "tool":
		err = validateTool(c.Tool)
	case Judge:
		err = validateJudge(c.Judge)
	case Command:
		if c.Command == nil || len(c.Command.Args) == 0 || c.Command.Args[0] == "" {
			err = errors.New(`the command is empty; give a program and its arguments, such as ["python3", "grade.py"]`)
		}
	default:
		err = fmt.Errorf("there is no check %q", c.Kind)
	}
	return err
}

// Uses reports whether a check's expr mentions one of the names.
func Uses(c spec.Check, names ...string) bool {
	if c.Kind != "expr" {
		return false
	}
	condition, err := conditions.get(c.Expr)
	if err != nil {
		return false
	}
	for _, name := range names {
		if condition.Uses(name) {
			return true
		}
	}
	return false
}

// Transcript grades a finished instance by a check that is neither Judge nor Command.
func Transcript(c spec.Check, definition *loop.Definition, instance *loop.Instance) Verdict {
	holds, wanted, err := evaluate(c, definition, instance)
	if err != nil {
		return broken(err)
	}
	verdict := Verdict{Outcome: result.Pass, Score: 1}
	switch {
	case holds != c.Negate:
	case c.Negate:
		verdict = Verdict{Outcome: result.Fail, Reason: "did not want " + wanted()}
	default:
		verdict = Verdict{Outcome: result.Fail, Reason: "wanted " + wanted()}
	}
	return verdict
}

// evaluate describes what was wanted lazily, since most checks pass.
func evaluate(c spec.Check, definition *loop.Definition, instance *loop.Instance) (holds bool, wanted func() string, err error) {
	answer := strings.TrimSpace(instance.Answer)
	switch c.Kind {
	case "exact":
		holds = folded(answer, c) == folded(c.Value, c)
		return holds, func() string { return fmt.Sprintf("exactly %q", c.Value) }, nil
	case "contains":
		holds = strings.Contains(folded(answer, c), folded(c.Value, c))
		return holds, func() string { return fmt.Sprintf("an answer that contains %q", c.Value) }, nil
	case "regex":
		pattern, err := patterns.get(c.Pattern)
		return err == nil && pattern.MatchString(answer), func() string { return "a match of " + c.Pattern }, err
	case "number":
		return evaluateNumber(c, answer)
	case "json_schema":
		return evaluateSchema(c, answer)
	case "tool":
		return evaluateTool(c.Tool, instance.Steps)
	case "expr":
		condition, err := conditions.get(c.Expr)
		if err == nil {
			holds, err = condition.Holds(definition, instance)
		}
		return holds, func() string { return c.Expr }, err
	}
	return false, nil, fmt.Errorf("a %s check cannot be graded from the transcript", c.Kind)
}

// folded removes the differences that a reader cannot see.
func folded(text string, c spec.Check) string {
	text = strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n")
	if !c.CaseSensitive {
		text = cases.Fold().String(text)
	}
	return norm.NFC.String(text)
}

// marked is the verdict of a check that may give part marks.
func marked(c spec.Check, passed bool, score float64, reason string) Verdict {
	if c.Negate {
		passed, score = !passed, 1-score
	}
	verdict := Verdict{Outcome: result.Fail, Score: score, Reason: reason}
	if passed {
		verdict.Outcome = result.Pass
	}
	return verdict
}

// markOr returns a part mark if it is one, and else the mark of a plain verdict.
func markOr(mark *float64, passed bool) float64 {
	switch {
	case mark != nil && !math.IsNaN(*mark) && *mark >= 0 && *mark <= 1:
		return *mark
	case passed:
		return 1
	}
	return 0
}

func broken(err error) Verdict { return Verdict{Outcome: result.Error, Reason: err.Error()} }

// A compiled keeps what was built from each source text, since a dataset repeats one check for each row.
type compiled[T any] struct {
	compile func(string) (T, error)
	built   sync.Map
}

func (c *compiled[T]) get(source string) (T, error) {
	if value, ok := c.built.Load(source); ok {
		return value.(T), nil
	}
	value, err := c.compile(source)
	if err == nil {
		c.built.Store(source, value)
	}
	return value, err
}

var (
	patterns   = compiled[*regexp.Regexp]{compile: compilePattern}
	conditions = compiled[*loop.Condition]{compile: loop.CompileCondition}
)

func compilePattern(source string) (*regexp.Regexp, error) {
	if source == "" {
		return nil, errors.New("the pattern is empty, so every answer would match; give one")
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w; patterns use RE2 syntax, which has no look-around or back-references", err)
	}
	return pattern, nil
}
