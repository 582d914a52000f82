package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func collect(frames []frame) (got []string) {
	var r reassembly
	for _, f := range frames {
		_ = r.add(f, func(m *message) { got = append(got, fmt.Sprint(m.Kind, m.Attempt, m.Text)) })
	}
	return append(got, fmt.Sprint(r.err))
}

func TestMessagesAreReadAcrossFrames(t *testing.T) {
	got := collect([]frame{{"", 2, []byte(`"a":7}` + "\n\n{")}, {"", 1, []byte(`{"k":3,`)}, {"", 3,
		[]byte(`"k":2}` + "\n")}})
	if want := []string{"3 7", errGarbled.Error()}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q: a pause, and then a refusal of a job with no trial", got, want)
	}
}

// However a text is cut, shuffled and repeated, it reads as it does whole.
func FuzzReassembly(f *testing.F) {
	f.Add([]byte("{\"k\":3,\"a\":1}\n\n{\"k\":20,\"text\":\"é\"}\n{\"k\""), uint64(1))
	f.Add([]byte("{\"k\":4}\nnull\n{\"k\":4}\n"), uint64(2))
	f.Fuzz(func(t *testing.T, text []byte, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		var frames []frame
		for piece := range slices.Chunk(text, 1+random.IntN(9)) {
			frames = append(frames, frame{number: uint64(len(frames) + 1), text: piece})
		}
		frames = append(frames, frames...)
		random.Shuffle(len(frames), func(i, j int) { frames[i], frames[j] = frames[j], frames[i] })
		if got, want := collect(frames), collect([]frame{{number: 1, text: text}}); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
