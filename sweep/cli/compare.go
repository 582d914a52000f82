package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) compareCommand() *cobra.Command {
	var (
		f      common
		asked  sweep.ReportOptions
		format = "table"
	)
	command := &cobra.Command{
		Use: "compare A B [PATH or RESULTS]", Short: "Compare variant B against variant A, question by question",
		Args: cobra.RangeArgs(2, 3),
		Long: "Compare variant B against variant A, question by question. Write NAME@RUN for a\n" +
			"variant as it was in another run; `sweep history` lists their ids.",
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withResults(pathIn(args, 2), &f, asked, func(results *sweep.Results) error {
				contrast, err := results.Compare(args[0], args[1])
				if err != nil {
					return err
				}
				return c.print(func(w io.Writer) error {
					switch {
					case f.json || format == "json":
						return folder.JSON(w, contrast)
					case format == "markdown":
						return text.ContrastMarkdown(w, contrast)
					}
					return text.Contrast(w, contrast, c.look(c.stdout))
				})
			})
		},
	}
	f.register(command)
	choiceFlag(command, &format, "format", "of the comparison", "table", "json", "markdown")
	scopeFlag(command, &asked.Scope)
	qualityFlag(command, &asked.Quality)
	labelsFlag(command, &asked.Labels)
	runFlag(command, &asked.Run)
	return command
}
