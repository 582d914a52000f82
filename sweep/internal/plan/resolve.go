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
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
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

// identifyQuestions fills in the manifest's questions and judges, and returns the principals' credentials.
func identifyQuestions(
	m *trial.Manifest, questions []spec.Question, files *fileHasher,
) (principals []map[string]string, err error) {
	copies := make(map[trial.Key]int, len(questions))
	m.Questions = make([]trial.Question, len(questions))
	for q := range questions {
		question := &questions[q]
		key := questionKey(question.Goal, false, 0)
		copies[key]++
		if copies[key] > 1 {
			key = questionKey(question.Goal, false, copies[key]-1)
		}
		principal := slices.IndexFunc(principals, func(known map[string]string) bool {
			return maps.Equal(known, question.Goal.Credentials)
		})
		if principal < 0 {
			principal = len(principals)
			principals = append(principals, question.Goal.Credentials)
		}
		m.Questions[q] = trial.Question{ID: question.ID, Group: question.Group, Tags: question.Tags, Key: key, Principal: principal}
		m.Questions[q].User = addUser(m, question.Goal.User)
		m.Questions[q].Bulk = bulkOf(&question.Goal)
		for _, c := range question.Checks {
			identified, err := identifyCheck(m, c, question, files)
			if err != nil {
				return nil, err
			}
			m.Questions[q].Checks = append(m.Questions[q].Checks, identified)
		}
	}
	return principals, nil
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

func identifyVariant(s source, agents []Prepared, files *fileHasher) (trial.Variant, error) {
	d := &s.Definition
	watched, err := files.watched(d)
	if err != nil {
		return trial.Variant{}, err
	}
	variant := trial.Variant{
		Name: s.Name, Labels: s.Labels, Definition: *d, Watched: watched, Against: s.against, Reference: s.reference,
		CostGroup: costGroupKey(d, toolsOf(agents[0])), Prices: pricesKey(d), UsesRow: check.ExprInputs(d.StopWhen).Row,
	}
	agentfield.EditModels(&variant.Definition, func(m *loop.Model) { m.Price = price.Narrowed(m.Price, d.ExtraBody) })
	if d.ServerInstructions {
		variant.Instructions = keyOf("instructions", instructionsOf(agents[0]))
	}
	for _, alias := range s.Aliases {
		variant.Aliases = append(variant.Aliases, trial.Alias(alias))
	}
	variant.Keys = s.keys(agents, watched)
	if files.sawEmptyLog && !s.tree.Stored.has(variant.Keys[0]) {
		earlier := newFileHasher(s.tree)
		earlier.countEmptyLogs = true
		earlier.guard = &FileGuard{} // a log will not stay empty
		if watched, err = earlier.watched(d); err != nil {
			return trial.Variant{}, err
		}
		if keys := s.keys(agents, watched); s.tree.Stored.has(keys[0]) {
			variant.Keys = keys
		}
	}
	return variant, nil
}

// keys returns a variant's identity for each principal.
func (s *source) keys(agents []Prepared, watched string) []trial.Key {
	var keys []trial.Key
	for _, prepared := range agents {
		surroundings := watched
		if len(unwatchedCode(&s.Definition)) > 0 {
			surroundings += s.tree.Revision
		}
		if s.Definition.ServerInstructions {
			surroundings += " " + instructionsOf(prepared)
		}
		if prepared.Err != nil {
			surroundings += " unavailable"
		}
		keys = append(keys, agentKey(&s.Definition, toolsOf(prepared), surroundings))
	}
	return keys
}

func addCatalogue(m *trial.Manifest, known map[trial.Key]int, tools []loop.Tool) int {
	key := keyOf("catalogue", tools)
	if _, ok := known[key]; !ok {
		known[key] = len(m.Catalogues)
		m.Catalogues = append(m.Catalogues, tools)
	}
	return known[key]
}

func addRowKeys(m *trial.Manifest, questions []spec.Question) {
	if !slices.ContainsFunc(m.Variants, func(v trial.Variant) bool { return v.UsesRow }) {
		return
	}
	copies := map[trial.Key]int{}
	for q := range questions {
		key := questionKey(questions[q].Goal, true, 0)
		m.Questions[q].RowKey = keyOf("row", questionKey(questions[q].Goal, true, copies[key]))
		copies[key]++
	}
}

// setGeneration also fixes the order of questions, so that a resumed run follows the same one.
func setGeneration(m *trial.Manifest, generation int) {
	seed := keyOf("seed", fmt.Sprint(m.Experiment, " ", generation))
	m.Generation = generation
	m.Seed = binary.BigEndian.Uint64(seed[:])
}

// Identity is a hash of the identities of all the experiment's trials and grades.
func (e *Experiment) Identity() string {
	m := e.Manifest
	var keys []byte
	for _, variant := range m.OwnVariants() {
		for _, key := range variant.Keys {
			keys = append(keys, key[:]...)
		}
	}
	for _, question := range m.Questions {
		keys = append(append(keys, question.Key[:]...), question.RowKey[:]...)
		for _, key := range question.CellKeys {
			keys = append(keys, key[:]...)
		}
		for _, c := range question.Checks {
			keys = append(keys, c.Key[:]...)
		}
	}
	if e.retry != nil { // so that a saved retry is done once
		keys = fmt.Appendf(keys, "retry %d ", e.retry.UpTo)
	}
	return keyOf("experiment", fmt.Appendf(keys, "%d %d", m.Repetitions, m.Generation)).String()
}
