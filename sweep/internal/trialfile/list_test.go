package trialfile

import (
	"errors"
	"strings"
	"testing"
)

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
