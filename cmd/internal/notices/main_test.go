package main

import (
	"runtime"
	"strings"
	"testing"
)

func TestEveryLinkedModuleHasItsLicence(t *testing.T) {
	modules, err := linked(runtime.GOOS)
	if err != nil {
		t.Fatal(err)
	}
	text, err := licences(modules)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"== Go: LICENSE", "hashicorp/hcl/v2 v", "Mozilla Public License", "SIL OPEN FONT LICENSE"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("the licences lack %q", want)
		}
	}
	if strings.Contains(string(text), "rogpeppe/go-internal") {
		t.Error("the licences have a module that only tests use")
	}
	if _, err := licences([]module{{"bare", t.TempDir()}}); err == nil {
		t.Error("a module without a licence passed")
	}
}
