package optimize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/sweep/internal/format"
)

// Limit is the most characters that a text may grow to from its original, where the files set no limit.
func (t Text) Limit() int {
	room := 2000
	if t.Tool != nil {
		room = 600
	}
	length := utf8.RuneCountInString(t.Text)
	return length + max(length/2, room)
}

// Tidy gives a proposed text the line ends of the current one, so that they alone are no change.
func Tidy(text, current string) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	return norm.NFC.String(text) + current[len(strings.TrimRight(current, "\n")):] // as the files are read
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{[^{}]*\}\}`) })

// Refusal says why a text cannot take the place of the current one, or returns "".
func Refusal(text, current string, limit int) string {
	had := placeholder().FindAllString(current, -1)
	has := placeholder().FindAllString(text, -1)
	for _, mark := range had {
		if !slices.Contains(has, mark) {
			return "it drops " + mark
		}
	}
	for _, mark := range has {
		if !slices.Contains(had, mark) { // {{row.answer}} would hand the agent the answer
			return "it adds " + format.Clip(mark, 60)
		}
	}
	length := utf8.RuneCountInString(text)
	switch {
	case strings.TrimSpace(text) == "":
		return "it is empty"
	case strings.TrimSpace(text) == strings.TrimSpace(current):
		return "it changes nothing"
	case length > limit && length >= utf8.RuneCountInString(current):
		return fmt.Sprintf("it has %s characters, and the limit is %s", format.Count(length), format.Count(limit))
	case strings.ContainsFunc(text, isHidden) && !strings.ContainsFunc(current, isHidden):
		return "it holds control characters"
	}
	return ""
}

func isHidden(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Co, unicode.Bidi_Control)
}

// A Question is what a text could memorise of one choosing question.
type Question struct {
	Prompt string
	// Answers are the values that its checks expect.
	Answers []string
}

// A Memory knows the phrases that belong to one question alone.
// What many share is a pattern or a rule, which a text may well state.
type Memory struct {
	quotes, answers map[string]int // the question of each phrase, or shared
}

const (
	shared = -1
	// quoteWords is the length of a quotation. A shorter question counts when it is quoted whole.
	quoteWords = 8
	leastQuote = 3
	// mostAnswers may be named, since one or two can be a fact that the agent needs.
	mostAnswers = 2
)

// NewMemory indexes the choosing questions.
func NewMemory(questions []Question) *Memory {
	const mostWords = 400 // of each question
	m := &Memory{quotes: map[string]int{}, answers: map[string]int{}}
	note := func(index map[string]int, words []string, q int) {
		phrase := strings.Join(words, " ")
		if owner, seen := index[phrase]; seen && owner != q {
			q = shared
		}
		index[phrase] = q
	}
	for q, question := range questions {
		words := wordsOf(question.Prompt)
		words = words[:min(len(words), mostWords)]
		for size, i := min(len(words), quoteWords), 0; size >= leastQuote && i+size <= len(words); i++ {
			note(m.quotes, words[i:i+size], q)
		}
		for _, answer := range question.Answers {
			const leastBytes = 3 // shorter ones are in any text by chance
			if words := wordsOf(answer); len(answer) >= leastBytes && len(words) > 0 {
				note(m.answers, words[:min(len(words), quoteWords)], q)
			}
		}
	}
	return m
}

// Refusal says how a text memorises questions that the original did not, or returns "".
func (m *Memory) Refusal(text, original string) string {
	if added(m.quotes, text, original) > 0 {
		return "it quotes a question"
	}
	if answers := added(m.answers, text, original); answers > mostAnswers {
		return "it lists the answers to " + format.Plural(answers, "question")
	}
	return ""
}

// added counts the questions that a text has a phrase of, and the original has none.
func added(index map[string]int, text, original string) (count int) {
	had := questionsIn(index, original)
	for q := range questionsIn(index, text) {
		if !had[q] {
			count++
		}
	}
	return count
}

func questionsIn(index map[string]int, text string) map[int]bool {
	found := map[int]bool{}
	words := wordsOf(text)
	for i := range words {
		for end := i + 1; end <= min(i+quoteWords, len(words)); end++ {
			if q, ok := index[strings.Join(words[i:end], " ")]; ok && q != shared {
				found[q] = true
			}
		}
	}
	return found
}

// Each character of a script that has no spaces counts as a word.
var word = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\pP\pS\pZ\pC]+`)
})

func wordsOf(text string) []string { return word().FindAllString(strings.ToLower(text), -1) }
