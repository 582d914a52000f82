package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A setup is what a worker needs to run an experiment's jobs, and to
// tell whether it would run them as the coordinator planned them.
type setup struct {
	Name     string         `json:"name"`
	Axes     []result.Axis  `json:"axes,omitempty"`
	Variants []setupVariant `json:"variants"`
	// Principals hold the names of secrets, never their values.
	Principals []map[string]string `json:"principals"`
	Catalogues [][]loop.Tool       `json:"catalogues"`
	Judges     []loop.Model        `json:"judges,omitempty"`
	Users      []loop.Model        `json:"users,omitempty"`
	Commands   []setupCommand      `json:"commands,omitempty"`
	Trials     result.TrialCounts  `json:"trials"`
	// Outputs are the coordinator's own files, of which a worker's folder may hold copies.
	Outputs []string `json:"outputs,omitempty"`
	// Metered is set when a budget applies, so that each request must be reserved first.
	Metered bool `json:"metered,omitempty"`
	Traced  bool `json:"traced,omitempty"`
}

type setupVariant struct {
	Name       string             `json:"name"`
	Labels     []string           `json:"labels,omitempty"`
	Definition loop.Definition    `json:"definition"`
	Trials     result.TrialCounts `json:"trials"`
	Watched    string             `json:"watched,omitempty"`
	CostGroup  trial.Key          `json:"kin"`
	// Tools holds each principal's place in Catalogues, or unavailable.
	Tools []int `json:"tools"`
}

// unavailable marks an agent whose servers did not start for the coordinator. Its trials go to no worker.
const unavailable = -1

// A setupCommand is a command check, whose identity covers its script.
type setupCommand struct {
	Check check.Check `json:"check"`
	Key   trial.Key   `json:"key"`
}

func setupOf(e Experiment) setup {
	m := e.Manifest
	b := setup{
		Name: m.Experiment, Axes: m.Axes, Judges: m.Judges, Trials: e.Planned.Trials, Metered: e.Metered, Traced: e.Traced,
	}
	b.Outputs = e.Outputs
	b.Users = m.Users
	listed := map[trial.Key]bool{}
	for q, question := range m.Questions {
		asked := &e.Spec.Questions[q]
		if question.Principal == len(b.Principals) {
			b.Principals = append(b.Principals, asked.Goal.Credentials)
		}
		for i, c := range asked.Checks {
			if key := question.Checks[i].Key; c.Command != nil && !listed[key] {
				listed[key] = true
				b.Commands = append(b.Commands, setupCommand{c, key})
			}
		}
	}
	places := map[string]int{}
	for v, variant := range m.Variants {
		sent := setupVariant{
			Name: variant.Name, Labels: variant.Labels, Definition: variant.Definition,
			Trials: e.Planned.Variants[v].Trials, Watched: variant.Watched, CostGroup: variant.CostGroup,
		}
		for _, prepared := range e.Agents[v] {
			sent.Tools = append(sent.Tools, b.addCatalogue(prepared, places))
		}
		b.Variants = append(b.Variants, sent)
	}
	return b
}

func (b *setup) addCatalogue(prepared plan.Prepared, places map[string]int) int {
	if prepared.Err != nil {
		return unavailable
	}
	tools := prepared.Agent.Tools()
	text := string(encoded(tools))
	if _, known := places[text]; !known {
		places[text] = len(b.Catalogues)
		b.Catalogues = append(b.Catalogues, tools)
	}
	return places[text]
}

func encoded[T loop.Tool | []loop.Tool](tools T) []byte {
	data, _ := json.Marshal(tools) // the plan has encoded them already
	return data
}

// prepare starts the experiment's servers on a worker. Its error says why the worker is unfit.
func (b *setup) prepare(ctx context.Context, tree plan.Tree, environ []string) (*runner.Local, error) {
	var variants []matrix.Variant
	planned := result.PlannedExperiment{Trials: b.Trials}
	for _, v := range b.Variants {
		variants = append(variants, matrix.Variant{Name: v.Name, Labels: v.Labels, Definition: v.Definition})
		planned.Variants = append(planned.Variants, result.PlannedVariant{Trials: v.Trials})
	}
	tree.Outputs.AddRelative(b.Outputs...)
	identified, agents, err := plan.ResolveVariants(ctx, tree, variants, b.Principals)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(b.compareVariants(identified, agents), b.compareCommands(tree)); err != nil {
		return nil, err
	}
	// Questions come with their jobs.
	manifest := &trial.Manifest{Experiment: b.Name, Axes: b.Axes, Variants: identified, Judges: b.Judges, Users: b.Users}
	local := &runner.Local{Manifest: manifest, Agents: agents, Host: tree.Host, Dir: tree.Dir, Environ: environ}
	return local, local.Ready(ctx, planned)
}

const sameFiles = "Give the worker a copy of the coordinator's folder as its PATH"

func (b *setup) compareVariants(variants []trial.Variant, agents [][]plan.Prepared) error {
	for v, want := range b.Variants {
		got := &variants[v]
		if got.Watched != want.Watched {
			return fmt.Errorf("its watched files differ from the coordinator's, for variant %s (%s)\n%s",
				want.Name, watchedBy(&want.Definition), sameFiles)
		}
		for p, place := range want.Tools {
			if place == unavailable {
				continue
			}
			if err := compareTools(agents[v][p], b.Catalogues[place]); err != nil {
				return fmt.Errorf("variant %s: %w", want.Name, err)
			}
		}
		if want.Tools[0] != unavailable && got.CostGroup != want.CostGroup {
			return fmt.Errorf("it reads the definition of variant %s in another format version\n%s", want.Name, sameVersion)
		}
	}
	return nil
}

func (b *setup) compareCommands(tree plan.Tree) error {
	var checks []check.Check
	for _, command := range b.Commands {
		checks = append(checks, command.Check)
	}
	for i, key := range plan.CheckKeys(tree, checks) {
		if command := b.Commands[i]; key != command.Key {
			return fmt.Errorf("its file for the command check `%s` is missing or differs from the coordinator's\n%s",
				strings.Join(command.Check.Command.Args, " "), sameFiles)
		}
	}
	return nil
}

func watchedBy(d *loop.Definition) string {
	var patterns []string
	for _, server := range d.Servers {
		patterns = append(patterns, server.Watch...)
	}
	if d.Command != nil {
		patterns = append(patterns, d.Command.Watch...)
	}
	if d.Command != nil && d.Command.URL == "" {
		patterns = append(patterns, "the file of `"+strings.Join(d.Command.Args, " ")+"`")
	}
	return strings.Join(patterns, ", ")
}

func compareTools(prepared plan.Prepared, want []loop.Tool) error {
	if prepared.Err != nil {
		return prepared.Err
	}
	got := prepared.Agent.Tools()
	differs := func(how string, tool loop.Tool) error {
		return fmt.Errorf("its tool catalogue differs from the coordinator's: %s/%s %s\n"+
			"Install the same version of that server on both", tool.Server, tool.Name, how)
	}
	find := func(tools []loop.Tool, tool loop.Tool) int {
		return slices.IndexFunc(tools, func(t loop.Tool) bool { return t.Server == tool.Server && t.Name == tool.Name })
	}
	for _, tool := range got {
		if find(want, tool) < 0 {
			return differs("is extra", tool)
		}
	}
	for i, tool := range want {
		switch place := find(got, tool); {
		case place < 0:
			return differs("is missing", tool)
		case !bytes.Equal(encoded(got[place]), encoded(tool)):
			return differs("has another description or schema", tool)
		case place != i:
			return differs("comes in another order", tool)
		}
	}
	return nil
}

// explainUnfit gives the fix for a credential that the coordinator's files spell out.
func explainUnfit(err error) error {
	if missing, ok := errors.AsType[*loop.MissingSecretError](err); ok {
		if place, literal := strings.CutPrefix(missing.Name, spec.LiteralSecretPrefix); literal {
			return fmt.Errorf("%s is a credential written in the experiment files, and credentials are never sent\n"+
				`Write secret("NAME") there and set NAME on each worker, or give the worker those files as its PATH`, place)
		}
	}
	return err
}
