package where

import (
	"strings"
	"testing"
)

func TestStepsAddUpOverVariants(t *testing.T) {
	filter, err := CompileVariant("any(1..5000, {# < 0})", Names{})
	if err != nil {
		t.Fatal(err)
	}
	filter.query.excess.Store(maxExcessSteps - 1000)
	if _, err := filter.Matches(Variant{}); err != nil {
		t.Errorf("within the limit: %v", err)
	}
	if _, err := filter.Matches(Variant{}); err == nil || !strings.Contains(err.Error(), "over all") {
		t.Errorf("beyond it: %v", err)
	}
}
