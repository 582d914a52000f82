package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type scenario struct {
	name, title string
	run         func(context.Context, *bench) error
}

var scenarios = []scenario{
	{"compare", "Side by side, on 10,000 trials", compare},
	{"small", "4,000 trials, then plan and report", func(ctx context.Context, b *bench) error {
		return b.applyThenRead(ctx, "small", 200, b.chosenWorkloads()...)
	}},
	{"large", "100,000 trials, then plan and report", func(ctx context.Context, b *bench) error {
		return b.applyThenRead(ctx, "large", 5_000, b.chosenWorkloads()...)
	}},
	{"million", "A million trials, then plan and report", func(ctx context.Context, b *bench) error {
		return b.applyThenRead(ctx, "million", 50_000, oneTurn)
	}},
	{"transcripts", "10,000 trials with transcripts of 100 KB, then plan and report", func(ctx context.Context, b *bench) error {
		return b.applyThenRead(ctx, "transcripts", 500, workload{name: "100-KB", tool: true, padding: 100_000})
	}},
	{"long-trial", "One trial with tool results of 50 KB and a window, at 100 and 200 iterations", longTrial},
	{"gateway", "A metered agent's requests of 4 KB, beside a bare reverse proxy", gatewayOverhead},
	{"quickstart", "The quickstart's plan", quickstart},
	{"sampled", "The plan of 100 samples from a grid of 10^12 variants", sampled},
	{"in-flight", "2,000 trials in flight, against an endpoint that takes 1 s", inFlight},
	{"cluster", "A coordinator with 1, 4 and 16 workers", cluster},
	{"optimize", "Optimizing beside GEPA, on worlds that neither was tuned on", func(ctx context.Context, b *bench) error {
		return b.againstGEPA(ctx, b.worlds(testKinds, testSeed, 8))
	}},
	{"optimize-null", "Optimizing where no wording is better than another", falseGains},
	{"optimize-tuning", "Optimizing beside GEPA, on the tuning worlds", func(ctx context.Context, b *bench) error {
		return b.againstGEPA(ctx, b.worlds(tuningKinds, tuningSeed, 4))
	}},
	{"optimize-gepa", "GEPA's settings, on the tuning worlds", tuneGEPA},
}

func scenarioNames() []string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

func (b *bench) chosenWorkloads() []workload {
	return slices.DeleteFunc([]workload{oneTurn, toolCall}, func(w workload) bool { return !slices.Contains(b.workloads, w.name) })
}

// A race prints harnesses' rows, each against the bare client's CPU on its workload.
type race struct {
	*bench
	name      string
	questions int
	bareCPU   map[string]time.Duration
}

func (b *bench) race(name string, questions int) *race {
	fmt.Printf("%d variants, %s questions and %d repetitions, at concurrency %d. Runs for each median: %d.\n\n",
		len(systems), grouped(b.scaled(questions)), repetitions, usualConcurrency, b.runs)
	header("Workload", "Harness", "Trials", "CPU a trial", "Times bare", "Children's CPU a trial",
		"Peak memory", "Private", "Wall time")
	return &race{b, name, questions, map[string]time.Duration{}}
}

// enter calls then, if it is set, while the folder of the harness's last run still exists.
func (r *race) enter(ctx context.Context, w workload, harness string, then func(*stage) error) error {
	var trials int
	used, err := r.medians(func(run int) (usage, error) {
		s, err := r.stage(ctx, fmt.Sprintf("%s-%s-%d", r.name, harness, run), w, r.questions)
		if err != nil {
			return usage{}, err
		}
		defer s.close()
		trials = s.trials()
		used, err := s.runHarness(ctx, harness)
		if err == nil {
			_, err = s.checkedTally()
		}
		if err == nil && then != nil && run == r.runs {
			err = then(s)
		}
		return used, err
	})
	if err != nil {
		row(w.name, r.label(harness), "failed", "", "", "", "", "", "")
		return fmt.Errorf("%s on %s: %w", harness, w.name, err)
	}
	if harness == "bare" {
		r.bareCPU[w.name] = used.cpu
	}
	times := ""
	if bare := r.bareCPU[w.name]; bare > 0 {
		times = fmt.Sprintf("%.1f", used.cpu.Seconds()/bare.Seconds())
	}
	row(w.name, r.label(harness), grouped(trials), perTrial(used.cpu, trials), times, perTrial(used.children, trials),
		mebibytes(used.peakMiB), mebibytes(used.privateMiB), seconds(used.wall))
	return nil
}

func compare(ctx context.Context, b *bench) error {
	var errs []error
	r := b.race("compare", 500)
	for _, w := range b.chosenWorkloads() {
		for _, harness := range harnessNames {
			if slices.Contains(b.harnesses, harness) && ctx.Err() == nil {
				errs = append(errs, r.enter(ctx, w, harness, nil))
			}
		}
	}
	if slices.Contains(b.harnesses, "promptfoo") && slices.Contains(b.workloads, toolCall.name) {
		fmt.Println("\n" + promptfooNote)
	}
	return errors.Join(errs...)
}

func (b *bench) applyThenRead(ctx context.Context, name string, questions int, workloads ...workload) error {
	var (
		errs  []error
		reads [][]string
	)
	read := func(s *stage) error {
		store, err := os.Stat(filepath.Join(s.dir, ".sweep", "sweep.db"))
		if err != nil {
			return err
		}
		for _, command := range []string{"plan", "report"} {
			used, err := s.measure(ctx, nil, s.binary(), command)
			if err != nil {
				return err
			}
			reads = append(reads, []string{s.name, command, mebibytes(float64(store.Size()) / (1 << 20)), seconds(used.cpu), mebibytes(used.peakMiB), seconds(used.wall)})
		}
		_, err = s.checkedTally() // neither may ask the model anything
		return err
	}
	r := b.race(name, questions)
	for _, w := range workloads {
		if slices.Contains(b.harnesses, "bare") {
			errs = append(errs, r.enter(ctx, w, "bare", nil))
		}
		errs = append(errs, r.enter(ctx, w, "sweep", read))
	}
	fmt.Println()
	header("Workload", "Command", "Store", "CPU", "Peak memory", "Wall time")
	for _, cells := range reads {
		row(cells...)
	}
	return errors.Join(errs...)
}

func quickstart(ctx context.Context, b *bench) error {
	if _, err := measure(ctx, b.scratch, nil, b.binary(), "init", "quickstart"); err != nil {
		return err
	}
	return b.timePlan(ctx, filepath.Join(b.scratch, "quickstart"))
}

func sampled(ctx context.Context, b *bench) error {
	s, err := b.stage(ctx, "sampled", oneTurn, 20)
	if err != nil {
		return err
	}
	defer s.close()
	var matrix strings.Builder
	matrix.WriteString("    design  = \"random\"\n    samples = 100\n")
	for axis := range 12 {
		fmt.Fprintf(&matrix, "    axis \"rule%d\" {\n", axis)
		for level := range 10 {
			fmt.Fprintf(&matrix, "      level \"w%d\" { instructions = \"Follow rule %d in wording %[1]d.\" }\n", level, axis)
		}
		matrix.WriteString("    }\n")
	}
	if err := s.writeExperiment(matrix.String()); err != nil {
		return err
	}
	return b.timePlan(ctx, s.dir)
}

// timePlan runs plan several times, since it is over too soon for once to tell.
func (b *bench) timePlan(ctx context.Context, dir string) error {
	b.hint("(cd %s && %s plan)", dir, b.binary())
	runs := make([]usage, 7)
	for i := range runs {
		var err error
		if runs[i], err = measure(ctx, dir, nil, b.binary(), "plan"); err != nil {
			return err
		}
	}
	slices.SortFunc(runs, func(a, b usage) int { return int(a.wall - b.wall) })
	header(fmt.Sprintf("Of %d runs", len(runs)), "CPU", "Peak memory", "Wall time")
	for i, name := range []string{"fastest", "median", "slowest"} {
		used := runs[i*(len(runs)-1)/2]
		row(name, seconds(used.cpu), mebibytes(used.peakMiB), seconds(used.wall))
	}
	return nil
}
