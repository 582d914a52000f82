package store

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A savedRun is the latest version of a run's record that was found. Every commit writes a new one.
type savedRun struct {
	Run
	value []byte // with any field that this version does not know
	// isLast says that no later version can have been lost.
	isLast bool
}

func (s *salvage) takeRun(key, value []byte, live bool) {
	run, err := decodeRun(key, seal(key, slices.Clone(value)))
	if err != nil {
		return
	}
	next := savedRun{Run: run, value: slices.Clone(value), isLast: live || run.Ended}
	if known, ok := s.runs[run.Number]; !ok || next.compare(known) > 0 {
		s.runs[run.Number] = next
	}
}

func (r savedRun) compare(other savedRun) int {
	flags := func(a, b bool) int {
		switch {
		case a == b:
			return 0
		case a:
			return 1
		}
		return -1
	}
	return cmp.Or(
		flags(r.Pruned, other.Pruned), flags(r.Settled, other.Settled), flags(r.Ended, other.Ended),
		cmp.Compare(r.UpTo, other.UpTo), cmp.Compare(r.Done, other.Done), cmp.Compare(r.PricedUSD(), other.PricedUSD()),
		flags(r.isLast, other.isLast),
	)
}

// lastOf is the highest number among a bucket's saved keys.
func (s *salvage) lastOf(bucket []byte) (last uint64) {
	for key := range s.records[string(bucket)] {
		last = max(last, binary.BigEndian.Uint64([]byte(key)))
	}
	return last
}

// settleRuns makes a record of each run that anything is known of, and marks what it has lost.
func (s *salvage) settleRuns(repair *result.Repair) error {
	last := s.lastOf(documentsBucket)
	for number := range s.runs {
		last = max(last, number)
	}
	for number := uint64(1); number <= last; number++ {
		run, known := s.runs[number]
		if !known {
			run.Run, known = s.runFromDocuments(number)
		}
		name := cmp.Or(run.ID, fmt.Sprint("number ", number))
		if !run.isLast {
			repair.UncountedRuns = append(repair.UncountedRuns, name)
			run.SpendLost = true
			run.UpTo = max(run.UpTo, s.lastOf(logBucket))
		}
		// Only the last run is known to have seen the whole log.
		reportable := s.has(documentsBucket, string(documentKey(number, Manifest))) && (run.isLast || number == last)
		if !reportable && !run.Pruned {
			repair.LostRuns = append(repair.LostRuns, name)
			run.Pruned = true
			run.Lost = true
		}
		if !known {
			continue
		}
		if !run.isLast || run.Lost {
			var err error
			if run.value, err = encodeRun(&run.Run); err != nil {
				return err
			}
			delete(s.records[string(documentsBucket)], string(documentKey(number, runCopy)))
		}
		s.keep(string(runsBucket), numberKey(number), saved{value: seal(numberKey(number), run.value)})
	}
	return nil
}

// runFromDocuments keeps a run's generation, without which its trials would be paid for again.
func (s *salvage) runFromDocuments(number uint64) (Run, bool) {
	document := func(kind Document) []byte {
		data, _ := unpack(s.unsealed(documentsBucket, documentKey(number, kind))) // it may be lost too
		return data
	}
	var manifest trial.Manifest
	if json.Unmarshal(document(Manifest), &manifest) != nil || manifest.Experiment == "" {
		return Run{}, false
	}
	run := Run{
		Number: number, ID: fmt.Sprint("repaired-", number),
		Experiment: manifest.Experiment, Generation: manifest.Generation,
	}
	var report result.Experiment
	if json.Unmarshal(document(Report), &report) == nil && len(report.Run) >= len(runIDLayout) {
		run.ID = report.Run
		run.Started, _ = time.Parse(runIDLayout, report.Run[:len(runIDLayout)]) // it only labels the run
		run.Ended = true
	}
	return run, true
}
