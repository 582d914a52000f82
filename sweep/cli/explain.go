package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

type explainFlags struct {
	common
	options sweep.ExplainOptions
	run     string
	yes     bool
}

func (c *console) explainCommand() *cobra.Command {
	var f explainFlags
	command := &cobra.Command{
		Use: "explain [PATH or RESULTS]", Short: "Say why trials fail", Args: cobra.MaximumNArgs(1),
		Long: "Divide a variant's failures by their likely cause, largest first, each with an example.\n" +
			"Two variants are also compared. With none, it sums up the worst few. It is free without --model.",
		RunE: func(command *cobra.Command, args []string) error {
			if f.options.Budget != nil && f.options.Model == "" {
				return usagef("only --model spends; give it, or leave out --budget")
			}
			return c.withResults(pathIn(args, 0), &f.common, sweep.ReportOptions{Run: f.run},
				func(results *sweep.Results) error { return c.explain(command.Context(), results, &f) })
		},
	}
	f.registerOnly(command, varFlag|experimentFlag|dbFlag|jsonFlag)
	flags := command.Flags()
	flags.StringArrayVar(&f.options.Variants, "variant", nil,
		"the variant of this `NAME`, or all that have this part of a name; may be repeated")
	flags.StringVar(&f.options.Model, "model", "", "also pay the model block of this `NAME` to name causes in words")
	dollarsFlag(command, &f.options.Budget, "budget", "the most that this command may spend")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before the model spends")
	runFlag(command, &f.run)
	return command
}

func (c *console) explain(ctx context.Context, results *sweep.Results, f *explainFlags) error {
	options := f.options
	if options.Model != "" {
		interrupt := c.interruption(ctx)
		defer interrupt.release()
		ctx = interrupt.ctx
		options.Stop = interrupt.stop
		options.Notify = c.notice
		options.Confirm = func(bill result.DiagnosisBill) error {
			fmt.Fprint(c.stderr, text.Paragraph(text.DiagnosisBill(bill), c.look(c.stderr)))
			err := c.confirm(ctx, f.yes, "Go ahead?")
			interrupt.working.Store(err == nil)
			return err
		}
	}
	explanation, err := results.Explain(ctx, options)
	if err != nil {
		return err
	}
	err = printResult(c, f.json, explanation, func(w io.Writer) error {
		return text.Explanation(w, explanation, len(options.Variants) > 0, c.look(c.stdout))
	})
	if err == nil && explanation.Diagnosis != nil && !explanation.Diagnosis.Complete {
		return exit(exitIncomplete)
	}
	return err
}
