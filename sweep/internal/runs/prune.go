package runs

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
)

// A Pruning is what would go if each experiment kept only its latest runs.
type Pruning struct {
	Runs, Trials int // that go
	Retention    store.Retention
}

// PlanPruning keeps each experiment's latest few runs, at least one, and every trial that one of them names.
// Pilots and runs that finished no trial do not count toward the few. If only is not empty, all other experiments keep every run.
func PlanPruning(st *store.Store, latest int, only string) (Pruning, error) {
	all, err := st.Runs()
	if err != nil {
		return Pruning{}, err
	}
	var (
		pruning Pruning
		kept    = map[uint64]bool{}
		seen    = map[string]int{}
		named   = map[agentSlot][]*questionSet{}
	)
	for _, run := range slices.Backward(all) {
		if run.Pruned || run.Kind == store.Audit {
			continue
		}
		if seen[run.Experiment] >= max(latest, 1) && (only == "" || run.Experiment == only) {
			pruning.Runs++
			continue
		}
		if run.Kind != store.Pilot && run.Done > run.Errors {
			seen[run.Experiment]++
		}
		kept[run.Number] = true
		manifest, err := LoadManifest(st, run)
		if err != nil {
			return pruning, err
		}
		manifest.name(named)
	}
	pruning.Retention = store.Retention{
		Run: func(run store.Run) bool { return kept[run.Number] || run.Kind == store.Audit },
		Slot: func(slot store.Slot) bool {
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
	agent      store.Key
}

type questionSet struct {
	keys        map[store.Key]bool
	repetitions int
}

// name adds the slots of a manifest's trials to a set.
func (m *Manifest) name(named map[agentSlot][]*questionSet) {
	set := &questionSet{keys: map[store.Key]bool{}, repetitions: m.Repetitions}
	for _, question := range m.Questions {
		set.keys[question.Key], set.keys[question.RowKey] = true, true
	}
	for _, variant := range m.Variants {
		for _, key := range variant.Keys {
			slot := agentSlot{m.Generation, key}
			named[slot] = append(named[slot], set)
		}
	}
}
