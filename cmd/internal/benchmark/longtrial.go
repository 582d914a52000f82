package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	longTrialResultBytes = 50_000
	// longTrialRuns are taken at each length, since one is over too soon to tell.
	longTrialRuns = 3
)

// longTrial shows how the cost of one trial grows with its length.
func longTrial(ctx context.Context, b *bench) error {
	fmt.Printf("Each row is the median of %d runs.\n\n", longTrialRuns)
	header("Iterations", "Written, besides requests", "Times the first", "CPU", "Times the first", "Peak memory")
	var first usage
	for _, iterations := range []int{100, 200} {
		used, err := b.medianLongTrial(ctx, iterations)
		if err != nil {
			return err
		}
		if first.cpu == 0 {
			first = used
		}
		row(grouped(iterations), mebibytes(used.writtenMiB), fmt.Sprintf("%.2f", used.writtenMiB/first.writtenMiB),
			seconds(used.cpu), fmt.Sprintf("%.2f", used.cpu.Seconds()/first.cpu.Seconds()), mebibytes(used.peakMiB))
	}
	return nil
}

func (b *bench) medianLongTrial(ctx context.Context, iterations int) (usage, error) {
	runs := make([]usage, longTrialRuns)
	for i := range runs {
		var err error
		if runs[i], err = b.runLongTrial(ctx, fmt.Sprint("long-trial-", i+1), iterations); err != nil {
			return usage{}, err
		}
	}
	slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.cpu, b.cpu) })
	return runs[len(runs)/2], nil
}

func (b *bench) runLongTrial(ctx context.Context, name string, iterations int) (usage, error) {
	w := workload{name: fmt.Sprint(iterations), tool: true, padding: longTrialResultBytes, iterations: iterations}
	s, err := b.stage(ctx, name, w, 1)
	if err != nil {
		return usage{}, err
	}
	defer s.close()
	err = s.write("sweep.hcl", s.modelAndServer()+fmt.Sprintf(`
agent "clerk" {
  model          = model.bench
  servers        = [server.stock]
  context        = "window"
  max_iterations = %d
}

suite "stock" {
  question "q" { prompt = %q }
  check "contains" { value = "stock" }
}

experiment "bench" {
  agent       = agent.clerk
  suite       = suite.stock
  repetitions = 1
}
`, iterations, prompt(0)))
	if err != nil {
		return usage{}, err
	}
	before, beforeErr := bytesWritten()
	used, err := s.measure(ctx, nil, s.applyCommand()...)
	after, afterErr := bytesWritten()
	seen, tallyErr := s.tally()
	if err := errors.Join(beforeErr, err, afterErr, tallyErr); err != nil {
		return used, err
	}
	if seen.Requests != iterations || seen.ToolResults != iterations-1 || seen.Answers != 1 {
		return used, fmt.Errorf("the endpoint saw %+v, which is not one trial of %d iterations", seen, iterations)
	}
	used.writtenMiB = float64(after-before-seen.Bytes) / (1 << 20)
	return used, nil
}
