package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/plan/checkout"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

const defaultConcurrency = 8

// PlanOptions say which trials are wanted.
type PlanOptions struct {
	// Fresh opens a new generation, for which no stored trial counts.
	Fresh bool
	// Retry, if set, is an expr about a trial. The stored trials of which it is true are run again.
	Retry string
	// Against is a git ref, or a file of exported trials, to compare each variant with.
	Against string
	// Variants, Questions and Tags, if any is set, ask for only those trials. A variant is named in full or by some
	// of its labels, and a question may match by its id or by a tag. Such a part has no winner, and passes no gate.
	Variants, Questions, Tags []string
	// Concurrency is how many trials may be in flight. The default is 8.
	Concurrency int
	// Budget caps, in USD, what one Apply spends, beside any budget in the files.
	Budget *float64
	// Wire, if set, gets the raw model and MCP traffic, with secrets removed.
	Wire io.Writer
}

func (o PlanOptions) concurrency() int { return concurrencyOr(o.Concurrency) }

func concurrencyOr(asked int) int { return cmp.Or(max(asked, 0), defaultConcurrency) }

// Plan says what Apply would do and cost. It starts the servers to learn their tools, and asks no model anything.
func (p *Project) Plan(ctx context.Context, options PlanOptions) (planned result.Plan, err error) {
	st, err := store.OpenContext(ctx, p.storePath())
	if err != nil {
		return planned, err
	}
	s := &session{Project: p, store: st}
	defer func() { err = errors.Join(err, s.close()) }()
	return s.plan(ctx, options)
}

// A session holds what a plan starts, and an apply goes on to use.
type session struct {
	*Project
	store    *store.Store
	tree     plan.Tree
	against  *plan.Against
	planned  []*plan.Experiment
	outDir   string
	cleanups []func() error
}

func (s *session) close() error {
	var errs []error
	for i := len(s.cleanups) - 1; i >= 0; i-- {
		errs = append(errs, s.cleanups[i]())
	}
	return errors.Join(append(errs, s.store.Close())...)
}

func (s *session) plan(ctx context.Context, options PlanOptions) (result.Plan, error) {
	described := result.Plan{Format: result.Format}
	s.tree = s.newTree(s.files, s.files.Secret, options.Wire)
	s.addOutputs(options.Wire)
	defer s.saveOutputs()
	if options.Against != "" {
		if err := s.loadAgainst(ctx, options); err != nil {
			return described, fmt.Errorf("--against %s: %w", options.Against, err)
		}
	}
	part := plan.Part{Variants: options.Variants, Questions: options.Questions, Tags: options.Tags}
	experiments, err := part.Among(s.experiments)
	if err != nil {
		return described, err
	}
	for i, experiment := range experiments {
		resolved, err := plan.Resolve(ctx, s.files, experiment, s.tree, s.against)
		if err != nil {
			return described, err
		}
		resolved.Narrow(part)
		resolved.Manifest.Given = s.givenVars()
		if err := resolved.CheckPrices(options.Budget != nil || experiment.Budget != nil); err != nil {
			return described, err
		}
		request := plan.Request{Fresh: options.Fresh, Retry: options.Retry, Later: namesOf(experiments[i+1:])}
		planned, err := plan.Read(resolved, s.store, request)
		if err != nil {
			return described, err
		}
		description, err := planned.Describe(options.concurrency())
		if err != nil {
			return described, err
		}
		s.planned = append(s.planned, planned)
		described.Experiments = append(described.Experiments, description)
	}
	return described, nil
}

func namesOf(experiments []*spec.Experiment) (names []string) {
	for _, experiment := range experiments {
		names = append(names, experiment.Name)
	}
	return names
}

// givenVars leaves out sensitive variables, which the project does not list.
func (s *session) givenVars() map[string]string {
	given := map[string]string{}
	for _, variable := range s.options.environ() {
		if assignment, ok := strings.CutPrefix(variable, config.VarPrefix); ok {
			name, value, _ := strings.Cut(assignment, "=")
			given[name] = value
		}
	}
	maps.Copy(given, s.options.Vars)
	maps.DeleteFunc(given, func(name, _ string) bool { return s.files.Vars[name] == nil })
	return given
}

func (s *session) newTree(files *spec.Project, secret func(string) (string, bool), wire io.Writer) plan.Tree {
	host := loop.NewHost(loop.HostOptions{Dir: files.Dir, Secret: secret, Wire: wire})
	s.cleanups = append(s.cleanups, host.Close)
	return plan.Tree{Dir: files.Dir, Host: host, Outputs: outputs.Of(files.Dir), Stored: &plan.StoredAgents{Store: s.store}}
}

func (s *session) loadAgainst(ctx context.Context, options PlanOptions) error {
	if plan.AgainstIsFile(options.Against) {
		trials, err := trialfile.Read(options.Against)
		s.against = &plan.Against{Label: filepath.Base(options.Against), Trials: trials}
		return err
	}
	old, err := checkout.At(ctx, s.path, options.Against)
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, old.Remove)
	// As variables of the environment, since the files at the ref may not declare them all.
	environ := slices.Concat(s.options.environ(), config.AsEnviron(s.options.Vars))
	files, err := config.Load(old.Path, config.Options{Environ: environ, SkipSuites: true})
	if err != nil {
		return fmt.Errorf("the files at that ref do not load:\n%s", err.Error())
	}
	secret := func(name string) (string, bool) {
		if value, ok := files.Secret(name); ok {
			return value, true
		}
		return s.files.Secret(name) // .env is not committed
	}
	s.against = &plan.Against{Label: options.Against, Project: files, Tree: s.newTree(files, secret, options.Wire)}
	s.against.Today = archive.Prices{Models: s.files.Models, Servers: s.files.Servers}
	s.against.Tree.Revision = old.Revision
	s.against.Tree.Outputs.AddRelative(s.tree.Outputs.Paths()...)
	s.tree.Revision, err = checkout.WorkingRevision(ctx, s.files.Dir, s.isOutput)
	return err
}
