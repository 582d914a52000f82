package matrix_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
)

func axis[T any](name string, set func(*loop.Definition, T), values ...T) matrix.Axis {
	a := matrix.Axis{Name: name, Fields: []string{name}}
	for _, value := range values {
		a.Levels = append(a.Levels, matrix.Level{Label: fmt.Sprint(value), Apply: func(d *loop.Definition) { set(d, value) }})
	}
	return a
}

func iterations(values ...int) matrix.Axis {
	return axis("i", func(d *loop.Definition, n int) { d.MaxIterations = n }, values...)
}

func retries(values ...int) matrix.Axis {
	return axis("r", func(d *loop.Definition, n int) { d.ToolRetries = n }, values...)
}

func temperatures(own *float64) matrix.Axis {
	return matrix.Axis{Name: "t", Range: &matrix.Range{High: 1, Own: own, Apply: func(d *loop.Definition, t float64) { d.Temperature = &t }}}
}

func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i + 1
	}
	return values
}

func over(axes ...matrix.Axis) matrix.Matrix {
	return matrix.Matrix{Name: "agent", Agent: &loop.Definition{}, Axes: axes}
}

type fataler interface{ Fatal(args ...any) }

func expand(t fataler, m matrix.Matrix) matrix.Expansion {
	expansion, err := m.Expand()
	if err != nil {
		t.Fatal(err)
	}
	return expansion
}

func names(e matrix.Expansion) string {
	var all []string
	for _, v := range e.Variants {
		all = append(all, v.Name)
	}
	return strings.Join(all, " ")
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func excluding(part string) func(matrix.Variant) (bool, error) {
	return func(v matrix.Variant) (bool, error) { return strings.Contains(v.Name, part), nil }
}

func ExampleMatrix_Expand() {
	system := func(text string) func(*loop.Definition) { return func(d *loop.Definition) { d.System = text } }
	expansion, err := matrix.Matrix{
		Agent: &loop.Definition{System: "Be thorough."},
		Axes: []matrix.Axis{{Name: "system", Fields: []string{"system"}, Levels: []matrix.Level{
			{Label: "brief", Apply: system("Be brief.")},
			{Label: "thorough", Apply: system("Be thorough.")},
		}}},
	}.Expand()
	fmt.Println(len(expansion.Variants), expansion.Baseline, err)
	// Output: 2 system=thorough <nil>
}

func TestGridAndBaseline(t *testing.T) {
	same(t, names(expand(t, over())), "agent")
	m := over(iterations(2, 10), retries(1, 0))
	e := expand(t, m)
	same(t, names(e), "i=2,r=1 i=2,r=0 i=10,r=1 i=10,r=0")
	same(t, []any{e.Baseline, e.BaselineIsFirst}, []any{"i=10,r=0", false})
	m.Exclude = excluding("i=10,r=0")
	e = expand(t, m)
	same(t, []any{e.Baseline, e.BaselineIsFirst}, []any{"i=2,r=1", true})
	m.Baseline = "r=1, i=10"
	e = expand(t, m)
	same(t, []any{e.Baseline, e.BaselineIsFirst}, []any{"i=10,r=1", false})
}

func TestOneAtATimeStartsFromTheFirstThatIsAllowed(t *testing.T) {
	m := over(iterations(1, 2, 3), retries(1, 2))
	m.Design, m.Exclude = matrix.OneAtATime, excluding("i=1")
	same(t, names(expand(t, m)), "i=2,r=1 i=3,r=1 i=2,r=2")
}

func TestUnsupportedLevelsCollapse(t *testing.T) {
	m := over(
		axis("model", func(d *loop.Definition, id string) { d.Model = loop.Model{Name: id, ID: id} }, "a", "b"),
		axis("reasoning_effort", func(d *loop.Definition, effort string) { d.ReasoningEffort = effort }, "low", "high"),
	)
	m.Unsupported = map[string][]string{"b": {"reasoning_effort"}}
	for _, m.Baseline = range []string{"model=b,reasoning_effort=high", "model=b,reasoning_effort=unset"} {
		e := expand(t, m)
		same(t, e.Baseline, "model=b,reasoning_effort=unset")
		same(t, e.Variants[2:], []matrix.Variant{{
			Name: e.Baseline, Labels: []string{"b", "unset"}, Definition: loop.Definition{Model: loop.Model{Name: "b", ID: "b"}},
			Aliases: []matrix.Alias{{Name: "model=b,reasoning_effort=low", Labels: []string{"b", "low"}}, {Name: "model=b,reasoning_effort=high", Labels: []string{"b", "high"}}},
		}})
	}
}

func TestServersThatDifferOnlyInTheirDataAreNotMerged(t *testing.T) {
	data := axis("d", func(d *loop.Definition, text string) {
		d.Servers = []loop.Server{{Data: []byte(strings.TrimSpace(text))}}
	}, "1", "2", "1 ")
	same(t, names(expand(t, over(data))), "d=1 d=2")
}

// Stored trials belong to these draws, so they must never change.
func TestDrawsArePinned(t *testing.T) {
	m := over(iterations(upTo(9)...), temperatures(nil))
	m.Design, m.Samples = matrix.Random, 3
	same(t, names(expand(t, m)), "i=4,t=0.099 i=3,t=0.353 i=2,t=0.032")
	m.Design = matrix.Latin
	same(t, names(expand(t, m)), "i=9,t=0.742 i=5,t=0.032 i=2,t=0.519")
	first := names(expand(t, m))
	if m.Seed = 1; names(expand(t, m)) == first {
		t.Error("the seed changes nothing")
	}
}

func TestSampledDesigns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.IntRange(2, 12).Draw(t, "a"), rapid.IntRange(1, 6).Draw(t, "b")
		m := over(iterations(upTo(a)...), retries(upTo(b)...))
		m.Design = rapid.SampledFrom([]matrix.Design{matrix.Random, matrix.Latin}).Draw(t, "design")
		m.Samples, m.Seed = rapid.IntRange(1, 30).Draw(t, "samples"), rapid.Int64().Draw(t, "seed")
		m.Agent, m.Exclude = &loop.Definition{MaxIterations: a, ToolRetries: b}, excluding("i=1,")
		e := expand(t, m)
		if len(e.Variants) != min(m.Samples, (a-1)*b) || strings.Contains(names(e), "i=1,") || e.Baseline != fmt.Sprintf("i=%d,r=%d", a, b) {
			t.Fatal(names(e), e.Baseline)
		}
	})
}

func TestMoreRandomSamplesKeepTheEarlierOnes(t *testing.T) {
	m := over(iterations(upTo(9)...), retries(upTo(9)...))
	m.Design, m.Samples = matrix.Random, 10
	few := names(expand(t, m))
	m.Samples = 20
	same(t, names(expand(t, m))[:len(few)], few)
}

func TestLatinCoversEachAxisEvenlyDespiteBaselineAndExclusions(t *testing.T) {
	for seed := range int64(20) {
		m := over(iterations(1, 2, 3, 4), retries(1, 2), temperatures(new(0.7)))
		m.Agent = &loop.Definition{MaxIterations: 3, ToolRetries: 2, Temperature: new(0.7)}
		m.Design, m.Samples, m.Seed, m.Exclude = matrix.Latin, 20, seed, excluding("i=1,r=1")
		e, counts := expand(t, m), map[string]int{}
		for _, v := range e.Variants {
			counts["i"+v.Labels[0]]++
			counts["r"+v.Labels[1]]++
			counts["t"+strconv.Itoa(min(int(*v.Definition.Temperature*4), 3))]++
		}
		same(t, e.Baseline, "i=3,r=2,t=0.7")
		same(t, counts, map[string]int{"i1": 5, "i2": 5, "i3": 5, "i4": 5, "r1": 10, "r2": 10, "t0": 5, "t1": 5, "t2": 5, "t3": 5})
	}
}

func TestMistakes(t *testing.T) {
	twin := iterations(1)
	twin.Name = "twin"
	for want, change := range map[string]func(*matrix.Matrix){
		"both set i":       func(m *matrix.Matrix) { m.Axes = append(m.Axes, twin) },
		"two axes are":     func(m *matrix.Matrix) { m.Axes = append(m.Axes, iterations(3)) },
		"no design":        func(m *matrix.Matrix) { m.Design = "all" },
		"needs samples":    func(m *matrix.Matrix) { m.Design = matrix.Latin },
		"take samples":     func(m *matrix.Matrix) { m.Samples = 2 },
		"take between":     func(m *matrix.Matrix) { m.Axes = append(m.Axes, temperatures(nil)) },
		"i takes 1, 2":     func(m *matrix.Matrix) { m.Baseline = "i=3" },
		"each axis once":   func(m *matrix.Matrix) { m.Baseline = "i=1,x=2" },
		`"i=1" is exclude`: func(m *matrix.Matrix) { m.Baseline, m.Exclude = "i=1", excluding("1") },
		"every variant":    func(m *matrix.Matrix) { m.Exclude = excluding("i") },
		"no agent":         func(m *matrix.Matrix) { m.Agent = nil },
		"10000 variants":   func(m *matrix.Matrix) { m.Axes = append(m.Axes, retries(upTo(5001)...)) },
	} {
		m := over(iterations(1, 2))
		change(&m)
		var mistake *matrix.Error
		if _, err := m.Expand(); !errors.As(err, &mistake) || !strings.Contains(mistake.Problem, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzBaseline(f *testing.F) {
	f.Add("i=2,t=0.25")
	f.Add("t=NaN,i=unset")
	f.Fuzz(func(t *testing.T, name string) {
		m := over(iterations(1, 2), temperatures(nil))
		m.Design, m.Samples, m.Baseline = matrix.Latin, 3, name
		if e, err := m.Expand(); err == nil && e.BaselineIsFirst != (name == "") {
			t.Errorf("%q chose %+v", name, e)
		}
	})
}
