package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/race"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
)

func (c *console) replayCommand() *cobra.Command {
	var (
		f       common
		run     string
		options = race.ReplayOptions{Shuffles: 200}
	)
	command := &cobra.Command{
		Use: "replay RESULTS", Short: "Show what racing would have spent and chosen", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withSubject(args[0], &f, run, func(subject *reader.Subject) error {
				if !options.Pareto && options.Goal.Within == nil && options.Goal.AtLeast == nil {
					if subject.Input.Goal == nil {
						return usagef("a race needs a goal; give --within, --at-least or --pareto")
					}
					options.Goal, options.Baseline = *subject.Input.Goal, cmp.Or(options.Baseline, subject.Input.Baseline)
				}
				summary, err := race.Replay(subject.Input, options)
				if err != nil {
					return err
				}
				return c.print(func(w io.Writer) error {
					if f.json {
						return output.JSON(w, struct {
							race.Summary
							Simulated bool `json:"simulated"`
						}{summary, subject.Input.Simulated})
					}
					return c.writeReplay(w, summary, options.Pareto, subject.Input.Simulated)
				})
			})
		},
	}
	f.register(command)
	goalFlags(command, &options.Goal.Within, &options.Goal.AtLeast)
	command.Flags().BoolVar(&options.Pareto, "pareto", false, "goal: the whole Pareto front")
	command.Flags().StringVar(&options.Baseline, "baseline", "", "never drop this `VARIANT`, as a real run never drops its baseline")
	countFlag(command, &options.Shuffles, "shuffles", 1, 100_000, "how many orders of the questions to try")
	command.MarkFlagsMutuallyExclusive("pareto", "within", "at-least")
	runFlag(command, &run)
	return command
}

func (c *console) writeReplay(w io.Writer, summary race.Summary, pareto, simulated bool) error {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	answer := "no variant meets the goal"
	switch {
	case pareto:
		answer = fmt.Sprintf("a front of %d", len(summary.Front))
	case summary.Winner != nil:
		answer = *summary.Winner
	}
	verdict := fmt.Sprintf("Racing reaches the full grid's answer (%s) in %s of %d shuffles, for %s of its dollars and %s of its trials.",
		answer, percent(summary.Agreement), summary.Shuffles, percent(summary.CostShare), percent(summary.TrialShare))
	if simulated {
		verdict += " These trials are simulated."
	}
	look := c.look(c.stdout)
	fmt.Fprintln(w, render.Paragraph(verdict, look))
	const listed = 10
	var rows [][]string
	for _, choice := range summary.Chosen[:min(len(summary.Chosen), listed)] {
		rows = append(rows, []string{cmp.Or(strings.Join(choice.Variants, "; "), "none"), render.Count(choice.Shuffles)})
	}
	return render.Grid(w, []string{"chosen", "shuffles"}, rows, look)
}
