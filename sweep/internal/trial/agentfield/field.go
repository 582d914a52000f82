package agentfield

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
)

// A Field is one row.
type Field struct {
	Name     string // as in JSON and in the files
	Identity Part
	// Private is set where people paste keys, so that reports hide the value.
	Private bool

	// The rest is for the rows of Agent alone.

	Type    Type
	Choices []string // for a Word or a Switch; none allows any
	// Default spells what the zero value stands for. [loop.Definition.Normalize] must clear it.
	Default string
	// ModelSetting is set if a model may declare the field unsupported. Package matrix must be able to unset it.
	ModelSetting bool
	// Contract is set for what variants are measured against, which is never an axis.
	Contract bool

	index int // in its struct
}

// A Part is what a field means to a trial's identity. Changing a row's makes users pay for their trials again.
type Part int

// The parts.
const (
	Counts     Part = iota + 1
	Minor           // counts, but moves cost so little that a forecast may go by a variant that differs in it
	Prompt          // as Minor, and a plan calls its change one of the prompt
	Connection      // counts, but for the names of secrets that stood in a file as text
	Price           // counts only where a cost can stop the agent
	ByEffect        // counts by what it comes to: the tools shown, or the files watched
	Never           // a label, a key or a rate limit
)

// A Type says how an agent's field is written in the files and read in an expr.
type Type int

// The types, each with its Go type.
const (
	Word           Type = iota + 1 // string; short enough for a level's label to spell it
	Switch                         // string; a Word for which true is the first choice, and false is none
	Text                           // string
	Prose                          // string; text for the model, which may be empty
	Paragraphs                     // []string; an axis adds to the agent's own
	Flag                           // bool
	Number                         // *float64
	Dollars                        // float64; above 0
	Count                          // int; 0 or more
	Limit                          // int; 1 or more
	OutputCap                      // int; a Limit that null lifts
	Seed                           // *int64
	Duration                       // loop.Duration
	Document                       // json.RawMessage; an object
	ToolGlobs                      // []string
	ToolGlobsOrAll                 // []string; nil is every tool
	TextByTool                     // map[string]string
	Messages                       // []loop.Message
	ModelRef                       // loop.Model
	ServerRefs                     // []loop.Server
	Program                        // *loop.Command; several attributes make it up
)

// IsAxis reports whether an agent's field can be varied, and asked about in an expr.
func (f Field) IsAxis() bool { return !f.Contract && f.Type != Program }

// Of returns an agent's field in a definition, to be read or set.
func (f Field) Of(d *loop.Definition) reflect.Value { return reflect.ValueOf(d).Elem().Field(f.index) }

// A Table has a row for each field of T.
type Table[T any] []Field

// Named returns a row, or false.
func (t Table[T]) Named(name string) (Field, bool) {
	if i := slices.IndexFunc(t, func(f Field) bool { return f.Name == name }); i >= 0 {
		return t[i], true
	}
	return Field{}, false
}

// Edit visits each field of a struct. edit may set the value, but must not write through what it holds.
func (t Table[T]) Edit(of *T, edit func(Field, reflect.Value)) {
	for _, f := range t {
		edit(f, reflect.ValueOf(of).Elem().Field(f.index))
	}
}

// Edited is a copy of a definition after [Table.Edit] of it, its models, its servers and its command.
func Edited(d loop.Definition, edit func(Field, reflect.Value)) loop.Definition {
	Agent.Edit(&d, edit)
	EditModels(&d, func(model *loop.Model) { Model.Edit(model, edit) })
	d.Servers = slices.Clone(d.Servers)
	for i := range d.Servers {
		Server.Edit(&d.Servers[i], edit)
	}
	if d.Command != nil {
		d.Command = new(*d.Command)
		Command.Edit(d.Command, edit)
	}
	return d
}

// EditModels lets edit set a definition's model and each of its Models, without writing through what it held.
func EditModels(d *loop.Definition, edit func(*loop.Model)) {
	edit(&d.Model)
	if d.Command == nil || len(d.Command.Models) == 0 {
		return
	}
	d.Command = new(*d.Command)
	d.Command.Models = maps.Clone(d.Command.Models)
	for key, model := range d.Command.Models {
		edit(&model)
		d.Command.Models[key] = model
	}
}

// IsPrivate reports whether a dotted name, such as server.files.env, is that of a private field.
func IsPrivate(dotted string) bool {
	name := dotted[strings.LastIndexByte(dotted, '.')+1:]
	return slices.ContainsFunc(slices.Concat[[]Field](Agent, Model, Server, Command), func(f Field) bool {
		return f.Private && f.Name == name
	})
}

func tableOf[T any](rows []Field) Table[T] {
	if err := bind(reflect.TypeFor[T](), rows); err != nil {
		panic(fmt.Sprintf("agentfield: %v: %v", reflect.TypeFor[T](), err))
	}
	return rows
}

// bind matches rows with a struct's fields, one for one.
func bind(of reflect.Type, rows []Field) error {
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		i := slices.IndexFunc(rows, func(f Field) bool { return f.Name == name })
		switch {
		case i < 0:
			return fmt.Errorf("%s has no row", field.Name)
		case rows[i].Identity == 0:
			return fmt.Errorf("the row of %s states no part in the identity", field.Name)
		case rows[i].Type == 0 && of == reflect.TypeFor[loop.Definition]():
			return fmt.Errorf("the row of %s states no type", field.Name)
		}
		rows[i].index = field.Index[0]
	}
	if len(rows) != of.NumField() {
		return errors.New("a row has no field, or stands twice")
	}
	return nil
}
