// Package chart decides what the charts of a report show. Package plots draws them.
package chart

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// ErrNothingToDraw is wrapped by the error for a chart that the source has no figures for.
var ErrNothingToDraw = errors.New("nothing to draw")

// A Source is what charts are made from.
type Source struct {
	Report  *result.Experiment
	Set     *trial.Set      // nil rules out questions, durations, costs and catalogue
	History *result.History // nil rules out trend
}

// Options name measurements. The Pareto chart takes both, and the trend takes Y.
type Options struct{ X, Y string }

type kind struct {
	name  string
	needs string // what it has nothing to draw without
	build func(Source, Options) (plots.Chart, error)
}

func kinds() []kind {
	return []kind{
		{"pareto", "a variant with a trial that passed or failed", pareto},
		{"differences", "a variant to compare with the baseline", fixed(differences)},
		{"effects", "a matrix whose axes can be compared level by level", fixed(effects)},
		{"questions", "trials that passed or failed", fixed(questions)},
		{"cost", "known costs: give each model a price", fixed(costSplit)},
		{"durations", "trials with a duration_ms", fixed(durations)},
		{"costs", "known costs: give each model a price", fixed(costs)},
		{"tools", "trials that called a tool", fixed(tools)},
		{"catalogue", "a stored run of an agent with tools", fixed(catalogue)},
		{"trend", "a stored run with this measurement", trend},
		{"interactions", "a full grid of two axes or more", fixed(interactions)},
		{"optimization", "a stored run of an experiment with optimize", fixed(optimization)},
	}
}

// fixed is for a chart whose measurements cannot be chosen.
func fixed(build func(Source) plots.Chart) func(Source, Options) (plots.Chart, error) {
	return func(source Source, options Options) (plots.Chart, error) {
		if options != (Options{}) {
			return nil, errors.New("this chart's measurements cannot be chosen: --x and --y are for pareto, and --y for trend")
		}
		return build(source), nil
	}
}

// Names lists the charts.
func Names() []string {
	var names []string
	for _, k := range kinds() {
		names = append(names, k.name)
	}
	return names
}

// Write draws the named chart as png, svg or pdf. It writes nothing if the chart cannot be drawn.
func Write(w io.Writer, name, fileFormat string, source Source, options Options) error {
	index := slices.Index(Names(), name)
	if index < 0 {
		return fmt.Errorf("unknown chart %q: use one of %s", name, strings.Join(Names(), ", "))
	}
	k := kinds()[index]
	if source.Report == nil {
		source.Report = &result.Experiment{}
	}
	if source.Report.Search != nil {
		source.Report = furthest(source.Report)
	}
	chart, err := k.build(source, options)
	if err != nil {
		return err
	}
	err = plots.Write(w, plots.WithUSD(chart, format.USD), plots.Format(strings.ToLower(fileFormat)))
	if errors.Is(err, plots.ErrEmpty) {
		return fmt.Errorf("%w: the %s chart needs %s", ErrNothingToDraw, name, k.needs)
	}
	return err
}
