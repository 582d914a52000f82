package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/analysis/optimize"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A candidateMaker prepares and identifies the variants that a search adds to an experiment.
type candidateMaker struct {
	proposer *loop.Agent
	make     func(matrix.Variant) (trial.Variant, []Prepared, error)
}

// newCandidateMaker returns nil if the experiment has no optimize block. ctx must last as long as the experiment.
func newCandidateMaker(
	ctx context.Context, settings *spec.Optimize, files *fileHasher, tree Tree, principals []map[string]string,
) (*candidateMaker, error) {
	if settings == nil {
		return nil, nil
	}
	definition := settings.Proposer
	definition.System = optimize.Instructions
	proposer, err := tree.Host.Prepare(ctx, definition, nil)
	if err != nil {
		return nil, fmt.Errorf("the proposer: %w", err)
	}
	return &candidateMaker{proposer: proposer, make: func(v matrix.Variant) (trial.Variant, []Prepared, error) {
		s := source{Variant: v, tree: tree}
		agents, err := prepare(ctx, []source{s}, principals)
		if err != nil {
			return trial.Variant{}, nil, err
		}
		variant, err := identifyVariant(s, agents[0], files)
		return variant, agents[0], err
	}}, nil
}

// Proposer is the agent that rewrites texts, in an experiment that has an optimization.
func (e *Experiment) Proposer() *loop.Agent { return e.candidates.proposer }

// ProposerReady makes sure of the proposer's key, if it may be asked.
func (e *Experiment) ProposerReady(ctx context.Context) error {
	if o := e.Manifest.Optimization; o == nil || o.Ended != "" {
		return nil
	}
	return e.Proposer().ReadyContext(ctx)
}

// restoreOptimization gives the manifest its search, with the candidates of the last run that had the same one.
func (e *Experiment) restoreOptimization() error {
	m := e.Manifest
	switch {
	case e.candidates == nil || m.Holdout == nil: // a part has none
		return nil
	case slices.ContainsFunc(m.Variants, func(v trial.Variant) bool { return v.Against != "" }):
		m.Warnings = append(m.Warnings, "With --against, the agent is tested as it is, and nothing is optimized.")
		return nil
	}
	if err := e.checkRewrite(); err != nil {
		return err
	}
	m.Optimization = &trial.Optimization{Basis: e.optimizationBasis(), Roots: len(m.Variants)}
	for _, run := range slices.Backward(e.Earlier) {
		if run.Pruned || run.Generation != m.Generation {
			continue
		}
		earlier, err := archive.LoadManifest(e.Store, run)
		if err != nil {
			return err
		}
		if o := earlier.Optimization; o != nil && o.Basis == m.Optimization.Basis {
			m.Optimization = o
			break
		}
	}
	for i := range m.Optimization.Proposals {
		if p := &m.Optimization.Proposals[i]; p.Refused == "" {
			variant, agents, err := e.candidate(p)
			if err != nil {
				return err
			}
			e.enter(variant, agents)
		}
	}
	return nil
}

// optimizationBasis covers all that a search's decisions rest on, and nothing of the held questions.
func (e *Experiment) optimizationBasis() trial.Key {
	m := e.Manifest
	basis := struct {
		Keys                    []trial.Key
		Baseline                int
		Generation, Repetitions int
		Quality                 string
		Goal                    *result.Goal
		Rewrite                 []string
		MaxCharacters           int
	}{
		Baseline: e.variantNamed(m.Baseline), Generation: m.Generation, Repetitions: m.Repetitions,
		Quality: m.Quality.Name(), Goal: m.Goal, Rewrite: e.Spec.Optimize.Rewrite,
		MaxCharacters: e.Spec.Optimize.MaxCharacters,
	}
	for _, variant := range m.Variants {
		basis.Keys = append(basis.Keys, variant.Keys[m.Questions[0].Principal])
	}
	for _, question := range m.Questions[:m.Choosing()] {
		basis.Keys = append(append(basis.Keys, question.Key, question.RowKey), question.CellKeys...)
		for _, c := range question.Checks {
			basis.Keys = append(basis.Keys, c.Key)
		}
	}
	return keyOf("search", basis)
}

// checkRewrite refuses a name that stands for no text, and a variant that has none.
func (e *Experiment) checkRewrite() error {
	m := e.Manifest
	if len(e.serverErrors()) > 0 {
		return nil // the plan shows those, and tools are unknown
	}
	fail := func(err error) error { return fmt.Errorf("experiment %q (%s): %w", m.Experiment, e.Spec.Place, err) }
	var tools []string
	for v := range m.Variants {
		for _, text := range e.textsOf(v, []string{trial.ToolsField}) {
			tools = appendNew(tools, text.Field)
		}
	}
	for _, name := range e.Spec.Optimize.Rewrite {
		if strings.HasPrefix(name, trial.ToolsField+".") && !slices.Contains(tools, name) {
			return fail(format.NoSuch("description to rewrite named", name, tools))
		}
	}
	for v := range m.Variants {
		if len(e.textsOf(v, e.Spec.Optimize.Rewrite)) == 0 {
			return fail(errors.New(m.Variants[v].Name + " has no tool whose description could be rewritten\n" +
				`Give it servers, or add "system" to rewrite`))
		}
		for _, text := range e.textsOf(v, e.Spec.Optimize.Rewrite) {
			changed := trial.Rewritten(m.Variants[v].Definition, map[string]string{text.Field: text.Text + "."})
			if err := changed.Validate(); err != nil {
				return fail(fmt.Errorf("%s of %s cannot be rewritten: %w", text.Field, m.Variants[v].Name, err))
			}
		}
	}
	return nil
}

func (e *Experiment) textsOf(v int, rewrite []string) []optimize.Text {
	variant := &e.Manifest.Variants[v]
	return optimize.Texts(&variant.Definition, e.Manifest.Catalogues[variant.Catalogue], rewrite)
}

// candidate prepares the variant that a proposal makes.
func (e *Experiment) candidate(p *trial.Proposal) (trial.Variant, []Prepared, error) {
	o := e.Manifest.Optimization
	root, texts := o.Texts(p.Parent)
	texts[p.Field] = p.Text
	name := fmt.Sprintf("candidate-%d", len(e.Manifest.Variants)-o.Roots+1)
	for e.variantNamed(name) >= 0 {
		name = "new-" + name
	}
	own := &e.Spec.Variants[root]
	variant, agents, err := e.candidates.make(matrix.Variant{
		Name: name, Labels: own.Labels, Definition: trial.Rewritten(own.Definition, texts),
	})
	variant.CellSet = e.Manifest.Variants[root].CellSet // a rewriting keeps every placeholder
	return variant, agents, err
}

func (e *Experiment) enter(variant trial.Variant, agents []Prepared) {
	m := e.Manifest
	known := map[trial.Key]int{}
	for i, tools := range m.Catalogues {
		known[keyOf("catalogue", tools)] = i
	}
	variant.Catalogue = addCatalogue(m, known, toolsOf(agents[0]))
	m.Variants = append(m.Variants, variant)
	e.Agents = append(e.Agents, agents)
}

// addCandidate enters a variant once the grid has been read.
func (e *Experiment) addCandidate(variant trial.Variant, agents []Prepared) error {
	e.enter(variant, agents)
	e.keyVariants()
	e.countTokens()
	if err := e.Grid.AddVariant(e.Store); err != nil {
		return err
	}
	e.findTwins()
	return nil
}

// AskedCells lists the trials that the search has asked for, and that still need work. Once it has
// ended, an error is tried again only where it could matter: in the baseline and in the choice.
func (e *Experiment) AskedCells() (cells []trial.Cell) {
	o := e.Manifest.Optimization
	baseline := e.variantNamed(e.Manifest.Baseline)
	for v, turns := range o.Asked {
		matters := o.Ended == "" || v == baseline || v == o.Choice()
		for _, turn := range turns {
			c := e.cellOf(optimize.Cell{Variant: v, Turn: turn})
			if e.Need(c) != Nothing && (matters || e.Grid.Trial(c).Outcome != result.Error) {
				cells = append(cells, c)
			}
		}
	}
	return cells
}

func (e *Experiment) cellOf(c optimize.Cell) trial.Cell {
	questions := e.Manifest.Choosing()
	return e.Manifest.Cell(c.Variant, int(c.Turn)%questions, int(c.Turn)/questions)
}

// followOptimization takes the search as far as stored trials and proposals go.
func (e *Experiment) followOptimization() error {
	if e.Manifest.Optimization == nil {
		return nil
	}
	if len(e.AskedCells()) > 0 {
		e.Manifest.Optimization.Ended = ""
		e.Manifest.Optimization.Diff = ""
		return nil
	}
	err := e.Optimize(nil)
	if errors.Is(err, errNotStored) || errors.Is(err, optimize.ErrOnlyErrors) {
		return nil
	}
	return err
}

// Optimize carries the search on to its end, and then makes its choice the holdout's. With no buyer it spends nothing.
func (e *Experiment) Optimize(buyer Buyer) error {
	m := e.Manifest
	o := m.Optimization
	m.Holdout.Chosen = ""
	o.Diff = ""
	config := optimize.Config{
		Questions: m.Choosing(), Repetitions: m.Repetitions, Baseline: e.variantNamed(m.Baseline), Goal: m.Goal,
		Seed: m.Seed, MaxProposals: e.Spec.Optimize.MaxCandidates,
	}
	if err := optimize.Run(config, o, &optimizeWorld{Experiment: e, buyer: buyer}); err != nil {
		return err
	}
	choice := o.Choice()
	m.Holdout.Chosen = m.Variants[choice].Name
	root, _ := o.Lineage(choice)
	o.Diff = e.Spec.Optimize.Diff(root, &m.Variants[choice].Definition)
	return nil
}
