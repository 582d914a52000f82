package plots

import (
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font/sfnt"
)

var gallery = flag.String("gallery", "", "a folder to draw every sample chart into, to look at")

func layOut(t *testing.T, chart Chart, format Format) *scene {
	t.Helper()
	s := newScene(format)
	if err := chart.draw(s); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scene) texts() []*text {
	var texts []*text
	for _, m := range s.marks {
		if m.text != nil && m.text.value != "" {
			texts = append(texts, m.text)
		}
	}
	return texts
}

func (s *scene) find(value string) *text {
	for _, t := range s.texts() {
		if strings.Contains(t.value, value) {
			return t
		}
	}
	return nil
}

func checkBoxes(t *testing.T, s *scene) {
	t.Helper()
	page, texts := box{0, 0, pageWidth, s.height}, s.texts()
	for i, a := range texts {
		if !page.holds(a.box) {
			t.Errorf("%q is cut off: %v", a.value, a.box)
		}
		for _, b := range texts[:i] {
			if a.box.overlaps(b.box) {
				t.Errorf("%q overlaps %q", a.value, b.value)
			}
		}
	}
	for _, m := range s.marks {
		if m.figure != nil && slices.ContainsFunc(m.figure.points, func(p point) bool { return !page.holds(around(p, 0)) }) {
			t.Errorf("a figure is off the page: %v", m.figure.points)
		}
	}
}

func TestNoTextOverlapsOrIsCutOff(t *testing.T) {
	for _, c := range casts() {
		for kind, chart := range c.charts() {
			t.Run(kind+"/"+c.name, func(t *testing.T) {
				checkBoxes(t, layOut(t, chart, PNG))
				if c.name == "awkward" { // only there does an SVG measure otherwise
					checkBoxes(t, layOut(t, chart, SVG))
				}
				if *gallery != "" {
					save(t, chart, filepath.Join(*gallery, kind+"-"+c.name+".png"))
				}
			})
		}
	}
}

func save(t *testing.T, chart Chart, path string) {
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(Write(file, chart, PNG), file.Close()); err != nil {
		t.Fatal(err)
	}
}

func castNamed(name string) cast {
	all := casts()
	return all[slices.IndexFunc(all, func(c cast) bool { return c.name == name })]
}

// markerOf returns the centre of the marker whose hover text starts with name.
func markerOf(t *testing.T, s *scene, name string) point {
	t.Helper()
	for _, m := range s.marks {
		if m.figure != nil && strings.HasPrefix(m.hover, name+"\n") {
			var centre point
			for _, p := range m.figure.points {
				n := float64(len(m.figure.points))
				centre = point{centre.x + p.x/n, centre.y + p.y/n}
			}
			return centre
		}
	}
	t.Fatalf("no marker for %q", name)
	return point{}
}

func TestParetoLabelsEveryPointAndCoversNone(t *testing.T) {
	for _, name := range []string{"one", "two", "sixteen", "equal", "gaps"} {
		c := castNamed(name)
		s := layOut(t, c.charts()["pareto"], PNG)
		if note := s.find("labelled"); note != nil {
			t.Errorf("%s: %s", name, note.value)
		}
		for _, variant := range c.names {
			for _, label := range s.texts() {
				if label.box.overlaps(around(markerOf(t, s, variant), 5)) {
					t.Errorf("%s: %q covers the marker of %q", name, label.value, variant)
				}
			}
		}
	}
}

func TestCrowdedParetoLabelsWhatMattersAndSaysSo(t *testing.T) {
	s := layOut(t, castNamed("many").charts()["pareto"], PNG)
	for _, want := range []string{"winner: ", "baseline: ", "of 200 labelled", "simulated"} {
		if s.find(want) == nil {
			t.Errorf("no text has %q", want)
		}
	}
}

func TestMarkersLieAtTheirTicks(t *testing.T) {
	at := func(x, y float64) Point { return Point{X: Estimate{Mean: x}, Y: Estimate{Mean: y}} }
	chart := Pareto{X: Axis{"cost", USD}, Y: Axis{"rate", Share}, Points: []Point{at(0.001, 0.2), at(0.1, 0.8), at(0, 0.4), at(nan, 0.6)}}
	ticks := [][2]string{{"$0.001", "20%"}, {"$0.10", "80%"}, {"$0", "40%"}, {"unknown", "60%"}}
	for i := range chart.Points {
		chart.Points[i].Label = string(rune('a' + i))
	}
	s := layOut(t, chart, PNG)
	centre := func(value string) point {
		i := slices.IndexFunc(s.texts(), func(t *text) bool { return t.value == value })
		if i < 0 {
			t.Fatalf("no tick %q", value)
		}
		b := s.texts()[i].box
		return point{(b.left + b.right) / 2, (b.top + b.bottom) / 2}
	}
	for i, p := range chart.Points {
		if got, want := markerOf(t, s, p.Label), (point{centre(ticks[i][0]).x, centre(ticks[i][1]).y}); distance(got, want) > 0.01 {
			t.Errorf("%v is at %v, want %v", ticks[i], got, want)
		}
	}
	if s.find("cost (log scale)") == nil {
		t.Error("the axis does not say that it is logarithmic")
	}
}

func TestShortenedNamesStillDiffer(t *testing.T) {
	pad := strings.Repeat("x", 200)
	names := []string{pad + "a" + pad, pad + "b" + pad, pad + "b" + pad + "c" + pad, pad + "b" + pad + "d" + pad, "short"}
	fonts := newTypesetter(false)
	short := fonts.shortenAll(names, labelStyle, 120)
	if len(slices.Compact(slices.Sorted(slices.Values(short)))) != len(names) || fonts.widest(short, labelStyle) > 120 {
		t.Errorf("got %q", short)
	}
}

func TestMissingGlyphsAreSpelledOut(t *testing.T) {
	fonts := newTypesetter(false)
	fonts.fallbacks = func() []func() *sfnt.Font { return nil }
	if !slices.Equal(fonts.glyphs("日本", false), fonts.glyphs("‹65E5›‹672C›", false)) {
		t.Error("characters that no font has are not spelled by their code points")
	}
}

func TestRightToLeftText(t *testing.T) {
	for line, want := range map[string]string{"a אב גד b": "a דג בא b", "باب 12": "\ufe8f\ufe8e\ufe91 12"} {
		if got := string(visualOrder(line)); got != want {
			t.Errorf("visualOrder(%q) = %+q, want %+q", line, got, want)
		}
	}
}

func FuzzLayout(f *testing.F) {
	f.Add("name", 0.01, 0.5, 0.02, 0.6)
	f.Add("\x00日本", 0.0, 0.0, 0.0, 0.0)
	f.Add("", -1e100, 1e100, 1e-300, -5.0)
	f.Add("W", 1e-29, 1e99, 1e100, 1e-20)
	f.Add("W", 1e15, 1.0, 1e15+1, 1-1e-16)
	f.Add("x", math.Inf(1), nan, 3.0, 0.5)
	f.Fuzz(func(t *testing.T, name string, x1, y1, x2, y2 float64) {
		c := cast{names: []string{name, name + "2"}, values: fixedValues([]float64{x1, x2}, []float64{y1, y2})}
		for kind, chart := range c.charts() {
			s := newScene(SVG)
			if err := chart.draw(s); err == nil {
				checkBoxes(t, s)
			} else if !errors.Is(err, ErrEmpty) {
				t.Errorf("%s: %v", kind, err)
			}
		}
	})
}
