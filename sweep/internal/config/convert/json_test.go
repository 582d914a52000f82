package convert

import (
	"errors"
	"strings"
	"testing"
)

func TestUnclosedDepthIsRefusedBeforeTheRecursiveParser(t *testing.T) {
	if _, err := standardize(strings.Repeat("[", maxBrackets)); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}
