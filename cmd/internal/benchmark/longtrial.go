package main

import (
	"context"
	"errors"
	"fmt"
)

const longTrialResultBytes = 50_000

// longTrial shows how the cost of one trial grows with its length.
func longTrial(ctx context.Context, b *bench) error {
	fmt.Printf("Each row is the median of %d runs.\n\n", b.runs)
	header("Iterations", "Written, besides requests", "Times the first", "CPU", "Times the first", "Peak memory", "Private")
	var first usage
	for _, iterations := range []int{100, 200} {
		used, err := b.medians(func(run int) (usage, error) {
			return b.runLongTrial(ctx, fmt.Sprint("long-trial-", run), iterations)
		})
		if err != nil {
			return err
		}
		if first.cpu == 0 {
			first = used
		}
		row(grouped(iterations), mebibytes(used.writtenMiB), fmt.Sprintf("%.2f", used.writtenMiB/first.writtenMiB),
			seconds(used.cpu), fmt.Sprintf("%.2f", used.cpu.Seconds()/first.cpu.Seconds()), mebibytes(used.peakMiB), mebibytes(used.privateMiB))
	}
	return nil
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
