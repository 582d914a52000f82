package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/spec"
)

func validateTool(c *spec.ToolCheck) error {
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
	return nil
}

func callRange(c *spec.ToolCheck) (least, most int) {
	least, most = 1, math.MaxInt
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
func evaluateTool(c *spec.ToolCheck, steps []loop.Step) (bool, func() string, error) {
	count, counting := 0, c.After == ""
	for _, step := range steps {
		if step.Call == nil {
			continue
		}
		if counting && NamesTool(c.Name, step.Call.Server, step.Call.Tool) && (c.Arguments == nil || includes(step.Call.Arguments, c.Arguments)) {
			count++
		}
		counting = counting || NamesTool(c.After, step.Call.Server, step.Call.Tool)
	}
	least, most := callRange(c)
	return least <= count && count <= most, func() string { return describeCalls(c, count) }, nil
}

func describeCalls(c *spec.ToolCheck, count int) string {
	least, most := callRange(c)
	text := fmt.Sprintf("%d to %d calls of %s", least, most, c.Name)
	switch {
	case c.Max == nil:
		text = fmt.Sprintf("%d or more calls of %s", least, c.Name)
	case least == most:
		text = fmt.Sprintf("%d calls of %s", least, c.Name)
	}
	if c.Arguments != nil {
		text += " with " + string(c.Arguments)
	}
	if c.After != "" {
		text += " after " + c.After
	}
	return fmt.Sprintf("%s; there were %d", text, count)
}

// NamesTool reports whether a tool check's pattern stands for a tool.
func NamesTool(pattern, server, tool string) bool {
	return doublestar.MatchUnvalidated(pattern, tool) || doublestar.MatchUnvalidated(pattern, server+"/"+tool)
}

// includes compares JSON values, where an object may hold more than is wanted.
func includes(got, want json.RawMessage) bool {
	got, want = bytes.TrimSpace(got), bytes.TrimSpace(want)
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
		return got[0] == '"' && json.Unmarshal(got, &gotText) == nil && json.Unmarshal(want, &wantText) == nil && gotText == wantText
	}
	return bytes.Equal(got, want) || sameNumber(string(got), string(want))
}

func sameNumber(a, b string) bool {
	exact := func(text string) *big.Rat {
		value, _ := expectedNumber(strings.TrimSpace(text))
		return value
	}
	x, y := exact(a), exact(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

func asObject(value json.RawMessage) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil
	}
	return fields
}
