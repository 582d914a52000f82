package simulated

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sweep/sweep/loop/internal/provider"
)

// A Rule is a loop.Rule with its patterns compiled.
type Rule struct {
	Match  *regexp.Regexp
	System *regexp.Regexp // nil for any system prompt
	Calls  []Call
	Answer string
}

// A Call is one tool call of a Rule.
type Call struct {
	Name      string
	Tool      *regexp.Regexp
	Arguments map[string]string
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{\s*([^{}\s]+)\s*\}\}`) })

// references returns what stands between the braces in the templates.
func references(templates ...string) []string {
	var found []string
	for _, template := range templates {
		for _, match := range placeholder().FindAllStringSubmatch(template, -1) {
			found = append(found, match[1])
		}
	}
	return found
}

// needs returns the references of the call at index, or of the answer after the last call.
func (r Rule) needs(index int) []string {
	if index == len(r.Calls) {
		return references(r.Answer)
	}
	return references(slices.Sorted(maps.Values(r.Calls[index].Arguments))...)
}

// source returns the index of the call whose result a reference names, or -1.
func (r Rule) source(reference string) int {
	name, _, _ := strings.Cut(reference, ".")
	return slices.IndexFunc(r.Calls, func(c Call) bool { return c.Name == name })
}

// Check reports the first name in the rule that is ambiguous or stands for nothing.
func (r Rule) Check() error {
	for i, call := range r.Calls {
		if _, err := strconv.Atoi(call.Name); err == nil || call.Name == "" || strings.ContainsAny(call.Name, ". {}") {
			return fmt.Errorf("a call is named %q; use a word without dots or spaces", call.Name)
		}
		if r.source(call.Name) != i {
			return fmt.Errorf("two calls are named %q; rename one", call.Name)
		}
	}
	groups := r.Match.NumSubexp()
	if r.System != nil {
		groups += r.System.NumSubexp()
	}
	for i := range len(r.Calls) + 1 {
		for _, reference := range r.needs(i) {
			if group, err := strconv.Atoi(reference); err == nil {
				if group < 0 || group > groups {
					return fmt.Errorf("{{%s}} names a group that the pattern lacks; it has %d", reference, groups)
				}
			} else if source := r.source(reference); source < 0 || source >= i {
				return fmt.Errorf("{{%s}} names no earlier call; use a call's name or a group's number", reference)
			}
		}
	}
	return nil
}

// A plan is a rule with a tool for each of its calls.
type plan struct {
	Rule
	tools []provider.Tool
	needs [][]string // Rule.needs, for each call and then the answer
	// systemGroups are what the groups of Rule.System matched.
	systemGroups []string
}

func newPlan(rule Rule, system string, offered []provider.Tool) (plan, bool) {
	p := plan{Rule: rule}
	if rule.System != nil {
		groups := rule.System.FindStringSubmatch(system)
		if groups == nil {
			return plan{}, false
		}
		p.systemGroups = groups[1:]
	}
	for _, call := range rule.Calls {
		at := slices.IndexFunc(offered, func(t provider.Tool) bool { return call.Tool.MatchString(t.Name) })
		if at < 0 {
			at = slices.IndexFunc(offered, func(t provider.Tool) bool { return call.Tool.MatchString(t.Description) })
		}
		if at < 0 {
			return plan{}, false
		}
		p.tools = append(p.tools, offered[at])
	}
	for i := range len(rule.Calls) + 1 {
		p.needs = append(p.needs, rule.needs(i))
	}
	return p, true
}

// encodeArguments writes each value as text, unless the tool's schema asks for another type.
func encodeArguments(values map[string]string, schema json.RawMessage) json.RawMessage {
	var declared struct {
		Properties map[string]struct{ Type json.RawMessage }
	}
	_ = json.Unmarshal(schema, &declared) // what cannot be read stays text
	arguments := make(map[string]json.RawMessage, len(values))
	for name, value := range values {
		kind := string(declared.Properties[name].Type)
		if kind != "" && !strings.Contains(kind, `"string"`) && json.Valid([]byte(value)) {
			arguments[name] = json.RawMessage(value)
		} else {
			arguments[name], _ = json.Marshal(value)
		}
	}
	encoded, _ := json.Marshal(arguments)
	return encoded
}
