package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

// common holds the flags that most commands take.
type common struct {
	experiment string
	vars       assignments
	json       bool
	db         string
	outDir     string
}

// A flagSet picks some of the common flags.
type flagSet int

const (
	varFlag flagSet = 1 << iota
	experimentFlag
	dbFlag
	jsonFlag
	outDirFlag
)

// register gives a command all five. Some commands ignore a few, and keep them because scripts pass them.
// A new command takes only those that it reads, with registerOnly.
func (f *common) register(command *cobra.Command) {
	f.registerOnly(command, varFlag|experimentFlag|dbFlag|jsonFlag|outDirFlag)
}

func (f *common) registerOnly(command *cobra.Command, wanted flagSet) {
	flags := command.Flags()
	if wanted&varFlag != 0 {
		f.vars = assignments{}
		flags.Var(f.vars, "var", "set a variable; may be repeated")
	}
	if wanted&experimentFlag != 0 {
		flags.StringVar(&f.experiment, "experiment", "", "only the experiment of this `NAME`")
	}
	if wanted&dbFlag != 0 {
		flags.StringVar(&f.db, "db", "", "the store's `FILE` (default .sweep/sweep.db beside the experiment files)")
	}
	if wanted&jsonFlag != 0 {
		flags.BoolVar(&f.json, "json", false, "write JSON")
	}
	if wanted&outDirFlag != 0 {
		flags.StringVar(&f.outDir, "out-dir", "", "the `DIR` for results (default results beside the experiment files)")
	}
}

func (c *console) options(f *common) sweep.Options {
	return sweep.Options{Experiment: f.experiment, Vars: f.vars, Environ: c.environ, Store: f.db}
}

// loadAgents loads the files for a command that asks no question of a suite.
func (c *console) loadAgents(path string, f *common) (*spec.Project, error) {
	return config.Load(path, config.Options{Vars: f.vars, Environ: c.environ, SkipSuites: true})
}

// withResults opens the results that a command is about. asked holds the command's own flags.
func (c *console) withResults(path string, f *common, asked sweep.ReportOptions, use func(*sweep.Results) error) error {
	asked.Options = c.options(f)
	results, err := sweep.Open(path, asked)
	if err != nil {
		return err
	}
	defer results.Close()
	return use(results)
}

// target returns the arguments by which a later command names one experiment of a report.
func (f *common) target(path string, report result.Report) func(experiment string) string {
	return func(experiment string) string {
		var words []string
		if path != "." {
			words = append(words, path)
		}
		if f.db != "" {
			words = append(words, "--db", f.db)
		}
		if f.experiment != "" || len(report.Experiments) > 1 {
			words = append(words, "--experiment", experiment)
		}
		return text.Arguments(words)
	}
}

func runFlag(command *cobra.Command, run *string) {
	command.Flags().StringVar(run, "run", "", "the run of this `ID` (default the latest)")
}

// pathIn returns a command's optional last argument, at a place.
func pathIn(args []string, place int) string {
	if len(args) > place {
		return args[place]
	}
	return "."
}

// assignments is a repeated K=V flag. Unlike pflag's own, it leaves commas and quotes alone.
type assignments map[string]string

func (a assignments) String() string { return "" }
func (a assignments) Type() string   { return "K=V" }

func (a assignments) Set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok || name == "" {
		return errors.New("write it as NAME=VALUE")
	}
	a[name] = value
	return nil
}

// An amount is a number flag that may be left unset.
type amount struct {
	value **float64
	most  float64
	kind  string
}

func dollarsFlag(command *cobra.Command, value **float64, name, usage string) {
	command.Flags().Var(amount{value, math.MaxFloat64, "USD"}, name, usage)
}

func shareFlag(command *cobra.Command, value **float64, name, usage string) {
	command.Flags().Var(amount{value, 1, "SHARE"}, name, usage)
}

func (a amount) String() string { return "" }
func (a amount) Type() string   { return a.kind }

func (a amount) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && value >= 0 && value <= a.most:
		*a.value = &value
		return nil
	case a.most == 1:
		return errors.New("give a number from 0 to 1, such as 0.05 for 5 points")
	}
	return errors.New("give a number of dollars, such as 2.50")
}

// A count is a whole-number flag with bounds.
type count struct {
	value       *int
	least, most int
}

func countFlag(command *cobra.Command, value *int, name string, least, most int, usage string) {
	command.Flags().Var(count{value, least, most}, name, usage)
}

func (n count) String() string { return strconv.Itoa(*n.value) }
func (n count) Type() string   { return "N" }

func (n count) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < n.least || value > n.most {
		return fmt.Errorf("give a whole number from %d to %d", n.least, n.most)
	}
	*n.value = value
	return nil
}

// A patience is the flag --wait.
type patience struct{ value *time.Duration }

func waitFlag(command *cobra.Command, value *time.Duration) {
	*value = sweep.DefaultWait
	command.Flags().Var(patience{value}, "wait",
		"how long to wait for a model or server that has gone away; 0 never waits")
}

func (p patience) String() string { return p.value.String() }
func (p patience) Type() string   { return "DURATION" }

func (p patience) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("give a duration with its unit, such as 90s or 2h, or 0")
	}
	*p.value = value
	return nil
}

// A choice is a flag with a few fixed values.
type choice struct {
	value   *string
	choices []string
}

func choiceFlag(command *cobra.Command, value *string, name, usage string, choices ...string) {
	command.Flags().Var(choice{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "NAME" }

func (c choice) Set(text string) error {
	if !slices.Contains(c.choices, text) {
		return errors.New("choose one of " + strings.Join(c.choices, ", "))
	}
	*c.value = text
	return nil
}
