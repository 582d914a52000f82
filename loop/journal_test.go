package loop_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
)

// A replica is what a store would read back from an instance's checkpoints.
type replica struct {
	journal  loop.Journal
	instance *loop.Instance
	wholes   int
	changes  []json.RawMessage
}

func (r *replica) follow(t *testing.T, in *loop.Instance) error {
	change, err := r.journal.Next(in)
	if err != nil {
		return err
	}
	if change == nil {
		r.wholes++
		r.instance = restored(t, saved(t, in))
	} else {
		r.changes = append(r.changes, change)
		err = r.instance.Apply(change)
	}
	same(t, saved(t, r.instance), saved(t, in))
	return err
}

func TestChangesRebuildEveryCheckpointAndHoldEachResultAFewTimesOnly(t *testing.T) {
	const turns, callsInATurn = 8, 4
	for _, strategy := range []string{"full", "window", "compact"} {
		for _, way := range []string{"", "parallel"} {
			var replies []http.HandlerFunc
			for turn := range turns {
				var asks []string
				for call := range callsInATurn {
					asks = append(asks, fmt.Sprintf(`echo {"text":"<mark %d %d>"}`, turn, call))
				}
				replies = append(replies, calls(asks...))
				if turn == 2 {
					replies = append(replies, says("first answer"))
				}
			}
			d := newScript(t, append(replies, says("done"))...).agent(program("s", "echo"))
			d.Context = strategy
			d.ContextKeep = 2
			d.Loop = way
			// The second follows the first, as a coordinator's store follows a worker.
			var first, second replica
			in := asked("one", "two")
			must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Checkpoint: func(in *loop.Instance) error {
				if err := first.follow(t, in); err != nil {
					return err
				}
				return second.follow(t, first.instance)
			}}))
			same(t, []int{first.wholes, second.wholes}, []int{1, 1})
			// It is in a call's arguments and its result, in the step and the message; and in the open call.
			const mostCopies = 8
			copies := strings.Count(fmt.Sprintf("%s", first.changes), "mark 1 0")
			if copies == 0 || copies > mostCopies {
				t.Errorf("%s %s: one result was saved %d times", strategy, way, copies)
			}
		}
	}
}

func TestAnInstanceThatBeginsAgainIsSavedWhole(t *testing.T) {
	agent := prepare(t, shop(1))
	var r replica
	options := loop.RunOptions{Checkpoint: func(in *loop.Instance) error { return r.follow(t, in) }}
	in := asked("Who sold order 7, and for how much?")
	must(t, agent.Run(t.Context(), in, options))
	in.Goal.Turns = append(in.Goal.Turns, "Where does the buyer of order 7 live?")
	must(t, agent.Run(t.Context(), in, options))
	same(t, r.wholes, 1)
	*in = loop.Instance{Goal: in.Goal}
	must(t, agent.Run(t.Context(), in, options))
	same(t, r.wholes, 2)

	before := saved(t, r.instance)
	if r.instance.Apply(r.changes[0]) == nil {
		t.Error("a change was applied out of its order")
	}
	same(t, saved(t, r.instance), before)
}

func FuzzChange(f *testing.F) {
	d := shop(1)
	d.Context = "compact"
	d.ContextKeep = 1
	agent := prepare(f, d)
	var (
		journal     loop.Journal
		checkpoints []string
	)
	seed := func(in *loop.Instance) error {
		change, err := journal.Next(in)
		if change != nil {
			f.Add(uint8(len(checkpoints)-1), []byte(change))
		}
		checkpoints = append(checkpoints, saved(f, in))
		return err
	}
	must(f, agent.Run(f.Context(), asked("Where does the buyer of order 7 live?"), loop.RunOptions{Checkpoint: seed}))
	f.Fuzz(func(t *testing.T, after uint8, change []byte) {
		in := restored(t, checkpoints[int(after)%len(checkpoints)])
		before := saved(t, in)
		if in.Apply(change) != nil {
			same(t, saved(t, in), before)
			return
		}
		restored(t, saved(t, in))
		if agent.Run(t.Context(), in, loop.RunOptions{}) == nil && in.Stop == "" {
			t.Error("the run ended without a reason")
		}
	})
}
