// Package stats gives intervals and tests for small samples of pass rates and
// costs, where the usual normal and bootstrap intervals are far too narrow.
//
// Every interval rests on one idea, the padded bound: add one imaginary
// observation with the worst possible value, and ask how low the mean could
// then be. For values of 0 and 1 it is the Clopper–Pearson interval, and for
// paired ones McNemar's exact test. For values in between it is an
// approximation, validated by simulation.
//
// Observations must be independent, so average a question's repetitions first.
// Where a function takes weights, nil weighs all values equally; otherwise they
// are positive, one for each value, and only their proportions matter. A figure
// that cannot be given is NaN. No function changes its arguments.
package stats
