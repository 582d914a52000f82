package check

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
)

var regexKind = &Kind{
	Name: "regex",
	Attributes: []*Attribute{
		{Name: "pattern", Type: Text, Required: true, store: func(c *Check, v Value) { c.Pattern = v.Text }},
	},
	Stage:    FromTranscript,
	Version:  1,
	validate: validatePattern,
	inputs:   answerOnly,
	grade:    ofAnswer(evaluatePattern),
}

var patterns = compiled[*regexp.Regexp]{compile: compilePattern}

// BoundPattern refuses at once a pattern that package regexp would take seconds to refuse.
func BoundPattern(source string) error {
	const mostBrackets = 100_000
	if strings.Count(source, "(") > mostBrackets {
		return fmt.Errorf("the pattern has more than the limit of %s brackets; split it", format.Count(mostBrackets))
	}
	return nil
}

func compilePattern(source string) (*regexp.Regexp, error) {
	if source == "" {
		return nil, errors.New("the pattern is empty, so every answer would match; give one")
	}
	if err := BoundPattern(source); err != nil {
		return nil, err
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w; patterns use RE2 syntax, which has no look-around or back-references", err)
	}
	return pattern, nil
}

func validatePattern(c Check) error {
	_, err := patterns.get(c.Pattern)
	return err
}

func evaluatePattern(c Check, answer string) (bool, func() string, error) {
	pattern, err := patterns.get(c.Pattern)
	if err != nil {
		return false, nil, err
	}
	return pattern.MatchString(answer), func() string { return "a match of " + c.Pattern }, nil
}
