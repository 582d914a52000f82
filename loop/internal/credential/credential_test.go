package credential

import (
	"slices"
	"strings"
	"testing"
)

// Identities depend on these two lists, so they are spelled out again here.
func TestCertainNamesAreThoseOfTheFirstRelease(t *testing.T) {
	released := strings.Fields(`key apikey token secret password pgpassword passwd pass passphrase pat
		auth authorization cookie credential credentials`)
	tried := slices.Clone(released)
	for _, w := range words {
		tried = append(tried, w.text)
	}
	for _, text := range tried {
		upper := strings.ToUpper(text)
		for _, name := range []string{text, "X_" + upper, "x-" + text + "-2", "my" + upper[:1] + text[1:]} {
			if got := Certain(name); got != slices.Contains(released, text) {
				t.Errorf("Certain(%q) = %v", name, got)
			}
		}
		if Certain(upper+"_FILE") || Certain("MY"+upper) {
			t.Errorf("%s counts although it is not the last word", text)
		}
	}
	if got := strings.Join(plainKeys, " "); got != "sort partition primary foreign cache public project index id group" {
		t.Errorf("the plain keys are %s", got)
	}
}

func TestDegreesOfDoubt(t *testing.T) {
	for name, want := range map[string][4]bool{ // Certain, HasWord, Likely, Possible
		"X_PAT":          {true, true, true, true},
		"SORT_KEY":       {false, true, true, true},
		"MYSQL_PWD":      {false, true, true, true},
		"MAX_TOKENS":     {false, false, true, true},
		"PASS_THRESHOLD": {false, true, false, true},
		"ROOTPATH":       {false, false, false, true},
		"PATH":           {},
		"":               {},
	} {
		if got := [4]bool{Certain(name), HasWord(name), Likely(name), Possible(name)}; got != want {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
}

func TestWhatWasHiddenStaysHidden(t *testing.T) {
	for _, stem := range strings.Fields("auth key token secret pass password cookie credential otp") {
		if name := "my" + stem + "s"; !Possible(name) {
			t.Errorf("%s would be shown", name)
		}
	}
	for _, stem := range strings.Fields("KEY TOKEN SECRET PASSWORD CREDENTIAL") {
		if name := "MY" + stem + "S"; !Likely(name) {
			t.Errorf("%s would be passed on", name)
		}
	}
}
