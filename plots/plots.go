// Package plots draws the charts of an experiment as PNG, SVG or PDF.
//
// Numbers go in and a picture comes out. NaN stands for an unknown value, which
// is drawn as unknown and never as zero. All charts share one look, and are 960
// points wide (1920 pixels as a PNG). Text never overlaps other text or leaves
// the picture: names that are too long are shortened so that they still differ,
// and the caption says what had to be left out.
package plots

import (
	"errors"
	"fmt"
	"io"
)

// A Format is a kind of picture file.
type Format string

// The formats. In an SVG, each mark has a title that a browser shows on hover.
const (
	PNG Format = "png"
	SVG Format = "svg"
	PDF Format = "pdf"
)

// ErrEmpty is returned for a chart that has no known value.
var ErrEmpty = errors.New("nothing to draw")

// A Chart is a [Pareto], [Forest], [HeatMap], [Bars], [Distributions], [Trend] or [Ascent].
type Chart interface {
	draw(s *scene) error
}

// Write draws the chart to w. It writes nothing if the chart cannot be drawn.
func Write(w io.Writer, chart Chart, format Format) error {
	var write func(*scene, io.Writer) error
	switch format {
	case PNG:
		write = (*scene).writePNG
	case SVG:
		write = (*scene).writeSVG
	case PDF:
		write = (*scene).writePDF
	default:
		return fmt.Errorf("unknown chart format %q: use png, svg or pdf", format)
	}
	s := newScene(format)
	if err := chart.draw(s); err != nil {
		return err
	}
	return write(s, w)
}

// WithUSD returns the chart with its amounts of [USD] written by write, so that they read as in
// the caller's own tables. The ticks of an axis stay short, and an unknown amount stays "unknown".
func WithUSD(chart Chart, write func(usd float64) string) Chart { return usdChart{chart, write} }

type usdChart struct {
	chart Chart
	write func(float64) string
}

func (c usdChart) draw(s *scene) error {
	s.writeUSD = c.write
	return c.chart.draw(s)
}

// A Frame is the text around a chart.
type Frame struct {
	Title     string
	Subtitle  string
	Caption   string // the place for the number of trials
	Simulated bool   // marks the chart as not measured on a real model
}

// An Axis names a quantity and says how its values are written.
type Axis struct {
	Label string
	Unit  Unit
}

// A Unit says how values are written.
type Unit int

// The units.
const (
	Count        Unit = iota // 12.5k
	Share                    // 0.85 is 85%
	Points                   // a difference of shares: 0.05 is +5 pts
	USD                      // $0.0123, $1.25k; see [WithUSD]
	Milliseconds             // 1500 is 1.5 s
)

// An Estimate is a value with its interval. Bounds that are NaN, or equal, draw no bar.
type Estimate struct {
	Mean, Low, High float64
}

func (e Estimate) hasInterval() bool { return known(e.Low) && known(e.High) && e.Low < e.High }

// values returns what an axis must hold to show e.
func (e Estimate) values() []float64 {
	if e.hasInterval() {
		return []float64{e.Mean, e.Low, e.High}
	}
	return []float64{e.Mean}
}
