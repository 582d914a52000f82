package toolbox

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPolicy(t *testing.T) {
	tools := []Ref{{"north", "lookup"}, {"south", "lookup"}, {"south", "repo/delete"}, {"south", "stock.get"}}
	for _, test := range []struct {
		policy Policy
		want   string
	}{
		{Policy{}, "yyyy"},
		{Policy{Allow: []string{}}, "nnnn"},
		{Policy{Allow: []string{"*"}, Deny: []string{"south/lookup"}}, "ynyy"},
		{Policy{Allow: []string{"*/lookup"}}, "yynn"},
		{Policy{Deny: []string{"south/*"}}, "ynnn"},
		{Policy{Deny: []string{"*delete*"}}, "yyny"},
		{Policy{Allow: []string{"south/{lookup,stock.ge?}"}}, "nyny"},
		{Policy{Allow: []string{"north/lookup"}, Deny: []string{"*"}}, "nnnn"},
		{Policy{Allow: []string{"south/stock_get"}}, "nnnn"},
	} {
		got := ""
		for _, ref := range tools {
			got += map[bool]string{true: "y", false: "n"}[test.policy.Allows(ref.Server, ref.Tool)]
		}
		if err := test.policy.Check(); got != test.want || err != nil {
			t.Errorf("%+v allows %s (%v), want %s", test.policy, got, err, test.want)
		}
	}
	approving := Policy{Approve: []string{"south/*"}}
	if approving.NeedsApproval("north", "lookup") || !approving.NeedsApproval("south", "lookup") {
		t.Error("approval is asked for the wrong tools")
	}
}

func TestGlobsThatWouldMatchNothingAreRefused(t *testing.T) {
	err := Policy{Allow: []string{"files/[a"}, Deny: []string{"delete_*"}}.Check()
	if err == nil || !strings.Contains(err.Error(), `"files/[a" is malformed`) || !strings.Contains(err.Error(), `write "*/delete_*"`) {
		t.Errorf("got %v", err)
	}
}

// Shown names are part of a trial's identity, so a change here invalidates stored trials.
func TestShownNames(t *testing.T) {
	long := strings.Repeat("x", 69)
	got := ShownNames([]Ref{
		{"s", "plain"}, {"s", "a.b"}, {"s", "2fa"}, {"north", "lookup"}, {"south", "lookup"},
		{"s", "stock.get"}, {"s", "stock_get"}, {"s", long + "a"}, {"s", long + "b"},
	})
	want := []string{
		"plain", "a_b", "_2fa", "north__lookup", "south__lookup",
		"stock_get_b276f6", "stock_get", long[:57] + "_d06255", long[:57] + "_5d2a01",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShownNamesAreSafeDistinctAndIndependentOfOrder(t *testing.T) {
	safe := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	ref := rapid.Custom(func(t *rapid.T) Ref {
		return Ref{rapid.StringMatching(`[a_.]{1,2}`).Draw(t, "server"), rapid.StringMatching(`(a__|x{62})?[a_.1é]{0,3}`).Draw(t, "tool")}
	})
	rapid.Check(t, func(t *rapid.T) {
		tools := rapid.SliceOfDistinct(ref, rapid.ID).Draw(t, "tools")
		owners := map[string]Ref{}
		for i, name := range ShownNames(tools) {
			if _, taken := owners[name]; taken || !safe.MatchString(name) {
				t.Fatalf("%v is shown as %q", tools[i], name)
			}
			owners[name] = tools[i]
		}
		shuffled := rapid.Permutation(tools).Draw(t, "shuffled")
		for i, name := range ShownNames(shuffled) {
			if owners[name] != shuffled[i] {
				t.Fatalf("%q was %v, and is now %v", name, owners[name], shuffled[i])
			}
		}
	})
}
