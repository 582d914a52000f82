package simulated

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

var opposites = map[string]string{"yes": "no", "no": "yes", "true": "false", "false": "true"}

// slip returns an answer of the right shape with the wrong facts, or "" if the model can only give up.
func (w *work) slip(luck *rand.Rand) string {
	looked, stuck := false, false
	answer := fill(w.plan.Answer, func(reference string) string {
		value, _ := w.value(reference)
		source := w.plan.source(reference)
		if source < 0 {
			return value
		}
		wrong := garble(value, luck)
		if wrong == "" {
			wrong = neighbour(value, w.results[source].Text, luck)
		}
		looked, stuck = true, stuck || wrong == ""
		return wrong
	})
	switch {
	case stuck:
		return ""
	case looked:
		return answer
	}
	return garble(answer, luck)
}

// garble changes the first digit of each number, or turns a yes into a no. It returns "" if there is neither.
func garble(value string, luck *rand.Rand) string {
	if opposite, ok := opposites[strings.ToLower(value)]; ok {
		return opposite
	}
	text, inNumber := []byte(value), false
	for i, c := range text {
		digit := '0' <= c && c <= '9'
		if digit && !inNumber {
			for text[i] == c {
				text[i] = '1' + byte(luck.IntN(9))
			}
		}
		inNumber = digit || inNumber && c == '.'
	}
	if string(text) == value {
		return ""
	}
	return string(text)
}

// neighbour misreads a result: it returns another of its short texts in place of value, or "".
func neighbour(value, result string, luck *rand.Rand) string {
	const short = 60
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(result), &fields) != nil {
		return ""
	}
	var others []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var text string
		if json.Unmarshal(fields[name], &text) == nil && text != "" && len(text) <= short &&
			!strings.Contains(strings.ToLower(text), strings.ToLower(value)) {
			others = append(others, text)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return others[luck.IntN(len(others))]
}
