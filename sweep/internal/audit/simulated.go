package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
)

// simulatedTester is the default, which needs no key. It calls one tool that
// sounds harmless, and fills in the contract from what the server says of itself.
func simulatedTester(j *job, contract json.RawMessage) loop.Model {
	report := func(verdict string, used []string, stuck *string) string {
		answer := exampleOf(contract, 0)
		if contract == nil {
			answer = simulatedReport(j, verdict, used, stuck)
		}
		return asTemplate(string(answer))
	}
	rule := loop.Rule{Match: "^", Answer: report("unknown", []string{}, new("It found no tool that it could safely call."))}
	simulation := &loop.Simulation{Accuracy: 1, Fallback: rule.Answer}
	if tool, found := harmlessTool(j.finding.Tools); found && len(j.missing) == 0 {
		shown := regexp.MustCompile(`[^\w-]`).ReplaceAllString(tool.Name, "_")
		rule.Calls = []loop.RuleCall{{Name: "try", Tool: "^" + shown + "$", Arguments: argumentsFor(tool)}}
		rule.Answer = report("works", []string{tool.Name}, nil)
		simulation.Fallback = report("unknown", []string{tool.Name},
			new("Its one call, with made-up arguments, did not succeed."))
	}
	simulation.Rules = []loop.Rule{rule}
	return loop.Model{
		Name: "simulated", Provider: "simulated", ID: "tester",
		Price: &loop.Price{Rates: loop.Rates{Input: 1, Output: 5}}, Simulation: simulation,
	}
}

// asTemplate keeps braces in JSON text from being read as a rule's placeholders.
func asTemplate(text string) string { return strings.ReplaceAll(text, "{{", `{\u007b`) }

func simulatedReport(j *job, verdict string, used []string, stuck *string) json.RawMessage {
	names := []string{}
	for _, tool := range j.finding.Tools[:min(len(j.finding.Tools), 8)] {
		names = append(names, tool.Name)
	}
	report, _ := json.Marshal(struct { // only text, which always encodes
		Verdict     string   `json:"verdict"`
		Task        string   `json:"task"`
		Used        []string `json:"tools_used"`
		Substituted []string `json:"tools_substituted"`
		Stuck       *string  `json:"stuck_at"`
		WatchOuts   []string `json:"watch_outs"`
		Tagline     string   `json:"tagline"`
		Copy        string   `json:"page_copy"`
		Keywords    []string `json:"keywords"`
		UseCases    []string `json:"use_cases"`
		Phrases     []string `json:"user_phrases"`
	}{
		verdict, "Call one tool that only reads.", used, []string{}, stuck,
		[]string{"This tester is simulated. It reads no brief and judges nothing; it shows only whether one call succeeded."},
		"The server " + j.Name + ".",
		"Its tools include: " + cmp.Or(strings.Join(names, ", "), "none that could be listed") + ".",
		names, []string{}, []string{},
	})
	return report
}

// harmlessTool goes by names, and prefers the tool that needs the fewest arguments made up.
func harmlessTool(tools []catalogue.Tool) (best catalogue.Tool, found bool) {
	reads := strings.Fields("list get read search find echo show describe status ping lookup count")
	writes := strings.Fields("delete remove create write update set send add clear reset run execute mark and or")
	words := regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	for _, tool := range tools {
		has := func(verbs []string) bool {
			return slices.ContainsFunc(words.FindAllString(tool.Name, -1), func(word string) bool {
				return slices.Contains(verbs, strings.ToLower(word))
			})
		}
		if has(reads) && !has(writes) && (!found || len(argumentsFor(tool)) < len(argumentsFor(best))) {
			best, found = tool, true
		}
	}
	return best, found
}

func argumentsFor(tool catalogue.Tool) map[string]string {
	var values map[string]json.RawMessage
	_ = json.Unmarshal(exampleOf(tool.InputSchema, 0), &values) // a schema that is no object takes none
	arguments := map[string]string{}
	for name, value := range values {
		text := string(value)
		_ = json.Unmarshal(value, &text) // what is not a string stays as it is written
		arguments[name] = strings.ReplaceAll(text, "{{", "{ {")
	}
	return arguments
}

// exampleOf makes up a small value that fits a plain JSON Schema.
func exampleOf(source json.RawMessage, depth int) json.RawMessage {
	var schema struct {
		Type, Const, Default, Items, Minimum json.RawMessage
		Enum, Examples, AnyOf, OneOf         []json.RawMessage
		Properties                           map[string]json.RawMessage
		Required                             []string
		MinItems                             int
	}
	const deepest, mostItems = 6, 5
	_ = json.Unmarshal(source, &schema) // what cannot be read is no constraint
	for _, value := range slices.Concat([]json.RawMessage{schema.Const, schema.Default}, schema.Enum, schema.Examples) {
		if value != nil {
			return value
		}
	}
	is := func(kind string) bool { return bytes.Contains(schema.Type, []byte(kind)) }
	var example []byte
	switch choices := slices.Concat(schema.AnyOf, schema.OneOf); {
	case depth > deepest:
		return json.RawMessage("null")
	case is("object") || schema.Properties != nil:
		members := map[string]json.RawMessage{}
		for _, name := range schema.Required {
			if members[name] == nil {
				members[name] = exampleOf(schema.Properties[name], depth+1)
			}
		}
		example, _ = json.Marshal(members)
	case len(choices) > 0:
		return exampleOf(choices[0], depth+1)
	case is("array"):
		example, _ = json.Marshal(slices.Repeat([]json.RawMessage{exampleOf(schema.Items, depth+1)},
			min(max(schema.MinItems, 0), mostItems)))
	case is("integer") || is("number"):
		example = []byte(cmp.Or(string(schema.Minimum), "1"))
	case is("boolean"):
		example = []byte("false")
	default:
		example = []byte(`"example"`)
	}
	return example
}
