package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

// A console is all that a command may touch of its process.
type console struct {
	stdin          io.Reader
	lines          *bufio.Reader
	stdout, stderr io.Writer
	environ        []string
	parsed         bool // the command line was understood
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer, environ []string) *console {
	lines := bufio.NewReader(&boundedLines{source: stdin})
	return &console{stdin: stdin, lines: lines, stdout: stdout, stderr: stderr, environ: environ}
}

func (c *console) getenv(name string) string {
	for _, variable := range slices.Backward(c.environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

func descriptorOf[S any](stream S) (fd int, isTerminal bool) {
	file, ok := any(stream).(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isTerminal[S any](stream S) bool {
	_, terminal := descriptorOf(stream)
	return terminal
}

// look says how wide a stream is, and whether it takes colour.
func (c *console) look(stream io.Writer) text.Options {
	fd, terminal := descriptorOf(stream)
	options := text.Options{Color: terminal && c.getenv("NO_COLOR") == "" && c.getenv("TERM") != "dumb"}
	if columns, err := strconv.Atoi(c.getenv("COLUMNS")); err == nil && columns > 0 {
		options.Width = columns
	} else if terminal {
		options.Width, _, _ = term.GetSize(fd)
	}
	return options
}

func (c *console) meter() *text.Meter {
	return text.NewMeter(c.stderr, isTerminal(c.stderr) && c.getenv("TERM") != "dumb", c.look(c.stderr))
}

// shownOn has a meter show an apply's progress.
func shownOn(meter *text.Meter) func(sweep.Progress) {
	return func(p sweep.Progress) {
		meter.Show(text.Progress{
			Experiment: p.Experiment, Done: p.Done, Total: p.Total, Errors: p.Errors, SpentUSD: p.SpentUSD, Ended: p.Ended,
			Waiting: p.Waiting,
		})
	}
}

// tell writes a line to stderr, where a failure to write has nowhere to be reported.
func (c *console) tell(format string, args ...any) {
	fmt.Fprintln(c.stderr, text.Safe(fmt.Sprintf(format, args...)))
}

func (c *console) warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprint(c.stderr, text.Paragraph("Warning: "+warning, c.look(c.stderr)))
	}
}

// print writes a result to stdout.
func (c *console) print(write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(c.stdout, 64<<10)
	err := write(buffered)
	if failure := buffered.Flush(); failure != nil {
		return fmt.Errorf("cannot write to standard output: %w", failure)
	}
	return err
}

// printResult writes a document to stdout as JSON, or else as asText writes it for people.
func printResult[T any](c *console, asJSON bool, document T, asText func(io.Writer) error) error {
	if asJSON {
		return c.print(func(w io.Writer) error { return folder.JSON(w, document) })
	}
	return c.print(asText)
}

// readLine waits for a line, or for ctx to end. At the end of the input it returns io.EOF.
func (c *console) readLine(ctx context.Context, prompt string) (string, error) {
	type reply struct {
		line string
		err  error
	}
	fmt.Fprint(c.stderr, text.Safe(prompt))
	read := make(chan reply, 1)
	go func() {
		line, err := c.lines.ReadString('\n')
		if line != "" && errors.Is(err, io.EOF) {
			err = nil
		}
		read <- reply{strings.TrimRight(line, "\r\n"), err}
	}()
	select {
	case r := <-read:
		return r.line, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *console) agrees(ctx context.Context, question string) (bool, error) {
	line, err := c.readLine(ctx, question+" [y/N] ")
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes", nil
}

// confirm asks before money is spent. Without a terminal, only --yes can say so.
func (c *console) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if !isTerminal(c.stdin) {
		return usagef("there is no terminal to ask for approval; pass --yes to go ahead")
	}
	agreed, err := c.agrees(ctx, question)
	if err == nil && !agreed {
		err = errors.New("not approved; nothing was done")
	}
	return err
}
