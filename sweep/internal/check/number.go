package check

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sweep/sweep/sweep/internal/spec"
)

// A comma followed by exactly three digits groups thousands; any other ends the number.
// The exponent is bounded because numbers are compared exactly.
var numberPattern = regexp.MustCompile(`(?:(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}\b)?`)

// The 8 of "1/8" or "10^8" is not the answer's value.
var partOfExpression = regexp.MustCompile(`\d(?:/|\^\{?-?)$`)

// maxDigits keeps exact arithmetic cheap on an answer that is one endless number.
const maxDigits = 1000

func validateNumber(c spec.Check) error {
	if c.Tolerance < 0 || math.IsNaN(c.Tolerance) || math.IsInf(c.Tolerance, 0) {
		return errors.New("the tolerance must be 0 or more")
	}
	_, err := expectedNumber(c.Value)
	return err
}

func expectedNumber(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("the expected value is empty; give the number that the answer must end with")
	}
	digits := strings.TrimLeft(text, "+-")
	if len(digits) <= maxDigits && numberPattern.FindString(digits) == digits {
		if value, ok := new(big.Rat).SetString(text); ok {
			return value, nil
		}
	}
	return nil, fmt.Errorf("%q is not a number; write it like 1234.5", text)
}

func evaluateNumber(c spec.Check, answer string) (bool, func() string, error) {
	want, err := expectedNumber(c.Value)
	if err != nil {
		return false, nil, err
	}
	text := finalNumber(answer)
	got, ok := new(big.Rat).SetString(text)
	if !ok {
		return false, func() string { return c.Value + ", and the answer has no plain final number" }, nil
	}
	// Decimal-exact, so that 1.1 is within 0.1 of 1.
	tolerance, _ := new(big.Rat).SetString(strconv.FormatFloat(c.Tolerance, 'f', -1, 64))
	gap := got.Sub(got, want)
	return gap.Abs(gap).Cmp(tolerance) <= 0, func() string { return c.Value + "; the final number is " + text }, nil
}

// finalNumber returns the last number in a text as a plain decimal, or "".
func finalNumber(text string) string {
	matches := numberPattern.FindAllStringIndex(text, -1)
	if len(matches) == 0 {
		return ""
	}
	last := matches[len(matches)-1]
	before, number := text[:last[0]], strings.ReplaceAll(text[last[0]:last[1]], ",", "")
	if len(number) > maxDigits {
		return ""
	}
	if partOfExpression.MatchString(before[max(len(before)-8, 0):]) {
		return ""
	}
	// In "see no.5" and "so...5" the dot is punctuation.
	if previous, _ := utf8.DecodeLastRuneInString(before); number[0] == '.' && (inWord(previous) || previous == '.') {
		return number[1:]
	}
	if isNegated(before) {
		return "-" + number
	}
	return number
}

// isNegated reports whether a text ends in a minus sign, as opposed to the hyphen of "3-5" or "A-17".
func isNegated(before string) bool {
	before = strings.TrimRightFunc(before, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
	sign, size := utf8.DecodeLastRuneInString(before)
	if sign != '-' && sign != '−' {
		return false
	}
	previous, _ := utf8.DecodeLastRuneInString(before[:len(before)-size])
	return !inWord(previous) && previous != '-'
}

// inWord leaves out scripts that are written without spaces, where a sign may follow a letter.
func inWord(r rune) bool {
	return unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}
