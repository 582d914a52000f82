package store

import (
	"encoding/json"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/result"
)

// A Run is the small, changing part of one apply of one experiment. Each commit brings it up to date.
type Run struct {
	Number     uint64    `json:"number"`
	ID         string    `json:"id"`
	Experiment string    `json:"experiment"`
	Generation int       `json:"generation"`
	Started    time.Time `json:"started"`
	// Kind is empty for an apply, or else Pilot or Audit.
	Kind string `json:"kind,omitempty"`
	// Pruned is set once the run's documents are gone. Its spend still counts.
	Pruned bool `json:"pruned,omitempty"`
	// UpTo is the last entry of the log that the run saw.
	UpTo uint64 `json:"up_to"`
	Status
}

// The kinds of run other than an apply.
const (
	Pilot = "pilot"
	Audit = "audit"
)

// A Status is what a run has done so far. Dollars are at the prices of the day.
type Status struct {
	Ended    bool    `json:"ended,omitempty"`
	ToDo     int     `json:"to_do"`
	Done     int     `json:"done"` // errors included
	Errors   int     `json:"errors"`
	AgentUSD float64 `json:"agent_usd"`
	JudgeUSD float64 `json:"judge_usd"`
	// LostUSD is the part of those two that bought no result.
	LostUSD float64 `json:"lost_usd,omitempty"`
	// ChargedUSD counts against a budget. Beyond those two, it holds the worst case of each
	// request whose cost is not known: one that was cut off, or is in flight.
	ChargedUSD   float64 `json:"charged_usd"`
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	// Unpriced flags say that AgentUSD or JudgeUSD leaves out a cost that is unknown.
	AgentUnpriced bool `json:"agent_unpriced,omitempty"`
	JudgeUnpriced bool `json:"judge_unpriced,omitempty"`
	// Uncounted says that the tokens leave out a reply that reported none.
	Uncounted   bool `json:"uncounted,omitempty"`
	OutOfBudget bool `json:"out_of_budget,omitempty"`
}

// A Document is a kind of thing that is stored with a run.
type Document string

// The documents of a run.
const (
	Manifest Document = "manifest"
	Drops    Document = "drops"
	Report   Document = "report"
	Chart    Document = "pareto.png"
)

func documentKey(run uint64, kind Document) []byte { return append(numberKey(run), kind...) }

// Runs lists every run, oldest first.
func (s *Store) Runs() ([]Run, error) {
	var runs []Run
	err := s.view(func(tx *bolt.Tx) error {
		return tx.Bucket(runsBucket).ForEach(func(key, sealed []byte) error {
			run, err := decodeRun(key, sealed)
			if err != nil {
				return s.damaged(err)
			}
			runs = append(runs, run)
			return nil
		})
	})
	return runs, err
}

func decodeRun(key, sealed []byte) (run Run, err error) {
	value, err := unseal(key, sealed)
	if err == nil {
		err = json.Unmarshal(value, &run)
	}
	return run, err
}

// NewRunID names a run by its time, apart from every stored one.
func NewRunID(started time.Time, runs []Run) string {
	taken := make(map[string]bool, len(runs))
	for _, run := range runs {
		taken[run.ID] = true
	}
	stamp := started.UTC().Format("20060102-150405")
	id := stamp
	for n := 2; taken[id]; n++ {
		id = fmt.Sprintf("%s-%d", stamp, n)
	}
	return id
}

func putRun(tx *bolt.Tx, run *Run) error {
	run.UpTo = tx.Bucket(logBucket).Sequence()
	value, err := json.Marshal(run)
	if err != nil {
		return err
	}
	return putSealed(tx.Bucket(runsBucket), numberKey(run.Number), value)
}

// Document returns a run's document, or nil if it has none of that kind.
func (s *Store) Document(run uint64, kind Document) ([]byte, error) {
	return s.unpacked(documentsBucket, documentKey(run, kind))
}

// Finding returns the stored result of an audit's target, or nil.
func (s *Store) Finding(key Key) ([]byte, error) { return s.unpacked(auditsBucket, key[:]) }

func (s *Store) unpacked(bucket, key []byte) ([]byte, error) {
	data, err := s.get(bucket, key)
	if err != nil || data == nil {
		return nil, err
	}
	if data, err = unpack(data); err != nil {
		return nil, s.damaged(err)
	}
	return data, nil
}

// PutDocument stores a document with a run.
func (s *Store) PutDocument(run uint64, kind Document, data []byte) error {
	packed := pack(data)
	return s.update(func(tx *bolt.Tx) error { return putSealed(tx.Bucket(documentsBucket), documentKey(run, kind), packed) })
}

// SpentUSD is the known cost of the agent, its tools and the judge.
func (s Status) SpentUSD() result.Number {
	if s.AgentUnpriced || s.JudgeUnpriced {
		return result.Number{}
	}
	return result.Known(s.AgentUSD + s.JudgeUSD)
}
