package plan

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
)

// A Tree is a folder of experiment files with the host that starts its servers.
type Tree struct {
	Dir  string
	Host *loop.Host
	// Revision, if set, joins the identity of each variant that runs local code which nothing watches.
	Revision string
}

// Resolved is an experiment with its servers started and its identities known.
type Resolved struct {
	Spec     *spec.Experiment
	Manifest *runs.Manifest
	Agents   [][]runner.Prepared // by variant and principal
}

// A source is a variant and the tree that it comes from.
type source struct {
	matrix.Variant
	tree      Tree
	against   string
	reference bool
}

// Resolve starts an experiment's servers and works out its manifest, as of generation 0. against may be nil.
func Resolve(ctx context.Context, project *spec.Project, experiment *spec.Experiment, tree Tree, against *Against) (*Resolved, error) {
	m := &runs.Manifest{
		Experiment: experiment.Name, Files: project.Files, Vars: project.Vars, Axes: experiment.Axes,
		Repetitions: experiment.Repetitions, Baseline: experiment.Baseline, Scope: experiment.Scope,
		Goal: experiment.Goal, Gates: experiment.Gates, Warnings: slices.Clone(project.Warnings),
	}
	var sources []source
	for _, variant := range experiment.Variants {
		sources = append(sources, source{Variant: variant, tree: tree})
	}
	if against != nil {
		var err error
		if sources, err = against.pair(experiment, sources, m); err != nil {
			return nil, err
		}
	}
	watchers := map[string]*watcher{tree.Dir: newWatcher(tree.Dir)}
	principals := identifyQuestions(m, experiment.Questions, watchers[tree.Dir])
	agents, err := prepare(ctx, sources, principals)
	if err != nil {
		return nil, err
	}
	catalogues := map[store.Key]int{}
	for i, s := range sources {
		if watchers[s.tree.Dir] == nil {
			watchers[s.tree.Dir] = newWatcher(s.tree.Dir)
		}
		variant, err := identifyVariant(s, agents[i], watchers[s.tree.Dir])
		if err != nil {
			return nil, err
		}
		variant.Catalogue = addCatalogue(m, catalogues, toolsOf(agents[i][0]))
		m.Variants = append(m.Variants, variant)
	}
	m.Warnings = append(m.Warnings, watchers[tree.Dir].warnings...)
	separateTwins(m, experiment.Questions)
	addRowKeys(m, experiment.Questions)
	return &Resolved{Spec: experiment, Manifest: m, Agents: agents}, nil
}

// identifyQuestions fills in the manifest's questions and judges, and returns the principals' credentials.
func identifyQuestions(m *runs.Manifest, questions []spec.Question, files *watcher) (principals []map[string]string) {
	copies := make(map[store.Key]int, len(questions))
	m.Questions = make([]runs.Question, len(questions))
	for q := range questions {
		question := &questions[q]
		key := questionKey(question.Goal, false, 0)
		if copies[key]++; copies[key] > 1 {
			key = questionKey(question.Goal, false, copies[key]-1)
		}
		principal := slices.IndexFunc(principals, func(known map[string]string) bool { return maps.Equal(known, question.Goal.Credentials) })
		if principal < 0 {
			principal, principals = len(principals), append(principals, question.Goal.Credentials)
		}
		m.Questions[q] = runs.Question{ID: question.ID, Key: key, Principal: principal}
		for _, c := range question.Checks {
			m.Questions[q].Checks = append(m.Questions[q].Checks, identifyCheck(m, c, question.Goal.Row, files))
		}
	}
	return principals
}

func identifyCheck(m *runs.Manifest, c spec.Check, row map[string]string, files *watcher) runs.Check {
	var script string
	if c.Command != nil {
		script = files.script(c.Command.Dir, c.Command.Args)
	}
	identified := runs.Check{
		Key: checkKey(c, row, script), Label: check.Label(c),
		Priced: check.Uses(c, costNames...),
	}
	if c.Judge != nil {
		judge := slices.IndexFunc(m.Judges, func(known loop.Model) bool { return known.Name == c.Judge.Model.Name })
		if judge < 0 {
			judge, m.Judges = len(m.Judges), append(m.Judges, *c.Judge.Model)
		}
		identified.Judge = judge + 1
	}
	return identified
}

// prepare starts servers side by side. One that will not start makes errors of
// its variants' trials, and leaves the other variants to run.
func prepare(ctx context.Context, sources []source, principals []map[string]string) ([][]runner.Prepared, error) {
	const sideBySide = 8
	agents := make([][]runner.Prepared, len(sources))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for v, s := range sources {
		agents[v] = make([]runner.Prepared, len(principals))
		for p, credentials := range principals {
			group.Go(func() error {
				agents[v][p].Agent, agents[v][p].Err = s.tree.Host.Prepare(ctx, s.Definition, credentials)
				return nil
			})
		}
	}
	_ = group.Wait() // errors stand beside their agents
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for v, s := range sources {
		for _, prepared := range agents[v] {
			var (
				unavailable *loop.ServerError
				unset       *loop.MissingSecretError
			)
			if prepared.Err != nil && (errors.As(prepared.Err, &unset) || !errors.As(prepared.Err, &unavailable)) {
				return nil, fmt.Errorf("variant %s: %w", s.Name, prepared.Err)
			}
		}
	}
	return agents, nil
}

func toolsOf(prepared runner.Prepared) []loop.Tool {
	if prepared.Err != nil {
		return nil
	}
	return prepared.Agent.Tools()
}

func identifyVariant(s source, agents []runner.Prepared, files *watcher) (runs.Variant, error) {
	d := &s.Definition
	watched, err := files.watched(d)
	if err != nil {
		return runs.Variant{}, err
	}
	variant := runs.Variant{
		Name: s.Name, Labels: s.Labels, Definition: *d, Watched: watched, Against: s.against, Reference: s.reference,
		Kin: kinKey(d, toolsOf(agents[0])), Prices: pricesKey(d), UsesRow: stopsOn(d, "row"),
	}
	for _, alias := range s.Aliases {
		variant.Aliases = append(variant.Aliases, runs.Alias(alias))
	}
	for _, prepared := range agents {
		surroundings := watched
		if runsUnwatchedCode(d) {
			surroundings += s.tree.Revision
		}
		if prepared.Err != nil {
			surroundings += " unavailable"
		}
		variant.Keys = append(variant.Keys, agentKey(d, toolsOf(prepared), surroundings))
	}
	return variant, nil
}

func runsUnwatchedCode(d *loop.Definition) bool {
	return d.Command != nil && len(d.Command.Watch) == 0 && d.Command.Version == "" ||
		slices.ContainsFunc(d.Servers, func(s loop.Server) bool { return len(s.Command) > 0 && len(s.Watch) == 0 && s.Version == "" })
}

func addCatalogue(m *runs.Manifest, known map[store.Key]int, tools []loop.Tool) int {
	key := keyOf("catalogue", tools)
	if _, ok := known[key]; !ok {
		known[key], m.Catalogues = len(m.Catalogues), append(m.Catalogues, tools)
	}
	return known[key]
}

// separateTwins gives their own trials to variants that would share them,
// where a check could tell them apart by a price or a server's name.
func separateTwins(m *runs.Manifest, questions []spec.Question) {
	discerning := slices.ContainsFunc(questions, func(q spec.Question) bool {
		return slices.ContainsFunc(q.Checks, func(c spec.Check) bool {
			return c.Kind == "tool" || c.Kind == check.Command || check.Uses(c, "calls") || check.Uses(c, costNames...)
		})
	})
	if !discerning {
		return
	}
	looks := map[store.Key][]store.Key{} // by identity, how each of its twins looks to a check
	for v := range m.Variants {
		variant := &m.Variants[v]
		look := keyOf("look", append(runs.ServerNames(&variant.Definition), variant.Prices.String()))
		for p, key := range variant.Keys {
			if !slices.Contains(looks[key], look) {
				looks[key] = append(looks[key], look)
			}
			if place := slices.Index(looks[key], look); place > 0 {
				variant.Keys[p] = keyOf("twin", fmt.Sprint(key, place))
			}
		}
	}
}

func addRowKeys(m *runs.Manifest, questions []spec.Question) {
	if !slices.ContainsFunc(m.Variants, func(v runs.Variant) bool { return v.UsesRow }) {
		return
	}
	copies := map[store.Key]int{}
	for q := range questions {
		key := questionKey(questions[q].Goal, true, 0)
		m.Questions[q].RowKey = keyOf("row", questionKey(questions[q].Goal, true, copies[key]))
		copies[key]++
	}
}

// setGeneration also fixes the order of questions, so that a resumed run follows the same one.
func setGeneration(m *runs.Manifest, generation int) {
	seed := keyOf("seed", fmt.Sprint(m.Experiment, " ", generation))
	m.Generation, m.Seed = generation, binary.BigEndian.Uint64(seed[:])
}

// Identity is a hash of the identities of all the experiment's trials and grades.
func (r *Resolved) Identity() string {
	m := r.Manifest
	var keys []byte
	for _, variant := range m.Variants {
		for _, key := range variant.Keys {
			keys = append(keys, key[:]...)
		}
	}
	for _, question := range m.Questions {
		keys = append(append(keys, question.Key[:]...), question.RowKey[:]...)
		for _, c := range question.Checks {
			keys = append(keys, c.Key[:]...)
		}
	}
	return keyOf("experiment", fmt.Appendf(keys, "%d %d", m.Repetitions, m.Generation)).String()
}
