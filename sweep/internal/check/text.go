package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var (
	expectedText = &Attribute{
		Name: "value", Type: ExpectedText, Required: true, store: func(c *Check, v Value) { c.Value = v.Text },
	}
	caseSensitive = &Attribute{
		Name: "case_sensitive", Type: Bool, store: func(c *Check, v Value) { c.CaseSensitive = v.Bool },
	}
	wholeWord = &Attribute{Name: "whole_word", Type: Bool}
)

var exactKind = &Kind{
	Name:       "exact",
	Attributes: []*Attribute{expectedText, caseSensitive},
	Stage:      FromTranscript,
	Version:    1,
	validate:   validateText,
	inputs:     answerOnly,
	grade:      gradeExact,
}

var containsKind = &Kind{
	Name:       "contains",
	Attributes: []*Attribute{expectedText, caseSensitive, wholeWord},
	Stage:      FromTranscript,
	Version:    1,
	validate:   validateText,
	inputs:     answerOnly,
	grade:      ofAnswer(evaluateContains),
}

func validateText(c Check) error {
	if strings.TrimSpace(c.Value) == "" {
		return errors.New("the expected value is empty; give the text that the answer must have")
	}
	return nil
}

func gradeExact(ctx context.Context, c Check, subject Subject) (Verdict, error) {
	verdict, err := ofAnswer(evaluateExact)(ctx, c, subject)
	if verdict.Outcome == result.Fail && !c.Negate && differsInFormatAlone(c, subject.Instance.Answer) {
		verdict.Caveat = trial.FormatOnly
	}
	return verdict, err
}

func evaluateExact(c Check, answer string) (bool, func() string, error) {
	holds := compareText(c, answer, func(got, want string) bool { return got == want })
	return holds, func() string { return fmt.Sprintf("exactly %q", c.Value) }, nil
}

func evaluateContains(c Check, answer string) (bool, func() string, error) {
	contains := strings.Contains
	how := ""
	if c.Attributes[wholeWord.Name].Bool {
		contains = containsWhole
		how = " as a whole word"
	}
	wanted := func() string { return fmt.Sprintf("an answer that contains %q%s", c.Value, how) }
	return compareText(c, answer, contains), wanted, nil
}

// compareText compares an answer with the expected value, without the differences that a reader cannot see.
func compareText(c Check, answer string, matches func(got, want string) bool) bool {
	want := folded(c.Value, c)
	value := strings.TrimSpace(c.Value)
	isMark := utf8.RuneCountInString(value) == 1 && !inWord(firstRune(value))
	if want == "" || isMark && plainCharacters(value) != value {
		return matches(answer, value) // the check is about this very character, such as a curly quote
	}
	if matches(folded(answer, c), want) {
		return true
	}
	// Apart, since a capital may have a Latin twin where its small letter has none.
	return !isASCII(answer+value) && matches(folded(latinLetters(answer), c), folded(latinLetters(value), c))
}

func folded(text string, c Check) string {
	text = strings.ReplaceAll(strings.TrimSpace(plainCharacters(text)), "\r\n", "\n")
	switch {
	case c.CaseSensitive:
	case isASCII(text):
		text = strings.ToLower(text) // the same, and much quicker
	default:
		text = cases.Fold().String(text)
	}
	return norm.NFC.String(text)
}

func containsWhole(text, part string) bool {
	for from := 0; ; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return false
		}
		at += from
		if !runsOnBefore(text[:at], firstRune(part)) && !runsOnAfter(lastRune(part), text[at+len(part):]) {
			return true
		}
		from = at + 1
	}
}

// runsOnBefore reports whether a word or number starts before first, as with 3.12, 1,120 and -12 for 12.
func runsOnBefore(before string, first rune) bool {
	last, size := utf8.DecodeLastRuneInString(before)
	earlier := lastRune(before[:len(before)-size])
	switch {
	case !inWord(first):
		return false
	case isDigit(first) && (last == '.' || last == ',' || last == '/'):
		return isDigit(earlier) || last == '.' && !inWord(earlier) && earlier != '.'
	case isDigit(first) && last == '-':
		return isNegated(before[max(len(before)-nearby, 0):])
	case last == '_' || last == '\'':
		return inWord(earlier) && (last == '_' || !isElided(before[:len(before)-size]))
	}
	return inWord(last)
}

// isElided reports whether a text ends in a short word such as the l of l'Europe.
func isElided(before string) bool {
	word := before[strings.LastIndexFunc(before, func(r rune) bool { return !unicode.IsLetter(r) })+1:]
	return len(word) == 1 && strings.Contains("ldLD", word)
}

func runsOnAfter(last rune, after string) bool {
	next, size := utf8.DecodeRuneInString(after)
	later := firstRune(after[size:])
	switch {
	case !inWord(last):
		return false
	case isDigit(last) && (next == '.' || next == ',' || next == '/'):
		return isDigit(later)
	case next == '_':
		return inWord(later)
	case next == '\'':
		return inWord(later) && later != 's' // Bergen's is about Bergen, and can't is not about can
	}
	return inWord(next) && !unicode.Is(unicode.Hangul, next) // Korean joins particles to a word
}

var formatting = regexp.MustCompile("^[\\s*_`\"'$#>(\\[:" + boxOpen + "]+|[\\s*_`\"'$.!。)\\]" + boxClose + "]+$")

// differsInFormatAlone reports whether an answer is the expected value with marks, punctuation or a lead-in.
func differsInFormatAlone(c Check, answer string) bool {
	const longest = 1000
	if len(answer) > longest+len(c.Value) {
		return false
	}
	text := plainMarks(answer)
	if box, ok := lastBox(text); ok {
		text = box.of(text)
	} else if lead, ok := lastMatch(answerLeadIn, text, span{0, len(text)}); ok {
		text = text[lead.end:]
	}
	bare := func(text string) string { return folded(formatting.ReplaceAllString(text, ""), c) }
	want := bare(c.Value)
	if want != "" && bare(text) == want {
		return true
	}
	if option := optionOf(c.Value); option != "" && !isDigit(firstRune(option)) && !c.CaseSensitive {
		return pickedOption(answer, false) == option
	}
	number, err := expectedNumber(c.Value)
	got := finalNumber(answer)
	isCode := len(c.Value) > 1 && c.Value[0] == '0' && c.Value[1] != '.'
	return err == nil && !isCode && got != nil && got.Cmp(number) == 0
}

// MatchesTooEasily reports whether a check looks for a number or a letter or two, which longer ones hold.
func (c Check) MatchesTooEasily() bool {
	if c.Kind != containsKind.Name || c.Attributes[wholeWord.Name].Bool {
		return false
	}
	value := strings.TrimSpace(c.Value)
	isShortWord := utf8.RuneCountInString(value) <= 2 && inWord(firstRune(value)) && inWord(lastRune(value))
	return isShortWord || parseDecimal(strings.TrimLeft(value, "-$")) != nil
}

// LooksForReasoning reports whether a check wants marks such as <thinking>, which no answer keeps.
func (c Check) LooksForReasoning() bool {
	wanted := strings.TrimPrefix(c.Value+c.Pattern, "(?s)")
	probe := loop.Instance{Answer: strings.TrimPrefix(wanted, "^")}
	if !strings.HasPrefix(probe.Answer, "<") {
		return false
	}
	before := probe.Answer
	probe.SeparateReasoning()
	return probe.Answer != before
}
