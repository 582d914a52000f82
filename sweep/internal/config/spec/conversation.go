package spec

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/loop"
)

// MostTurns is how many messages the agent may be sent.
func (q *Question) MostTurns() int {
	if q.Goal.User == nil {
		return len(q.Goal.Turns)
	}
	return cmp.Or(q.Goal.User.MaxTurns, loop.DefaultMaxTurns)
}

// Wording is what tells the question from others: its turns, and then the instructions of its simulated user.
func (q *Question) Wording() []string {
	if q.Goal.User == nil {
		return q.Goal.Turns
	}
	return append(slices.Clip(q.Goal.Turns), q.Goal.User.Instructions)
}
