package plots

import (
	"image/color"
	"math"
)

// Lengths are in points.
const (
	pageWidth   = 960.0
	slideHeight = 540.0
	margin      = 36.0
)

var (
	paper = rgb(0xffffff)
	ink   = rgb(0x1b2430)
	muted = rgb(0x5b6675)
	faint = rgb(0x9aa4b2)
	rule  = rgb(0xe4e8ee)
	wash  = rgb(0xf4f6f9)

	// The colours of Okabe and Ito, then three of Paul Tol's: all stay apart for colour-blind readers.
	blue      = rgb(0x0072b2)
	orange    = rgb(0xe69f00)
	green     = rgb(0x009e73)
	vermilion = rgb(0xd55e00)
	palette   = []color.NRGBA{
		blue, orange, green, rgb(0xcc79a7), rgb(0x56b4e9), vermilion, rgb(0x999933), rgb(0x882255), rgb(0x332288),
	}
)

var (
	titleStyle    = textStyle{size: 21, bold: true, color: ink}
	subtitleStyle = textStyle{size: 13, color: muted}
	labelStyle    = textStyle{size: 11.5, color: ink}
	strongStyle   = textStyle{size: 11.5, bold: true, color: ink}
	quietStyle    = textStyle{size: 11, color: muted}
	axisStyle     = textStyle{size: 12, color: ink}
	captionStyle  = textStyle{size: 10, color: muted}
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

func fade(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

// seriesColor is grey beyond the palette, since a repeated colour would mislead.
func seriesColor(i int) color.NRGBA {
	if i < 0 || i >= len(palette) {
		return faint
	}
	return palette[i]
}

// shapes are the outlines of markers, of about equal area at radius 1.
var shapes = []func(at point, r float64) []point{
	circle,
	func(at point, r float64) []point { return star(at, 4, 1.25*r, 1.25*r, math.Pi/4) },
	func(at point, r float64) []point { return star(at, 3, 1.45*r, 1.45*r, 0) },
	func(at point, r float64) []point { return star(at, 4, 1.3*r, 1.3*r, 0) },
	func(at point, r float64) []point { return star(at, 3, 1.45*r, 1.45*r, math.Pi) },
	func(at point, r float64) []point { return star(at, 10, 1.5*r, 0.7*r, 0) },
}

func circle(at point, r float64) []point { return star(at, 24, r, r, 0) }

// star returns corners that lie in turn on two circles.
func star(at point, corners int, outer, inner, turn float64) []point {
	points := make([]point, corners)
	for i := range points {
		r := outer
		if i%2 == 1 {
			r = inner
		}
		sin, cos := math.Sincos(turn + 2*math.Pi*float64(i)/float64(corners))
		points[i] = point{at.x + r*sin, at.y - r*cos}
	}
	return points
}
