package check

import (
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
)

func TestCharactersThatLookAlikeAreEqual(t *testing.T) {
	for _, test := range []struct {
		a, b  string
		equal bool
	}{
		{"can't refund", "can’t refund", true},
		{`"hi"`, "“hi”", true},
		{"30 days", "30\u202fdays", true},
		{"e-mail 3-5 -1", "e‑mail 3–5 −1", true},
		{"refund", "re\u00adfu\u200bnd\ufeff", true},
		{"wait... fine", "wait… ﬁne", true},
		{"Oslo 12", "Ｏｓｌｏ １２", true},
		{"Bergen", "Веrgеn", true},
		{"5 µm", "5 μm", true},
		{"ВОДА", "вода", true},
		{"102", "10²", false},
		{"a-b", "a—b", false},
		{"cafe", "café", false},
		{"b", "в", false},
	} {
		for _, kind := range []string{"exact", "contains"} {
			expect(t, Check{Kind: kind, Value: test.a}, test.b, test.equal)
			expect(t, Check{Kind: kind, Value: test.b}, test.a, test.equal)
		}
	}
	expect(t, Check{Kind: "contains", Value: "’"}, "can't", false)
	expect(t, Check{Kind: "contains", Value: "\u200b"}, "plain", false)
}

func TestWholeWord(t *testing.T) {
	for _, test := range []struct {
		value   string
		in, out []string
	}{
		{"12", []string{"12.", "120 or 12", "$12", "3-12", "共12个", "**12**"},
			[]string{"120", "12.5", "3.12", "12,000", "-12"}},
		{"A", []string{"ANSWER: A", "(a)"}, []string{"ANSWER: C"}},
		{"can", []string{"I can.", "_can_", "'can'"}, []string{"can’t", "scan", "can_do", "cané"}},
		{"Bergen", []string{"Bergen's"}, []string{"Bergenhus"}},
		{"C++", []string{"in C++."}, []string{"ObjC++"}},
	} {
		c := Check{Kind: "contains", Value: test.value}
		expect(t, c, test.out[0], true)
		wholeWord.Set(&c, Value{Bool: true})
		for _, answer := range test.in {
			expect(t, c, answer, true)
		}
		for _, answer := range test.out {
			expect(t, c, answer, false)
		}
	}
}

func TestAFailureOfFormatAloneIsMarked(t *testing.T) {
	for _, test := range []struct {
		value, answer string
		formatOnly    bool
	}{
		{"B", "**B**", true}, {"B", "B.", true}, {"B", "B) Oslo", true}, {"Oslo", `The answer is "Oslo".`, true},
		{"1200", `\boxed{1{,}200}`, true}, {"B", "**C**", false}, {"Oslo", "Not Oslo", false}, {"0042", "42", false},
		{"B", "B", false},
	} {
		verdict := grade(t, Check{Kind: "exact", Value: test.value}, test.answer)
		if (verdict.Caveat == trial.FormatOnly) != test.formatOnly {
			t.Errorf("%q for %q: got %+v", test.answer, test.value, verdict)
		}
	}
}
