package text

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// Replay writes what racing, or a search, would have spent and chosen.
func Replay(w io.Writer, replay result.Replay, look Options) error {
	share := func(part float64) string { return percent(result.Known(part), 1) }
	answer := "no variant meets the goal"
	switch {
	case replay.Front != nil:
		answer = fmt.Sprintf("a front of %d", len(replay.Front))
	case replay.Winner != "":
		answer = string(replay.Winner)
	}
	verdict := fmt.Sprintf(
		"Racing reaches the full grid's answer (%s) in %s of %d shuffles, for %s of its dollars and %s of its trials.",
		answer, share(replay.Agreement), replay.Shuffles, share(replay.CostShare), share(replay.TrialShare))
	if replay.Search != nil {
		verdict = replayedSearch(replay)
	}
	if replay.Simulated {
		verdict += " These trials are simulated."
	}
	fmt.Fprintln(w, Paragraph(verdict, look))
	const listed = 10
	var rows [][]string
	for _, choice := range replay.Chosen[:min(len(replay.Chosen), listed)] {
		rows = append(rows, []string{cmp.Or(strings.Join(choice.Variants, "; "), "none"), format.Count(choice.Shuffles)})
	}
	return Grid(w, []string{"chosen", "shuffles"}, rows, look)
}
