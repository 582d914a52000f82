package trialfile

import (
	"errors"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const groupColumn = "group"

// evidence holds the columns that say what a row's quality is, and which rows are one unit.
type evidence struct {
	group, checkScore, tags column
	tagsOf                  map[string][]string // by question
	groups                  map[string]string   // by question
	notGroups               bool                // the column of that name is about something else
}

// bindCheckScore finds the first column that is named for a check.
func (t *table) bindCheckScore() {
	t.checkScore = absent
	for i, name := range t.rows.Columns {
		if check := trial.Quality(name).Check(); check != "" {
			t.checkScore = column(i)
			t.draft.ScoredCheck = check
			return
		}
	}
}

// scoresOnly reports whether the file gives scores in place of passes.
func (t *table) scoresOnly() bool {
	_, scored := t.rows.Column("score")
	return scored && t.pass == absent && t.outcome == absent
}

// readQuality follows the row's numbers. Where there are only scores, full marks are a pass.
func (t *table) readQuality(row *result.Trial, cells []string) error {
	if cell := t.checkScore.of(cells); t.draft.ScoredCheck != "" && !isUnknown(cell) {
		// Somebody else's column may hold anything, and matters only if it is made the quality.
		if score, err := t.rows.Number(cell); err == nil {
			row.CheckScore = result.Known(score)
		}
	}
	if !t.scoresOnly() {
		return nil
	}
	switch score := row.Score.Float(); {
	case !row.Score.IsKnown():
	case score < 0 || score > 1:
		return errors.New("with no pass column, score must run from 0 to 1; divide it by its highest mark")
	case score == 1:
		row.Outcome = result.Pass
	default:
		row.Outcome = result.Fail
	}
	return nil
}

func (t *table) readGroup(question string, cells []string) {
	group := t.text(t.group, cells)
	if group == "" || t.notGroups {
		return
	}
	if t.groups == nil {
		t.groups = map[string]string{}
	}
	if earlier := t.groups[question]; earlier != "" && earlier != group {
		t.warn("the column group is not read, because question %q is in both %q and %q; "+
			"if it names the source that questions share, give each question one", question, earlier, group)
		t.notGroups = true
	}
	t.groups[question] = t.intern(group)
}

// restoreEvidence follows restoreSize.
func (t *table) restoreEvidence() {
	if t.scoresOnly() {
		t.draft.Quality = trial.ByScore
		t.warn("there is no pass column, so verdicts are about the score, and only a score of 1 counts as a pass")
	}
	if t.groups == nil || t.notGroups {
		return
	}
	for _, question := range t.questions.list {
		t.draft.Groups = append(t.draft.Groups, t.groups[question])
	}
	notRun := max(len(t.draft.Questions)-len(t.draft.Groups), 0)
	t.draft.Groups = append(t.draft.Groups, slices.Repeat([]string{""}, notRun)...)
}
