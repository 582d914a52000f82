package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/spec"
)

// common holds the flags that most commands take.
type common struct {
	experiment string
	vars       assignments
	json       bool
	db         string
	outDir     string
}

// register gives every command the same five, so that one set of flags serves a whole script.
func (f *common) register(command *cobra.Command) {
	f.vars = assignments{}
	flags := command.Flags()
	flags.StringVar(&f.experiment, "experiment", "", "only the experiment of this `NAME`")
	flags.Var(f.vars, "var", "set a variable; may be repeated")
	flags.BoolVar(&f.json, "json", false, "write JSON")
	flags.StringVar(&f.db, "db", "", "the store's `FILE` (default .sweep/sweep.db beside the experiment files)")
	flags.StringVar(&f.outDir, "out-dir", "", "the `DIR` for results (default results beside the experiment files)")
}

func (c *console) options(f *common) sweep.Options {
	return sweep.Options{Experiment: f.experiment, Vars: f.vars, Environ: c.environ, Store: f.db}
}

func (c *console) readerOptions(f *common, run string) reader.Options {
	return reader.Options{Experiment: f.experiment, Vars: f.vars, Environ: c.environ, Store: f.db, Run: run}
}

// loadAgents loads the files for a command that asks no question of a suite.
func (c *console) loadAgents(path string, f *common) (*spec.Project, error) {
	return config.Load(path, config.Options{Vars: f.vars, Environ: c.environ, SkipSuites: true})
}

// withSubject opens the one experiment's results that a command is about.
func (c *console) withSubject(path string, f *common, run string, use func(*reader.Subject) error) error {
	source, err := reader.Open(path, c.readerOptions(f, run))
	if err != nil {
		return err
	}
	defer source.Close()
	subject, err := source.Only()
	if err != nil {
		return err
	}
	return use(subject)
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
