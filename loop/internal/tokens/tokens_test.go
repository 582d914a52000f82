package tokens

import (
	"strings"
	"testing"
)

func TestPiecesAddUpToTheWhole(t *testing.T) {
	for _, text := range []string{
		"",
		strings.Repeat("The kettle may be returned within 30 days. ", 500),
		"[" + strings.Repeat(`{"role":"user","content":"Où est la gare ?"},`, 300) + "{}]",
		strings.Repeat("東京の天気は晴れです。", 500),
	} {
		whole, err := encoding().Count(text)
		if got := Count([]byte(text)); err != nil || got < whole-whole/100 || got > whole+whole/100 {
			t.Errorf("%.30q: %d tokens in pieces, %d whole (%v)", text, got, whole, err)
		}
	}
}

func TestOneHugeWord(t *testing.T) {
	if got := Count([]byte(strings.Repeat("a", 8<<20))); got != 1<<20 {
		t.Errorf("got %d tokens, want one for each 8 letters", got)
	}
}
