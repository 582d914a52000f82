package archive

import (
	"fmt"
	"math"
	"time"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	// A cluster is a stretch in which trials fail at about this rate, by less than this chance in the whole report.
	clusterRate   = 0.9
	clusterChance = 0.001

	leastBesideTools = 5
	maxDoubts        = 3 // of each kind
)

// isErring leaves out the calls that never reached a server.
func isErring(use trial.ToolUse) bool { return use.Errors > 0 && use.Attempts >= use.Calls }

// doubtfulFailures warns of failures that are scored as the agent's, but look like something else's.
func (g *Grid) doubtfulFailures() []string {
	// Questions are shuffled, so in this order only what changes with time can bring failures together.
	graded := make([][]trial.Cell, len(g.Variants))
	for _, c := range g.Interleaved() {
		if v, _, _ := g.Split(c); g.cells[c].state == Done && g.sharesWith[v] == v {
			graded[v] = append(graded[v], c)
		}
	}
	var warnings []string
	for _, doubt := range []func([]trial.Cell) string{g.clusterIn, g.failuresBesideTools} {
		found := 0
		for v, cells := range graded {
			if text := doubt(cells); text != "" && found < maxDoubts {
				warnings = append(warnings, g.Variants[v].Name+": "+text)
				found++
			}
		}
	}
	return warnings
}

func (g *Grid) failures(cells []trial.Cell) (failed int) {
	for _, c := range cells {
		if g.trials[c].Outcome == result.Fail {
			failed++
		}
	}
	return failed
}

// clusterIn finds the stretch that is likeliest to have failed at clusterRate, by Page's cumulative sum.
func (g *Grid) clusterIn(cells []trial.Cell) string {
	failed := g.failures(cells)
	rate := float64(failed) / float64(len(cells))
	if failed == 0 || rate >= clusterRate {
		return ""
	}
	forFailure := math.Log(clusterRate / rate)
	forPass := math.Log((1 - clusterRate) / (1 - rate))
	var (
		cluster   []trial.Cell
		sum, best float64
		from      int
	)
	for i, c := range cells {
		if sum <= 0 {
			sum = 0
			from = i
		}
		if g.trials[c].Outcome == result.Fail {
			sum += forFailure
		} else {
			sum += forPass
		}
		if sum > best {
			best = sum
			cluster = cells[from : i+1]
		}
	}
	if best < math.Log(float64(len(g.cells))/clusterChance) {
		return ""
	}
	within := g.failures(cluster)
	return fmt.Sprintf("its failures cluster in time: %s of %s trials in a row failed, from %s, "+
		"and %s of the other %s. "+
		"If a model or server was in trouble then, they are not the agent's, and `sweep apply --retry` runs them again.",
		format.Count(within), format.Count(len(cluster)),
		time.Unix(g.trials[cluster[0]].Finished, 0).UTC().Format("2006-01-02 15:04:05 UTC"),
		format.Count(failed-within), format.Count(len(cells)-len(cluster)))
}

// failuresBesideTools speaks up if tools' errors come with most failures, and with few passes.
func (g *Grid) failuresBesideTools(cells []trial.Cell) string {
	var erring []trial.Cell
	for _, c := range cells {
		if g.cells[c].toolErred {
			erring = append(erring, c)
		}
	}
	failed, beside := g.failures(cells), g.failures(erring)
	if beside < leastBesideTools || 2*beside <= failed || 4*beside < 3*len(erring) {
		return ""
	}
	return fmt.Sprintf("%s of its %s came after a tool gave an error. If the tool was broken, and not misused, "+
		"they are not the agent's; `sweep show` has the calls.", format.Count(beside), format.Plural(failed, "failure"))
}
