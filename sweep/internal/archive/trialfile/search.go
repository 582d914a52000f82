package trialfile

import (
	"fmt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// searchColumn says what a search made of each row's variant, so that a reader does not take its trials for a fair sample.
const searchColumn = "search_status"

const (
	searchLeader     = "leader"
	searchFinalist   = "finalist"
	searchDropped    = "dropped"
	searchUnfinished = "unfinished"
)

func (w *Writer) writeSearch(variant string) {
	switch {
	case w.search == nil:
	case !w.search.Finished:
		w.row.text(searchUnfinished)
	case variant == w.search.Leader:
		w.row.text(searchLeader)
	case w.Dropped[variant] != nil:
		w.row.text(searchDropped)
	default:
		w.row.text(searchFinalist)
	}
}

// readSearch follows the other marks.
func (t *table) readSearch(variant *trial.Series, cells []string) error {
	status := t.text(t.search, cells)
	if isUnknown(status) {
		return nil
	}
	if t.draft.Search == nil {
		t.draft.Search = &trial.Searched{Finished: true}
	}
	switch status {
	case searchLeader:
		t.draft.Search.Leader = variant.Name
	case searchUnfinished:
		t.draft.Search.Finished = false
	case searchDropped:
		if variant.Dropped != nil {
			variant.Dropped = trial.PassedOver(variant.Dropped.After)
		}
	case searchFinalist:
	default:
		return fmt.Errorf("%s is %.40q; write leader, finalist, dropped or unfinished, or remove the column",
			searchColumn, status)
	}
	return nil
}
