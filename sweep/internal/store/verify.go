package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/store/pages"
)

// A depth is how much of a file is checked before bbolt is trusted with it.
type depth int

const (
	metaPages depth = iota
	// allButTranscripts leaves out the bulk of the file. A transcript is checked when it is read.
	allButTranscripts
	everything
)

var errForeign = errors.New("it is another program's database")

// verify runs before the file is opened to write: bbolt would crash on a
// truncated file, and silently start afresh on an empty one.
func (s *Store) verify(d depth) error {
	if info, err := os.Stat(s.path); err == nil && (info.IsDir() || info.Size() == 0) {
		return s.notAStore(errors.New("it is empty, or a folder"))
	}
	return s.scan(func(tx *bolt.Tx) error {
		found, err := inspect(s.path, d)
		switch {
		case err != nil:
			return fmt.Errorf("cannot read the store: %w", err)
		case d == metaPages && len(found.problems) == 0:
			found.format, found.formatCheck = formatIn(tx.Bucket(metaBucket))
		case found.isForeign():
			return s.notAStore(errForeign)
		}
		if number, _ := strconv.Atoi(found.format); number > Format {
			return found.newerFormat(s.path)
		}
		if problems := found.allProblems(); len(problems) > 0 {
			return s.damaged(errors.New(problems[0]))
		}
		return nil
	})
}

func formatIn(meta *bolt.Bucket) (format, check string) {
	if meta == nil {
		return "", ""
	}
	sealed, _ := unseal(formatCheckKey, meta.Get(formatCheckKey)) // format 1 has none
	return string(meta.Get(formatKey)), string(sealed)
}

// An inspection is what a walk through a file's pages has found.
type inspection struct {
	depth               depth
	problems            []string
	buckets             []pages.Bucket
	format, formatCheck string
	lastNumber          map[string]uint64 // in the buckets whose keys are a sequence
}

// recordNames say, for people, what each bucket holds.
var recordNames = map[string]string{
	string(runsBucket):       "the record of a run",
	string(documentsBucket):  "a run's manifest, report or chart",
	string(logBucket):        "the summary of a trial",
	string(detailsBucket):    "a transcript",
	string(checkpointBucket): "a checkpoint",
	string(auditsBucket):     "the result of an audit",
}

func inspect(path string, d depth) (*inspection, error) {
	file, layout, err := openPages(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found := &inspection{depth: d}
	found.walk(layout, func(pages.Record) {})
	return found, layout.Err
}

func openPages(path string) (*os.File, *pages.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, pages.Open(file, info.Size()), nil
}

func (n *inspection) walk(layout *pages.File, visit func(pages.Record)) {
	n.lastNumber = map[string]uint64{}
	skimmed := ""
	if n.depth == allButTranscripts {
		skimmed = string(detailsBucket)
	}
	if n.depth != metaPages {
		n.buckets = layout.Walk(skimmed, func(r pages.Record) {
			n.check(r)
			visit(r)
		})
	}
	n.problems = slices.Concat(layout.Problems, n.problems)
}

func (n *inspection) check(r pages.Record) {
	value, err := unseal(r.Key, r.Value)
	switch r.Bucket {
	case string(metaBucket):
		if bytes.Equal(r.Key, formatKey) {
			n.format = string(r.Value)
		} else if bytes.Equal(r.Key, formatCheckKey) {
			n.formatCheck = string(value)
		}
	case string(logBucket), string(runsBucket):
		if err == nil && len(r.Key) == numberSize {
			n.lastNumber[r.Bucket] = binary.BigEndian.Uint64(r.Key)
		}
	}
	if name := recordNames[r.Bucket]; err != nil && name != "" {
		if problem := name + " does not match its checksum"; !slices.Contains(n.problems, problem) {
			n.problems = append(n.problems, problem)
		}
	}
}

// missingBuckets counts those of a store that the file does not have.
func (n *inspection) missingBuckets() (missing int) {
	for _, name := range allBuckets {
		if !slices.ContainsFunc(n.buckets, func(b pages.Bucket) bool { return b.Name == string(name) }) {
			missing++
		}
	}
	return missing
}

// isForeign is true only of a sound file. A damaged store may show no bucket either.
func (n *inspection) isForeign() bool {
	return len(n.problems) == 0 && n.format == "" && n.missingBuckets() > 1
}

// allProblems adds to those of pages and records what only the whole file shows.
func (n *inspection) allProblems() []string {
	problems := slices.Clone(n.problems)
	if n.depth != metaPages && n.missingBuckets() > 0 {
		problems = append(problems, "its list of buckets is incomplete")
	}
	if number, _ := strconv.Atoi(n.format); number < 1 || number > Format {
		problems = append(problems, "the number of its format is damaged")
	}
	for _, bucket := range n.buckets {
		if bucket.Sequence < n.lastNumber[bucket.Name] {
			problems = append(problems, "a count of its records is damaged")
		}
	}
	return problems
}

// isNewer tells a later format from a damaged digit, which the sealed copy of the number does not share.
func (n *inspection) isNewer() bool {
	number, _ := strconv.Atoi(n.format)
	return number > Format && (n.format == n.formatCheck || len(n.format) > 1)
}

func (n *inspection) newerFormat(path string) error {
	advice := "Upgrade sweep; the store is untouched"
	if !n.isNewer() {
		advice += ". If no newer sweep has used it, run `sweep repair`"
	}
	return fmt.Errorf("the store %s has format %s, and this sweep reads up to %d\n%s", path, n.format, Format, advice)
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%s is not a whole sweep store: %w\n"+
		"It is untouched. Run `sweep repair` to save every sound record, or restore it from a backup. "+
		"A copy that is made during a run can be damaged like this: use `sweep backup`", s.path, cause)
}

func (s *Store) notAStore(cause error) error {
	return fmt.Errorf("%s is not a whole sweep store: %w\n"+
		"It is untouched. Restore it from a backup, move it away, or name another with --db", s.path, cause)
}
