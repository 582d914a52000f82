package cli

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/chart"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

type reportFlags struct {
	common
	asked sweep.ReportOptions
	chart sweep.ChartOptions
	reportStyle
	out string
}

// A reportStyle says how a report is written.
type reportStyle struct {
	format  string
	details bool
}

func detailsFlag(command *cobra.Command, details *bool) {
	command.Flags().BoolVar(details, "details", false, "show every table, in place of the short report")
}

func (c *console) reportCommand() *cobra.Command {
	f := reportFlags{reportStyle: reportStyle{format: "table"}}
	command := &cobra.Command{
		Use: "report [PATH or RESULTS]", Short: "Report on a stored run, or on a file of trials", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.json {
				f.format = "json"
			} else if err := formatOf(command, f.out, &f.format, map[string]string{
				".json": "json", ".md": "markdown", ".xml": "junit", ".html": "html", ".htm": "html", ".jpg": "",
				".jpeg": "", ".csv": "",
			}); err != nil {
				return err
			}
			return c.report(pathIn(args, 0), &f)
		},
	}
	f.register(command)
	flags := command.Flags()
	choiceFlag(command, &f.format, "format", "of the report", "table", "json", "markdown", "junit", "html")
	flags.StringVar(&f.asked.Baseline, "baseline", "", "compare with this `VARIANT`")
	flags.StringVar(&f.asked.Where, "where", "", "show only the variants of which this `EXPR` is true")
	scopeFlag(command, &f.asked.Scope)
	qualityFlag(command, &f.asked.Quality)
	labelsFlag(command, &f.asked.Labels)
	shareFlag(command, &f.asked.Margin, "margin", "gate: the quality may be no more than this below the baseline's")
	goalFlags(command, &f.asked.Within, &f.asked.AtLeast)
	countFlag(command, &f.asked.Volume, "volume", 1, 1<<31-1, "project the cost of so many questions")
	runFlag(command, &f.asked.Run)
	detailsFlag(command, &f.details)
	flags.StringVar(&f.out, "out", "", "write to a `FILE` rather than stdout")
	choiceFlag(command, &f.chart.Name, "chart", "draw a chart into --out, which ends in .png, .svg or .pdf", chart.Names()...)
	flags.StringVar(&f.chart.X, "x", "", "the `MEASUREMENT` across the Pareto chart (default cost_usd)")
	flags.StringVar(&f.chart.Y, "y", "", "the `MEASUREMENT` up the Pareto chart (default the quality)")
	return command
}

func scopeFlag(command *cobra.Command, scope *result.Scope) {
	choiceFlag(command, (*string)(scope), "scope", "what claims are about",
		string(result.ScopeQuestions), string(result.ScopeSuite))
}

func qualityFlag(command *cobra.Command, quality *string) {
	command.Flags().StringVar(quality, "quality", "", "the `MEASURE` that verdicts are about: pass_rate, score or check.NAME")
}

func goalFlags(command *cobra.Command, within, atLeast **float64) {
	shareFlag(command, within, "within", "goal: the cheapest within this of the best quality")
	shareFlag(command, atLeast, "at-least", "goal: the cheapest with at least this quality")
	command.MarkFlagsMutuallyExclusive("within", "at-least")
}

func (c *console) report(path string, f *reportFlags) error {
	f.chart.Format = strings.ToLower(strings.TrimPrefix(filepath.Ext(f.out), "."))
	isImage := slices.Contains([]string{"png", "svg", "pdf"}, f.chart.Format)
	switch {
	case f.chart.Name != "" && !isImage:
		return usagef("--chart needs --out, with a name that ends in .png, .svg or .pdf")
	case f.chart.X+f.chart.Y != "" && !isImage:
		return usagef("--x and --y are for a chart; add --out pareto.png")
	}
	return c.withResults(path, &f.common, f.asked, func(results *sweep.Results) error {
		report, err := results.Report()
		if err != nil {
			return err
		}
		origin := text.Origin{Target: f.target(path, report)}
		write := func(w io.Writer) error { return c.writeReport(w, report, f.reportStyle, origin) }
		switch {
		case isImage:
			write = func(w io.Writer) error { return results.WriteChart(w, f.chart) }
		case f.format == "html":
			write = results.WritePage
		}
		if err := c.deliver(f.out, write); err != nil {
			return err
		}
		if f.outDir != "" {
			if err := results.WriteFolders(f.outDir); err != nil {
				return err
			}
		}
		return verdictOf(report)
	})
}

// formatOf lets a file's extension stand in for --format. One that maps to "" promises what the command cannot write.
func formatOf(command *cobra.Command, file string, format *string, byExtension map[string]string) error {
	extension := strings.ToLower(filepath.Ext(file))
	named, known := byExtension[extension]
	switch {
	case !known || command.Flags().Changed("format"):
	case named == "":
		return usagef("%s cannot write a %s file; choose another name for --out", command.Name(), extension)
	default:
		*format = named
	}
	return nil
}

// deliver writes a result to a file if one is named, and else to stdout.
func (c *console) deliver(file string, write func(io.Writer) error) error {
	if file != "" {
		return folder.WriteOutput(file, write)
	}
	return c.print(write)
}

func (c *console) writeReport(w io.Writer, report result.Report, style reportStyle, origin text.Origin) error {
	if style.format != "table" { // the table shows them itself
		for _, experiment := range report.Experiments {
			c.warn(experiment.Warnings)
		}
	}
	switch style.format {
	case "json":
		return folder.JSON(w, report)
	case "markdown":
		return text.Markdown(w, report)
	case "junit":
		return text.JUnit(w, report)
	}
	if style.details {
		return text.Table(w, report, c.look(c.stdout))
	}
	return text.Short(w, report, c.look(c.stdout), origin)
}
