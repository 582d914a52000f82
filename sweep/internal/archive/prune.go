package archive

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Pruning is what would go if each experiment kept only its latest runs.
type Pruning struct {
	Runs, Trials int // that go
	Retention    store.Retention
}

// PlanPruning keeps each experiment's latest few runs, at least one, and every trial that one of them names.
// Pilots, parts and runs that finished no trial do not count toward the few. One that had nothing to do goes
// once a few have followed it. If only is not empty, all other experiments keep every run.
func PlanPruning(st *store.Store, latest int, only string) (Pruning, error) {
	all, err := st.Runs()
	if err != nil {
		return Pruning{}, err
	}
	var (
		pruning Pruning
		kept    = map[uint64]bool{}
		seen    = map[string]int{}
		newer   = map[string]int{} // as seen, with the runs that had nothing to do
		named   = map[agentSlot][]*questionSet{}
	)
	for _, run := range slices.Backward(all) {
		if run.Pruned || !run.HasTrials() {
			continue
		}
		old := seen[run.Experiment] >= max(latest, 1) || run.ToDo == 0 && newer[run.Experiment] >= max(latest, 1)
		if old && (only == "" || run.Experiment == only) {
			pruning.Runs++
			continue
		}
		if run.Kind == "" && (run.ToDo == 0 || run.Done > run.Errors) {
			newer[run.Experiment]++
		}
		if run.Kind == "" && run.Done > run.Errors {
			seen[run.Experiment]++
		}
		kept[run.Number] = true
		manifest, err := LoadManifest(st, run)
		if err != nil {
			return pruning, err
		}
		nameSlots(manifest, named)
	}
	pruning.Retention = store.Retention{
		Run: func(run store.Run) bool { return kept[run.Number] || !run.HasTrials() },
		Slot: func(slot trial.Slot) bool {
			return slices.ContainsFunc(named[agentSlot{slot.Generation, slot.Agent}], func(set *questionSet) bool {
				return set.keys[slot.Question] && slot.Repetition <= set.repetitions
			})
		},
	}
	err = st.Entries(0, store.End, func(entry *store.Entry) {
		if entry.GradesOf == 0 && !pruning.Retention.Slot(entry.Slot) {
			pruning.Trials++
		}
	})
	return pruning, err
}

type agentSlot struct {
	generation int
	agent      trial.Key
}

type questionSet struct {
	keys        map[trial.Key]bool
	repetitions int
}

// nameSlots adds the slots of a manifest's trials to a set.
func nameSlots(m *trial.Manifest, named map[agentSlot][]*questionSet) {
	set := &questionSet{keys: map[trial.Key]bool{}, repetitions: m.Repetitions}
	for _, question := range m.Questions {
		set.keys[question.Key] = true
		set.keys[question.RowKey] = true
		for _, key := range question.CellKeys {
			set.keys[key] = true
		}
	}
	for _, variant := range m.Variants {
		for _, key := range variant.Keys {
			slot := agentSlot{m.Generation, key}
			named[slot] = append(named[slot], set)
		}
	}
}
