package check

import (
	"encoding/json"
	"maps"
	"reflect"

	"github.com/sweep/sweep/loop"
)

// An Attribute is one that a kind's block takes.
type Attribute struct {
	Name     string
	Type     Type
	Required bool

	// store puts the value in a field of the check. Without it, the value goes in Check.Attributes.
	store func(*Check, Value)
}

// A Type says how an attribute is written, and which field of a [Value] holds it.
type Type int

// The types.
const (
	Text          Type = iota + 1 // Text
	ExpectedText                  // Text; a number stays as it is written
	Decimal                       // Text; a number as a plain decimal, with every digit
	Expr                          // Text; an expr about the trial, which no dataset's cell may be part of
	Bool                          // Bool
	Amount                        // Number; 0 or more
	Share                         // Number; from 0 to 1
	Range                         // Range; a number and a higher one
	Count                         // Count; 0 or more
	PositiveCount                 // Count; 1 or more
	Document                      // Document; a JSON object
	Arguments                     // List; a program and its arguments
	Globs                         // List
	Model                         // Model; by default the suite's judge
	endOfTypes
)

// Types lists every type, for the test that each can be decoded.
func Types() []Type {
	var types []Type
	for t := Text; t < endOfTypes; t++ {
		types = append(types, t)
	}
	return types
}

// A Value is what a file gives for an attribute. Its JSON is part of the check's identity.
type Value struct {
	Text     string          `json:"text,omitempty"`
	Bool     bool            `json:"bool,omitempty"`
	Number   *float64        `json:"number,omitempty"`
	Count    *int            `json:"count,omitempty"`
	Document json.RawMessage `json:"document,omitempty"`
	List     []string        `json:"list,omitempty"`
	Range    []float64       `json:"range,omitempty"`
	Model    *loop.Model     `json:"-"` // only ever stored in Check.Judge
}

// Set gives a check a value. It writes through nothing that the check held, since a dataset's rows share that.
// An empty value is not kept, so that a new attribute leaves the identity of checks that do not use it alone.
func (a *Attribute) Set(c *Check, value Value) {
	switch {
	case a.store != nil:
		a.store(c, value)
	case !reflect.ValueOf(value).IsZero():
		attributes := map[string]Value{}
		maps.Copy(attributes, c.Attributes)
		attributes[a.Name] = value
		c.Attributes = attributes
	}
}

// unshared replaces what a pointer holds with a copy, and returns that to be changed.
func unshared[T any](shared **T) *T {
	own := new(T)
	if *shared != nil {
		*own = **shared
	}
	*shared = own
	return own
}
