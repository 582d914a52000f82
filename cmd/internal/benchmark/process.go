package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A usage is what one process consumed.
type usage struct {
	cpu, children, wall time.Duration
	peakMiB             float64
	privateMiB          float64 // the peak of what is resident and not mapped from a file
	writtenMiB          float64 // measured for a long trial alone
}

// medians measures as often as -runs says, and takes the median of each figure apart.
func (b *bench) medians(measure func(run int) (usage, error)) (usage, error) {
	runs := make([]usage, b.runs)
	for i := range runs {
		var err error
		if runs[i], err = measure(i + 1); err != nil {
			return usage{}, err
		}
	}
	return usage{
		cpu:        median(runs, func(u usage) time.Duration { return u.cpu }),
		children:   median(runs, func(u usage) time.Duration { return u.children }),
		wall:       median(runs, func(u usage) time.Duration { return u.wall }),
		peakMiB:    median(runs, func(u usage) float64 { return u.peakMiB }),
		privateMiB: median(runs, func(u usage) float64 { return u.privateMiB }),
		writtenMiB: median(runs, func(u usage) float64 { return u.writtenMiB }),
	}, nil
}

func median[T cmp.Ordered](runs []usage, figure func(usage) T) T {
	var figures []T
	for _, run := range runs {
		figures = append(figures, figure(run))
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}

type process struct {
	*exec.Cmd
	log     string
	started time.Time
}

// start runs a command in a folder, with nothing of this environment but PATH.
func start(ctx context.Context, dir string, env []string, args ...string) (*process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(args[0])+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8", "BENCH_API_KEY=" + key}, env...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	p := &process{command, log.Name(), time.Now()}
	return p, command.Start()
}

func (p *process) wait() (usage, error) {
	private := watchPrivateMemory(p.Process.Pid)
	children, unmeasured := childrenCPU(p.Process.Pid)
	wall := time.Since(p.started)
	privateMiB := private()
	if err := errors.Join(p.Wait(), unmeasured); err != nil {
		return usage{}, fmt.Errorf("%s: %w; its output ends:\n%s", strings.Join(p.Args, " "), err, p.tail())
	}
	state := p.ProcessState
	return usage{
		cpu: state.UserTime() + state.SystemTime() - children, children: children, wall: wall,
		peakMiB: peakMiB(state), privateMiB: privateMiB,
	}, nil
}

func (p *process) tail() string {
	output, _ := os.ReadFile(p.log)
	return string(output[max(len(output)-2000, 0):])
}

func measure(ctx context.Context, dir string, env []string, args ...string) (usage, error) {
	p, err := start(ctx, dir, env, args...)
	if err != nil {
		return usage{}, err
	}
	return p.wait()
}

// copyProgram streams, as all of this program does: Linux counts a parent's peak memory as its child's least.
func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
