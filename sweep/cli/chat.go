package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/loop"
)

type chatFlags struct {
	common
	agent, variant, save, resume, wire string
}

func (c *console) chatCommand() *cobra.Command {
	var f chatFlags
	command := &cobra.Command{
		Use: "chat [PATH]", Short: "Talk to an agent or a variant, through the same loop", Args: cobra.MaximumNArgs(1),
		Long: "Talk to an agent or a variant, through the same loop. Each line of input is one\n" +
			"message. End with Ctrl-D or /exit.",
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
	name, err := project.AgentOr(cmp.Or(f.variant, f.agent, talk.saved.Name))
	if err != nil {
		return err
	}
	definition, err := project.Definition(cmp.Or(f.experiment, talk.saved.Experiment), name)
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
		err = talk.agent.ReadyContext(ctx)
	}
	if err == nil {
		err = talk.hold(interrupt)
	}
	return errors.Join(err, host.Close())
}
