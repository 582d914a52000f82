package execute

import (
	"context"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// retries is what the second pass needs to know of the first.
type retries struct {
	underWay bool // changed only between passes

	mu sync.Mutex
	// checkpointed says, of each trial that the first pass saved, whether it has a checkpoint.
	checkpointed map[trial.Slot]bool
	// unheard are the trials that timed out before their model had answered anything at all.
	unheard []trial.Cell
	// worked lists, for each task that others derive from, the cells that it has run or graded.
	worked map[trial.Cell][]trial.Cell
	// furtherErrors counts those of them that are in error, beyond the one that the task itself counts as.
	furtherErrors map[trial.Cell]int
}

// runAll runs the cells, and gives those that end in error one more pass.
func (s *scheduler) runAll(ctx context.Context, cells []trial.Cell) {
	s.runPass(ctx, cells)
	if err := s.voidUnheard(); err != nil {
		s.halt(err)
	}
	if s.halted() {
		return
	}
	cells = slices.DeleteFunc(slices.Clone(cells), s.experiment.IsDone)
	s.queue.mu.Lock()
	for _, l := range s.queue.lanes {
		l.model.stopCause = "" // it may be back
	}
	s.queue.mu.Unlock()
	s.retries.underWay = true
	s.runPass(ctx, cells)
	s.retries.underWay = false
}

// voidUnheard turns those timeouts into errors whose model has answered since: it was away, not slow.
func (s *scheduler) voidUnheard() error {
	var still []trial.Cell
	for _, c := range s.retries.unheard {
		v, q, _ := s.manifest.Split(c)
		if !s.queue.hasAnswered(s.laneOf[v].model) {
			still = append(still, c)
			continue
		}
		outcome := runner.Outcome{
			Instance: &loop.Instance{Goal: s.experiment.Goal(v, q)},
			Error:    "the model was silent at the start of the run",
		}
		if err := s.newSupervisor(task{cell: c}, s.laneOf[v]).Save(outcome); err != nil {
			return err
		}
		if s.experiment.SourceOf(c) == c {
			s.ledger.AddErrors(1)
		}
	}
	s.retries.unheard = still
	return nil
}

func (r *retries) noteUnheard(c trial.Cell) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unheard = append(r.unheard, c)
}

func (r *retries) isUnheard(c trial.Cell) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.unheard, c)
}

func (r *retries) noteCheckpoint(slot trial.Slot, exists bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checkpointed == nil {
		r.checkpointed = map[trial.Slot]bool{}
	}
	r.checkpointed[slot] = exists
}

// hasCheckpoint corrects what the plan found.
func (r *retries) hasCheckpoint(slot trial.Slot, planned bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if exists, saved := r.checkpointed[slot]; saved {
		return exists
	}
	return planned
}

// noteWorked adds to the cells that a task has worked on, and returns how many there were before, and are now.
func (r *retries) noteWorked(task trial.Cell, cells []trial.Cell) (before, now int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.worked == nil {
		r.worked = map[trial.Cell][]trial.Cell{}
	}
	var earlier []trial.Cell
	if r.underWay {
		earlier = r.worked[task]
	}
	all := slices.Concat(earlier, cells)
	slices.Sort(all)
	r.worked[task] = slices.Compact(all)
	return len(earlier), len(r.worked[task])
}

// noteFurtherErrors follows noteWorked, and returns by how much the task's further errors have changed.
func (r *retries) noteFurtherErrors(task trial.Cell, grid *archive.Grid) (change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.furtherErrors == nil {
		r.furtherErrors = map[trial.Cell]int{}
	}
	before := 0
	if r.underWay {
		before = r.furtherErrors[task]
	}
	inError := 0
	for _, c := range r.worked[task] {
		if grid.State(c) != archive.Done {
			inError++
		}
	}
	r.furtherErrors[task] = max(inError-1, 0)
	return r.furtherErrors[task] - before
}
