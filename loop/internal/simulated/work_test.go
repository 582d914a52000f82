package simulated

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestField(t *testing.T) {
	const result = `{"id": 7, "lines": [{"item": "kettle"}, {"item": "tea", "tags": ["a"]}], "gift": null, "total": 12`
	for path, want := range map[string]string{
		"id": "7", "lines.1.item": "tea", "lines.1.tags": `["a"]`, "lines.2": "", "id.x": "", "gift": "", "total": "", "item": "",
	} {
		if got, found := field(result, strings.Split(path, ".")); got != want || found != (want != "") {
			t.Errorf("%s: got %q, %v", path, got, found)
		}
	}
}

// A value that is found before a cut is the value of the whole text.
func FuzzField(f *testing.F) {
	f.Add(`{"a": {"b": [10, 20]}, "c": "text"}`, "a.b.1", 18)
	f.Fuzz(func(t *testing.T, text, path string, cut int) {
		steps := strings.Split(path, ".")
		early, found := field(text[:min(max(cut, 0), len(text))], steps)
		if whole, _ := field(text, steps); found && early != whole {
			t.Errorf("%q before the cut, %q in the whole", early, whole)
		}
	})
}

func TestSlipsAreWrongAndPlausible(t *testing.T) {
	luck := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		if got := garble("$12.50", luck); len(got) != 6 || got[1] == '1' || got[2:] != "2.50" {
			t.Fatalf("got %q", got)
		}
		if got := neighbour("Leeds", `{"city": "Leeds", "depot": "North Leeds", "origin": "York"}`, luck); got != "York" {
			t.Fatalf("got %q", got)
		}
	}
}
