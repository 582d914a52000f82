package simulated

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/window"
)

// callID holds a call's place in its rule, and how many calls the question has taken.
const callID = "call_%d_%d"

// work is what one request shows of the progress on a question. The model remembers nothing else.
type work struct {
	question string
	plan     *plan // nil if no rule can be followed
	groups   []string
	results  map[int]provider.Result // by the call's place in the rule
	noted    notes
	calls    int
}

// notes are a summary: the values that the rule still needs, without the results that held them.
type notes struct {
	Question string            `json:"question"`
	Done     []int             `json:"done"`
	Found    map[string]string `json:"found"`
}

func (m *Model) read(conversation []provider.Message) *work {
	w := &work{results: map[int]provider.Result{}}
	for _, message := range conversation {
		if message.Role == provider.User {
			var summary string
			w = &work{results: map[int]provider.Result{}}
			w.question, summary = window.Read(message.Text)
			if json.Unmarshal([]byte(summary), &w.noted) != nil || w.noted.Question != w.topic() {
				w.noted = notes{}
			}
		}
		for _, result := range message.Results {
			var index, count int
			if _, err := fmt.Sscanf(result.CallID, callID, &index, &count); err == nil {
				w.results[index], w.calls = result, count
			}
		}
	}
	for i := range m.plans {
		if w.groups = m.plans[i].Match.FindStringSubmatch(w.question); w.groups != nil {
			w.plan = &m.plans[i]
			w.groups = append(w.groups, w.plan.systemGroups...)
			break
		}
	}
	return w
}

func (w *work) topic() string { return strconv.FormatUint(hash(w.question)>>40, 36) }

func (w *work) done(index int) bool {
	_, shown := w.results[index]
	return shown || slices.Contains(w.noted.Done, index)
}

// next returns the call to make, or else whether the answer can be given.
func (w *work) next() (call *provider.Call, answerable bool) {
	index := len(w.plan.Calls)
	for index > 0 && !w.done(index-1) {
		index--
	}
	for _, result := range w.results {
		if result.IsError {
			return nil, false
		}
	}
	for {
		at := slices.IndexFunc(w.plan.needs[index], func(reference string) bool {
			_, known := w.value(reference)
			return !known
		})
		if at < 0 {
			break
		}
		// A result that was dropped is fetched again. One that lacks the value would only lack it again.
		if index = w.plan.source(w.plan.needs[index][at]); w.done(index) {
			return nil, false
		}
	}
	if index == len(w.plan.Calls) {
		return nil, true
	}
	if w.calls >= 2*len(w.plan.Calls) {
		return nil, false // the window cannot hold all that the answer needs
	}
	return w.call(index), false
}

func (w *work) call(index int) *provider.Call {
	values := maps.Clone(w.plan.Calls[index].Arguments)
	for name, template := range values {
		values[name] = w.expand(template)
	}
	tool := w.plan.tools[index]
	return &provider.Call{ID: fmt.Sprintf(callID, index, w.calls+1), Name: tool.Name, Arguments: encodeArguments(values, tool.Schema)}
}

func (w *work) expand(template string) string {
	return fill(template, func(reference string) string {
		value, _ := w.value(reference)
		return value
	})
}

func fill(template string, value func(reference string) string) string {
	return placeholder().ReplaceAllStringFunc(template, func(match string) string {
		return value(strings.TrimSpace(match[2 : len(match)-2]))
	})
}

func (w *work) value(reference string) (string, bool) {
	if group, err := strconv.Atoi(reference); err == nil {
		return w.groups[group], true
	}
	result, shown := w.results[w.plan.source(reference)]
	if !shown {
		value, noted := w.noted.Found[reference]
		return value, noted
	}
	if _, path, ok := strings.Cut(reference, "."); ok {
		return field(result.Text, strings.Split(path, "."))
	}
	return strings.TrimSpace(result.Text), !result.IsError && !window.WasCut(result.Text)
}

// field finds a value in a JSON text. It reads no further than it must, so it
// finds what stands before a cut.
func field(text string, path []string) (string, bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for _, step := range path {
		if !seek(decoder, step) {
			return "", false
		}
	}
	var value json.RawMessage
	if decoder.Decode(&value) != nil || string(value) == "null" {
		return "", false
	}
	if rest := strings.TrimSpace(text[decoder.InputOffset():]); rest == "" || !strings.ContainsRune(",]}", rune(rest[0])) {
		return "", false // a number that the cut may have shortened
	}
	var unquoted string
	if json.Unmarshal(value, &unquoted) == nil {
		return unquoted, true
	}
	return string(value), true
}

// seek moves to the member or the element of the next value that step names.
func seek(decoder *json.Decoder, step string) bool {
	open, err := decoder.Token()
	if err != nil || open != json.Delim('{') && open != json.Delim('[') {
		return false
	}
	for i := 0; decoder.More(); i++ {
		var key json.Token = strconv.Itoa(i)
		if open == json.Delim('{') {
			if key, err = decoder.Token(); err != nil {
				return false
			}
		}
		if key == step {
			return true
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			return false
		}
	}
	return false
}

func (w *work) notes() string {
	if w.plan == nil {
		return "Nothing was found."
	}
	summary := notes{Question: w.topic(), Done: []int{}, Found: map[string]string{}}
	for index, needs := range w.plan.needs {
		if w.done(index) {
			summary.Done = append(summary.Done, index)
		}
		for _, reference := range needs {
			if value, known := w.value(reference); known && w.plan.source(reference) >= 0 {
				summary.Found[reference] = value
			}
		}
	}
	text, _ := json.Marshal(summary)
	return string(text)
}
