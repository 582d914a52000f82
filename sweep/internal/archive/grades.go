package archive

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

type grade struct {
	sequence  uint64 // 0 if there is none
	score     float64
	judgeCost float64
	passed    bool
	broke     bool
	copied    bool
	caveat    trial.Caveat
	version   uint8 // of the check that gave it
	// corrected is set where there is none because an earlier version's no longer counts.
	corrected bool
}

func (g *Grid) gradesAt(c trial.Cell) (first int, checks []trial.Check) {
	v, q, r := g.Split(c)
	return (v*g.Repetitions+r)*g.gradeWidth + g.gradeStart[q], g.Questions[q].Checks
}

// gradesOf returns a cell's grades, one for each check.
func (g *Grid) gradesOf(c trial.Cell) ([]grade, []trial.Check) {
	first, checks := g.gradesAt(c)
	return g.grades[first : first+len(checks)], checks
}

func (g *Grid) setGrades(c trial.Cell, entry *store.Entry) {
	v, _, _ := g.Split(c)
	first, checks := g.gradesAt(c)
	for s := range entry.Grades {
		stored := &entry.Grades[s]
		for i := range checks {
			version := checks[i].Version
			for version >= 0 && g.Variants[v].GradeKeyAt(&checks[i], version) != stored.Check {
				version--
			}
			switch {
			case version < 0:
			case version < checks[i].Version && !g.earlierGradeStands(c, i):
				g.grades[first+i].corrected = g.grades[first+i].sequence == 0
			default:
				g.noteJudge(v, &checks[i], stored)
				g.warnOfJudgesExtras(v, &checks[i], stored)
				g.setGrade(first+i, &checks[i], stored)
				g.grades[first+i].sequence = entry.Sequence
				g.grades[first+i].version = uint8(version)
			}
		}
	}
}

func (g *Grid) setGrade(place int, check *trial.Check, stored *trial.Grade) {
	next := grade{
		score:  stored.Score,
		passed: stored.Outcome == result.Pass,
		broke:  stored.Outcome == result.Error,
		caveat: stored.Caveat,
		copied: stored.Copied,
	}
	if check.Judge > 0 && len(stored.Requests) > 0 {
		next.judgeCost = trial.CostOf(g.Judges[check.Judge-1].Price, stored.Requests)
	}
	g.grades[place] = next
	if next.broke {
		g.mu.Lock()
		g.gradeErrors[place] = "check " + check.Label + ": " + stored.Error
		g.mu.Unlock()
	}
}

// earlierGradeStands reports whether a grade from before a correction still counts. Only running
// a command tells whether its grade changes, so that is done wherever the files that it saw cannot be gone.
func (g *Grid) earlierGradeStands(c trial.Cell, place int) bool {
	v, q, _ := g.Split(c)
	if check := &g.Questions[q].Checks[place]; check.SeesRecord {
		return !check.RowChanged && g.Variants[v].HasEndState()
	}
	return !slices.Contains(g.Corrections[c], place)
}

// An EarlierGrade is one that stands from before a correction.
type EarlierGrade struct {
	Check   int // in its question's
	Outcome result.Outcome
	Score   float64
	Caveat  trial.Caveat
}

// EarlierGrades lists those of a cell.
func (g *Grid) EarlierGrades(c trial.Cell) []EarlierGrade {
	grades, checks := g.gradesOf(c)
	var earlier []EarlierGrade
	for i, grade := range grades {
		if grade.sequence != 0 && int(grade.version) < checks[i].Version {
			earlier = append(earlier, EarlierGrade{i, grade.outcome(), grade.score, grade.caveat})
		}
	}
	return earlier
}

// Withdraw takes back an [EarlierGrade] that a correction changes, and notes that in the manifest.
func (g *Grid) Withdraw(c trial.Cell, check int) {
	if g.Corrections == nil {
		g.Corrections = map[trial.Cell][]int{}
	}
	g.Corrections[c] = append(g.Corrections[c], check)
	grades, _ := g.gradesOf(c)
	grades[check] = grade{corrected: true}
	g.decide(c)
}

// Corrected lists the checks of a cell that are to be asked again because they were corrected.
func (g *Grid) Corrected(c trial.Cell) []int {
	grades, _ := g.gradesOf(c)
	return slices.DeleteFunc(g.Unasked(c), func(i int) bool { return !grades[i].corrected })
}

// HasBrokenCheck reports whether a check of a cell's trial gave an error.
func (g *Grid) HasBrokenCheck(c trial.Cell) bool {
	grades, _ := g.gradesOf(c)
	return slices.ContainsFunc(grades, func(grade grade) bool { return grade.broke })
}

// Unasked lists the checks of a cell's question that have given no verdict on its trial.
// One that broke is left out if the trial passed or failed without it, and would have to run again for it.
func (g *Grid) Unasked(c trial.Cell) []int {
	v, _, _ := g.Split(c)
	grades, checks := g.gradesOf(c)
	settled := g.trials[c].Outcome == result.Pass || g.trials[c].Outcome == result.Fail
	var unasked []int
	for i, grade := range grades {
		notWorthANewTrial := settled && checks[i].SeesRecord && g.Variants[v].IsIsolated()
		if grade.sequence == 0 || grade.broke && !notWorthANewTrial {
			unasked = append(unasked, i)
		}
	}
	return unasked
}

// decide works out a trial's outcome from its grades.
func (g *Grid) decide(c trial.Cell) {
	t := &g.trials[c]
	cell := &g.cells[c]
	t.JudgeCostUSD = result.Known(0)
	if cell.state == Errored {
		t.Outcome = result.Error
		return
	}
	if t.StopReason.Short() {
		t.Outcome = result.Fail
		t.Score = result.Known(0)
		cell.state = Done
		return
	}
	sum := addUp(g.gradesOf(c))
	t.JudgeCostUSD = trial.Dollars(sum.judgeCost)
	t.Outcome = sum.outcome()
	t.Score = sum.score()
	t.Error = ""
	if t.Outcome == result.Error {
		t.Error = g.gradeError(c)
	}
	cell.state = Done
	if sum.unasked || sum.broke && len(g.Unasked(c)) > 0 {
		cell.state = Ungraded
	}
}

// gradeError is the error of a cell's last broken check.
func (g *Grid) gradeError(c trial.Cell) string {
	first, checks := g.gradesAt(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	for place := first + len(checks) - 1; place >= first; place-- {
		if g.grades[place].broke {
			return g.gradeErrors[place]
		}
	}
	return ""
}

// A gradeSum is what a trial's grades come to.
type gradeSum struct {
	marks, weight, judgeCost float64

	unasked       bool
	failed        bool // a required check did
	broke         bool
	requiredBroke bool
	weightedBroke bool
}

func addUp(grades []grade, checks []trial.Check) gradeSum {
	var sum gradeSum
	for i, grade := range grades {
		check := &checks[i]
		sum.judgeCost += grade.judgeCost
		sum.weight += check.Share()
		switch {
		case grade.sequence == 0:
			sum.unasked = true
		case grade.broke:
			sum.broke = true
			sum.requiredBroke = sum.requiredBroke || !check.Optional
			sum.weightedBroke = sum.weightedBroke || check.Share() > 0
		default:
			sum.marks += check.Share() * grade.score
			sum.failed = sum.failed || !grade.passed && !check.Optional
		}
	}
	return sum
}

// outcome is empty while a check is still to be asked, or a run that was cut short would show its failures alone.
func (s gradeSum) outcome() result.Outcome {
	switch {
	case s.requiredBroke && !s.failed:
		return result.Error
	case s.unasked:
		return ""
	case s.failed:
		return result.Fail
	}
	return result.Pass
}

// score counts a broken check of a failed trial as 0, since leaving the trial out would flatter the agent.
func (s gradeSum) score() result.Number {
	switch outcome := s.outcome(); {
	case outcome != result.Fail && (outcome != result.Pass || s.weightedBroke):
		return result.Number{}
	case s.weight > 0:
		return result.Known(s.marks / s.weight)
	case s.failed:
		return result.Known(0)
	}
	return result.Known(1)
}
