package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
)

func (c *console) exportCommand() *cobra.Command {
	var (
		f                 common
		run, variant, out string
		format            = "csv"
	)
	command := &cobra.Command{
		Use: "export [PATH]", Short: "Write one row a trial, or a variant's definition", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if variant != "" {
				definition, err := c.measuredDefinition(pathIn(args, 0), &f, run, variant)
				if err != nil {
					return err
				}
				return c.deliver(out, func(w io.Writer) error { return output.JSON(w, definition) })
			}
			if f.json {
				format = "jsonl"
			} else if err := formatOf(command, out, &format, map[string]string{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".xlsx": "", ".xls": ""}); err != nil {
				return err
			}
			return c.withSubject(pathIn(args, 0), &f, run, func(subject *reader.Subject) error {
				c.warn(subject.Input.Warnings)
				return c.deliver(out, func(w io.Writer) error { return output.Trials(w, format, subject.Run, &subject.Input) })
			})
		},
	}
	f.register(command)
	choiceFlag(command, &format, "format", "of the rows", "csv", "jsonl")
	command.Flags().StringVar(&variant, "definition", "", "write this `VARIANT` as JSON that package loop runs")
	command.Flags().StringVar(&out, "out", "", "write to a `FILE` rather than stdout")
	runFlag(command, &run)
	return command
}

// measuredDefinition prefers the variant as it was run, since what was measured is what should ship.
func (c *console) measuredDefinition(path string, f *common, run, name string) (*loop.Definition, error) {
	source, err := reader.Open(path, c.readerOptions(f, run))
	if err == nil {
		defer source.Close()
		var holders reader.Source
		var definition *loop.Definition
		for _, subject := range source.Subjects {
			i := slices.IndexFunc(subject.Input.Variants, func(v analysis.Variant) bool { return isNamed(name, v.Name, v.Aliases) })
			if i >= 0 && subject.Input.Variants[i].Definition != nil {
				holders.Subjects, definition = append(holders.Subjects, subject), subject.Input.Variants[i].Definition
			}
		}
		if definition != nil {
			subject, err := holders.Only()
			if err == nil {
				c.warn(subject.Run.Notices)
			}
			return definition, err
		}
	}
	if run != "" {
		if err == nil {
			err = reader.Unknown("variant", name, source.Subjects[0].VariantNames())
		}
		return nil, err
	}
	project, err := c.loadAgents(path, f)
	if err != nil {
		return nil, err
	}
	definition, err := findDefinition(project, f.experiment, name)
	if err == nil {
		c.warn([]string{"No stored run has a variant of that name, so this is as the files declare it."})
	}
	return definition, err
}

func isNamed(name, own string, aliases []matrix.Alias) bool {
	return name == own || slices.ContainsFunc(aliases, func(alias matrix.Alias) bool { return alias.Name == name })
}
