// Benchmark measures sweep beside a bare client, promptfoo and Inspect AI, against
// an endpoint on loopback, and prints Markdown. It needs Linux. From the repository:
//
//	go run ./cmd/internal/benchmark -help
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/sweep/sweep/loop/testdata/offline"
)

// roles are the other processes that this program plays, by first argument.
var roles = map[string]func(args []string) error{
	"endpoint": serveEndpoint, "server": serveTool, "bare": runBare, "isolated": runIsolated,
	"agent": runAgent, "proxy": runProxy, "library": runLibrary,
}

func main() {
	role, args := prepare, os.Args[1:]
	if len(args) > 0 && roles[args[0]] != nil {
		role, args = roles[args[0]], args[1:]
	}
	if err := role(args); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// A bench is one run of the benchmark.
type bench struct {
	scenarios, harnesses, workloads []string
	scale                           float64
	runs                            int
	keep                            bool
	sweep, tools, scratch           string
}

func parse(args []string) (*bench, error) {
	b := &bench{scenarios: []string{"compare"}, harnesses: harnessNames, workloads: []string{oneTurn.name, toolCall.name}}
	flags := flag.NewFlagSet("benchmark", flag.ExitOnError)
	listFlag(flags, &b.scenarios, "scenarios", scenarioNames())
	listFlag(flags, &b.harnesses, "harnesses", harnessNames)
	listFlag(flags, &b.workloads, "workloads", b.workloads)
	flags.Float64Var(&b.scale, "scale", 1, "multiply the number of questions, or of worlds to optimize in, by this")
	flags.IntVar(&b.runs, "runs", 3, "give the medians of this many runs of each harness, and of each long trial")
	flags.BoolVar(&b.keep, "keep", false, "keep the scratch folder, and say how to run each part by hand")
	flags.StringVar(&b.sweep, "sweep", "", "measure this `binary` (default: build ./cmd/sweep)")
	flags.StringVar(&b.tools, "tools", os.Getenv("SWEEP_TEST_TOOLS"), "the `folder` that .ci/install/benchmark.sh filled with the peers")
	flags.Usage = func() {
		flags.PrintDefaults()
		fmt.Fprintln(flags.Output(), "\nScenarios:")
		for _, s := range scenarios {
			fmt.Fprintf(flags.Output(), "  %-16s %s\n", s.name, s.title)
		}
	}
	_ = flags.Parse(args) // it exits on an error
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected %q; name scenarios with -scenarios", flags.Arg(0))
	case !(b.scale > 0 && b.scale <= 100):
		return nil, errors.New("-scale must be above 0 and at most 100")
	case b.runs < 1:
		return nil, errors.New("-runs must be at least 1")
	}
	return b, nil
}

func listFlag(flags *flag.FlagSet, list *[]string, name string, choices []string) {
	usage := fmt.Sprintf("all, or a `list` of %s (default %s)", strings.Join(choices, ","), strings.Join(*list, ","))
	flags.Func(name, usage, func(text string) error {
		if *list = strings.Split(text, ","); text == "all" {
			*list = choices
		}
		for _, item := range *list {
			if !slices.Contains(choices, item) {
				return fmt.Errorf("there is no %q; choose from %s", item, strings.Join(choices, ","))
			}
		}
		return nil
	})
}

func (b *bench) hasGEPA() bool {
	return slices.ContainsFunc(b.scenarios, func(name string) bool { return strings.HasPrefix(name, "optimize") })
}

func (b *bench) hasPeers() bool {
	return slices.Contains(b.scenarios, "compare") && (slices.Contains(b.harnesses, "promptfoo") || slices.Contains(b.harnesses, "inspect"))
}

// self is the copy of this program in the scratch folder, which outlives `go run`.
func (b *bench) self() string { return filepath.Join(b.scratch, "benchmark") }

func (b *bench) binary() string { return filepath.Join(b.scratch, "sweep") }

func interruptible() (context.Context, func()) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
}

// prepare does what may need the network, and then measures.
func prepare(args []string) error {
	b, err := parse(args)
	if err != nil {
		return err
	}
	if err := errors.Join(supported(), b.findPeers()); err != nil {
		return err
	}
	ctx, release := interruptible()
	defer release()
	if b.scratch, err = os.MkdirTemp("", "sweep-benchmark-"); err != nil {
		return err
	}
	defer func() {
		if b.keep {
			fmt.Fprintf(os.Stderr, "Kept %s. To run the trials of an apply again, first remove .sweep from its folder.\n", b.scratch)
		} else {
			_ = os.RemoveAll(b.scratch)
		}
	}()
	if err := b.install(ctx); err != nil {
		return err
	}
	if !b.hasPeers() && !b.hasGEPA() {
		return b.run(ctx)
	}
	inner := exec.CommandContext(ctx, b.self(), append([]string{"isolated", b.scratch}, args...)...)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.Cancel = func() error { return inner.Process.Signal(os.Interrupt) }
	if err := offline.Isolate(inner); err != nil {
		return noNamespace(err)
	}
	if err := inner.Start(); err != nil {
		return noNamespace(err)
	}
	return inner.Wait()
}

func noNamespace(cause error) error {
	return fmt.Errorf("peers run only in a loopback-only network namespace: %w\nAllow user namespaces, or pass -harnesses bare,sweep", cause)
}

func runIsolated(args []string) error {
	if len(args) == 0 {
		return errors.New("isolated is for the benchmark's own use")
	}
	b, err := parse(args[1:])
	if err != nil {
		return err
	}
	if err := offline.RaiseLoopback(); err != nil {
		return noNamespace(err)
	}
	b.scratch = args[0]
	ctx, release := interruptible()
	defer release()
	return b.run(ctx)
}

func (b *bench) install(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := copyProgram(self, b.self()); err != nil {
		return err
	}
	if b.sweep != "" {
		return copyProgram(b.sweep, b.binary())
	}
	fmt.Fprintln(os.Stderr, "Building sweep")
	build := exec.CommandContext(ctx, "go", "build", "-o", b.binary(), "github.com/sweep/sweep/cmd/sweep")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build sweep: %w\n%sRun the benchmark from the repository, or pass -sweep", err, output)
	}
	return nil
}

// run carries on after a scenario that fails, since the others may have taken long.
func (b *bench) run(ctx context.Context) error {
	load, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(load), " ")
	fmt.Printf("%s/%s, %d cores, %s, load average %s at the start, scale %g.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), lastMinute, b.scale)
	fmt.Println("CPU is user plus system time of the harness's own process, start-up and reports included. The MCP server is the same")
	fmt.Println("program on stdio for all, and like any other child process it is left out; the children that a harness waited for are")
	fmt.Println("shown apart. Memory is the peak resident size of the largest process. The endpoint is never counted.")
	fmt.Println("Private memory is the harness's peak without the pages that it maps from files, which are mostly its own program.")
	var failed []string
	for _, s := range scenarios {
		if slices.Contains(b.scenarios, s.name) && ctx.Err() == nil {
			if b.scale != 1 {
				s.title += fmt.Sprintf(" (with questions scaled by %g)", b.scale)
			}
			fmt.Printf("\n## %s\n\n", s.title)
			if err := s.run(ctx, b); err != nil {
				failed = append(failed, s.name)
				fmt.Fprintf(os.Stderr, "%s: %v\n", s.name, err)
			}
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("these scenarios failed: %s", strings.Join(failed, ", "))
	}
	return ctx.Err()
}
