package text

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

func TestFigures(t *testing.T) {
	n := result.Known
	for _, c := range [][2]string{
		{usd(result.Number{}), "unknown"}, {usd(n(0)), "$0"}, {usd(n(0.0000004)), "$0.0000004"}, {usd(n(0.034636)), "$0.0346"},
		{usd(n(0.5)), "$0.50"}, {usd(n(0.9999)), "$1.00"}, {usd(n(1234.567)), "$1,234.57"}, {usd(n(-2)), "-$2.00"},
		{format.Count(999), "999"}, {format.Count(-123456), "-123,456"}, {format.Count(1000000), "1,000,000"},
		{format.Duration(0), "0s"}, {format.Duration(time.Microsecond), "<1ms"}, {format.Duration(840 * time.Millisecond), "840ms"},
		{format.Duration(999_900 * time.Microsecond), "1.0s"}, {format.Duration(59_990 * time.Millisecond), "1m00s"}, {format.Duration(130 * time.Minute), "2h10m"},
		{passRate(n(0.99999)), ">99.9%"}, {passRate(n(0.00001)), "<0.1%"}, {passRate(n(1)), "100.0%"}, {passRate(n(0.5625)), "56.3%"},
		{change(n(1.281)), "+28%"}, {change(n(0.004)), "-99.6%"}, {change(n(7.6)), "7.6x"}, {points(n(-0.05)), "-5.0"},
		{Safe("a\r\nb\tc\x1b]0;x\a\r\u009b\u202e\xff"), "a\nb\tc\\x1b]0;x\\x07\\x0d\\x9b\\u202e\ufffd"},
		{escapeMarkdown("max_cost _a_ $1 to $2"), `max_cost \_a\_ \$1 to \$2`}, {escapeMarkdown("1. x"), "&#8203;1. x"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestGrid(t *testing.T) {
	got := output(t, func(w io.Writer) error {
		return Grid(w, []string{"tool", "tokens", "about"}, [][]string{{"files/read", "1,200", "Reads a file from the disk"}, {"a\x1b", "7"}}, Options{Width: 36})
	})
	const want = `tool        tokens  about
──────────  ──────  ────────────────
files/read   1,200  Reads a file
                    from the disk
a\x1b            7
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func FuzzGrid(f *testing.F) {
	f.Add(hostile, "模型 👨‍🔧 a,b", uint8(30))
	f.Fuzz(func(t *testing.T, a, b string, width uint8) {
		text := output(t, func(w io.Writer) error {
			return Grid(w, []string{a, "b"}, [][]string{{a, b}, {b, "1"}}, Options{Width: minimumWidth + int(width)})
		})
		if strings.ContainsFunc(text, isUnsafe) {
			t.Errorf("unsafe: %q", text)
		}
		if !strings.ContainsFunc(a+b, func(r rune) bool { return r > '~' }) { // terminals differ on the width of odd clusters
			mustFit(t, text, minimumWidth+int(width))
		}
	})
}
