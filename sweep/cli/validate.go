package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) validateCommand() *cobra.Command {
	var f common
	command := &cobra.Command{
		Use: "validate [PATH]", Short: "Check the experiment files, offline", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			found, err := config.Validate(pathIn(args, 0), f.experiment, config.Options{Vars: f.vars, Environ: c.environ})
			if f.json {
				return errors.Join(c.print(func(w io.Writer) error { return folder.JSON(w, found) }), err)
			}
			if err != nil {
				return err
			}
			c.warn(found.Warnings)
			return c.print(func(w io.Writer) error { return text.Valid(w, found) })
		},
	}
	f.register(command)
	return command
}
