package plots

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A label is a text that wants a place near its marker.
type label struct {
	anchor point
	radius float64 // of the marker
	text   string
	note   string // a second line
	style  textStyle
	width  float64
	height float64

	placed bool
	box    box
}

// leader returns the line from the marker to a label at b, and whether they are far enough apart to need it.
func (l *label) leader(b box) (segment, bool) {
	end := b.grow(1).nearest(l.anchor)
	length := distance(l.anchor, end)
	share := l.radius / max(length, l.radius)
	start := point{l.anchor.x + (end.x-l.anchor.x)*share, l.anchor.y + (end.y-l.anchor.y)*share}
	return segment{start, end}, length > l.radius+6
}

type segment struct{ a, b point }

func (s segment) side(p point) float64 {
	return (s.b.x-s.a.x)*(p.y-s.a.y) - (s.b.y-s.a.y)*(p.x-s.a.x)
}

func (s segment) crosses(o segment) bool {
	return s.side(o.a)*s.side(o.b) < 0 && o.side(s.a)*o.side(s.b) < 0
}

func (s segment) enters(b box) bool {
	if !b.overlaps(box{min(s.a.x, s.b.x), min(s.a.y, s.b.y), max(s.a.x, s.b.x), max(s.a.y, s.b.y)}) {
		return false
	}
	return s.side(point{b.left, b.top})*s.side(point{b.right, b.bottom}) <= 0 ||
		s.side(point{b.right, b.top})*s.side(point{b.left, b.bottom}) <= 0
}

// A placer finds places for labels where they cover no marker and no other label.
type placer struct {
	area    box
	markers []box
	lines   []segment // better left uncovered
	bars    []segment // likewise, but they matter less
	labels  []*label  // the most important first
}

// avoid adds a marker. In a crowd, one that is all but covered by another adds nothing but work.
func (p *placer) avoid(marker box) {
	const crowd, slack = 100, 4
	covers := func(m box) bool { return m.grow(slack).holds(marker) }
	if len(p.markers) < crowd || !slices.ContainsFunc(p.markers, covers) {
		p.markers = append(p.markers, marker)
	}
}

// place gives each label its best place in turn. Since the first to choose can
// box others in, it then clears small neighbourhoods and fills them in another
// order, keeping what is better. A label that has no room stays unplaced.
func (p *placer) place() {
	for _, l := range p.labels {
		p.move(l)
	}
	const attempts, neighbours = 8, 4 // for each label
	random := rand.New(rand.NewPCG(1, 1))
	least := p.total()
	for i := range attempts * len(p.labels) {
		centre := p.labels[i%len(p.labels)]
		if !centre.placed && i >= len(p.labels) || centre.placed && p.cost(centre, centre.box) < 10 {
			continue
		}
		group := slices.SortedStableFunc(slices.Values(p.labels), func(a, b *label) int {
			return cmp.Compare(distance(a.anchor, centre.anchor), distance(b.anchor, centre.anchor))
		})
		group = group[:min(len(group), 2*neighbours)]
		random.Shuffle(len(group), func(a, b int) { group[a], group[b] = group[b], group[a] })
		group = slices.DeleteFunc(group[:min(len(group), neighbours)], func(l *label) bool { return l == centre })
		least = p.refill(slices.Insert(group, random.IntN(2)*len(group)/2, centre), least)
	}
}

// refill places a group anew if that brings the total cost below least, and returns the total.
func (p *placer) refill(group []*label, least float64) float64 {
	var before []label
	for _, l := range group {
		before = append(before, *l)
		l.placed = false
	}
	for _, l := range group {
		p.move(l)
	}
	if total := p.total(); total < least {
		return total
	}
	for i, l := range group {
		*l = before[i]
	}
	return least
}

func (p *placer) total() float64 {
	total := 0.0
	for _, l := range p.labels {
		if l.placed {
			total += p.cost(l, l.box)
		} else {
			total += 1000 + when(l.note != "", 1e6)
		}
	}
	return total
}

// move puts a label in its best place.
func (p *placer) move(l *label) {
	l.placed = false
	best := math.Inf(1)
	const directions = 24
	for _, gap := range []float64{2, 11, 18, 27, 38, 52, 70, 92, 120} {
		if gap*distanceCost >= best {
			break
		}
		for i := range directions {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / directions)
			// The side of the label that faces the marker touches a circle around it.
			x := l.anchor.x + cos*(l.radius+gap) + min(max(cos*4, -1), 1)*l.width/2
			y := l.anchor.y + sin*(l.radius+gap) + min(max(sin*2, -1), 1)*l.height/2
			b := box{x - l.width/2, y - l.height/2, x + l.width/2, y + l.height/2}
			if cost := p.cost(l, b) + (1-cos)/2; cost < best {
				best = cost
				l.box = b
				l.placed = true
			}
		}
	}
}

const distanceCost = 0.6 // for each point between a marker and its label

// cost weighs all that is wrong with a place.
func (p *placer) cost(l *label, b box) float64 {
	if !p.area.holds(b) || slices.ContainsFunc(p.markers, b.overlaps) {
		return math.Inf(1)
	}
	leader, led := l.leader(b)
	// A level or upright leader would be lost in the marker's own interval bars.
	cost := distanceCost*distance(leader.a, leader.b) +
		when(led && min(math.Abs(leader.a.x-leader.b.x), math.Abs(leader.a.y-leader.b.y)) < 3, 30)
	for _, other := range p.labels {
		if !other.placed || other == l {
			continue
		}
		if other.box.grow(2).overlaps(b) {
			return math.Inf(1)
		}
		otherLeader, otherLed := other.leader(other.box)
		cost += when(led && leader.enters(other.box.grow(1)), 150) +
			when(otherLed && otherLeader.enters(b.grow(1)), 150) +
			when(led && otherLed && leader.crosses(otherLeader), 40)
	}
	for _, m := range p.markers {
		if !m.grow(-3).overlaps(around(l.anchor, 0.1)) {
			// A label next to another marker could be taken for that one's, above all without a leader.
			cost += when(led && leader.enters(m.grow(-1)), 50) + when(m.overlaps(b.grow(9)), 25+when(!led, 15))
		}
	}
	for _, line := range p.lines {
		cost += when(line.enters(b), 45)
	}
	for _, bar := range p.bars {
		cost += when(bar.enters(b.grow(1)), 7)
	}
	return cost
}

func when(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}

func (s *scene) drawLabels(labels []*label) {
	for _, l := range labels {
		if leader, led := l.leader(l.box); l.placed && led {
			s.line(muted, 0.6, leader.a, leader.b)
		}
	}
	for _, l := range labels {
		if !l.placed {
			continue
		}
		s.fill(fade(paper, 0.8), l.box.corners())
		at := point{l.box.left, l.box.top + l.style.height()/2}
		align := alignStart
		if l.box.right < l.anchor.x {
			at.x = l.box.right
			align = alignEnd
		}
		s.write(l.text, l.style, at, align)
		if l.note != "" {
			s.write(l.note, captionStyle, point{at.x, l.box.bottom - captionStyle.height()/2}, align)
		}
	}
}
