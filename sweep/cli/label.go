package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

const labelKeys = "[p]ass, [f]ail, [s]kip, [u]ndo or [q]uit"

func (c *console) labelCommand() *cobra.Command {
	var (
		f     common
		asked = sweep.LabelOptions{Count: 30}
		sheet bool
	)
	command := &cobra.Command{
		Use:   "label [PATH or RESULTS]",
		Short: "Judge some trials yourself, to learn whether the checks can be believed",
		Long: "Judge trials drawn at random, without seeing their variant or the checks' verdict.\n" +
			"Each takes one key: " + labelKeys + ". From a pipe, each takes a line.\n" +
			"Reports then give the pass rates and differences that people would.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			asked.Options = c.options(&f)
			labelling, err := sweep.Label(pathIn(args, 0), asked)
			if err != nil {
				return err
			}
			c.warn(labelling.Warnings)
			done := text.Labelling{Format: result.Format, File: labelling.File}
			if sheet {
				done.BlankRows, err = labelling.WriteSheet()
			} else {
				err = c.label(command.Context(), labelling, &done)
			}
			if err != nil {
				return err
			}
			done.Left = len(labelling.Trials) - done.Judged - done.Skipped
			return printResult(c, f.json, done, func(w io.Writer) error {
				return text.Labelled(w, done, sheet, asked.File != "")
			})
		},
	}
	f.registerOnly(command, varFlag|experimentFlag|dbFlag|jsonFlag)
	labelsFlag(command, &asked.File)
	countFlag(command, &asked.Count, "count", 1, 1e6, "how many labels each variant should have")
	countFlag(command, &asked.Seed, "seed", 0, 1<<31-1, "of the draw")
	command.Flags().StringArrayVar(&asked.Variants, "variant", nil, "only the variant of this `NAME`; may be repeated")
	command.Flags().BoolVar(&sheet, "sheet", false, "ask nothing, and add rows to fill in a spreadsheet")
	runFlag(command, &asked.Run)
	return command
}

func labelsFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "labels", "", "the `FILE` of people's verdicts (default the experiment's)")
}

// label asks for each verdict in turn. The trials go to stderr, beside the question about them.
func (c *console) label(ctx context.Context, labelling *sweep.Labelling, done *text.Labelling) error {
	var counted []*int // for each trial so far, which of done's counts it is in
	for len(counted) < len(labelling.Trials) {
		i := len(counted)
		trial := labelling.Trials[i]
		if !trial.HasAnswer {
			return errors.New("these trials come without their answers, so there is nothing to show\n" +
				"Give the experiment files, or a file with an answer column. --sheet lists the trials to look up")
		}
		heading := fmt.Sprintf("Trial %d of %d", i+1, len(labelling.Trials))
		fmt.Fprint(c.stderr, text.BlindTrial(heading, trial.Prompt, trial.Expected, trial.Answer, c.look(c.stderr)))
		action, err := c.readAction(ctx)
		switch {
		case err != nil || action == "quit":
			return err
		case action == "undo" && i == 0:
			c.tell("There is nothing to undo. Earlier labels can be changed in the file.")
		case action == "undo":
			err = labelling.Undo(i - 1)
			*counted[i-1]--
			counted = counted[:i-1]
		case action == "skip":
			err = labelling.Skip(i)
			done.Skipped++
			counted = append(counted, &done.Skipped)
		default:
			err = labelling.Judge(i, action == "pass")
			done.Judged++
			counted = append(counted, &done.Judged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var labelActions = map[string]string{
	"p": "pass", "pass": "pass", "y": "pass", "yes": "pass", "1": "pass",
	"f": "fail", "fail": "fail", "n": "fail", "no": "fail", "0": "fail",
	"s": "skip", "skip": "skip", "u": "undo", "undo": "undo", "q": "quit", "quit": "quit",
	"\x03": "quit", "\x04": "quit", // Ctrl-C and Ctrl-D, which a raw terminal gives as keys
}

// readAction takes a key from a terminal, and else a line. The end of the input is "quit".
func (c *console) readAction(ctx context.Context) (action string, err error) {
	prompt := "\n" + labelKeys + "? "
	if fd, terminal := descriptorOf(c.stdin); terminal {
		action, err = c.readKey(fd, prompt)
	} else {
		var line string
		line, err = c.readLine(ctx, prompt)
		action = labelActions[strings.ToLower(strings.TrimSpace(line))]
		if err == nil && action == "" { // passing over it would give each later verdict to the wrong trial
			err = fmt.Errorf("%.40q is not one of %s\nThe labels before it are saved", line, labelKeys)
		}
	}
	if errors.Is(err, io.EOF) {
		action = "quit"
		err = nil
	}
	c.tell("%s", action)
	return action, err
}

// readKey waits for a key that has an action.
func (c *console) readKey(fd int, prompt string) (string, error) {
	fmt.Fprint(c.stderr, prompt)
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // a terminal that has gone needs none
	for {
		key, err := c.lines.ReadByte()
		if err != nil {
			return "", err
		}
		if key == '\x1b' { // End and F1 send sequences that end in F and P
			_, _ = c.lines.Discard(c.lines.Buffered())
		} else if action := labelActions[strings.ToLower(string(rune(key)))]; action != "" {
			return action, nil
		}
	}
}
