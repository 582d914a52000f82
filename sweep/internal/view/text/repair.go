package text

import (
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// Repair says what a repair has found and, once it is done, where the damaged file is.
func Repair(r result.Repair) string {
	if len(r.Problems) == 0 {
		return "The store is sound, with " + format.Plural(r.Trials, "trial") + ". Nothing was changed."
	}
	list := func(items []string) string { return format.List(items, len(items), "and") }
	lines := []string{"Damage: " + list(r.Problems) + ".", "Sound: " + format.Plural(r.Trials, "trial") + "."}
	var lost []string
	if r.LostTrials > 0 {
		lost = append(lost, format.Plural(r.LostTrials, "trial"))
	}
	if r.LostGrades > 0 {
		lost = append(lost, format.Plural(r.LostGrades, "grade"))
	}
	if r.LostOther > 0 {
		lost = append(lost, format.Plural(r.LostOther, "other record")+" (a checkpoint, an audit or a run's document)")
	}
	if r.MayHaveLostMore {
		lost = append(lost, "whatever else was on the damaged pages, which cannot be counted")
	}
	if len(lost) == 0 {
		lost = []string{"no trial"}
	}
	lines = append(lines, "Lost: "+list(lost)+".")
	if len(r.LostRuns) > 0 {
		lines = append(lines, "No report can be made on run "+list(r.LostRuns)+". Its trials still count.")
	}
	if len(r.UncountedRuns) > 0 {
		lines = append(lines, "Some of the spend of run "+list(r.UncountedRuns)+" is lost, so budgets count too little.")
	}
	if r.DamagedFile != "" {
		lines = append(lines, "Repaired. The damaged file is kept as "+r.DamagedFile+
			". `sweep plan` shows what is to run again.")
	}
	return strings.Join(lines, "\n")
}
