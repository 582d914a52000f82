package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestValuesThatAreTooLargeTogetherAreRefusedOnce(t *testing.T) {
	var locals strings.Builder
	for i := range 40 {
		fmt.Fprintf(&locals, "copy%d = local.big\n", i)
	}
	source := files{"a.hcl": "locals {\nbig = file(\"big\")\n" + locals.String() + "}", "big": strings.Repeat("x", 15<<20)}
	if got := fmt.Sprint(source.mistakes(t, Options{})); strings.Count(got, "limit of 512 MiB") != 1 {
		t.Error(got)
	}
}
