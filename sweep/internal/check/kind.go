package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
)

// kinds is the table of checks, in the order in which messages list them. Each is declared in its own file.
var kinds = mustBeComplete([]*Kind{
	exactKind,
	containsKind,
	regexKind,
	numberKind,
	choiceKind,
	f1Kind,
	schemaKind,
	toolKind,
	exprKind,
	judgeKind,
	commandKind,
})

// A Kind is all that sweep knows of one kind of check.
type Kind struct {
	Name string
	// Attributes are those beside name, negate, turn, weight and required.
	// A check that cannot work is reported at the first.
	Attributes []*Attribute
	Stage      Stage
	// Version goes up with each correction that may change a verdict, so that the stored grades which it
	// changes are made again. The plan finds those in corrections.go.
	Version int

	// validate finds, offline, what would keep a check from working.
	validate func(Check) error
	inputs   func(Check) Inputs
	grade    grader
}

// A grader returns an error only where a model could not be asked. Any other fault is an Error verdict.
type grader func(context.Context, Check, Subject) (Verdict, error)

// A Stage is when a check is graded.
type Stage int

// The stages.
const (
	// InWorkdirs is as the agent ends, while its workdirs still exist.
	InWorkdirs Stage = iota + 1
	// FromTranscript is at any time, for nothing.
	FromTranscript
	// ByModel is once the answer is stored, by asking the paid model of the check's Judge.
	ByModel
)

// Inputs are what a check looks at beside the answer, and so what can change its grade of the same trial.
type Inputs struct {
	// Cost is set if the check is about cost, so that a new price grades it again.
	Cost bool
	// Record is set if it is handed the whole record. Variants that share a trial but differ in a price or a
	// server's name are then graded apart, though a new price or name alone does not grade it again.
	Record bool
	// Calls is set if it is about tool calls and their servers' names, so that a new name grades it again.
	Calls bool
	// CountsCalls is set if it is about tool calls at all.
	CountsCalls bool
	// Row is set if it reads the dataset's row.
	Row bool
	// Tags is set if it reads the question's tags.
	Tags bool
	// State is set if it reads the fixtures' state.
	State bool
	// Tools are the patterns by which it names tools.
	Tools []string
}

func answerOnly(Check) Inputs { return Inputs{} }

// A Subject is the finished trial that a check grades.
type Subject struct {
	Definition *loop.Definition
	Instance   *loop.Instance

	// Record, which gives an instance's JSONL row, and Setting are set at InWorkdirs.
	Record  func(*loop.Instance) []byte
	Setting Setting

	// Judge and RunOptions are set at ByModel.
	Judge      *loop.Agent
	RunOptions loop.RunOptions

	earlier []loop.Step // those before Instance, where that is one turn
}

// KindNamed returns a kind, or nil.
func KindNamed(name string) *Kind {
	for _, kind := range kinds {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

// Attribute returns one of a kind's attributes, or nil.
func (k *Kind) Attribute(name string) *Attribute {
	for _, attribute := range k.Attributes {
		if attribute.Name == name {
			return attribute
		}
	}
	return nil
}

// KindNames lists the kinds.
func KindNames() []string {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name)
	}
	return names
}

func mustBeComplete(table []*Kind) []*Kind {
	for i, kind := range table {
		if err := kind.findOmission(table[:i]); err != nil {
			panic(fmt.Sprintf("check kind %q: %v", kind.Name, err))
		}
	}
	return table
}

func (k *Kind) findOmission(earlier []*Kind) error {
	switch {
	case k.Name == "" || slices.ContainsFunc(earlier, func(other *Kind) bool { return other.Name == k.Name }):
		return errors.New("it needs a Name of its own")
	case k.Stage == 0:
		return errors.New("it needs a Stage")
	case k.validate == nil || k.inputs == nil || k.grade == nil:
		return errors.New("it needs validate, inputs and grade")
	case len(k.Attributes) == 0:
		return errors.New("it needs Attributes")
	case (k.Stage == ByModel) != slices.Contains(k.Attributes, judgeModel):
		return errors.New("judgeModel must be among the Attributes of a kind that is graded ByModel, and of no other")
	}
	for _, attribute := range k.Attributes {
		if attribute.Name == "" || attribute.Type == 0 {
			return errors.New("each attribute needs a Name and a Type")
		}
	}
	return nil
}
