package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

var f1Kind = &Kind{
	Name:       "f1",
	Attributes: []*Attribute{expectedText, threshold},
	Stage:      FromTranscript,
	validate:   validateF1,
	inputs:     answerOnly,
	grade: func(_ context.Context, c Check, subject Subject) (Verdict, error) {
		score := wordOverlap(subject.Instance.Answer, c.Value)
		least := *cmp.Or(c.threshold(), new(defaultF1Threshold))
		return scored(c, score, least, fmt.Sprintf("the words in common with %q", c.Value)), nil
	},
}

const defaultF1Threshold = 0.5

func validateF1(c Check) error {
	if len(words(c.Value)) == 0 {
		return errors.New("the expected value has no words; give the text to compare the answer with")
	}
	return nil
}

// wordOverlap is F1 as SQuAD defines it (Rajpurkar and others, 2016).
func wordOverlap(answer, reference string) float64 {
	got := words(answer)
	want := words(reference)
	isArticle := func(word string) bool { return word == "a" || word == "an" || word == "the" }
	if slices.ContainsFunc(want, func(word string) bool { return !isArticle(word) }) {
		got = slices.DeleteFunc(got, isArticle)
		want = slices.DeleteFunc(want, isArticle)
	}
	left := map[string]int{}
	for _, word := range want {
		left[word]++
	}
	shared := 0
	for _, word := range got {
		if left[word] > 0 {
			left[word]--
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(got)+len(want))
}

// words drops case and punctuation, but for a number's point and sign.
// In a script without spaces, each character is a word.
func words(text string) []string {
	text = folded(text, Check{})
	var spaced strings.Builder
	for i, r := range text {
		inNumber := (r == '.' && isDigit(lastRune(text[:i])) || r == '-' && !inWord(lastRune(text[:i]))) &&
			isDigit(firstRune(text[i+1:]))
		switch {
		case isUnspaced(r):
			spaced.WriteString(" " + string(r) + " ")
		case inWord(r) || inNumber:
			spaced.WriteRune(r)
		case unicode.IsSpace(r) || r == '—':
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}
