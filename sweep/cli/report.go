package cli

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/charts"
	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/page"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/result"
)

type reportFlags struct {
	common
	query                   reader.Query
	run, format, out, chart string
	axes                    charts.Options
}

func (c *console) reportCommand() *cobra.Command {
	f := reportFlags{format: "table"}
	command := &cobra.Command{
		Use: "report [PATH or RESULTS]", Short: "Report on a stored run, or on a file of trials", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.json {
				f.format = "json"
			} else if err := formatOf(command, f.out, &f.format, map[string]string{
				".json": "json", ".md": "markdown", ".xml": "junit", ".html": "html", ".htm": "html", ".jpg": "", ".jpeg": "", ".csv": "",
			}); err != nil {
				return err
			}
			return c.report(pathIn(args, 0), &f)
		},
	}
	f.register(command)
	flags := command.Flags()
	choiceFlag(command, &f.format, "format", "of the report", "table", "json", "markdown", "junit", "html")
	flags.StringVar(&f.query.Baseline, "baseline", "", "compare with this `VARIANT`")
	flags.StringVar(&f.query.Where, "where", "", "show only the variants of which this `EXPR` is true")
	scopeFlag(command, &f.query.Scope)
	shareFlag(command, &f.query.Margin, "margin", "gate: the pass rate may be no more than this below the baseline's")
	goalFlags(command, &f.query.Within, &f.query.AtLeast)
	countFlag(command, &f.query.Volume, "volume", 1, 1<<31-1, "project the cost of so many questions")
	runFlag(command, &f.run)
	flags.StringVar(&f.out, "out", "", "write to a `FILE` rather than stdout")
	choiceFlag(command, &f.chart, "chart", "draw a chart into --out, which ends in .png, .svg or .pdf", charts.Names()...)
	flags.StringVar(&f.axes.X, "x", "", "the `MEASUREMENT` across the Pareto chart (default cost_usd)")
	flags.StringVar(&f.axes.Y, "y", "", "the `MEASUREMENT` up the Pareto chart (default pass_rate)")
	return command
}

func scopeFlag(command *cobra.Command, scope *result.Scope) {
	choiceFlag(command, (*string)(scope), "scope", "what claims are about", string(result.ScopeQuestions), string(result.ScopeSuite))
}

func goalFlags(command *cobra.Command, within, atLeast **float64) {
	shareFlag(command, within, "within", "goal: the cheapest within this of the best pass rate")
	shareFlag(command, atLeast, "at-least", "goal: the cheapest with at least this pass rate")
	command.MarkFlagsMutuallyExclusive("within", "at-least")
}

func (c *console) report(path string, f *reportFlags) error {
	imageFormat := strings.ToLower(strings.TrimPrefix(filepath.Ext(f.out), "."))
	isImage := slices.Contains([]string{"png", "svg", "pdf"}, imageFormat)
	switch {
	case f.chart != "" && !isImage:
		return usagef("--chart needs --out, with a name that ends in .png, .svg or .pdf")
	case f.axes != charts.Options{} && !isImage:
		return usagef("--x and --y are for a chart; add --out pareto.png")
	case f.chart == "" && isImage:
		f.chart = "pareto"
	}
	source, err := reader.Open(path, c.readerOptions(&f.common, f.run))
	if err != nil {
		return err
	}
	defer source.Close()
	report, err := source.Report(f.query)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return c.writeReport(w, report, f.format) }
	switch {
	case isImage:
		if _, err := source.Only(); err != nil {
			return err
		}
		write = func(w io.Writer) error { return drawChart(w, source, report, f.chart, imageFormat, f.axes) }
	case f.format == "html":
		write = func(w io.Writer) error {
			views, err := pagesOf(source.Subjects, report)
			if err != nil {
				return err
			}
			return page.Write(w, views)
		}
	}
	if err := c.deliver(f.out, write); err != nil {
		return err
	}
	if f.outDir != "" {
		for i, subject := range source.Subjects {
			dir := filepath.Join(f.outDir, output.SafeName(report.Experiments[i].Name))
			if err := output.WriteFolder(dir, subject.Run, &subject.Input, &report.Experiments[i]); err != nil {
				return err
			}
		}
	}
	return verdictOf(report)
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
		return output.WriteFile(file, write)
	}
	return c.print(write)
}

func (c *console) writeReport(w io.Writer, report result.Report, format string) error {
	if format != "table" { // the table shows them itself
		for _, experiment := range report.Experiments {
			c.warn(experiment.Warnings)
		}
	}
	switch format {
	case "json":
		return output.JSON(w, report)
	case "markdown":
		return render.Markdown(w, report)
	case "junit":
		return render.JUnit(w, report)
	}
	return render.Table(w, report, c.look(c.stdout))
}

func pagesOf(subjects []*reader.Subject, report result.Report) ([]page.Experiment, error) {
	var (
		views []page.Experiment
		errs  []error
	)
	for i, subject := range subjects {
		view, err := output.Page(subject.Run, &subject.Input, &report.Experiments[i])
		views, errs = append(views, view), append(errs, err)
	}
	return views, errors.Join(errs...)
}

func drawChart(w io.Writer, source *reader.Source, report result.Report, name, format string, axes charts.Options) error {
	views, err := pagesOf(source.Subjects, report)
	if err != nil {
		return err
	}
	return charts.Write(w, name, format, charts.Source{Report: views[0].Report, Input: views[0].Input, History: views[0].History}, axes)
}
