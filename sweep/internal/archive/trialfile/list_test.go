package trialfile

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func TestTooManyVariantsAreRefused(t *testing.T) {
	c := newCollector("many")
	for i := range maxVariants + 1 {
		if _, err := c.add(result.Trial{Variant: strconv.Itoa(i), Question: "q", Repetition: 1}, i); (err != nil) != (i == maxVariants) {
			t.Fatalf("variant %d: %v", i+1, err)
		}
	}
}

func TestADocumentOfTooManyTrialsIsRefused(t *testing.T) {
	var document struct{ Results list[int] }
	within := `{"results": [` + strings.Repeat("1,", maxListed-1)
	if err := decode([]byte(within+"1]}"), &document); err != nil || len(document.Results) != maxListed {
		t.Errorf("at the limit: %d trials, %v", len(document.Results), err)
	}
	if err := decode([]byte(within+"1,1]}"), &document); !errors.Is(err, errTooManyListed) {
		t.Errorf("beyond it: %v", err)
	}
}
