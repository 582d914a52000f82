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
	"github.com/sweep/sweep/sweep/internal/checkout"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trialfile"
	"github.com/sweep/sweep/sweep/result"
)

const defaultConcurrency = 8

// PlanOptions say which trials are wanted.
type PlanOptions struct {
	// Fresh opens a new generation, for which no stored trial counts.
	Fresh bool
	// Against is a git ref, or a file of exported trials, to compare each variant with.
	Against string
	// Concurrency is how many trials may be in flight. The default is 8.
	Concurrency int
	// Budget caps, in USD, what one Apply spends, beside any budget in the files.
	Budget *float64
	// Wire, if set, gets the raw model and MCP traffic, with secrets removed.
	Wire io.Writer
}

func (o PlanOptions) concurrency() int { return cmp.Or(max(o.Concurrency, 0), defaultConcurrency) }

// Plan says what Apply would do and cost. It starts the servers to learn their tools, and asks no model anything.
func (p *Project) Plan(ctx context.Context, options PlanOptions) (planned result.Plan, err error) {
	st, err := store.Open(p.storePath())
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
	if options.Against != "" {
		if err := s.loadAgainst(ctx, options); err != nil {
			return described, fmt.Errorf("--against %s: %w", options.Against, err)
		}
	}
	for _, experiment := range s.experiments {
		resolved, err := plan.Resolve(ctx, s.files, experiment, s.tree, s.against)
		if err != nil {
			return described, err
		}
		resolved.Manifest.Given = s.givenVars()
		if err := resolved.CheckPrices(options.Budget != nil || experiment.Budget != nil); err != nil {
			return described, err
		}
		planned, err := plan.Read(resolved, s.store, options.Fresh)
		if err != nil {
			return described, err
		}
		description, err := planned.Describe(options.concurrency())
		if err != nil {
			return described, err
		}
		s.planned, described.Experiments = append(s.planned, planned), append(described.Experiments, description)
	}
	return described, nil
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
	return plan.Tree{Dir: files.Dir, Host: host}
}

func (s *session) loadAgainst(ctx context.Context, options PlanOptions) error {
	if checkout.IsFile(options.Against) {
		trials, err := trialfile.Read(options.Against)
		s.against = &plan.Against{Label: filepath.Base(options.Against), Trials: &trials}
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
	s.against.Today = runs.Prices{Models: s.files.Models, Servers: s.files.Servers}
	s.against.Tree.Revision = old.Revision
	s.tree.Revision, err = checkout.WorkingRevision(ctx, s.files.Dir, s.storePath(), s.defaultOutDir(), s.outDir)
	return err
}
