package plan

import (
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
)

func TestATwinKeepsTheTrialsThatTheReleaseGaveIt(t *testing.T) {
	shared := trial.Key{1}
	var released trial.Key
	if err := released.UnmarshalText([]byte("ea22029105c9a89b4324bb38671ce53d")); err != nil {
		t.Fatal(err)
	}
	for want, stored := range map[trial.Key]*StoredAgents{
		shared: nil, released: {keys: map[trial.Key]bool{released: true}},
	} {
		m := &trial.Manifest{
			Variants:  []trial.Variant{{Keys: []trial.Key{shared}}, {Keys: []trial.Key{shared}, Prices: trial.Key{2}}},
			Questions: []trial.Question{{Checks: []trial.Check{{Priced: true}}}},
		}
		separateTwins(m, nil, stored)
		if m.Variants[0].Keys[0] != shared || m.Variants[1].Keys[0] != want {
			t.Errorf("got %v and %v, want %v and %v", m.Variants[0].Keys, m.Variants[1].Keys, shared, want)
		}
	}
}
