package plots

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
)

func drawn(t *testing.T, chart Chart, format Format) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, chart, format); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestPNGIsASlideWithMarkersWhereTheyWereLaidOut(t *testing.T) {
	chart := castNamed("two").charts()["pareto"]
	picture, err := png.Decode(bytes.NewReader(drawn(t, chart, PNG)))
	if err != nil {
		t.Fatal(err)
	}
	if size := picture.Bounds().Size(); size.X != 1920 || size.Y != 1080 {
		t.Errorf("size %v", size)
	}
	at := markerOf(t, layOut(t, chart, PNG), "large")
	if got := color.NRGBAModel.Convert(picture.At(int(2*at.x), int(2*at.y))); got != palette[1] {
		t.Errorf("the marker is %v, want %v", got, palette[1])
	}
}

func TestPDFTakesAnyScript(t *testing.T) {
	data := drawn(t, castNamed("awkward").charts()["pareto"], PDF)
	if !bytes.HasPrefix(data, []byte("%PDF-")) || !bytes.Contains(data, []byte("%%EOF")) {
		t.Error("not a whole PDF")
	}
}

func TestMarkupAndControlCharactersStayTextInSVG(t *testing.T) {
	for kind, chart := range castNamed("awkward").charts() {
		var text strings.Builder
		decoder := xml.NewDecoder(bytes.NewReader(drawn(t, chart, SVG)))
		for {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", kind, err)
			}
			switch token := token.(type) {
			case xml.StartElement:
				if !slices.Contains([]string{"svg", "rect", "g", "title", "path", "text"}, token.Name.Local) {
					t.Errorf("%s has an element %s", kind, token.Name.Local)
				}
			case xml.CharData:
				text.Write(token)
			}
		}
		wanted := []string{"日本語のモデル", "</text><script>alert(1)</script>", "‹001B›[31mred‹0000›‹202E›"}
		if kind == "trend" { // it draws only the first few
			wanted = wanted[:1]
		}
		for _, want := range wanted {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%s lacks the text %q", kind, want)
			}
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	var out bytes.Buffer
	for _, chart := range []Chart{Pareto{Points: []Point{{Y: Estimate{Mean: nan}}}}, Forest{}, HeatMap{}, Bars{}, Distributions{}, Trend{}} {
		if err := Write(&out, chart, PNG); !errors.Is(err, ErrEmpty) {
			t.Errorf("%T: %v", chart, err)
		}
	}
	if err := Write(&out, Pareto{}, "gif"); err == nil || !strings.Contains(err.Error(), "png, svg or pdf") {
		t.Errorf("gif: %v", err)
	}
	if out.Len() > 0 {
		t.Errorf("%d bytes were written", out.Len())
	}
}

func TestUnits(t *testing.T) {
	for _, c := range []struct {
		unit  Unit
		value float64
		want  string
	}{
		{Share, 0.8634, "86.3%"}, {Share, 0.99996, "99.996%"}, {Share, 1, "100%"},
		{Points, 0.05, "+5 pts"}, {Points, -0.123, "−12.3 pts"},
		{USD, math.Copysign(0, -1), "$0"}, {USD, 0.0000412, "$0.0000412"}, {USD, 0.5, "$0.50"}, {USD, 1250, "$1.25k"}, {USD, nan, "unknown"},
		{Milliseconds, 250, "250 ms"}, {Milliseconds, 1500, "1.5 s"}, {Count, 16628, "16.6k"},
	} {
		if got := c.unit.text(c.value); got != c.want {
			t.Errorf("%v is written %q, want %q", c.value, got, c.want)
		}
	}
}

func BenchmarkParetoPNG(b *testing.B) {
	for _, name := range []string{"sixteen", "many"} {
		chart := castNamed(name).charts()["pareto"]
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := Write(io.Discard, chart, PNG); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestWithUSDWritesEveryAmountButTheTicks(t *testing.T) {
	cost := Axis{Unit: USD}
	amount := Estimate{Mean: 1253.5, Low: 1253.5, High: 1253.5}
	for _, chart := range []Chart{
		Pareto{X: cost, Points: []Point{{Label: "a", X: amount, Y: Estimate{Mean: 1}, Winner: true}}},
		Forest{X: cost, Differences: []Difference{{Label: "a", Estimate: amount}}},
		Bars{X: cost, Parts: []string{"input"}, Bars: []Bar{{Label: "a", Values: []float64{amount.Mean}}}},
		Distributions{X: cost, Samples: []Sample{{Label: "a", Values: []float64{amount.Mean}}}},
	} {
		inFull := func(usd float64) string { return fmt.Sprintf("USD %.2f", usd) }
		svg := string(drawn(t, WithUSD(chart, inFull), SVG))
		if !strings.Contains(svg, "USD 1253.50") || strings.Contains(svg, "$1.25k</title>") {
			t.Errorf("%T does not write its amount as it was asked to", chart)
		}
		if !strings.Contains(svg, "k</text>") {
			t.Errorf("%T has no short ticks", chart)
		}
		if svg := string(drawn(t, chart, SVG)); !strings.Contains(svg, "$1.25k") {
			t.Errorf("%T on its own does not write $1.25k", chart)
		}
	}
}
