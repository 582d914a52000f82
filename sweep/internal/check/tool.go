package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

// A ToolCheck asks for calls of a tool.
type ToolCheck struct {
	Name      string          `json:"name"`                // a glob over "server/tool", or a tool's bare name
	Arguments json.RawMessage `json:"arguments,omitempty"` // an object that the call's arguments must include
	Min       *int            `json:"min,omitempty"`       // by default 1, or 0 if Max is 0
	Max       *int            `json:"max,omitempty"`
	After     string          `json:"after,omitempty"` // only calls after a call of this tool count

	AnyOf json.RawMessage `json:"any_of,omitempty"` // maps an argument to the values that are accepted for it
	Only  bool            `json:"only,omitempty"`   // the call has no argument but those in Arguments and AnyOf
	Loose bool            `json:"loose,omitempty"`  // texts may differ in case, spaces and some punctuation
}

var toolKind = &Kind{
	Name: "tool",
	Attributes: []*Attribute{
		// Here name is the tool's, and not the check's.
		{Name: "name", Type: Text, Required: true, store: func(c *Check, v Value) { unshared(&c.Tool).Name = v.Text }},
		{
			Name: "arguments", Type: Document, store: func(c *Check, v Value) {
				unshared(&c.Tool).Arguments = v.Document
			},
		},
		{Name: "any_of", Type: Document, store: func(c *Check, v Value) { unshared(&c.Tool).AnyOf = v.Document }},
		{Name: "only", Type: Bool, store: func(c *Check, v Value) { unshared(&c.Tool).Only = v.Bool }},
		{Name: "loose", Type: Bool, store: func(c *Check, v Value) { unshared(&c.Tool).Loose = v.Bool }},
		{Name: "min", Type: Count, store: func(c *Check, v Value) { unshared(&c.Tool).Min = v.Count }},
		{Name: "max", Type: Count, store: func(c *Check, v Value) { unshared(&c.Tool).Max = v.Count }},
		{Name: "after", Type: Text, store: func(c *Check, v Value) { unshared(&c.Tool).After = v.Text }},
	},
	Stage:    FromTranscript,
	Version:  1,
	validate: func(c Check) error { return validateTool(c.Tool) },
	inputs: func(c Check) Inputs {
		return Inputs{Calls: true, CountsCalls: true, Tools: []string{c.Tool.Name, c.Tool.After}}
	},
	grade: ofTrial(func(c Check, subject Subject) (bool, func() string, error) {
		return evaluateTool(c.Tool, subject.earlier, subject.Instance.Steps)
	}),
}

func validateTool(c *ToolCheck) error {
	if c == nil || c.Name == "" {
		return errors.New(`the tool's name is empty; give one such as "files/read_file"`)
	}
	for _, pattern := range []string{c.Name, c.After} {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid glob; close each [ and {", pattern)
		}
	}
	if c.Arguments != nil && asObject(c.Arguments) == nil {
		return errors.New(`arguments must be an object, such as { path = "a.txt" }`)
	}
	least, most := callRange(c)
	switch {
	case least < 0 || most < least:
		return errors.New("min must be 0 or more, and max no less than min")
	case least == 0 && c.Max == nil:
		return errors.New("with min = 0 and no max, every trial would pass; set max")
	}
	return validateChoices(c)
}

func callRange(c *ToolCheck) (least, most int) {
	least = 1
	most = math.MaxInt
	if c.Max != nil {
		most = *c.Max
		least = min(least, max(most, 0))
	}
	if c.Min != nil {
		least = *c.Min
	}
	return least, most
}

// evaluateTool counts the calls that the agent asked for, whether or not they succeeded.
// The call that they must come after may be among the earlier steps.
func evaluateTool(c *ToolCheck, earlier, steps []loop.Step) (bool, func() string, error) {
	count := 0
	var missed *loop.Call // the last that only its arguments kept from counting
	counting := c.After == "" || slices.ContainsFunc(earlier, func(step loop.Step) bool {
		return step.Call != nil && NamesTool(c.After, step.Call.Server, step.Call.Tool)
	})
	for _, step := range steps {
		if step.Call == nil {
			continue
		}
		if counting && NamesTool(c.Name, step.Call.Server, step.Call.Tool) {
			if c.accepts(step.Call.Arguments) {
				count++
			} else {
				missed = step.Call
			}
		}
		counting = counting || NamesTool(c.After, step.Call.Server, step.Call.Tool)
	}
	least, most := callRange(c)
	return least <= count && count <= most, func() string { return describeCalls(c, count, missed) }, nil
}

func describeCalls(c *ToolCheck, count int, missed *loop.Call) string {
	least, most := callRange(c)
	text := fmt.Sprintf("%d to %d calls of %s", least, most, c.Name)
	switch {
	case c.Max == nil:
		text = fmt.Sprintf("%d or more calls of %s", least, c.Name)
	case least == most:
		text = format.Plural(least, "call") + " of " + c.Name
	}
	text += c.describeArguments()
	if c.After != "" {
		text += " after " + c.After
	}
	text += fmt.Sprintf("; there were %d", count)
	if missed != nil && count < least {
		text += ", and one with " + format.Clip(cmp.Or(string(missed.Arguments), "no arguments"), 300)
	}
	return text
}

// missesCalls reports whether a check is about calls that a command agent left out of its report, or only counted.
func (c Check) missesCalls(subject Subject) bool {
	if subject.Definition.Command == nil || subject.Instance.CallsReported {
		return false
	}
	inputs := c.Inputs()
	return inputs.CountsCalls && !slices.ContainsFunc(subject.Instance.Steps, func(step loop.Step) bool {
		return step.Call != nil && (!inputs.Calls || step.Call.Tool != "unnamed")
	})
}

// PassesWithoutCalls reports whether a check is a tool check that a trial with no calls passes.
func (c Check) PassesWithoutCalls() bool {
	if c.Tool == nil {
		return false
	}
	least, _ := callRange(c.Tool)
	return (least == 0) != c.Negate
}

// Needs reports whether a trial may have to call a tool to pass a check.
func (c Check) Needs(server, tool string) bool {
	if c.Tool == nil {
		names := func(quote string) bool {
			return strings.Contains(c.Expr, quote+tool+quote) || strings.Contains(c.Expr, quote+server+"/"+tool+quote)
		}
		return c.Inputs().Calls && (names(`"`) || names("'") || names("`"))
	}
	return !c.PassesWithoutCalls() && (NamesTool(c.Tool.Name, server, tool) || NamesTool(c.Tool.After, server, tool))
}

// NamesTool reports whether a tool check's pattern stands for a tool.
func NamesTool(pattern, server, tool string) bool {
	return doublestar.MatchUnvalidated(pattern, tool) || doublestar.MatchUnvalidated(pattern, server+"/"+tool)
}

// includes compares JSON values, where an object may hold more than is wanted.
func includes(got, want json.RawMessage) bool {
	got = bytes.TrimSpace(got)
	want = bytes.TrimSpace(want)
	if len(got) == 0 || len(want) == 0 {
		return false
	}
	switch want[0] {
	case '{':
		fields := asObject(got)
		for name, value := range asObject(want) {
			if !includes(fields[name], value) {
				return false
			}
		}
		return fields != nil
	case '[':
		var gotItems, wantItems []json.RawMessage
		return got[0] == '[' && json.Unmarshal(got, &gotItems) == nil && json.Unmarshal(want, &wantItems) == nil &&
			slices.EqualFunc(gotItems, wantItems, includes)
	case '"':
		var gotText, wantText string
		return got[0] == '"' && json.Unmarshal(got, &gotText) == nil && json.Unmarshal(want, &wantText) == nil &&
			gotText == wantText
	}
	return bytes.Equal(got, want) || sameNumber(string(got), string(want))
}

func sameNumber(a, b string) bool {
	exact := func(text string) *big.Rat {
		value, _ := expectedNumber(strings.TrimSpace(text))
		return value
	}
	x := exact(a)
	y := exact(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

func asObject(value json.RawMessage) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil
	}
	return fields
}
