package analysis

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// tie is how close two rates are, or two costs in proportion, when only rounding parts them.
const tie = 1e-9

// A contest is a goal and the variants that take part in it.
type contest struct {
	result.Goal
	quality, minimize measure
	label             string // of the quality
	entrants          []entrant
	// leftOut is the mean quality of each resample's winner on the questions that it left out, or NaN.
	leftOut float64
	// growth is how many times the evidence could show that the winner meets the goal, or NaN.
	growth float64
}

type entrant struct {
	*series
	// Whether the goal's where allows it: as observed, whatever the open trials are, and for some of what they could be.
	allowed, surely, possibly bool
}

// A standing is an entrant's means. A NaN rate takes it out; a NaN cost only keeps it from winning.
type standing struct{ rate, cost float64 }

func (t *study) newContest(shown []*series) (*contest, error) {
	if t.asked.goal == nil {
		return nil, nil
	}
	if t.set.Part != "" {
		t.warn("The goal is not judged, because a part of the experiment has no winner. " +
			"Run it without --variant, --question or --tag.")
		return nil, nil
	}
	c := &contest{
		Goal: *t.asked.goal, quality: t.quality, label: t.set.Quality.Label(), leftOut: math.NaN(), growth: math.NaN(),
	}
	c.Minimize = cmp.Or(c.Minimize, costUSD.String())
	var known bool
	if c.minimize, known = measureNamed(c.Minimize); !known || c.minimize == passRate {
		return nil, fmt.Errorf("goal: cannot minimize %q: use one of %s", c.Minimize, strings.Join(measureNames[1:], ", "))
	}
	for _, share := range []*float64{c.Within, c.AtLeast} {
		if share != nil && !(*share >= 0 && *share <= 1) {
			return nil, fmt.Errorf("goal: %v is not from 0 to 1: write 5%% as 0.05", *share)
		}
	}
	if c.Within == nil && c.AtLeast == nil {
		c.Within = new(0.0)
	}
	limit, err := t.compile(c.Where, "goal: where")
	if err != nil {
		return nil, err
	}
	for _, s := range shown {
		if s.Dropped != nil && !t.asked.reopened || s.Reference {
			continue
		}
		if s.Dropped != nil {
			t.warn("This run was raced for another goal, filter or prices, so the variants that it dropped may win here. " +
				"To settle it, put the goal in the file and run `sweep apply`.")
		}
		observed, err := limit.observed(s)
		if err != nil {
			return nil, err
		}
		certain, err := limit.certain(s)
		if err != nil {
			return nil, err
		}
		possibly := certain == where.True || certain == where.Unknown && limit.open(s) > 0
		c.entrants = append(c.entrants, entrant{s, observed == where.True, certain == where.True, possibly})
	}
	return c, nil
}

// standings returns the entrants' means, as means gives them for a variant and a measure.
func (c *contest) standings(cost measure, means func(*series, measure) float64) []standing {
	standings := make([]standing, len(c.entrants))
	for i, e := range c.entrants {
		standings[i] = standing{math.NaN(), means(e.series, cost)}
		if e.allowed {
			standings[i].rate = means(e.series, c.quality)
		}
	}
	return standings
}

func observedMean(s *series, m measure) float64 {
	if m == checkScore {
		return s.checkMean
	}
	return mean(s.summary, m)
}

// threshold is the quality that meets the goal, given the best one.
func (c *contest) threshold(best float64) float64 {
	needed := 0.0
	if c.Within != nil {
		needed = max(needed, best-*c.Within)
	}
	if c.AtLeast != nil {
		needed = max(needed, *c.AtLeast)
	}
	return needed
}

// pick returns the index of the winner, or -1, and the quality that it needed.
func (c *contest) pick(standings []standing) (winner int, needed float64) {
	best := math.NaN()
	for _, s := range standings {
		if s.rate > best || math.IsNaN(best) {
			best = s.rate
		}
	}
	winner = -1
	needed = c.threshold(best)
	for i, s := range standings {
		if s.rate >= needed-tie && !math.IsNaN(s.cost) && (winner < 0 || s.beats(standings[winner])) {
			winner = i
		}
	}
	return winner, needed
}

// beats reports whether s is cheaper, or as cheap and passes more.
func (s standing) beats(other standing) bool {
	if math.Abs(s.cost-other.cost) > tie*math.Abs(other.cost) {
		return s.cost < other.cost
	}
	return s.rate > other.rate+tie
}

// decide returns what came of the goal, and the winner if the open trials cannot change it.
func (t *study) decide(c *contest, shown []*series) (*result.GoalResult, result.Name) {
	standings := c.standings(c.minimize, observedMean)
	leader, needed := c.pick(standings)
	goal := &result.GoalResult{Goal: c.Goal, Description: c.describe(), Threshold: result.Known(needed)}
	var unmeasured []string
	for i, s := range standings {
		if s.rate >= needed-tie && math.IsNaN(s.cost) {
			unmeasured = append(unmeasured, c.entrants[i].Name)
		}
	}
	if len(unmeasured) > 0 {
		t.warn("%s cannot win, because its %s is unknown.", eachOf(unmeasured), c.Minimize)
	}
	if leader < 0 {
		goal.Reason = c.whyNone(standings, len(unmeasured) > 0)
		return goal, ""
	}
	goal.Leader = result.Name(c.entrants[leader].Name)
	goal.Frequency = c.entrants[leader].summary.WinnerFrequency
	t.checkCache(c, leader)
	if goal.Reason = c.doubt(standings, leader); goal.Reason != "" {
		return goal, ""
	}
	c.growth = t.afterSelection(goal, c, c.entrants[leader].series, shown)
	t.checkScores(c, c.entrants[leader].series)
	return goal, goal.Leader
}

func (c *contest) whyNone(standings []standing, unmeasured bool) string {
	open, graded, anyLeft := 0, 0, false
	for i, e := range c.entrants {
		open = open + e.open()
		graded = graded + e.graded()
		anyLeft = anyLeft || !math.IsNaN(standings[i].rate)
	}
	var reason string
	switch {
	case graded == 0:
		return "no variant that could win has a graded trial"
	case !anyLeft:
		reason = fmt.Sprintf("`%s` is true of no variant", c.Where)
	case unmeasured:
		reason = fmt.Sprintf("the %s of every variant that is good enough is unknown", c.Minimize)
	default:
		reason = "no variant passes often enough"
		if c.quality != passRate {
			reason = "no variant has a high enough " + c.label
		}
	}
	if open > 0 {
		reason += " so far"
	}
	return reason
}

// doubt says how the open trials could unseat the leader, or returns "".
func (c *contest) doubt(standings []standing, leader int) string {
	lead := c.entrants[leader]
	unsure := fmt.Sprintf("%s leads, but trials that are missing or in error could change that", lead.Name)
	if !lead.surely || lead.open() > lead.graded() {
		return unsure
	}
	low := standing{lead.ifOpenAre(c.quality, 0), standings[leader].cost}
	// The best pass rate that is sure, which a rival must come near. Its own
	// cannot bar it, as it could only do better than that.
	floor, highs := 0.0, make([]float64, len(c.entrants))
	for i, e := range c.entrants {
		highs[i] = e.ifOpenAre(c.quality, 1)
		if e.surely {
			floor = max(floor, e.ifOpenAre(c.quality, 0))
		}
	}
	if low.rate < c.threshold(floor)-tie {
		return unsure
	}
	for i, e := range c.entrants {
		if i == leader || !e.possibly {
			continue
		}
		rival := standing{highs[i], standings[i].cost}
		if e.graded() == 0 {
			rival.cost = 0 // for all that is known
		}
		ahead := rival.beats(low) || i < leader && !low.beats(rival) || c.gapsFlatter(lead.series, e.series)
		if low.rate < c.threshold(rival.rate)-tie || ahead && !math.IsNaN(rival.cost) && rival.rate >= c.threshold(floor)-tie {
			return unsure
		}
	}
	return ""
}

// gapsFlatter reports whether the leader may be the cheaper only because the two lack different trials.
func (c *contest) gapsFlatter(lead, rival *series) bool {
	if lead.open()+rival.open() == 0 {
		return false
	}
	costsMore := func(own, other view) bool {
		s := pairUp(result.ScopeQuestions, pair{own, other})
		return stat.Mean(s.x, s.weights) > stat.Mean(s.y, s.weights)*(1+tie)
	}
	own, other := lead.view(c.minimize), rival.view(c.minimize)
	return costsMore(own, other) ||
		costsMore(own.filledWith(observedMean(lead, c.minimize)), other.filledWith(observedMean(rival, c.minimize)))
}

func (s *series) ifOpenAre(quality measure, outcome float64) float64 {
	return stat.Mean(s.view(quality).filledWith(outcome).questionMeans(), nil)
}

// checkCache warns if the leader owes its place to the cache: variants that
// share a prefix read what another paid to write.
func (t *study) checkCache(c *contest, leader int) {
	if c.minimize != costUSD || math.IsNaN(observedMean(c.entrants[leader].series, uncachedUSD)) {
		return
	}
	if other, _ := c.pick(c.standings(uncachedUSD, observedMean)); other != leader {
		t.warn("Billed cost picks %s, but uncached cost picks %s. Variants can read a cache that another paid to write: "+
			`if yours will not be cached in use, set minimize = "uncached_cost_usd".`,
			c.entrants[leader].Name, c.entrants[other].Name)
	}
}

// checkScores warns if the pass rate picked a variant whose part marks are shown to be worse than another's.
func (t *study) checkScores(c *contest, winner *series) {
	if t.quality != passRate || !t.scored {
		return
	}
	best := winner
	for _, e := range c.entrants {
		if e.allowed && e.Dropped == nil && observedMean(e.series, score) > observedMean(best, score) {
			best = e.series
		}
	}
	if best == winner {
		return
	}
	d, _ := t.difference(score, match{winner, best})
	if d.P.Float()*float64(len(c.entrants)-1) < significance {
		t.warn(`The goal goes by pass and fail alone, and %s scores worse than %s (%s). Set quality = "score" to go by that.`,
			winner.Name, best.Name, signedPoints(d.Difference, rough))
	}
}

func cheapest(minimize string) string {
	switch minimize {
	case costUSD.String():
		return "the cheapest"
	case durationMS.String():
		return "the fastest"
	}
	return "the lowest " + minimize
}

func (c *contest) describe() string {
	text := cheapest(c.Minimize)
	switch {
	case c.Within == nil:
	case *c.Within > 0:
		text += " within " + points(*c.Within) + " of the best"
		if c.quality != passRate {
			text += " " + c.label
		}
	case c.quality == passRate:
		text += " of those that pass most often"
	default:
		text += " of those with the best " + c.label
	}
	if c.AtLeast != nil && c.quality == passRate {
		text += " that passes at least " + percent(*c.AtLeast)
	} else if c.AtLeast != nil {
		text += " with a " + c.label + " of at least " + percent(*c.AtLeast)
	}
	if c.Where != "" {
		text += " where `" + c.Where + "`"
	}
	return text
}
