package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/result"
)

// compactJSON spends no tokens on indentation.
func compactJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, render.Safe(fmt.Sprintf(format, args...)))
}

func sayWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		say(w, "Warning: %s", warning)
	}
}

func (s *service) answerValidate(_ context.Context, c *call, w io.Writer) error {
	found, err := s.validate(c.Path, &c.flags)
	if c.Format == "json" {
		return compactJSON(w, found) // which holds the mistakes
	}
	if err != nil {
		return err
	}
	say(w, "The files are valid.")
	for _, e := range found.Experiments {
		say(w, "  %s: %s", e.Name, render.Size(e.Variants, e.Questions, e.Repetitions))
	}
	sayWarnings(w, found.Warnings)
	return nil
}

func (s *service) answerPlan(ctx context.Context, c *call, w io.Writer) error {
	project, err := sweep.Load(c.Path, s.options(&c.flags))
	if err != nil {
		return err
	}
	planned, err := project.Plan(ctx, sweep.PlanOptions{})
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return compactJSON(w, planned)
	}
	if s.account != nil {
		say(w, "%s\n", s.account.balance())
	}
	problems := []error{render.Plan(w, planned, render.Options{Width: resultWidth})}
	for _, experiment := range planned.Experiments {
		sayWarnings(w, experiment.Warnings)
		for _, problem := range experiment.Errors {
			problems = append(problems, errors.New(problem))
		}
	}
	return errors.Join(problems...)
}

func (s *service) answerReport(_ context.Context, c *call, w io.Writer) error {
	if c.Within != nil && c.AtLeast != nil {
		return errors.New("within and at_least are two goals; give one")
	}
	report, err := sweep.Report(c.Path, sweep.ReportOptions{
		Options: s.options(&c.flags), Run: c.Run, Baseline: c.Baseline, Where: c.Where, Scope: result.Scope(c.Scope),
		Margin: c.Margin, Within: c.Within, AtLeast: c.AtLeast,
	})
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return compactJSON(w, report)
	}
	return writeRuns(w, report)
}

// writeRuns writes a report with the ids by which later calls can come back to it.
func writeRuns(w io.Writer, report result.Report) error {
	for _, experiment := range report.Experiments {
		if experiment.Run != "" {
			say(w, "This is run %s of %s.", experiment.Run, experiment.Name)
		}
	}
	return render.Table(w, report, render.Options{Width: resultWidth})
}

func (s *service) answerCompare(_ context.Context, c *call, w io.Writer) error {
	return s.withSubject(c.Path, &c.flags, c.Run, func(subject *reader.Subject) error {
		subject.Ask(reader.Query{Scope: result.Scope(c.Scope)})
		contrast, err := analysis.Compare(subject.Input, c.A, c.B)
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return compactJSON(w, contrast)
		}
		return render.Contrast(w, contrast, render.Options{Width: resultWidth})
	})
}

func (s *service) answerShow(_ context.Context, c *call, w io.Writer) error {
	return s.withSubject(c.Path, &c.flags, c.Run, func(subject *reader.Subject) error {
		record, picked, err := subject.Record(reader.Pick{Variant: c.Variant, Question: c.Question, Repetition: c.Repetition})
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return compactJSON(w, struct {
				Format    int  `json:"format"`
				Simulated bool `json:"simulated"`
				*result.Record
			}{result.Format, subject.Input.Simulated, record})
		}
		if picked > 1 {
			say(w, "This is one of %s trials. Pick another with variant, question and repetition.", render.Count(picked))
		}
		if others := otherFailures(subject.Run, record); c.Question == "" && others != "" {
			say(w, "This variant also has trials that did not pass on: %s.", others)
		}
		return render.Transcript(w, record, render.Options{Width: resultWidth, Simulated: subject.Input.Simulated})
	})
}

// otherFailures lists the other questions that a record's variant did not always pass.
func otherFailures(run *runs.Run, record *result.Record) string {
	const most = 30
	var questions []string
	for v := range run.Variants {
		if run.Variants[v].Name != record.Variant {
			continue
		}
		for cell := run.Cell(v, 0, 0); cell < run.Cell(v+1, 0, 0); cell++ {
			trial := run.Trial(cell)
			listed := trial.Question == record.Question || len(questions) > 0 && questions[len(questions)-1] == trial.Question
			if !listed && run.State(cell) != runs.Missing && trial.Outcome != result.Pass {
				questions = append(questions, trial.Question)
			}
		}
	}
	if more := len(questions) - most; more > 0 {
		questions = append(questions[:most], "and "+render.Count(more)+" more")
	}
	return strings.Join(questions, ", ")
}
