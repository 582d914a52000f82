package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Prepared is an agent, or the reason why its servers could not be started.
type Prepared struct {
	Agent *loop.Agent
	Err   error
}

// A Tree is a folder of experiment files with the host that starts its servers.
type Tree struct {
	Dir  string
	Host *loop.Host
	// Revision, if set, joins the identity of each variant that runs local code which nothing watches.
	Revision string
	// Outputs are the files that no watch pattern counts.
	Outputs *outputs.Set
	// Stored may be nil.
	Stored *StoredAgents
	// Files, if set, guards each file that is hashed. [Resolve] gives each experiment its own.
	Files *FileGuard
}

// Resolved is an experiment with its servers started and its identities known.
type Resolved struct {
	Spec     *spec.Experiment
	Manifest *trial.Manifest
	Agents   [][]Prepared // by variant and principal
	// Outputs are those of the tree, as a worker must be told them.
	Outputs []string
	// Files guards the scripts and watched files behind its identities.
	Files *FileGuard

	watchNotes []string
	byRevision bool
	candidates *candidateMaker // nil unless it has an optimize block
}

// A source is a variant and the tree that it comes from.
type source struct {
	matrix.Variant
	tree      Tree
	against   string
	reference bool
}

// Resolve starts an experiment's servers and works out its manifest, as of generation 0. against may be nil.
func Resolve(
	ctx context.Context, project *spec.Project, experiment *spec.Experiment, tree Tree, against *Against,
) (*Resolved, error) {
	m := &trial.Manifest{
		Experiment: experiment.Name, Files: project.Files, Vars: project.Vars, Axes: experiment.Axes,
		Repetitions: experiment.Repetitions, Baseline: experiment.Baseline, Scope: experiment.Scope,
		Goal: experiment.Goal, Gates: experiment.Gates, Warnings: slices.Clone(project.Warnings),
		Quality: experiment.Quality, StopEarly: experiment.StopEarly, Sampled: experiment.Sampled,
		Holdout: holdoutOf(experiment.Questions), Search: experiment.Search,
	}
	if m.Search && against != nil {
		return nil, fmt.Errorf("experiment %q (%s) is a search, which does not run every variant, so it cannot be "+
			"compared with --against; pick another with --experiment", experiment.Name, experiment.Place)
	}
	tree.Files = &FileGuard{}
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
	hashers := map[string]*fileHasher{tree.Dir: newFileHasher(tree)}
	principals, err := identifyQuestions(m, experiment.Questions, hashers[tree.Dir])
	if err != nil {
		return nil, err
	}
	for i := range sources {
		sources[i].tree.Files = tree.Files
	}
	agents, err := prepare(ctx, sources, principals)
	if err != nil {
		return nil, err
	}
	catalogues := map[trial.Key]int{}
	for i, s := range sources {
		if hashers[s.tree.Dir] == nil {
			hashers[s.tree.Dir] = newFileHasher(s.tree)
		}
		variant, err := identifyVariant(s, agents[i], hashers[s.tree.Dir])
		if err != nil {
			return nil, err
		}
		variant.Catalogue = addCatalogue(m, catalogues, toolsOf(agents[i][0]))
		m.Variants = append(m.Variants, variant)
	}
	m.Warnings = append(m.Warnings, hashers[tree.Dir].warnings...)
	separateTwins(m, experiment.Questions, tree.Stored)
	addRowKeys(m, experiment.Questions)
	if err := addCellKeys(m, experiment.Questions); err != nil {
		return nil, err
	}
	m.NeededTools = neededTools(m, experiment.Questions)
	addWording(m, experiment.Questions)
	candidates, err := newCandidateMaker(ctx, experiment.Optimize, hashers[tree.Dir], tree, principals)
	if err != nil {
		return nil, err
	}
	return &Resolved{
		Spec: experiment, Manifest: m, Agents: agents,
		Outputs: tree.Outputs.Paths(), watchNotes: hashers[tree.Dir].notes(),
		Files: tree.Files, byRevision: tree.Revision != "", candidates: candidates,
	}, tree.Stored.failure()
}

// prepare starts servers side by side. One that will not start makes errors of
// its variants' trials, and leaves the other variants to run.
func prepare(ctx context.Context, sources []source, principals []map[string]string) ([][]Prepared, error) {
	const sideBySide = 8
	guardServerScripts(sources)
	agents := make([][]Prepared, len(sources))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for v, s := range sources {
		agents[v] = make([]Prepared, len(principals))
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

// guardServerScripts hashes scripts before their servers read them, so that an edit
// while they start is noticed. Where there is a setup, that may yet write them.
func guardServerScripts(sources []source) {
	for _, s := range sources {
		if slices.ContainsFunc(s.Definition.Servers, func(server loop.Server) bool { return len(server.Setup) > 0 }) {
			return
		}
	}
	for _, s := range sources {
		for _, server := range s.Definition.Servers {
			newFileHasher(s.tree).serverScript(server)
		}
	}
}

func toolsOf(prepared Prepared) []loop.Tool {
	if prepared.Err != nil {
		return nil
	}
	return prepared.Agent.Tools()
}

func addCatalogue(m *trial.Manifest, known map[trial.Key]int, tools []loop.Tool) int {
	key := keyOf("catalogue", tools)
	if _, ok := known[key]; !ok {
		known[key] = len(m.Catalogues)
		m.Catalogues = append(m.Catalogues, tools)
	}
	return known[key]
}
