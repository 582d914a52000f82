package text

import (
	"fmt"
	"io"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Valid writes the sizes of the experiments in valid files.
func Valid(w io.Writer, found config.Validation) error {
	lines := "The files are valid.\n"
	for _, e := range found.Experiments {
		lines += fmt.Sprintf("  %s: %s\n", Safe(e.Name), Size(e.Variants, e.Questions, e.Repetitions))
	}
	_, err := io.WriteString(w, lines)
	return err
}

// PilotQuestion asks whether to run so many trials of each experiment. It is empty if there are none to run.
func PilotQuestion(planned result.Plan, trials int) string {
	var (
		count int
		cost  float64
	)
	for _, e := range planned.Experiments {
		if n := min(trials, e.Trials.ToRun); n > 0 {
			whole := expectedUSD(&e)
			count += n
			cost += whole * float64(n) / float64(e.Trials.ToRun)
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("Run a pilot of %s (forecast: %s)?", format.Plural(count, "trial"), format.USD(cost))
}

// PilotErrors gives the commonest cause of a variant's errors. It must have some.
func PilotErrors(v *result.Variant) string {
	return fmt.Sprintf("%s has %s in error: %s", v.Name, format.Plural(v.Errors, "trial"), v.ErrorCauses[0].Name)
}

// PilotCutShort says that a pilot ran fewer trials than were asked for.
func PilotCutShort(ran int) string {
	return "The budget ended the pilot after " + format.Plural(ran, "trial") + "."
}

// Pruned says what a prune deletes: "2 runs and 40 trials".
func Pruned(p result.Pruning) string {
	return format.Plural(p.Runs, "run") + " and " + format.Plural(p.Trials, "trial")
}

// OneOf says that a transcript is one of several that were asked for.
func OneOf(shown result.Transcript) string {
	return "This is one of " + format.Plural(shown.Matches, "trial") + "."
}

// Greeting opens a chat.
func Greeting(agent string, tools int) string {
	return fmt.Sprintf("Talking to %s, with %s. End with Ctrl-D or /exit.", agent, format.Plural(tools, "tool"))
}

// Total sums up a conversation.
func Total(definition *loop.Definition, instance *loop.Instance) string {
	summary := trial.Summarize(definition, instance)
	total := trial.Measure(definition, &summary)
	return fmt.Sprintf("In all: %s tokens in, %s out, cost %s, time %s.",
		total.InputTokens, total.OutputTokens, usd(total.CostUSD), milliseconds(total.DurationMS))
}

// LoggedIn says that a login worked.
func LoggedIn(server string, tools int) string {
	return fmt.Sprintf("Logged in to %s. It has %s.", server, format.Plural(tools, "tool"))
}

// Arguments joins words as a shell takes them.
func Arguments(words []string) string { return format.ShellWords(words) }
