package config

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/sweep/sweep/sweep/internal/format"
)

// The limits on all the files that are read together, since a plan holds every experiment at once.
const (
	maxVariants    = 50_000
	maxQuestions   = 500_000
	maxChecks      = 1_000_000 // of all those questions
	maxTrials      = 2_000_000
	maxGrades      = 10_000_000 // a trial has one for each check
	maxLoadedBytes = 512 << 20  // of the values of all attributes, for all rows
)

// A total is a count that many blocks add to.
type total struct{ sum float64 }

type totals struct {
	variants, questions, checks, trials, grades, plannedChecks, bytes total
}

// add reports whether the sum is within the limit. It calls refuse only for the amount that takes it beyond.
func (t *total) add(amount, limit float64, refuse func(sum float64)) bool {
	if t.sum > limit {
		return false
	}
	t.sum += amount
	if t.sum > limit {
		refuse(t.sum)
	}
	return t.sum <= limit
}

// admitQuestion counts a question and its checks, before they are built.
func (l *loader) admitQuestion(b *block, checks int) bool {
	refuse := func(what string, limit int) func(float64) {
		return func(float64) {
			b.fail("Too many "+what, fmt.Sprintf("The suites of these files hold more than the limit of %d %s in "+
				"all. Pick fewer rows with where, or split the files between folders.", limit, what))
		}
	}
	admitted := l.totals.questions.add(1, maxQuestions, refuse("questions", maxQuestions)) &&
		l.totals.checks.add(float64(checks), maxChecks, refuse("checks", maxChecks))
	if !admitted {
		b.markFailed()
	}
	return admitted
}

// admitBytes counts a value that an attribute gave.
func (l *loader) admitBytes(size int, at hcl.Range) bool {
	return l.totals.bytes.add(float64(size), maxLoadedBytes, func(float64) {
		l.report.add(at, "Beyond a limit", fmt.Sprintf(
			"With this one, the values of these files come to more than the limit of %d MiB. Put text that every "+
				"question shares in question_template, or split the files between folders.", maxLoadedBytes>>20))
	})
}

func (e *experiment) admitVariants() {
	e.b.l.totals.variants.add(float64(len(e.Variants)), maxVariants, func(sum float64) {
		e.b.fail("Too many variants", fmt.Sprintf("With this one, the experiments of these files have %.0f "+
			"variants, and the limit is %d. Split them between folders.", sum, maxVariants))
	})
}

// admitTrials counts what a plan of the experiment holds.
func (e *experiment) admitTrials() bool {
	checks := 0.0
	for i := range e.Questions {
		checks += float64(len(e.Questions[i].Checks))
	}
	answers := float64(len(e.Variants)) * float64(e.Repetitions) // to each question
	admit := func(t *total, what string, amount, limit float64) bool {
		return t.add(amount, limit, func(sum float64) {
			size := fmt.Sprintf("%s, %s and %s make %.0f %s", format.Plural(len(e.Variants), "variant"),
				format.Plural(len(e.Questions), "question"), format.Plural(e.Repetitions, "repetition"), amount, what)
			fix := "Use fewer of one."
			if sum > amount {
				size += fmt.Sprintf(", the experiments before this one have %.0f more", sum-amount)
				fix = "Use fewer of one, or split the experiments between folders."
			}
			e.b.failAt(e.b.rangeOf("repetitions"), "Too many "+what, fmt.Sprintf("%s, and the limit is %.0f. %s", size,
				limit, fix))
		})
	}
	t := &e.b.l.totals
	return admit(&t.trials, "trials", answers*float64(len(e.Questions)), maxTrials) &&
		admit(&t.plannedChecks, "checks", checks, maxChecks) &&
		admit(&t.grades, "grades", answers*checks, maxGrades)
}
