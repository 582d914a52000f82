package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/folder"
)

var exportFormats = map[string]string{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".xlsx": "", ".xls": ""}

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
				return c.deliver(out, func(w io.Writer) error { return folder.JSON(w, definition) })
			}
			if f.json {
				format = "jsonl"
			} else if err := formatOf(command, out, &format, exportFormats); err != nil {
				return err
			}
			return c.withResults(pathIn(args, 0), &f, sweep.ReportOptions{Run: run}, func(results *sweep.Results) error {
				c.warn(results.Warnings())
				return c.deliver(out, func(w io.Writer) error { return results.Export(w, format) })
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
	results, err := sweep.Open(path, sweep.ReportOptions{Options: c.options(f), Run: run})
	if err == nil {
		defer results.Close()
		if definition, err := results.Definition(name); definition != nil || err != nil {
			c.warn(results.Warnings())
			return definition, err
		}
	}
	if run != "" {
		return nil, cmp.Or(err,
			fmt.Errorf("run %s has no variant %q; `sweep report --run %[1]s` lists those that it has", run, name))
	}
	project, err := c.loadAgents(path, f)
	if err != nil {
		return nil, err
	}
	definition, err := project.Definition(f.experiment, name)
	if err == nil {
		c.warn([]string{"No stored run has a variant of that name, so this is as the files declare it."})
	}
	return definition, err
}
