package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A group is the failures that one sign accounts for.
type group struct {
	sign   sign
	trials []*observation
	passes int // examined, that show the sign too
	// borrowed says that the sign stands out only in the variant that this one is compared with.
	borrowed bool
}

// A candidate is a sign, held against the failures that are in no group yet.
type candidate struct {
	group
	precision float64 // the share of trials with the sign that fail
	lift      float64 // how many times as common it is in failures as in passes
	evidence  float64 // a likelihood-ratio statistic
	clear     bool    // the evidence is more than chance would give
}

// maxGroups bounds the work on a variant with hundreds of tags or tools.
const maxGroups = 20

// A division is the grouping of a sample, under way.
type division struct {
	*sample
	groups []group
	left   []*observation
	// passesWith counts the passes that show each sign.
	passesWith map[sign]int
	// checks is worked out once the causes that are not about checks have their groups.
	checks *checkRoles
	err    error
}

// divide returns the groups, largest first, and then what is left, if anything is.
// A symptom that is in borrowed needs no evidence, so that two variants can be counted alike.
func (s *sample) divide(borrowed []group) ([]group, error) {
	d := &division{sample: s, left: slices.Clone(s.failures), passesWith: map[sign]int{}}
	for _, o := range s.passes {
		for _, shown := range o.signs {
			d.passesWith[shown]++
		}
	}
	for _, t := range tiers {
		for len(d.groups) < maxGroups {
			candidates := d.candidates(t.kinds)
			best := slices.IndexFunc(candidates, func(c *candidate) bool {
				if hasSign(d.groups, c.sign) {
					return false
				}
				c.borrowed = !t.explains(d, c)
				return !c.borrowed || isBorrowed(c.sign, borrowed)
			})
			if best < 0 {
				break
			}
			d.take(candidates[best].group)
		}
	}
	slices.SortStableFunc(d.groups, func(a, b group) int { return len(b.trials) - len(a.trials) })
	if len(d.left) > 0 {
		d.groups = append(d.groups, group{sign: sign{kind: unexplained}, trials: d.left})
	}
	return d.groups, d.err
}

func (d *division) take(g group) {
	d.groups = append(d.groups, g)
	taken := make(map[*observation]bool, len(g.trials))
	for _, o := range g.trials {
		taken[o] = true
	}
	d.left = slices.DeleteFunc(d.left, func(o *observation) bool { return taken[o] })
}

func isBorrowed(s sign, borrowed []group) bool {
	return slices.Contains([]kind{sameAnswer, toolCalled, tagged, answerPattern}, s.kind) && hasSign(borrowed, s)
}

func hasSign(groups []group, s sign) bool {
	return slices.ContainsFunc(groups, func(g group) bool { return g.sign == s })
}

// candidates lists the signs of some kinds that the failures left show, the most telling first.
func (d *division) candidates(kinds []kind) []*candidate {
	bySign := map[sign]*candidate{}
	for _, o := range d.left {
		for _, s := range o.signs {
			if !slices.Contains(kinds, s.kind) {
				continue
			}
			if bySign[s] == nil {
				bySign[s] = &candidate{group: group{sign: s, passes: d.passesWith[s]}}
			}
			bySign[s].trials = append(bySign[s].trials, o)
		}
	}
	candidates := slices.Collect(maps.Values(bySign))
	d.weigh(candidates)
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(
			cmp.Compare(b.evidence, a.evidence), len(b.trials)-len(a.trials),
			slices.Index(kinds, a.sign.kind)-slices.Index(kinds, b.sign.kind),
			cmp.Compare(a.sign.subject, b.sign.subject), cmp.Compare(a.trials[0].cell, b.trials[0].cell))
	})
	return candidates
}

func (d *division) weigh(candidates []*candidate) {
	const (
		nearlyAlways = 0.9
		onePercent   = 6.63 // of chi-squared, with one degree of freedom
	)
	perFailure := float64(d.total.Failed) / float64(len(d.failures))
	perPass := float64(d.total.Passed) / float64(max(len(d.passes), 1))
	// Failures that some sign all but accounts for are no part of the background, or many causes would hide each other.
	accounted := map[*observation]bool{}
	tried := 1
	for _, c := range candidates {
		failing := perFailure * float64(len(c.trials))
		c.precision = failing / (failing + perPass*float64(c.passes))
		if countQuestions(c.trials) < 2 {
			continue
		}
		tried++
		if c.precision >= nearlyAlways {
			for _, o := range c.trials {
				accounted[o] = true
			}
		}
	}
	for _, c := range candidates {
		c.lift = math.Inf(1)
		if c.passes > 0 {
			c.lift = float64(len(c.trials)*len(d.passes)) / float64(c.passes*len(d.left))
		}
		background := len(d.left) - len(c.trials)
		if c.precision >= nearlyAlways && accounted[c.trials[0]] {
			background = len(d.left) - len(accounted)
		}
		// Repetitions of a question go much alike, so each one after the first counts for less.
		c.evidence = association(len(c.trials), c.passes, background, len(d.passes)-c.passes) / ((1 + d.repeats) / 2)
		c.clear = c.evidence >= onePercent+2*math.Log(float64(max(tried-1, 1)))
	}
}

// association is the G statistic of failures and passes with a sign and without, or 0 if the sign goes with passing.
func association(failsWith, passesWith, failsWithout, passesWithout int) float64 {
	if failsWith*passesWithout <= passesWith*failsWithout {
		return 0
	}
	term := func(n int) float64 { return float64(n) * math.Log(float64(max(n, 1))) }
	cells := term(failsWith) + term(passesWith) + term(failsWithout) + term(passesWithout)
	rows := term(failsWith+passesWith) + term(failsWithout+passesWithout)
	columns := term(failsWith+failsWithout) + term(passesWith+passesWithout)
	return 2 * (cells - rows - columns + term(failsWith+passesWith+failsWithout+passesWithout))
}

type counted struct {
	text  string
	count int
}

// commonest counts the items that have each text, the most first.
func commonest[T any](items []T, texts func(T) []string) []counted {
	counts := map[string]int{}
	for _, item := range items {
		own := texts(item)
		for i, text := range own {
			if slices.Index(own, text) == i {
				counts[text]++
			}
		}
	}
	var ranked []counted
	for text, count := range counts {
		ranked = append(ranked, counted{text, count})
	}
	slices.SortFunc(ranked, func(a, b counted) int { return cmp.Or(b.count-a.count, cmp.Compare(a.text, b.text)) })
	return ranked
}
