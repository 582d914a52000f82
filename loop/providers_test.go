package loop

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEachProviderIsCompleteAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../docs/providers.md")
	if err != nil {
		t.Fatal(err)
	}
	for i, spec := range providers {
		if spec.Name == "" || slices.Index(providerNames(), spec.Name) != i {
			t.Errorf("row %d needs a name of its own", i)
		}
		if spec.Name == providerSimulated {
			continue
		}
		if spec.Vendor == "" || spec.TelemetryName == "" || spec.KeyVariable == "" ||
			spec.KeyHeader == nil || spec.NewCodec == nil {
			t.Fatalf("%s lacks a field: %+v", spec.Name, spec)
		}
		for _, name := range []string{spec.Name, spec.KeyVariable} {
			if !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/providers.md does not mention %s", name)
			}
		}
		if err := (Definition{Model: Model{Provider: spec.Name, ID: "m"}}).Validate(); err != nil {
			t.Errorf("%s does not work with its defaults: %v", spec.Name, err)
		}
	}
}
