package trial

import (
	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// A Share is what a trial adds to the spend, in dollars. An amount that is unknown is NaN.
type Share struct {
	Agent, Judge, User float64
	// Proposer and Lost are no trial's own. A file carries them on one of its rows.
	Proposer, Lost float64
}

// OwnShare is the share of a trial that has no request in common with another.
func OwnShare(t *result.Trial) Share {
	share := Share{Judge: t.JudgeCostUSD.Float(), User: t.UserCostUSD.Float()}
	// One that was cut off before any reply does not make the whole spend unknown.
	if t.CostUSD.IsKnown() || t.StopReason != loop.StopTimeout && t.StopReason != "" {
		share.Agent = t.CostUSD.Float()
	}
	return share
}

// Add adds another share to this one.
func (s *Share) Add(other Share) {
	s.Agent += other.Agent
	s.Judge += other.Judge
	s.User += other.User
	s.Proposer += other.Proposer
	s.Lost += other.Lost
}

// Shares holds those of the trials that may have requests in common with others, so that each is counted once.
type Shares map[Cell]Share

// Of returns the share of a cell's trial.
func (s Shares) Of(c Cell, t *result.Trial) Share {
	if share, found := s[c]; found {
		return share
	}
	return OwnShare(t)
}

// SumShares totals the shares of the set's trials, and of its holdout's test.
func (s *Set) SumShares() Share {
	sum := s.SpendWithoutTrial
	if held := s.Held(); held != nil {
		sum.Add(held.SumShares())
	}
	for c, t := range s.All() {
		sum.Add(s.Shares.Of(c, t))
	}
	return sum
}
