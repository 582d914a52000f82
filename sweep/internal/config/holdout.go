package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
)

// decodeHoldout follows stop_early.
func (e *experiment) decodeHoldout() {
	holdout := e.b.get("holdout")
	share := holdout.amount()
	switch {
	case share == nil:
	case *share >= 1:
		holdout.invalid("A holdout is the share of the questions that nothing is chosen on, from 0 to below 1. " +
			"Write 40%% as 0.4.")
	case e.StopEarly && *share > 0:
		holdout.invalid("A choice needs every variant's results, so an experiment with a holdout cannot stop early. " +
			"Remove stop_early, and set race = true in a goal to save trials.")
	default:
		e.Holdout = *share
	}
}

// holdOut marks the held questions, and moves them to the end.
func (e *experiment) holdOut() {
	if e.Holdout == 0 || len(e.Questions) == 0 {
		return
	}
	var choosing, held []spec.Question
	firstOf := map[string]string{} // by input, the id of the first question that has it
	for _, question := range e.Questions {
		unit := question.Group
		if unit == "" {
			input := inputOf(&question)
			firstOf[input] = cmp.Or(firstOf[input], question.ID)
			unit = firstOf[input]
		}
		question.Held = drawFor(unit) < e.Holdout
		if question.Held {
			held = append(held, question)
		} else {
			choosing = append(choosing, question)
		}
	}
	if len(held) == 0 || len(choosing) == 0 {
		e.b.failAt(e.b.rangeOf("holdout"), "Too few questions for a holdout", fmt.Sprintf(
			"It would hold out %d of %s, and both sides need some. Add questions, from more groups if they "+
				"have any, or change holdout.", len(held), format.Plural(len(e.Questions), "question")))
	}
	e.Questions = slices.Concat(choosing, held)
}

// inputOf is the same for a question and its repeats, which must fall on one side.
func inputOf(question *spec.Question) string {
	goal := question.Goal
	goal.Tags = nil
	goal.Row = maps.Clone(goal.Row)
	maps.DeleteFunc(goal.Row, func(_, cell string) bool { return cell == question.ID })
	input, _ := json.Marshal(goal) // loading lets through only what is JSON
	return string(input)
}

// drawFor gives a group or a question its number from 0 to 1. It goes by the name alone, so that no
// other question moves it. Changing it would put questions that were chosen on into users' holdouts.
func drawFor(unit string) float64 {
	hash := sha256.Sum256([]byte("sweep holdout " + unit))
	const bits = 53 // what a float64 holds exactly
	return float64(binary.BigEndian.Uint64(hash[:])>>(64-bits)) / (1 << bits)
}
