package plan

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Against is what each variant is compared with: the files at a git ref, or exported trials.
type Against struct {
	Label string // the ref, or the file's name

	Project *spec.Project
	Tree    Tree
	// Today prices the ref's models and servers too, or a corrected price would pass for a change in the agent.
	Today archive.Prices

	Trials *trial.Set
}

// AgainstIsFile reports whether the argument of --against names a file of trials, rather than a ref.
func AgainstIsFile(against string) bool {
	if info, err := os.Stat(against); err == nil {
		return !info.IsDir() && trialfile.Looks(against)
	}
	return slices.Contains([]string{".csv", ".jsonl"}, filepath.Ext(against))
}

// pair gives each variant a counterpart: the one of its name, or else the other side's baseline.
func (a *Against) pair(experiment *spec.Experiment, sources []source, m *trial.Manifest) ([]source, error) {
	theirs, baseline, err := a.variants(experiment)
	if err != nil {
		return nil, err
	}
	if len(experiment.Gates) == 0 {
		m.Warnings = append(m.Warnings, "The experiment has no gate, so --against exits 0 whatever it finds. "+
			`To fail on a regression, add gate "nothing_broke" { max_broken = 0 }.`)
	}
	used := map[string]string{}
	var counterparts []source
	for i := range sources {
		s := &sources[i]
		counterpart := findVariant(theirs, s.Name)
		if counterpart == nil {
			counterpart = findVariant(theirs, baseline)
			if counterpart == nil {
				return nil, fmt.Errorf("%s has no variant %s, nor the baseline %s\nExport the trials of the "+
					"same experiment", a.Label, s.Name, baseline)
			}
			if len(theirs) > 1 || len(sources) > 1 {
				m.Warnings = append(m.Warnings, fmt.Sprintf("%s has no variant %s, so it is compared with %s there.",
					a.Label, s.Name, counterpart.Name))
			}
		}
		s.against = counterpart.Name + "@" + a.Label
		if s.Name == experiment.Baseline {
			m.Baseline = s.against
		}
		if used[counterpart.Name] == "" && a.Trials == nil {
			variant := matrix.Variant{Name: s.against, Labels: s.Labels, Definition: counterpart.Definition}
			a.Today.Apply(&variant.Definition)
			a.warnOfFixedPaths(&variant.Definition, m)
			counterparts = append(counterparts, source{Variant: variant, tree: a.Tree, reference: true})
		}
		if a.Trials != nil {
			a.warnOfOtherPrices(counterpart.Name, s.Definition.Model, m)
		}
		used[counterpart.Name] = s.against
	}
	if a.Trials != nil {
		return sources, a.importTrials(experiment, used, m)
	}
	return append(counterparts, sources...), nil
}

func (a *Against) warnOfFixedPaths(d *loop.Definition, m *trial.Manifest) {
	var (
		commands [][]string
		paths    = slices.Clone(a.Project.AbsolutePaths)
	)
	for _, server := range d.Servers {
		commands = append(commands, server.Command)
	}
	if d.Command != nil {
		commands = append(commands, d.Command.Args)
	}
	for _, command := range commands {
		for place, argument := range command {
			if filepath.IsAbs(argument) && isScript(place, argument) {
				paths = append(paths, argument)
			}
		}
	}
	for _, path := range paths {
		m.Warnings = appendNew(m.Warnings, fmt.Sprintf(
			"%s is an absolute path, so both sides use today's copy of it, and a change in it cannot show. "+
				"Make it relative to compare with %s.", path, a.Label))
	}
}

// warnOfOtherPrices goes by a file's first trial of a variant that has tokens and their cost. A file
// does not say which model it ran on, so it cannot be priced again.
func (a *Against) warnOfOtherPrices(variant string, model loop.Model, m *trial.Manifest) {
	i := slices.IndexFunc(a.Trials.Trials, func(t result.Trial) bool {
		return t.Variant == variant && t.InputTokens.Float() > 0 && t.OutputTokens.IsKnown() &&
			t.UncachedCostUSD.IsKnown()
	})
	if i < 0 || model.Price == nil {
		return
	}
	trial := &a.Trials.Trials[i]
	usage := loop.Usage{Input: int(trial.InputTokens.Float()), Output: int(trial.OutputTokens.Float())}
	then := trial.UncachedCostUSD.Float() - trial.ToolCostUSD.Float()
	now := model.Price.Cost(usage).Total()
	oneTier := !slices.ContainsFunc(model.Price.Tiers, func(tier loop.Tier) bool { return usage.Input > tier.Above })
	if oneTier && math.Abs(then-now) > 1e-6*now+1e-11 {
		m.Warnings = appendNew(m.Warnings, fmt.Sprintf("%s prices its tokens otherwise than model %q does today. "+
			"If only the price has changed, that will pass for a change in cost: "+
			"export the file again.", a.Label, model.Name))
	}
}

func (a *Against) variants(experiment *spec.Experiment) (variants []matrix.Variant, baseline string, err error) {
	if a.Trials != nil {
		for _, v := range a.Trials.Variants {
			if !isCounterpart(v.Name, a.Trials.Variants) {
				variants = append(variants, matrix.Variant{Name: v.Name})
			}
		}
		if len(variants) == 1 {
			return variants, variants[0].Name, nil
		}
		return variants, experiment.Baseline, nil
	}
	for _, theirs := range a.Project.Experiments {
		if theirs.Name == experiment.Name {
			return theirs.Variants, theirs.Baseline, nil
		}
	}
	for _, agent := range a.Project.Agents {
		if slices.Contains(experiment.Agents, agent.Name) {
			return []matrix.Variant{{Name: agent.Name, Definition: agent.Definition}}, agent.Name, nil
		}
	}
	return nil, "", fmt.Errorf("%s has no experiment %q, nor its agent\nCompare against a ref that has one of them, "+
		"or leave out --against", a.Label, experiment.Name)
}

// isCounterpart spots the NAME@REF variants in a file that an earlier --against wrote.
func isCounterpart(name string, all []trial.Series) bool {
	return slices.ContainsFunc(all, func(other trial.Series) bool {
		return len(name) > len(other.Name) && name[:len(other.Name)+1] == other.Name+"@"
	})
}

func findVariant(variants []matrix.Variant, name string) *matrix.Variant {
	for i, v := range variants {
		if v.Name == name ||
			slices.ContainsFunc(v.Aliases, func(alias matrix.Alias) bool { return alias.Name == name }) {
			return &variants[i]
		}
	}
	return nil
}

// importTrials keeps the file's trials that have a place in today's grid, under their counterparts' names.
func (a *Against) importTrials(experiment *spec.Experiment, names map[string]string, m *trial.Manifest) error {
	if name := m.Quality.Check(); name != "" && name != a.Trials.ScoredCheck {
		return fmt.Errorf("%s has no column %s\nExport it from a run with that quality", a.Label, m.Quality)
	}
	asked := make(map[string]bool, len(experiment.Questions))
	for _, question := range experiment.Questions {
		asked[question.ID] = true
	}
	for _, trial := range a.Trials.Trials {
		if name := names[trial.Variant]; name != "" && asked[trial.Question] &&
			trial.Repetition <= experiment.Repetitions {
			trial.Variant = name
			m.Imported = append(m.Imported, trial)
		}
	}
	if len(m.Imported) == 0 {
		return fmt.Errorf("%s has no trial of any question of experiment %q\nExport the trials of the same suite",
			a.Label, experiment.Name)
	}
	for _, warning := range trial.RetryWarnings(a.Trials.Retries) {
		m.Warnings = append(m.Warnings, "In "+a.Label+", "+warning)
	}
	if absent := len(names)*len(asked)*experiment.Repetitions - len(m.Imported); absent > 0 {
		m.Warnings = append(m.Warnings, fmt.Sprintf("%s lacks %s of the trials that today's suite and repetitions "+
			"call for. Export it again to compare them all.", a.Label, format.Count(absent)))
	}
	return nil
}

// unwatchedCodeNotes say why a comparison with a ref runs trials that any edit would run again, and how to avoid it.
func (e *Experiment) unwatchedCodeNotes(works []work) []string {
	if !e.byRevision {
		return nil
	}
	var names []string
	for v := range e.Manifest.Variants {
		if works[v].counts.ToRun > 0 {
			for _, name := range unwatchedCode(&e.Manifest.Variants[v].Definition) {
				names = appendNew(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Under --against, any change in the repository, even to a gate or a README, runs these "+
		"trials again, since sweep cannot tell which files are the code of %s. To pay only when that code changes, "+
		`name its files with watch = ["src/**"], or give it a version, here and at the ref.`,
		format.List(names, len(names), "and"))}
}

// unwatchedCode names the local programs of a definition that say nothing of what they depend on.
func unwatchedCode(d *loop.Definition) (names []string) {
	if d.Command != nil && d.Command.URL == "" && len(d.Command.Watch) == 0 && d.Command.Version == "" {
		names = append(names, "the agent's command")
	}
	for _, server := range d.Servers {
		if len(server.Command) > 0 && len(server.Watch) == 0 && server.Version == "" {
			names = append(names, fmt.Sprintf("server %q", server.Name))
		}
	}
	return names
}
