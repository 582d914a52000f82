package check

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sweep/sweep/sweep/internal/dataset"
)

// A vote is one reply of a judge.
type vote struct {
	Reasoning string
	Verdict   string // PASS or FAIL
	Mark      string // as it was written, or empty
}

func (v vote) passed() bool { return v.Verdict == "PASS" }

// maxVoteTries bounds the search for a verdict among stray braces.
const maxVoteTries = 200

// readVote finds the verdict in a reply's JSON objects, and in the text that is not valid JSON.
// Verdicts that disagree give none: one of them may be quoted from the answer.
func readVote(reply string) (found vote, ok bool) {
	votes, loose, ok := cutVotes(mendStrings(reply))
	votes = append(votes, looseVotes(loose, reply)...)
	if !ok || len(votes) == 0 {
		return vote{}, false
	}
	for _, cast := range votes {
		if cast.Verdict == "" || cast.Verdict != votes[0].Verdict {
			return vote{}, false
		}
		found = vote{
			Verdict:   cast.Verdict,
			Reasoning: cmp.Or(found.Reasoning, cast.Reasoning),
			Mark:      cmp.Or(cast.Mark, found.Mark),
		}
	}
	return found, true
}

var escape = regexp.MustCompile(`(?s)\\(?:u[0-9a-fA-F]{4}|.)`)

// mendStrings escapes the backslashes of LaTeX and paths, which JSON does not know.
func mendStrings(reply string) string {
	return escape.ReplaceAllStringFunc(reply, func(escaped string) string {
		if len(escaped) == len(`\u0000`) || strings.Contains(`"\/bfnrt`, escaped[1:]) {
			return escaped
		}
		return `\` + escaped
	})
}

// cutVotes takes out the valid objects that hold a verdict, and returns the rest of the text.
func cutVotes(text string) (votes []vote, loose string, ok bool) {
	var rest strings.Builder
	for range maxVoteTries {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return votes, rest.String() + text, true
		}
		own, length := decodeVotes(text[start:])
		if len(own) == 0 {
			rest.WriteString(text[:start+1])
			text = text[start+1:]
			continue
		}
		votes = append(votes, own...)
		rest.WriteString(text[:start] + "\n")
		text = text[start+length:]
	}
	return votes, rest.String() + text, len(votes) == 0
}

// decodeVotes reads the object that a text starts with. It has a vote for each verdict that it gives.
func decodeVotes(text string) (votes []vote, length int) {
	decoder := dataset.NewJSONDecoder(strings.NewReader(text))
	var cast vote
	var verdicts []string
	err := dataset.EachJSONMember(decoder, func(name string, member jsontext.Value) error {
		value := json.RawMessage(member)
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "reasoning":
			cast.Reasoning = textOf(value)
		case "score":
			cast.Mark = textOf(value)
		case "verdict":
			// A judge may repeat the form that it was given.
			if verdict := textOf(value); verdict != "..." {
				verdicts = append(verdicts, verdictOf(verdict))
			}
		}
		return nil
	})
	if err != nil {
		return nil, 0
	}
	for _, cast.Verdict = range verdicts {
		votes = append(votes, cast)
	}
	return votes, int(decoder.InputOffset())
}

// textOf gives a string's value, and any other JSON as it is written.
func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// verdictOf is empty for anything but a plain pass or fail.
func verdictOf(text string) string {
	switch strings.ToUpper(strings.Trim(text, " \t\r\n*`.!\"'✅❌")) {
	case "PASS", "PASSED":
		return "PASS"
	case "FAIL", "FAILED":
		return "FAIL"
	}
	return ""
}

var (
	// A key in escaped quotes is inside a string, and so is only quoted.
	looseVerdict = regexp.MustCompile(`(?im)(?:^|[^\\])["']verdict["']\s*[:=]\s*([^,}\n]*)|` +
		`(?:^[ *#>-]*(?:final )?|[{,]\s*|\. +\**)verdict\**\s*[:=]\**\s*(\W*(?:pass|fail)[^,}\n]*)|` +
		`<verdict>([^<]*)</verdict>`)
	looseMark = regexp.MustCompile(`(?im)(?:^[ *#>-]*|[{,]\s*|\s")["']?score["'*]*\s*[:=]\**\s*["']?([^,}"'\n]*)`)
	// afterVerdict is a comment, or the next field where a comma is missing.
	afterVerdict = regexp.MustCompile(`\s+(?://|#|"\w+"\s*:|` + "```" + `).*|\s*\]+$`)
)

// looseVotes reads verdicts from text that is not valid JSON: with stray quotes or commas, or with no braces at all.
func looseVotes(text, reply string) []vote {
	text = strings.TrimSpace(plainCharacters(text))
	cast := vote{Reasoning: strings.TrimSpace(reply), Verdict: verdictOf(text)}
	if cast.Verdict != "" {
		return []vote{cast}
	}
	if marks := looseMark.FindAllStringSubmatch(text, -1); marks != nil {
		cast.Mark = strings.TrimSpace(marks[len(marks)-1][1])
	}
	var votes []vote
	for _, match := range looseVerdict.FindAllStringSubmatch(text, -1) {
		if verdict := afterVerdict.ReplaceAllString(match[1]+match[2]+match[3], ""); verdict != `"..."` {
			cast.Verdict = verdictOf(verdict)
			votes = append(votes, cast)
		}
	}
	return votes
}
