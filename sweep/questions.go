package sweep

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/sweep/internal/archive/life"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// QuestionsOptions say which turns become questions. All but Last are about trials.
type QuestionsOptions struct {
	Options
	// Run is a stored run's ID. The default is the latest.
	Run string
	// Trials narrows the trials.
	Trials ShowOptions
	// Failed takes only the trials that failed.
	Failed bool
	// Last takes only the last turn of each conversation.
	Last bool
}

// Questions turns each distinct message of a user into a row of a dataset, with its history. A path is an
// experiment's files, for its stored trials, or a file of chats, trials or OpenTelemetry traces in JSON or JSONL.
func Questions(paths []string, options QuestionsOptions) (result.Questions, error) {
	var collection life.Collection
	picksTrials := options.Trials != ShowOptions{} || options.Failed || options.Run != ""
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir() || filepath.Ext(path) == ".hcl" || picksTrials:
			err = options.addTrials(&collection, path)
		default:
			err = collection.AddFile(path)
		}
		if err != nil {
			return result.Questions{}, err
		}
	}
	return collection.Questions(options.Last)
}

func (o QuestionsOptions) addTrials(collection *life.Collection, path string) error {
	results, err := Open(path, ReportOptions{Options: o.Options, Run: o.Run})
	if err != nil {
		return err
	}
	defer results.Close()
	e, err := only(results.experiments)
	if err != nil {
		return err
	}
	cells, err := e.set.Picked(trial.Pick(o.Trials))
	if err != nil {
		return err
	}
	taken := 0
	for _, cell := range cells {
		if o.Failed && e.set.Trials[cell].Outcome != result.Fail {
			continue
		}
		record, err := e.set.Record(cell)
		if err == nil && record != nil {
			err = collection.AddTrial(record)
		}
		if err != nil {
			return err
		}
		taken++
	}
	if taken == 0 {
		return errors.New("none of those trials failed; leave out --failed")
	}
	return nil
}
