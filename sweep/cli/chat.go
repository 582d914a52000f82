package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/spec"
)

type chatFlags struct {
	common
	agent, variant, save, resume, wire string
}

func (c *console) chatCommand() *cobra.Command {
	var f chatFlags
	command := &cobra.Command{
		Use: "chat [PATH]", Short: "Talk to an agent or a variant, through the same loop", Args: cobra.MaximumNArgs(1),
		Long: "Talk to an agent or a variant, through the same loop. Each line of input is one\nmessage. End with Ctrl-D or /exit.",
		RunE: func(command *cobra.Command, args []string) error {
			return c.chat(command.Context(), pathIn(args, 0), &f)
		},
	}
	f.register(command)
	flags := command.Flags()
	flags.StringVar(&f.agent, "agent", "", "the agent of this `NAME` (default the only one)")
	flags.StringVar(&f.variant, "variant", "", "the variant of this `NAME`")
	flags.StringVar(&f.save, "save", "", "keep the conversation in a `FILE`")
	flags.StringVar(&f.resume, "resume", "", "carry on the conversation in a `FILE`, and keep it there")
	wireFlag(command, &f.wire)
	command.MarkFlagsMutuallyExclusive("agent", "variant")
	return command
}

func (c *console) chat(ctx context.Context, path string, f *chatFlags) error {
	project, err := c.loadAgents(path, &f.common)
	if err != nil {
		return err
	}
	talk := &conversation{console: c, file: cmp.Or(f.save, f.resume), asJSON: f.json}
	if err := talk.load(f.resume, f.save); err != nil {
		return err
	}
	name := cmp.Or(f.variant, f.agent, talk.saved.Name)
	if name == "" && len(project.Agents) == 1 {
		name = project.Agents[0].Name
	}
	definition, err := findDefinition(project, cmp.Or(f.experiment, talk.saved.Experiment), name)
	if err != nil {
		return err
	}
	if err := talk.adopt(name, f.experiment, definition); err != nil {
		return err
	}
	wire, closeWire, err := c.openWire(f.wire)
	if err != nil {
		return err
	}
	defer closeWire()
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	host := loop.NewHost(loop.HostOptions{Dir: project.Dir, Secret: project.Secret, Wire: wire})
	talk.agent, err = host.Prepare(interrupt.ctx, *definition, nil)
	if err == nil {
		err = talk.agent.Ready()
	}
	if err == nil {
		err = talk.hold(interrupt)
	}
	return errors.Join(err, host.Close())
}

// findDefinition looks among the agents, and then the variants.
func findDefinition(project *spec.Project, experiment, name string) (*loop.Definition, error) {
	var (
		names, holders []string
		found          *loop.Definition
	)
	for _, agent := range project.Agents {
		if names = append(names, agent.Name); agent.Name == name {
			return &agent.Definition, nil
		}
	}
	for _, e := range project.Experiments {
		if experiment != "" && e.Name != experiment {
			continue
		}
		for _, variant := range e.Variants {
			if len(e.Axes) > 0 {
				names = append(names, variant.Name)
			}
			if isNamed(name, variant.Name, variant.Aliases) {
				holders, found = append(holders, e.Name), &variant.Definition
			}
		}
	}
	switch {
	case len(holders) > 1:
		return nil, fmt.Errorf("several experiments (%s) have a variant %s; name one with --experiment", strings.Join(holders, ", "), name)
	case len(names) == 0:
		return nil, errors.New("the files declare no agent; add an agent block")
	case name == "":
		return nil, usagef("there are several agents; name one with --agent, or a variant with --variant:\n  %s", strings.Join(names[:len(project.Agents)], "\n  "))
	case found == nil:
		return nil, reader.Unknown("agent or variant", name, names)
	}
	return found, nil
}
