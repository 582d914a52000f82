package trialfile

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// maxInspectBytes bounds what one .eval log unzips to. It is read a sample at a time.
const maxInspectBytes = 8 << 30

// inspectLog is one of Inspect AI's tasks, run on one model.
type inspectLog struct {
	Status string
	Eval   struct {
		Task, Model, Solver, Created string
		TaskID                       string           `json:"task_id"`
		TaskArgs                     map[string]loose `json:"task_args"`
		SolverArgs                   map[string]loose `json:"solver_args"`
		Config                       map[string]loose `json:"model_generate_config"`
		Scorers                      []struct{ Name string }
		RunConfig                    struct {
			Reducers []string `json:"epochs_reducer"`
		} `json:"config"`
	}
	Results struct {
		Headline struct{ Scorer, Score string }
		Scores   []struct{ Scorer, Name, Reducer string }
	}
	Samples list[inspectSample]

	trials []result.Trial
	cached int
}

func isInspectLog(path string, keys map[string]bool) bool {
	return extensionOf(path) == ".eval" && isFile(path) || keys["eval"] && (keys["version"] || keys["status"])
}

func inspectLogsIn(folder string) []string {
	var logs []string
	entries, _ := os.ReadDir(folder) // none is reported as no logs
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); isInspectLog(path, firstKeys(path)) {
			logs = append(logs, path)
		}
	}
	return logs
}

func readInspectFolder(folder string) (*trial.Set, error) {
	paths := inspectLogsIn(folder)
	if len(paths) == 0 {
		return nil, errors.New("the folder has no trials.csv, run.json or Inspect AI logs; name a file")
	}
	return readInspect(paths)
}

func readInspect(paths []string) (*trial.Set, error) {
	notes := newCollector("")
	var logs []*inspectLog
	for _, path := range paths {
		log, err := loadInspect(path, notes)
		if err != nil && len(paths) > 1 {
			err = fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	logs = withoutRetried(logs)
	tasks := map[string]bool{}
	for _, log := range logs {
		tasks[log.Eval.Task] = true
	}
	axes, setups := inspectSetups(logs)
	p := newPeer(shortText(strings.Join(slices.Sorted(maps.Keys(tasks)), "+")), axes, setups)
	p.draft.Warnings = notes.draft.Warnings
	for i, log := range logs {
		p.cached += log.cached
		if log.Status != "success" {
			p.warn("Inspect did not finish %s on %s (%s), so trials may be missing",
				log.Eval.Task, p.names[i], cmp.Or(log.Status, "started"))
		}
		if reducers := log.otherReducers(); len(reducers) > 0 {
			p.warn("Inspect reduces the epochs of %s by %s; here each epoch is a trial, and the pass rate is their mean, "+
				"so the two figures can differ", log.Eval.Task, format.List(reducers, len(reducers), "and"))
		}
		for _, t := range log.trials {
			if len(tasks) > 1 {
				t.Question = log.Eval.Task + "/" + t.Question
			}
			if err := p.addTo(i, t); err != nil {
				return nil, err
			}
		}
	}
	return p.done("Inspect")
}

// otherReducers lists the ways, besides the mean, in which Inspect makes one score of a sample's epochs.
func (l *inspectLog) otherReducers() []string {
	if !slices.ContainsFunc(l.trials, func(t result.Trial) bool { return t.Repetition > 1 }) {
		return nil
	}
	reducers := slices.Clone(l.Eval.RunConfig.Reducers)
	for _, score := range l.Results.Scores {
		reducers = append(reducers, score.Reducer)
	}
	slices.Sort(reducers)
	return slices.DeleteFunc(slices.Compact(reducers), func(name string) bool { return name == "" || name == "mean" })
}

// withoutRetried sorts logs by age, and drops those that a retry has taken over, samples and all.
func withoutRetried(logs []*inspectLog) []*inspectLog {
	slices.SortStableFunc(logs, func(a, b *inspectLog) int {
		return cmp.Or(cmp.Compare(a.Eval.Created, b.Eval.Created), cmp.Compare(a.Eval.Model, b.Eval.Model),
			len(a.trials)-len(b.trials))
	})
	latest := map[string]*inspectLog{}
	for _, log := range logs {
		latest[log.Eval.TaskID] = log
	}
	return slices.DeleteFunc(logs, func(log *inspectLog) bool {
		return log.Eval.TaskID != "" && latest[log.Eval.TaskID] != log
	})
}

// inspectSetups tells logs apart by model, solver, and the settings that differ within a task.
// Two that are alike in those are still not pooled: the task's code may have changed between them.
func inspectSetups(logs []*inspectLog) (axes []string, setups []setup) {
	varies, firstOf := map[string]bool{}, map[string]setup{}
	for _, log := range logs {
		s := log.settings()
		if firstOf[log.Eval.Task] == nil {
			firstOf[log.Eval.Task] = s
		}
		first := firstOf[log.Eval.Task]
		for _, key := range slices.Concat(slices.Collect(maps.Keys(s)), slices.Collect(maps.Keys(first))) {
			varies[key] = varies[key] || s[key] != first[key]
		}
		setups = append(setups, s)
	}
	maps.DeleteFunc(varies, func(_ string, differs bool) bool { return !differs })
	runs := map[string]int{}
	for i, s := range setups {
		maps.DeleteFunc(s, func(key, _ string) bool { return !varies[key] })
		s["model"] = logs[i].Eval.Model
		same := fmt.Sprintf("%q %q", logs[i].Eval.Task, s)
		runs[same]++
		s["log"] = fmt.Sprint(runs[same])
	}
	return slices.Concat([]string{"model"}, slices.Sorted(maps.Keys(varies)), []string{"log"}), setups
}

func (l *inspectLog) settings() setup {
	s := setup{"solver": l.Eval.Solver}
	for _, source := range []map[string]loose{l.Eval.Config, l.Eval.TaskArgs, l.Eval.SolverArgs} {
		for key, value := range source {
			if slices.Contains([]string{"max_connections", "max_retries", "timeout", "attempt_timeout"}, key) {
				continue // they do not reach the model
			}
			for _, taken := s[key]; taken || key == "model" || key == "log"; _, taken = s[key] {
				key += "_arg"
			}
			s[key] = string(value)
		}
	}
	return s
}

func loadInspect(path string, notes *collector) (*inspectLog, error) {
	log := &inspectLog{}
	if extensionOf(path) == ".eval" {
		return log, log.loadArchive(path, notes)
	}
	if err := decodeFile(path, log); err != nil {
		return nil, err
	}
	for i := range log.Samples {
		if err := log.take(&log.Samples[i], notes); err != nil {
			return nil, err
		}
	}
	log.Samples = nil
	return log, nil
}

func (l *inspectLog) loadArchive(path string, notes *collector) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return fmt.Errorf("not a whole Inspect AI log: %w", err)
	}
	defer archive.Close()
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	files := map[string]*zip.File{} // a later entry replaces an earlier one of its name
	left := uint64(maxInspectBytes)
	for _, file := range archive.File {
		if file.UncompressedSize64 > maxDocumentBytes {
			return errTooBig
		}
		if file.UncompressedSize64 > left {
			return fmt.Errorf("the log unzips to more than the limit of %d GiB; split the task", maxInspectBytes>>30)
		}
		files[file.Name], left = file, left-file.UncompressedSize64
	}
	header := cmp.Or(files["header.json"], files["_journal/start.json"])
	if header == nil {
		return errors.New("not an Inspect AI log: it has no header.json")
	}
	if err := decodeEntry(header, l); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasPrefix(name, "samples/") || !strings.HasSuffix(name, ".json") {
			continue
		}
		var sample inspectSample
		if err := decodeEntry(files[name], &sample); err != nil {
			return err
		}
		if err := l.take(&sample, notes); err != nil {
			return err
		}
	}
	return nil
}

func decodeEntry(file *zip.File, into any) error {
	entry, err := file.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	defer entry.Close()
	data, err := readAll(entry)
	if err == nil {
		err = decode(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return nil
}
