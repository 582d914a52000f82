package process

import (
	"slices"
	"strings"
	"testing"
)

func TestEnvironmentHasTheBasicsAndNoCredentials(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_PROFILE", "SWEEP_CLUSTER_TOKEN", "npm_config__authToken", "UV_PUBLISH_PASSWORD"} {
		t.Setenv(name, "canary")
	}
	for _, name := range []string{"LC_ALL", "NO_PROXY", "UV_CACHE_DIR", "TZ"} {
		t.Setenv(name, "ours")
	}
	env := Environment(map[string]string{"TZ": "UTC", "TOKEN": "a=b"})
	for _, want := range []string{"LC_ALL=ours", "NO_PROXY=ours", "UV_CACHE_DIR=ours", "TZ=UTC", "TOKEN=a=b"} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is missing", want)
		}
	}
	for _, pair := range env {
		if strings.HasSuffix(pair, "=canary") || pair == "TZ=ours" {
			t.Errorf("%s was passed on", pair)
		}
	}
}

func TestTheTailKeepsNoPartOfAWordThatItCut(t *testing.T) {
	var kept tail
	filler := strings.Repeat("x", TailBytes-len("plum-71 "))
	for _, part := range []string{"key canary-", "plum-71 ", filler} {
		if _, err := kept.Write([]byte(part)); err != nil {
			t.Fatal(err)
		}
	}
	if got := kept.String(); got != filler {
		t.Errorf("the tail begins %.20q", got)
	}
}
