package config

import (
	"testing"

	"github.com/sweep/sweep/sweep/internal/check"
)

func TestEveryTypeOfCheckAttributeIsDecoded(t *testing.T) {
	for _, kind := range check.Types() {
		if checkValues[kind] == nil {
			t.Errorf("checkValues lacks type %d", kind)
		}
	}
}
