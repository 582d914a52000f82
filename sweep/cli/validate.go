package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/result"
)

// A validation is what `validate --json` writes.
type validation struct {
	Format      int               `json:"format"`
	Valid       bool              `json:"valid"`
	Errors      []config.Mistake  `json:"errors"`
	Warnings    []string          `json:"warnings"`
	Experiments []validExperiment `json:"experiments"`
}

type validExperiment struct {
	Name        string `json:"name"`
	Variants    int    `json:"variants"`
	Questions   int    `json:"questions"`
	Repetitions int    `json:"repetitions"`
}

func (c *console) validateCommand() *cobra.Command {
	var f common
	command := &cobra.Command{
		Use: "validate [PATH]", Short: "Check the experiment files, offline", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			found, err := c.validate(pathIn(args, 0), &f)
			if f.json {
				return errors.Join(c.print(func(w io.Writer) error { return output.JSON(w, found) }), err)
			}
			if err != nil {
				return err
			}
			c.warn(found.Warnings)
			return c.print(func(w io.Writer) error {
				fmt.Fprintln(w, "The files are valid.")
				for _, e := range found.Experiments {
					fmt.Fprintf(w, "  %s: %s\n", render.Safe(e.Name), render.Size(e.Variants, e.Questions, e.Repetitions))
				}
				return nil
			})
		},
	}
	f.register(command)
	return command
}

func (c *console) validate(path string, f *common) (validation, error) {
	found := validation{Format: result.Format, Errors: []config.Mistake{}, Warnings: []string{}, Experiments: []validExperiment{}}
	project, err := config.Load(path, config.Options{Vars: f.vars, Environ: c.environ})
	if err == nil && f.experiment != "" {
		_, err = reader.Select(project, f.experiment)
	}
	var mistakes *config.Error
	switch {
	case errors.As(err, &mistakes):
		found.Errors = mistakes.Mistakes
	case err != nil:
		found.Errors = []config.Mistake{{Summary: err.Error()}}
	default:
		found.Valid, found.Warnings = true, append(found.Warnings, project.Warnings...)
		for _, e := range project.Experiments {
			found.Experiments = append(found.Experiments, validExperiment{e.Name, len(e.Variants), len(e.Questions), e.Repetitions})
		}
	}
	return found, err
}
