package trialfile

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// derivedColumn marks the trials that were taken from one at higher limits.
const derivedColumn = "derived"

// shareColumns hold each row's [trial.Share], where the rows' own costs do not add up to the spend: because rows
// have requests in common, or because something was paid for that has no row. That is added to the first row.
var shareColumns = [...]string{
	"spent_agent_usd", "spent_judge_usd", "spent_user_usd", "spent_proposer_usd", "spent_lost_usd",
}

func amountsOf(share *trial.Share) [len(shareColumns)]*float64 {
	return [...]*float64{&share.Agent, &share.Judge, &share.User, &share.Proposer, &share.Lost}
}

// markSpend decides on the columns.
func (w *Writer) markSpend(set *trial.Set) {
	w.hasDerived = len(set.Derived) > 0
	w.withoutRow = set.SpendWithoutTrial
	w.hasShares = set.Shares != nil || w.withoutRow != trial.Share{} || set.Optimization != nil
}

func (w *Writer) writeSpend(derived bool) {
	if w.hasDerived {
		w.row.buf = strconv.AppendBool(w.row.next(), derived)
	}
	if !w.hasShares {
		return
	}
	w.share.Add(w.withoutRow)
	w.withoutRow = trial.Share{}
	for _, usd := range amountsOf(&w.share) {
		w.row.number(trial.Dollars(*usd))
	}
}

// readSpend is for the row that has just been added.
func (t *table) readSpend(cells []string) error {
	outcome, _ := outcomeOf(t.derived.of(cells))
	derived := outcome == result.Pass
	isFilled := func(c column) bool { return c != absent && !isUnknown(c.of(cells)) }
	if !derived && !slices.ContainsFunc(t.shares[:], isFilled) {
		return nil
	}
	if t.draft.Shares == nil {
		t.draft.Derived = map[trial.Cell]bool{}
		t.draft.Shares = trial.Shares{}
	}
	var share trial.Share
	for i, usd := range amountsOf(&share) {
		amount, err := t.measurement(t.shares[i].of(cells), shareColumns[i])
		if err != nil {
			return fmt.Errorf("%s: %w", shareColumns[i], err)
		}
		*usd = amount.Float()
	}
	cell := trial.Cell(len(t.draft.Trials) - 1)
	t.draft.Shares[cell] = share
	if derived {
		t.draft.Derived[cell] = true
	}
	return nil
}

// checkShares says why the spend is unknown or too low, if a column is to blame.
func (t *table) checkShares() {
	switch at := slices.Index(t.shares[:], absent); {
	case at < 0:
	case t.draft.Shares != nil:
		t.warn("it has no column %s, so it cannot tell what was spent in all; export it again", shareColumns[at])
	case t.draft.Optimized:
		t.warn("it has no column spent_proposer_usd, so the spend leaves out the proposer; export it again")
	}
}
