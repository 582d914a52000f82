package explain

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// transcriptCost is how many of [Limits.Trials] a trial counts for, where its transcript is read.
const transcriptCost = 5

// An observation is one trial, with what was seen of it.
type observation struct {
	cell     trial.Cell
	variant  *trial.Series
	question int
	answer   string
	checks   []string // the required ones that it failed
	signs    []sign
}

func (o *observation) shows(s sign) bool { return slices.Contains(o.signs, s) }

// A sample is the trials of a subject that are examined.
type sample struct {
	*Explainer
	subject          Subject
	total            trial.Tally
	failures, passes []*observation
	// covered counts the first questions of the order, whose failures are all here.
	covered int
	// repeats is how many trials a question has, on average.
	repeats float64
}

// shuffled orders items by a hash of their names, so that a sample stays much the same from run to run.
func shuffled(count int, name func(int) string) []int {
	hashes := make([][sha256.Size]byte, count)
	order := make([]int, count)
	for i := range order {
		order[i] = i
		hashes[i] = sha256.Sum256([]byte(name(i)))
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(hashes[a][:], hashes[b][:]) })
	return order
}

// Draw picks up to so many of a subject's failures at random, and always the same ones.
func Draw(set *trial.Set, subject Subject, most int) []trial.Cell {
	var failures []trial.Cell
	for _, variant := range subject.Variants {
		for _, cell := range variant.Cells() {
			if set.Trials[cell].Outcome == result.Fail {
				failures = append(failures, cell)
			}
		}
	}
	order := shuffled(len(failures), func(i int) string {
		t := &set.Trials[failures[i]]
		return fmt.Sprintf("%q %q %d", t.Variant, t.Question, t.Repetition)
	})
	var drawn []trial.Cell
	for _, i := range order[:min(len(order), most)] {
		drawn = append(drawn, failures[i])
	}
	return drawn
}

func (e *Explainer) examine(subject Subject) (*sample, error) {
	s := &sample{Explainer: e, subject: subject, covered: len(e.set.Questions)}
	for _, variant := range subject.Variants {
		s.total.Passed += variant.Total.Passed
		s.total.Failed += variant.Total.Failed
		s.total.Errors += variant.Total.Errors
	}
	if e.order == nil {
		e.order = shuffled(len(e.set.Questions), func(q int) string { return e.set.Questions[q] })
	}
	if s.total.Failed == 0 {
		return s, nil
	}
	s.draw()
	all := slices.Concat(s.failures, s.passes)
	if err := s.readAnswers(all); err != nil {
		return nil, err
	}
	return s, s.findSigns(all)
}

func (s *sample) draw() {
	most := s.limits.Trials
	if slices.ContainsFunc(s.subject.Variants, cutsResults) {
		most = max(most/transcriptCost, 1) // each transcript must be read
	}
	asked := 0
	for place, q := range s.order {
		passed, failed := s.subject.tally(q)
		if passed+failed > 0 {
			asked++
		}
		takesFailures := len(s.failures) < most
		takesPasses := len(s.passes) < most
		if !takesFailures && failed > 0 {
			s.covered = min(s.covered, place)
		}
		for _, variant := range s.subject.Variants {
			for _, cell := range variant.GradedOf(q) {
				switch outcome := s.set.Trials[cell].Outcome; {
				case outcome == result.Fail && takesFailures:
					s.failures = append(s.failures, &observation{cell: cell, variant: variant, question: q})
				case outcome == result.Pass && takesPasses:
					s.passes = append(s.passes, &observation{cell: cell, variant: variant, question: q})
				}
			}
		}
	}
	s.repeats = float64(s.total.Graded()) / float64(asked)
}

// hasTranscripts is false for a file's variants, and for a counterpart that came from one.
func (s *sample) hasTranscripts(variant *trial.Series) bool {
	return s.set.Transcripts != nil && !variant.Imported
}

func (s *sample) readAnswers(all []*observation) error {
	const batch = 512
	if s.set.Transcripts == nil {
		return nil
	}
	for len(all) > 0 {
		var cells []trial.Cell
		for _, o := range all[:min(len(all), batch)] {
			cells = append(cells, o.cell)
		}
		answers, err := s.set.Transcripts.Answers(cells)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			all[i].answer = answer
		}
		all = all[len(answers):]
	}
	return nil
}

// read returns the transcripts of up to so many trials, spread evenly from the first.
func (s *sample) read(trials []*observation, most int) ([]*result.Record, error) {
	var records []*result.Record
	count := min(len(trials), most)
	for i := range count {
		record, err := s.set.Record(trials[i*len(trials)/count].cell)
		if err != nil {
			return nil, err
		}
		if record != nil {
			records = append(records, record)
		}
	}
	return records, nil
}

func (e *Explainer) tagsOf(question int) []string {
	if question < len(e.set.Tags) {
		return e.set.Tags[question]
	}
	return nil
}

func countQuestions(trials []*observation) int {
	seen := map[int]bool{}
	for _, o := range trials {
		seen[o.question] = true
	}
	return len(seen)
}
