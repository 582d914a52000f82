package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis/explain"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/execute/diagnosis"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// ExplainOptions say whose failures to explain, and whether a model helps.
type ExplainOptions struct {
	// Variants are names. Part of a name, such as "model=small", takes all the variants that have it together.
	// Two are also compared. The default is the worst few.
	Variants []string
	// Model names a model block, which is paid to name causes in words. The fields below are about it.
	Model string
	// Budget is the most that this call may spend.
	Budget *float64
	// Confirm, if set, sees the bill before anything is spent. Its error ends the call.
	Confirm func(result.DiagnosisBill) error
	// Stop, once closed, lets requests in flight finish and begins nothing new.
	Stop <-chan struct{}
	// Notify, if set, is told why the call is waiting.
	Notify func(text string)
}

// worstExplained is how many variants are explained when none is named.
const worstExplained = 6

// Explain divides variants' failures by their likely cause. With no model it spends nothing and changes nothing.
func (r *Results) Explain(ctx context.Context, options ExplainOptions) (result.Explanation, error) {
	e, err := only(r.experiments)
	if err != nil {
		return result.Explanation{}, err
	}
	subjects, omitted, err := subjectsOf(e.set, options.Variants)
	if err != nil {
		return result.Explanation{}, err
	}
	explanation, err := explain.Explain(e.set, subjects, len(options.Variants) == 2)
	explanation.Omitted = omitted
	if err == nil && options.Model != "" {
		err = r.diagnose(ctx, &explanation, e, subjects, options)
	}
	for i := range explanation.Variants {
		r.addCommands(&explanation.Variants[i], e)
	}
	return explanation, err
}

func subjectsOf(set *trial.Set, names []string) (subjects []explain.Subject, omitted int, err error) {
	if len(names) == 0 {
		worst := explain.Worst(set)
		shown := min(len(worst), worstExplained)
		return worst[:shown], len(worst) - shown, nil
	}
	for _, name := range names {
		subject, err := explain.Find(set, name)
		if err != nil {
			return nil, 0, err
		}
		if slices.ContainsFunc(subjects, func(s explain.Subject) bool { return s.Name == subject.Name }) {
			return nil, 0, fmt.Errorf("variant %q is named twice; name it once", subject.Name)
		}
		subjects = append(subjects, subject)
	}
	return subjects, 0, nil
}

func (r *Results) diagnose(
	ctx context.Context, explanation *result.Explanation, e *experimentResults, subjects []explain.Subject,
	options ExplainOptions,
) error {
	if e.run == nil {
		return errors.New("a file of trials has no model block, and no store to keep replies in\n" +
			"Give the path of the experiment files, or leave out --model")
	}
	files, err := config.Load(r.path, config.Options{Vars: r.opened.Vars, Environ: r.opened.environ(), SkipSuites: true})
	if err != nil {
		return err
	}
	var names []string
	for _, model := range files.Models {
		names = append(names, model.Name)
	}
	place := slices.Index(names, options.Model)
	if place < 0 {
		return format.NoSuch("model", options.Model, names)
	}
	err = diagnosis.Add(ctx, explanation, e.set, subjects, diagnosis.Options{
		Model: files.Models[place], Host: loop.HostOptions{Dir: files.Dir, Secret: files.Secret},
		Store: r.opened.storePath(r.path), Budget: options.Budget, Confirm: options.Confirm, Stop: options.Stop,
		Notify: options.Notify,
	})
	if errors.Is(err, context.Canceled) {
		return ErrInterrupted
	}
	return err
}

func (r *Results) addCommands(f *result.Failures, e *experimentResults) {
	f.Command = r.command("explain", "--variant", f.Variant)
	examples := []*result.FailureExample{f.ErrorExample}
	if f.Unexplained != nil {
		examples = append(examples, &f.Unexplained.Example)
	}
	for _, groups := range [][]result.FailureGroup{f.Groups, f.ModelGroups} {
		for i := range groups {
			examples = append(examples, &groups[i].Example)
		}
	}
	for _, x := range examples {
		if x != nil && e.set.Transcripts != nil && !e.set.Variant(x.Variant).Imported {
			x.Command = r.command("show",
				"--variant", x.Variant, "--question", x.Question, "--repetition", fmt.Sprint(x.Repetition))
		}
	}
}

// command spells a command about these results, for a shell in the working folder.
func (r *Results) command(verb string, arguments ...string) string {
	words := []string{"sweep", verb}
	if r.path != "." {
		words = append(words, r.path)
	}
	for _, flag := range [][]string{
		{"--db", r.opened.Store}, {"--experiment", r.opened.Experiment}, {"--run", r.opened.Run},
	} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	return format.ShellWords(append(words, arguments...))
}
