package check

import (
	"regexp"
	"strings"
)

// This file has the ways in which a model marks its answer, whether that is a number or a choice.

// A span is a part of a text, in bytes.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

func lastMatch(pattern *regexp.Regexp, text string, s span) (span, bool) {
	matches := pattern.FindAllStringIndex(s.of(text), -1)
	if matches == nil {
		return span{}, false
	}
	last := matches[len(matches)-1]
	return span{s.start + last[0], s.start + last[1]}, true
}

var markSpellings = strings.NewReplacer(
	"<answer>", boxOpen, "</answer>", boxClose, "<ANSWER>", boxOpen, "</ANSWER>", boxClose,
	"<final_answer>", boxOpen, "</final_answer>", boxClose, "[ANSWER]", boxOpen, "[/ANSWER]", boxClose,
	"<|begin_of_box|>", boxOpen, "<|end_of_box|>", boxClose,
	"__", "**", "<b>", "**", "</b>", "**", "<strong>", "**", "</strong>", "**", "&nbsp;", " ",
)

// plainMarks rewrites a text so that boxes and bold type have one spelling each.
func plainMarks(text string) string { return plainLaTeX(markSpellings.Replace(plainCharacters(text))) }

// lastBox finds what the last box holds. An empty one only repeats the instructions.
func lastBox(text string) (span, bool) {
	for end := len(text); ; {
		open := strings.LastIndex(text[:end], boxOpen)
		if open < 0 {
			return span{}, false
		}
		start := open + len(boxOpen)
		inner, _, _ := strings.Cut(text[start:end], boxClose)
		if strings.Trim(inner, " .\n") != "" {
			return span{start, start + len(inner)}, true
		}
		end = open
	}
}

const (
	answerLink = `[*"' ]*(?:(?:to|for) [^.\n]{1,40}? )?(?:(?:is|would be|should be|must be)\b|[:=\n])`
	// These are the languages of MGSM that have most speakers.
	otherLeadIns = `(?:respuesta|réponse|antwort|ответ|答案|答え)[* ]*(?:es\b|est\b|ist\b|lautet|是|为|は|:)`
)

var (
	finalLeadIn  = regexp.MustCompile(`(?i)\bfinal[ _](?:answer|result)` + answerLink)
	answerLeadIn = regexp.MustCompile(`(?i)\banswer` + answerLink + `|` + otherLeadIns)

	secondThoughts = regexp.MustCompile(
		`(?i)\b(?:wait[,.!:]|(?:but|no|oh),? wait|actually,|it(?:'s| is) actually|correction:|i meant|` +
			`(?:that|this|which)(?:'s| is| was) (?:wrong|incorrect|a mistake)|i made an? (?:mistake|error))`)

	sentenceBreak = regexp.MustCompile(`[.!?][*"')]*(?:\s|$)|[\n。]`)
)

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

// sentenceEnd is where the first sentence of a part ends.
func sentenceEnd(text string, s span) int {
	if match := sentenceBreak.FindStringIndex(s.of(text)); match != nil {
		return s.start + match[0]
	}
	return s.end
}
