package format

import (
	"math"
	"testing"
)

func TestText(t *testing.T) {
	many := []string{"a", "b", "c", "d", "e", "f", "g"}
	for _, c := range [][2]string{
		{USD(0.0123), "$0.0123"}, {USD(0.5), "$0.50"}, {USD(1234.567), "$1,234.57"}, {USD(0), "$0"},
		{USD(-0.25), "-$0.25"}, {USD(math.NaN()), "unknown"}, {USD(1e-9), "$0.000000001"},
		{Plural(1, "trial"), "1 trial"}, {Plural(1200, "trial"), "1,200 trials"},
		{List(many, 9, "and"), "a, b, c, d, e and 4 more"}, {QuotedList(many[:2], 2, "or"), `"a" or "b"`},
		{Clip("héllo", 2), "hé…"}, {Clip("héllo", 5), "héllo"},
		{NoSuch("variant", "smal", []string{"small", "big"}).Error(), `there is no variant "smal": did you mean "small"?`},
		{NoSuch("variant", "m=a", []string{"m=a,prompt=long", "m=b,prompt=long"}).Error(),
			"there is no variant \"m=a\". Choose one of:\n  m=a,prompt=long"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
