package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/folder"
)

var questionFormats = map[string]string{
	".jsonl": "jsonl", ".ndjson": "jsonl", ".yaml": "yaml", ".yml": "yaml",
	".json": "", ".csv": "", ".tsv": "", ".xlsx": "",
}

const questionsAdvice = `Wrote %[2]s (rows: %[1]d). It holds what people said, so read it before you share it.
Fill in "expected" where a row is worth keeping, and add this to a suite that has a judge:

  dataset %[2]q {
    where   = "row.expected != ''"
    id      = row.id
    group   = row.group
    history = row.history
    prompt  = row.prompt
    check "judge" { reference = row.expected }
  }`

func (c *console) questionsCommand() *cobra.Command {
	var (
		f       common
		options sweep.QuestionsOptions
		out     string
		format  = "jsonl"
	)
	command := &cobra.Command{
		Use: "questions [PATH or FILE]...", Short: "Turn chats, trials or traces into the rows of a dataset",
		Long: "Turn each message of a user into a row of a dataset, with its history. PATH is an\n" +
			"experiment, for its stored trials. FILE holds a saved chat, lists of messages,\n" +
			"exported trials, or OpenTelemetry traces as OTLP JSON.",
		RunE: func(command *cobra.Command, paths []string) error {
			if err := formatOf(command, out, &format, questionFormats); err != nil {
				return err
			}
			if info, err := os.Stat(out); err == nil && info.Size() > 0 {
				return fmt.Errorf("%s exists already, and may hold your work; name another file", out)
			}
			if len(paths) == 0 {
				paths = []string{"."}
			}
			options.Options = c.options(&f)
			questions, err := sweep.Questions(paths, options)
			if err != nil {
				return err
			}
			c.warn(questions.Warnings)
			write := func(w io.Writer) error { return folder.Questions(w, questions.Rows, format) }
			if out == "" {
				return c.print(write)
			}
			if err := folder.WriteFile(out, write); err != nil {
				return err
			}
			c.tell(questionsAdvice, len(questions.Rows), out)
			return nil
		},
	}
	f.registerOnly(command, varFlag|experimentFlag|dbFlag)
	flags := command.Flags()
	choiceFlag(command, &format, "format", "of the rows", "jsonl", "yaml")
	flags.StringVar(&out, "out", "", "write to a new `FILE` rather than stdout")
	flags.BoolVar(&options.Last, "last", false, "only the last turn of each conversation")
	flags.BoolVar(&options.Failed, "failed", false, "only the trials that failed")
	flags.StringVar(&options.Trials.Variant, "variant", "", "only the trials of the variant of this `NAME`")
	flags.StringVar(&options.Trials.Question, "question", "", "only the trials of the question of this `ID`")
	countFlag(command, &options.Trials.Repetition, "repetition", 1, 1e9, "only the trials of this repetition")
	runFlag(command, &options.Run)
	return command
}
