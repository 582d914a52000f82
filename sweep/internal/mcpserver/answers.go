package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

// compactJSON spends no tokens on indentation.
func compactJSON[T any](w io.Writer, value T) error { return format.JSONEncoder(w).Encode(value) }

func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, text.Safe(fmt.Sprintf(format, args...)))
}

func sayWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		say(w, "Warning: %s", warning)
	}
}

func (s *Server) answerValidate(_ context.Context, c *call, w io.Writer) error {
	found, err := config.Validate(c.Path, c.project.Experiment, c.loadOptions())
	if c.Format == "json" {
		return compactJSON(w, found) // which holds the mistakes
	}
	if err != nil {
		return err
	}
	err = text.Valid(w, found)
	sayWarnings(w, found.Warnings)
	return err
}

func (s *Server) answerPlan(ctx context.Context, c *call, w io.Writer) error {
	project, err := sweep.Load(c.Path, c.project)
	if err != nil {
		return err
	}
	planned, err := project.Plan(ctx, sweep.PlanOptions{Variants: c.Variants, Questions: c.Questions, Tags: c.Tags})
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return compactJSON(w, planned)
	}
	if s.account != nil {
		say(w, "%s\n", s.account.balance())
	}
	problems := []error{text.Plan(w, planned, text.Options{Width: resultWidth})}
	for _, experiment := range planned.Experiments {
		sayWarnings(w, experiment.Warnings)
		for _, problem := range experiment.Errors {
			problems = append(problems, errors.New(problem))
		}
	}
	return errors.Join(problems...)
}

func (s *Server) answerReport(_ context.Context, c *call, w io.Writer) error {
	if c.Within != nil && c.AtLeast != nil {
		return errors.New("within and at_least are two goals; give one")
	}
	return c.withResults(func(results *sweep.Results) error {
		report, err := results.Report()
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return compactJSON(w, report)
		}
		return writeRuns(w, report)
	})
}

// writeRuns writes a report with the ids by which later calls can come back to it.
func writeRuns(w io.Writer, report result.Report) error {
	for _, experiment := range report.Experiments {
		if experiment.Run != "" {
			say(w, "This is run %s of %s.", experiment.Run, experiment.Name)
		}
	}
	return text.Table(w, report, text.Options{Width: resultWidth})
}

func (s *Server) answerCompare(_ context.Context, c *call, w io.Writer) error {
	return c.withResults(func(results *sweep.Results) error {
		contrast, err := results.Compare(c.A, c.B)
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return compactJSON(w, contrast)
		}
		return text.Contrast(w, contrast, text.Options{Width: resultWidth})
	})
}

func (s *Server) answerShow(_ context.Context, c *call, w io.Writer) error {
	return c.withResults(func(results *sweep.Results) error {
		shown, err := results.Show(sweep.ShowOptions{Variant: c.Variant, Question: c.Question, Repetition: c.Repetition})
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return compactJSON(w, shown)
		}
		if shown.Matches > 1 {
			say(w, "%s Pick another with variant, question and repetition.", text.OneOf(shown))
		}
		if others := shown.AlsoFailed; c.Question == "" && len(others) > 0 {
			const most = 30 // later calls need their ids
			listed := strings.Join(others[:min(len(others), most)], ", ")
			if len(others) > most {
				listed += ", and " + format.Count(len(others)-most) + " more"
			}
			say(w, "This variant also has trials that did not pass on: %s.", listed)
		}
		return text.Transcript(w, shown.Record, text.Options{Width: resultWidth, Simulated: shown.Simulated})
	})
}
