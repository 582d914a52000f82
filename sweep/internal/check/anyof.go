package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// accepts reports whether a call's arguments are those that the check wants.
func (c *ToolCheck) accepts(arguments json.RawMessage) bool {
	if c.Arguments != nil && !includes(c.comparable(arguments), c.comparable(c.Arguments)) {
		return false
	}
	if c.AnyOf == nil && !c.Only {
		return true
	}
	given := asObject(arguments)
	if given == nil && len(arguments) > 0 {
		return false
	}
	choices := asObject(c.AnyOf)
	for name := range asObject(c.Arguments) {
		if choices[name] == nil {
			delete(given, name)
		}
	}
	return c.fitsChoices(given, choices)
}

// fitsChoices holds each field of an object against the values that are accepted for it.
func (c *ToolCheck) fitsChoices(fields, choices map[string]json.RawMessage) bool {
	for name, listed := range choices {
		got := fields[name]
		fits := func(want json.RawMessage) bool {
			return got == nil && meansLeftOut(want) || got != nil && c.fits(got, want)
		}
		if !slices.ContainsFunc(acceptedValues(listed), fits) {
			return false
		}
	}
	for name := range fields {
		if c.Only && choices[name] == nil {
			return false
		}
	}
	return true
}

func meansLeftOut(accepted json.RawMessage) bool {
	return string(accepted) == `""` || string(accepted) == "null"
}

// acceptedValues lets one value stand for a list of it.
func acceptedValues(listed json.RawMessage) []json.RawMessage {
	if values, isList := asList(listed); isList {
		return values
	}
	return []json.RawMessage{listed}
}

func asList(value json.RawMessage) (items []json.RawMessage, isList bool) {
	isList = json.Unmarshal(value, &items) == nil && items != nil
	return items, isList
}

// fits compares a value with one accepted value, in which each field of an object is again a list of choices.
func (c *ToolCheck) fits(got, want json.RawMessage) bool {
	if choices := asObject(want); choices != nil {
		fields := asObject(got)
		return fields != nil && c.fitsChoices(fields, choices)
	}
	if wantItems, isList := asList(want); isList {
		gotItems, isList := asList(got)
		return isList && slices.EqualFunc(gotItems, wantItems, c.fits)
	}
	return includes(c.comparable(got), c.comparable(want))
}

// comparable is a value as it is compared: under loose, with each text in it folded.
func (c *ToolCheck) comparable(value json.RawMessage) json.RawMessage {
	if !c.Loose {
		return value
	}
	var text string
	var folded []byte
	fields := asObject(value)
	switch items, isList := asList(value); {
	case fields != nil:
		for name, field := range fields {
			fields[name] = c.comparable(field)
		}
		folded, _ = json.Marshal(fields) // all of it was JSON
	case isList:
		for i, item := range items {
			items[i] = c.comparable(item)
		}
		folded, _ = json.Marshal(items)
	case string(value) != "null" && json.Unmarshal(value, &text) == nil:
		folded, _ = json.Marshal(strings.Map(foldLoosely, strings.ToLower(text)))
	default:
		return value
	}
	return folded
}

func foldLoosely(r rune) rune {
	switch {
	case strings.ContainsRune(" ,./-_*^", r):
		return -1
	case r == '\'':
		return '"'
	}
	return r
}

func validateChoices(c *ToolCheck) error {
	choices := asObject(c.AnyOf)
	for _, name := range slices.Sorted(maps.Keys(choices)) {
		if len(acceptedValues(choices[name])) == 0 {
			return fmt.Errorf(`any_of accepts no value for %q, so no call could pass; list some, `+
				`or write [""] if it must be left out`, name)
		}
	}
	return nil
}

func (c *ToolCheck) describeArguments() string {
	text := ""
	if c.Arguments != nil {
		text += " with " + string(c.Arguments)
	}
	if c.AnyOf != nil {
		text += " with any of " + string(c.AnyOf)
	}
	if c.Only {
		text += " and no other argument"
	}
	return text
}
