package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/result"
)

// A tier is some kinds of sign that rank alike, with the test of whether one explains anything.
type tier struct {
	kinds    []kind
	explains func(*division, *candidate) bool
}

// tiers run from causes to symptoms.
var tiers = []tier{
	{[]kind{formatOnly}, always},
	{[]kind{toolNotShown}, isMissed},
	{[]kind{unknownTool, toolError}, goesWithFailure},
	{[]kind{resultCut}, goesWithFailure},
	{[]kind{repeatedCalls}, isLooping},
	{[]kind{stopped}, always},
	{[]kind{toolNotCalled}, isMissed},
	{[]kind{emptyAnswer}, goesWithFailure},
	{[]kind{sameAnswer}, isStockAnswer},
	{[]kind{noCalls}, goesWithFailure},
	{[]kind{failedCheck}, failsWithoutMainCheck},
	{[]kind{toolCalled, tagged}, standsOut},
	{[]kind{answerPattern}, standsOut},
	{[]kind{failedCheck}, isSpecificCheck},
	{[]kind{neverPassed}, hasNoOtherCause},
}

func always(*division, *candidate) bool { return true }

// standsOut is the test of a sign that is harmless in itself.
func standsOut(_ *division, c *candidate) bool {
	return c.clear && c.lift >= 1.5 && countQuestions(c.trials) > 1
}

// goesWithFailure is the test of a sign that is a fault in itself, and so needs less evidence.
func goesWithFailure(d *division, c *candidate) bool {
	return c.lift >= 3 && c.precision >= 0.5 || standsOut(d, c)
}

// isMissed allows for an agent that lacks a tool on every question, and guesses a few.
func isMissed(d *division, c *candidate) bool { return c.precision >= 0.75 || goesWithFailure(d, c) }

// isLooping keeps the trials that make the same call twice, since a task may well need one tool many times.
// Only a transcript shows that, so of very many trials a few are read, and stand for all.
func isLooping(d *division, c *candidate) bool {
	if !goesWithFailure(d, c) {
		return false
	}
	readsAll := len(c.trials) <= d.limits.Trials/transcriptCost
	wanted := d.limits.Transcripts
	if readsAll {
		wanted = len(c.trials)
	}
	records, err := d.read(c.trials, wanted)
	d.err = cmp.Or(d.err, err)
	differs := func(record *result.Record) bool { return !repeatsACall(record, c.sign.subject) }
	if !readsAll || len(records) < len(c.trials) {
		return len(records) > 0 && !slices.ContainsFunc(records, differs)
	}
	return c.narrow(func(i int) bool { return !differs(records[i]) })
}

// hasNoOtherCause leaves out the questions whose other failures are explained, since that is why they never pass.
func hasNoOtherCause(d *division, c *candidate) bool {
	explained := map[int]bool{}
	for _, g := range d.groups {
		for _, o := range g.trials {
			explained[o.question] = true
		}
	}
	return c.narrow(func(i int) bool { return !explained[c.trials[i].question] })
}

// narrow keeps some of a candidate's trials, by their places, and reports whether any is left.
func (c *candidate) narrow(keep func(int) bool) bool {
	var kept []*observation
	for i, o := range c.trials {
		if keep(i) {
			kept = append(kept, o)
		}
	}
	c.trials = kept
	return len(kept) > 0
}

func repeatsACall(record *result.Record, tool string) bool {
	seen := map[string]bool{}
	for _, step := range record.Steps {
		if step.Call == nil || toolName(step.Call) != tool {
			continue
		}
		if seen[string(step.Call.Arguments)] {
			return true
		}
		seen[string(step.Call.Arguments)] = true
	}
	return false
}

// isStockAnswer tells one answer to many questions from wrong values that happen to be equal.
func isStockAnswer(d *division, c *candidate) bool {
	questions := countQuestions(c.trials)
	isPhrase := strings.Contains(c.sign.subject, " ") && !hasDigit(c.sign.subject)
	if isPhrase && questions > 1 && c.passes == 0 {
		return true
	}
	isMost := 2*len(c.trials) > len(d.failures) && 2*len(c.trials)+2*c.passes > len(d.failures)+len(d.passes)
	return questions > 2 && (isMost && c.precision >= 0.5 || standsOut(d, c))
}

// checkRoles tell the check that asks whether an answer is right from those that ask something narrower.
type checkRoles struct {
	main string
	// general says that failing main means no more than failing: it is the only check, or the other causes all fail it.
	general bool
}

func (d *division) checkRoles() *checkRoles {
	if d.checks != nil {
		return d.checks
	}
	var explained []*observation
	for _, g := range d.groups {
		if g.sign.kind != formatOnly {
			explained = append(explained, g.trials...)
		}
	}
	checksOf := func(o *observation) []string { return o.checks }
	ranked := commonest(explained, checksOf)
	d.checks = &checkRoles{general: len(ranked) == 1 || len(ranked) > 1 && ranked[0].count > ranked[1].count}
	if !d.checks.general {
		ranked = commonest(d.failures, checksOf)
		d.checks.general = !d.hasSeveralChecks()
	}
	if len(ranked) > 0 {
		d.checks.main = ranked[0].text
	}
	return d.checks
}

func (d *division) hasSeveralChecks() bool {
	labels := map[string]bool{}
	for _, o := range slices.Concat(d.failures, d.passes) {
		if d.set.Grades != nil && d.hasTranscripts(o.variant) {
			d.set.Grades(o.cell, func(check string, _ result.Outcome, _ float64) { labels[check] = true })
		}
	}
	return len(labels) > 1
}

// failsWithoutMainCheck takes a check that mostly fails answers which are otherwise right.
func failsWithoutMainCheck(d *division, c *candidate) bool {
	main := d.checkRoles().main
	alone := 0
	for _, o := range c.trials {
		if !slices.Contains(o.checks, main) {
			alone++
		}
	}
	return 2*alone > len(c.trials)
}

func isSpecificCheck(d *division, c *candidate) bool {
	roles := d.checkRoles()
	return c.sign.subject != roles.main || !roles.general
}
