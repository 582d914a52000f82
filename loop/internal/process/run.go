package process

import (
	"context"
	"fmt"
	"io"
)

// MaxOutputBytes is the most that Run reads from a program's stdout.
const MaxOutputBytes = 32 << 20

// ErrTooMuchOutput is returned by Run, which has killed the program.
var ErrTooMuchOutput = fmt.Errorf("the command wrote more than %d MiB to stdout; send logs to stderr or a file",
	MaxOutputBytes>>20)

// Output is what a program left.
type Output struct {
	Stdout     []byte
	StderrTail string
	ExitCode   int // -1 if a signal ended it
}

// Run runs a program to its end, then kills whatever it left in its process
// group. A non-zero exit is not an error. If ctx ends first, the group is
// killed and the error is ctx's.
func Run(ctx context.Context, spec Spec) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{ExitCode: -1}, err
	}
	child, err := Start(spec)
	if err != nil {
		return Output{ExitCode: -1}, err
	}
	defer child.Stdout.Close()
	go func() {
		_, _ = child.Stdin.Write(spec.Stdin) // a program need not read its input
		_ = child.Stdin.Close()
	}()
	read := make(chan []byte, 1)
	go func() { read <- readStdout(child, spec.TailOnly) }()

	output := Output{ExitCode: -1}
	output.Stdout, err = await(ctx, child, read)
	if err != nil {
		_ = child.Kill() // err is the cause that the caller needs
	} else {
		output.ExitCode = child.ExitCode()
	}
	output.StderrTail = child.StderrTail()
	return output, err
}

// readStdout ignores errors, which only mean that the program is gone.
func readStdout(child *Child, tailOnly bool) []byte {
	if tailOnly {
		var end tail
		_, _ = io.Copy(&end, child.Stdout)
		return []byte(end.String())
	}
	stdout, _ := io.ReadAll(io.LimitReader(child.Stdout, MaxOutputBytes+1))
	return stdout
}

func await(ctx context.Context, child *Child, read <-chan []byte) (stdout []byte, err error) {
	select {
	case stdout = <-read:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if len(stdout) > MaxOutputBytes {
		return nil, ErrTooMuchOutput
	}
	select {
	case <-child.Done():
		return stdout, nil
	case <-ctx.Done():
		return stdout, ctx.Err()
	}
}
