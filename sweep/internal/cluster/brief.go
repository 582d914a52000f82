package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// A brief is what a worker needs to run an experiment's jobs, and to
// tell whether it would run them as the coordinator planned them.
type brief struct {
	Name     string         `json:"name"`
	Axes     []result.Axis  `json:"axes,omitempty"`
	Variants []briefVariant `json:"variants"`
	// Principals hold the names of secrets, never their values.
	Principals []map[string]string `json:"principals"`
	Catalogues [][]loop.Tool       `json:"catalogues"`
	Judges     []loop.Model        `json:"judges,omitempty"`
	Commands   []briefCommand      `json:"commands,omitempty"`
	Trials     result.TrialCounts  `json:"trials"`
	// Metered is set when a budget applies, so that each request must be reserved first.
	Metered bool `json:"metered,omitempty"`
	Traced  bool `json:"traced,omitempty"`
}

type briefVariant struct {
	Name       string             `json:"name"`
	Labels     []string           `json:"labels,omitempty"`
	Definition loop.Definition    `json:"definition"`
	Trials     result.TrialCounts `json:"trials"`
	Watched    string             `json:"watched,omitempty"`
	Kin        store.Key          `json:"kin"`
	// Tools holds each principal's place in Catalogues, or unavailable.
	Tools []int `json:"tools"`
}

// unavailable marks an agent whose servers did not start for the coordinator. Its trials go to no worker.
const unavailable = -1

// A briefCommand is a command check, whose identity covers its script.
type briefCommand struct {
	Check spec.Check `json:"check"`
	Key   store.Key  `json:"key"`
}

func briefOf(e Experiment) brief {
	m := e.Manifest
	b := brief{Name: m.Experiment, Axes: m.Axes, Judges: m.Judges, Trials: e.Planned.Trials, Metered: e.Metered, Traced: e.Traced}
	listed := map[store.Key]bool{}
	for q, question := range m.Questions {
		asked := &e.Spec.Questions[q]
		if question.Principal == len(b.Principals) {
			b.Principals = append(b.Principals, asked.Goal.Credentials)
		}
		for i, c := range asked.Checks {
			if key := question.Checks[i].Key; c.Command != nil && !listed[key] {
				listed[key], b.Commands = true, append(b.Commands, briefCommand{c, key})
			}
		}
	}
	places := map[string]int{}
	for v, variant := range m.Variants {
		briefed := briefVariant{
			Name: variant.Name, Labels: variant.Labels, Definition: variant.Definition,
			Trials: e.Planned.Variants[v].Trials, Watched: variant.Watched, Kin: variant.Kin,
		}
		for _, prepared := range e.Agents[v] {
			briefed.Tools = append(briefed.Tools, b.addCatalogue(prepared, places))
		}
		b.Variants = append(b.Variants, briefed)
	}
	return b
}

func (b *brief) addCatalogue(prepared runner.Prepared, places map[string]int) int {
	if prepared.Err != nil {
		return unavailable
	}
	tools := prepared.Agent.Tools()
	text := string(encoded(tools))
	if _, known := places[text]; !known {
		places[text], b.Catalogues = len(b.Catalogues), append(b.Catalogues, tools)
	}
	return places[text]
}

func encoded[T loop.Tool | []loop.Tool](tools T) []byte {
	data, _ := json.Marshal(tools) // the plan has encoded them already
	return data
}

// prepare starts the experiment's servers on a worker. Its error says why the worker is unfit.
func (b *brief) prepare(ctx context.Context, tree plan.Tree, environ []string) (*runner.Local, error) {
	experiment := &spec.Experiment{Name: b.Name, Axes: b.Axes}
	planned := result.PlannedExperiment{Trials: b.Trials}
	for _, v := range b.Variants {
		experiment.Variants = append(experiment.Variants, matrix.Variant{Name: v.Name, Labels: v.Labels, Definition: v.Definition})
		planned.Variants = append(planned.Variants, result.PlannedVariant{Trials: v.Trials})
	}
	// Questions come with their jobs. These stand in for them: one a principal, the first with every command check.
	for _, credentials := range b.Principals {
		experiment.Questions = append(experiment.Questions, spec.Question{Goal: loop.Goal{Credentials: credentials}})
	}
	for _, command := range b.Commands {
		experiment.Questions[0].Checks = append(experiment.Questions[0].Checks, command.Check)
	}
	resolved, err := plan.Resolve(ctx, &spec.Project{Dir: tree.Dir}, experiment, tree, nil)
	if err == nil {
		err = b.compare(resolved)
	}
	if err != nil {
		return nil, err
	}
	resolved.Manifest.Judges = b.Judges
	local := &runner.Local{Manifest: resolved.Manifest, Agents: resolved.Agents, Host: tree.Host, Dir: tree.Dir, Environ: environ}
	return local, local.Ready(ctx, planned)
}

const sameFiles = "Give the worker a copy of the coordinator's folder as its PATH"

func (b *brief) compare(resolved *plan.Resolved) error {
	for v, want := range b.Variants {
		got := &resolved.Manifest.Variants[v]
		if got.Watched != want.Watched {
			return fmt.Errorf("its watched files differ from the coordinator's, for variant %s (%s)\n%s", want.Name, watchedBy(&want.Definition), sameFiles)
		}
		for p, place := range want.Tools {
			if place == unavailable {
				continue
			}
			if err := compareTools(resolved.Agents[v][p], b.Catalogues[place]); err != nil {
				return fmt.Errorf("variant %s: %w", want.Name, err)
			}
		}
		if want.Tools[0] != unavailable && got.Kin != want.Kin {
			return fmt.Errorf("it reads the definition of variant %s in another format version\n%s", want.Name, sameVersion)
		}
	}
	for i, command := range b.Commands {
		if resolved.Manifest.Questions[0].Checks[i].Key != command.Key {
			return fmt.Errorf("its file for the command check `%s` is missing or differs from the coordinator's\n%s", strings.Join(command.Check.Command.Args, " "), sameFiles)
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
		patterns = slices.Concat(patterns, d.Command.Watch, []string{"the file of `" + strings.Join(d.Command.Args, " ") + "`"})
	}
	return strings.Join(patterns, ", ")
}

func compareTools(prepared runner.Prepared, want []loop.Tool) error {
	if prepared.Err != nil {
		return prepared.Err
	}
	got := prepared.Agent.Tools()
	differs := func(how string, tool loop.Tool) error {
		return fmt.Errorf("its tool catalogue differs from the coordinator's: %s/%s %s\nInstall the same version of that server on both", tool.Server, tool.Name, how)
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

// explainUnfit gives the cure for a credential that the coordinator's files spell out.
func explainUnfit(err error) error {
	if missing, ok := errors.AsType[*loop.MissingSecretError](err); ok {
		if place, literal := strings.CutPrefix(missing.Name, spec.LiteralSecretPrefix); literal {
			return fmt.Errorf("%s is a credential written in the experiment files, and credentials are never sent\n"+
				`Write secret("NAME") there and set NAME on each worker, or give the worker those files as its PATH`, place)
		}
	}
	return err
}
