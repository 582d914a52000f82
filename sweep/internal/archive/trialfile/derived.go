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

// shareColumns come with it, and hold each row's [trial.Share]. The rows alone do not show which requests they have
// in common, nor whether the trial that was really run is among them.
var shareColumns = [...]string{"spent_agent_usd", "spent_judge_usd", "spent_user_usd"}

func amountsOf(share *trial.Share) [len(shareColumns)]*float64 {
	return [...]*float64{&share.Agent, &share.Judge, &share.User}
}

func (w *Writer) writeDerived(derived bool) {
	if !w.hasDerived {
		return
	}
	w.row.buf = strconv.AppendBool(w.row.next(), derived)
	for _, usd := range amountsOf(&w.share) {
		w.row.number(trial.Dollars(*usd))
	}
}

// readDerived is for the row that has just been added.
func (t *table) readDerived(cells []string) error {
	outcome, _ := outcomeOf(t.derived.of(cells))
	derived := outcome == result.Pass
	if !derived && (t.derived == absent || isUnknown(t.shares[0].of(cells))) {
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
	if !t.draft.HasUsers {
		share.User = 0
	}
	cell := trial.Cell(len(t.draft.Trials) - 1)
	t.draft.Shares[cell] = share
	if derived {
		t.draft.Derived[cell] = true
	}
	return nil
}

// checkShares says why the spend is unknown, if a column is to blame.
func (t *table) checkShares() {
	if at := slices.Index(t.shares[:], absent); at >= 0 && len(t.draft.Derived) > 0 {
		t.warn("it has derived trials and no column %s, so it cannot tell what was spent; export it again",
			shareColumns[at])
	}
}
