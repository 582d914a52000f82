// Package optimize searches for better wording. At each step it either races the leader against a rival or has a
// proposer rewrite the leader, whichever promises more for the money.
//
// It sees only the choosing questions. Its path is a function of its Config and of what the World has told it, and
// never of the money left, which only ends it. So a killed search carries on, and a higher budget goes further.
package optimize

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var (
	// ErrOnlyErrors stops a search whose trials no longer tell it anything.
	ErrOnlyErrors = errors.New("its trials keep ending in error")
	// ErrCannotAfford is how a world declines to ask the proposer, which ends the search.
	ErrCannotAfford = errors.New("what is left cannot cover the proposer's worst case")
)

// Config describes the choosing questions, and what is wanted.
type Config struct {
	Questions, Repetitions int
	Baseline               int
	// Goal may be nil, for the highest quality.
	Goal *result.Goal
	Seed uint64
	// MaxProposals counts the refused ones too.
	MaxProposals int
}

// A Cell is one trial.
type Cell struct {
	Variant int
	Turn    trial.Turn
}

// An Outcome is how a trial ended.
type Outcome struct {
	// Graded is false for a trial in error, whose Quality and Cost are then ignored.
	Graded  bool
	Quality float64
	// Cost is the measurement that the goal minimises; NaN if it is unknown.
	Cost float64
	// USD is all that it cost, with its grading.
	USD float64
}

// A Field is a text that can be rewritten.
type Field struct {
	Name string
	// Local is set for a text that matters only to the trials that have to do with it, as a tool's description does.
	Local  bool
	Length int
}

// A World runs trials and asks the proposer.
type World interface {
	// Run returns once each trial has an outcome.
	Run([]Cell) error
	Outcome(Cell) Outcome
	// Propose fills in the reply to a proposal. Unless it is refused, its text becomes the next variant.
	// It returns [ErrCannotAfford] unless the worst case leaves enough for a final test at so much a pair of trials.
	Propose(p *trial.Proposal, pairUSD float64) error
	Fields(variant int) []Field
	// Concerns says, from 0 to 1, how likely a local field is to be why a trial failed.
	Concerns(c Cell, field string) float64
	// Allowed reports whether a variant meets the goal's where.
	Allowed(variant int) bool
	// Affords reports whether so much can be spent, and leave enough for a final test of trials at so much a pair.
	Affords(usd, pairUSD float64) bool
}

type search struct {
	Config
	*trial.Optimization
	world World
	// order has each repetition's questions shuffled.
	order []trial.Turn
	// inError counts the trials in error since the last that was not.
	inError int
}

// Run carries a search on to its end. Its error is the world's, or [ErrOnlyErrors].
// The trials that state has asked for must have their outcomes.
func Run(config Config, state *trial.Optimization, world World) error {
	s := &search{Config: config, Optimization: state, world: world}
	random := rand.New(rand.NewPCG(config.Seed, 0))
	for repetition := range config.Repetitions {
		for _, q := range random.Perm(config.Questions) {
			s.order = append(s.order, trial.Turn(repetition*config.Questions+q))
		}
	}
	for len(s.Asked) < s.Roots {
		s.Asked = append(s.Asked, nil)
	}
	if len(s.Leaders) == 0 {
		s.Leaders = []trial.Leader{{Variant: config.Baseline}}
	}
	s.Ended = ""
	for s.Ended == "" {
		if err := s.step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) step() error {
	b := s.believe()
	s.USD = b.usd
	s.Estimates = b.estimates()
	if cells := s.firstLook(); len(cells) > 0 {
		return s.run(b, cells)
	}
	if b.best < 0 {
		return ErrOnlyErrors
	}
	if b.choice != s.Choice() {
		s.Leaders = append(s.Leaders, trial.Leader{Variant: b.choice, USD: s.USD})
	}
	ending := s.whyNoMoreProposals(b)
	if cells, worth := s.bestRace(b); worth > s.proposalWorth(b, ending != "") {
		return s.run(b, cells)
	}
	if ending != "" {
		s.Ended = ending
		return nil
	}
	proposal, cells := s.nextProposal(b)
	if len(cells) > 0 {
		return s.run(b, cells)
	}
	return s.propose(b, proposal)
}

// firstLook lists the trials that come before any decision. A candidate is tried on the failures that it is for.
// The experiment's own variants begin with two trials, which show what the rest will cost.
func (s *search) firstLook() (cells []Cell) {
	const toPrice = 2
	for v, asked := range s.Asked {
		var turns []trial.Turn
		switch {
		case v >= s.Roots && len(asked) == 0:
			p := s.Origin(v)
			turns = p.Shown[:p.Retried]
		case len(asked) == 0:
			turns = s.order[:min(len(s.order), toPrice)]
		case v < s.Roots && len(asked) == toPrice:
			turns = s.order[toPrice:min(len(s.order), batch)]
		}
		for _, turn := range turns {
			cells = append(cells, Cell{v, turn})
		}
	}
	slices.SortStableFunc(cells, func(a, b Cell) int { return int(a.Turn - b.Turn) })
	return cells
}

func (s *search) run(b *belief, cells []Cell) error {
	const mostInError = 24
	usd := 0.0
	price := b.price(b.choice)
	for _, c := range cells {
		if !s.world.Outcome(c).Graded {
			usd += b.price(c.Variant)
		}
		price = max(price, b.price(c.Variant))
	}
	if usd > 0 && !s.world.Affords(usd, price+b.price(s.Baseline)) {
		s.Ended = trial.EndedByBudget
		return nil
	}
	for _, c := range cells {
		s.Asked[c.Variant] = append(s.Asked[c.Variant], c.Turn)
	}
	if err := s.world.Run(cells); err != nil {
		return err
	}
	s.inError += len(cells)
	if slices.ContainsFunc(cells, func(c Cell) bool { return s.world.Outcome(c).Graded }) {
		s.inError = 0
	}
	if s.inError >= mostInError {
		return ErrOnlyErrors
	}
	return nil
}

// propose asks only if there is also money to try what comes back.
func (s *search) propose(b *belief, p trial.Proposal) error {
	price := max(b.price(p.Parent), b.price(b.choice))
	if !s.world.Affords(s.proposalUSD()+float64(p.Retried+batch)*price, price+b.price(s.Baseline)) {
		s.Ended = trial.EndedByBudget
		return nil
	}
	p.AfterUSD = s.USD
	switch err := s.world.Propose(&p, price+b.price(s.Baseline)); {
	case errors.Is(err, ErrCannotAfford):
		s.Ended = trial.EndedByBudget
		return nil
	case err != nil:
		return err
	}
	if p.Refused == "" {
		p.Variant = len(s.Asked)
		s.Asked = append(s.Asked, nil)
	}
	s.Proposals = append(s.Proposals, p)
	return nil
}

// proposalUSD is the mean so far.
func (s *search) proposalUSD() (usd float64) {
	for i := range s.Proposals {
		usd += s.Proposals[i].USD / float64(len(s.Proposals))
	}
	return usd
}

// misses counts the proposals since the last that led to the best variant or to the choice.
func (s *search) misses(b *belief) int {
	for i, p := range slices.Backward(s.Proposals) {
		if b.kept(&p) {
			return len(s.Proposals) - 1 - i
		}
	}
	return len(s.Proposals)
}

func (s *search) whyNoMoreProposals(b *belief) trial.Ending {
	const (
		patience     = 12
		forEachField = 3
		mostPatience = 40
	)
	switch {
	case len(s.Proposals) >= s.MaxProposals:
		return trial.EndedByCandidates
	case s.misses(b) >= min(patience+forEachField*len(s.world.Fields(b.best)), mostPatience):
		return trial.EndedByNoProgress
	}
	return ""
}

// proposalWorth is the quality that a dollar is expected to buy, if it goes on a proposal and on trying it.
// It falls as proposals fail, so that rivals are then told apart with more care.
func (s *search) proposalWorth(b *belief, over bool) float64 {
	const (
		usualGain   = 0.03
		trialsToTry = 20
	)
	misses := s.misses(b)
	if over {
		misses = max(misses, 20)
	}
	gain := usualGain / (1 + float64(misses)/2)
	return gain / (s.proposalUSD() + trialsToTry*b.effort(b.best))
}

func (s *search) question(turn trial.Turn) int { return int(turn) % s.Questions }

func known(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
