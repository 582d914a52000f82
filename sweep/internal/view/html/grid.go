package html

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A grid holds the outcomes of the worst questions, or of all where they fit.
type grid struct {
	Total     int        `json:"total"`
	Questions []string   `json:"questions"`
	Tags      [][]string `json:"tags,omitempty"` // by row
	// A row has a cell for each variant, joined by commas. A cell lists repetitions, each with the
	// initial of its outcome and, if something failed, an index into Endings: "1p2f(0)3e".
	Rows    []string `json:"rows"`
	Endings []ending `json:"endings"`

	questions []int // each row's place in the set
	entries   []entry
	endings   map[string]int
}

// An ending is why a trial stopped, and the checks that it failed.
type ending struct {
	Stop   string   `json:"stop,omitempty"`
	Failed []string `json:"failed,omitempty"`
}

// An entry is a trial's place in the grid. Entries are in order of row, column and repetition.
type entry struct {
	row, column int32
	cell        trial.Cell
	passed      bool
}

func newGrid(set *trial.Set, report *result.Experiment, room int) grid {
	g := grid{Questions: []string{}, Rows: []string{}, Endings: []ending{}, endings: map[string]int{}}
	if set == nil {
		return g
	}
	g.Total = len(set.Questions)
	var (
		columns []*trial.Series
		cells   []trial.Cell
		text    []byte
	)
	for _, v := range report.Variants {
		columns = append(columns, set.Variant(v.Name))
	}
	byRepetition := func(a, b trial.Cell) int { return cmp.Compare(set.Trials[a].Repetition, set.Trials[b].Repetition) }
	for row, q := range set.WorstFirst() {
		entries := len(g.entries)
		endings := len(g.Endings)
		text = text[:0]
		for column, series := range columns {
			if column > 0 {
				text = append(text, ',')
			}
			cells = append(cells[:0], series.Of(q)...)
			slices.SortFunc(cells, byRepetition)
			for _, cell := range cells {
				text = g.appendTrial(text, set, cell)
				passed := set.Trials[cell].Outcome == result.Pass
				g.entries = append(g.entries, entry{int32(row), int32(column), cell, passed})
			}
		}
		room -= len(text) + encodedSize(set.Questions[q]) + len(`"",,`)
		for _, added := range g.Endings[endings:] {
			room -= encodedSize(added)
		}
		var tags []string
		if q < len(set.Tags) {
			tags = set.Tags[q]
			room -= encodedSize(tags)
		}
		if room < 0 {
			g.entries = g.entries[:entries]
			g.Endings = g.Endings[:endings]
			break
		}
		if len(set.Tags) > 0 {
			g.Tags = append(g.Tags, tags)
		}
		g.questions = append(g.questions, q)
		g.Questions = append(g.Questions, set.Questions[q])
		g.Rows = append(g.Rows, string(text))
	}
	return g
}

func (g *grid) appendTrial(text []byte, set *trial.Set, cell trial.Cell) []byte {
	t := &set.Trials[cell]
	text = append(strconv.AppendInt(text, int64(t.Repetition), 10), t.Outcome[0])
	if !trial.IsGraded(t) {
		return text
	}
	end := ending{Stop: string(t.StopReason)}
	if set.Grades != nil {
		set.Grades(cell, func(check string, outcome result.Outcome, _ float64) {
			if outcome == result.Fail {
				end.Failed = append(end.Failed, check)
			}
		})
	}
	if len(end.Failed) == 0 && (t.Outcome == result.Pass || end.Stop == "") {
		return text
	}
	key := end.Stop + "\x00" + strings.Join(end.Failed, "\x00")
	if _, seen := g.endings[key]; !seen {
		g.endings[key] = len(g.Endings)
		g.Endings = append(g.Endings, end)
	}
	return append(strconv.AppendInt(append(text, '('), int64(g.endings[key]), 10), ')')
}
