package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
)

func (c *console) compareCommand() *cobra.Command {
	var (
		f      common
		query  reader.Query
		run    string
		format = "table"
	)
	command := &cobra.Command{
		Use: "compare A B [PATH or RESULTS]", Short: "Compare variant B against variant A, question by question", Args: cobra.RangeArgs(2, 3),
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withSubject(pathIn(args, 2), &f, run, func(subject *reader.Subject) error {
				subject.Ask(query)
				contrast, err := analysis.Compare(subject.Input, args[0], args[1])
				if err != nil {
					return err
				}
				return c.print(func(w io.Writer) error {
					switch {
					case f.json || format == "json":
						return output.JSON(w, contrast)
					case format == "markdown":
						return render.ContrastMarkdown(w, contrast)
					}
					return render.Contrast(w, contrast, c.look(c.stdout))
				})
			})
		},
	}
	f.register(command)
	choiceFlag(command, &format, "format", "of the comparison", "table", "json", "markdown")
	scopeFlag(command, &query.Scope)
	runFlag(command, &run)
	return command
}
