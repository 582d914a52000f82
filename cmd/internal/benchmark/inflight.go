package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// inFlight scales its concurrency with its questions, so that there are always 20 waves of trials.
func inFlight(ctx context.Context, b *bench) error {
	s, err := b.stage(ctx, "in-flight", workload{name: oneTurn.name, delay: time.Second}, 2_000)
	if err != nil {
		return err
	}
	defer s.close()
	s.concurrency = s.questions
	used, err := s.runHarness(ctx, "sweep")
	if err != nil {
		return err
	}
	seen, errTally := s.checkedTally()
	median, errMedian := medianDuration(filepath.Join(s.dir, "results", "bench", "trials.csv"), s.trials())
	if err := errors.Join(errTally, errMedian); err != nil {
		return err
	}
	ideal := s.delay.Seconds() * float64(s.trials()) / float64(s.concurrency)
	share := func(took time.Duration) string { return fmt.Sprintf("%.1f%%", 100*ideal/took.Seconds()) }
	header("Trials", "Most in flight", "Throughput of ideal, first request to last", "Whole command", "Median duration_ms", "Median at the endpoint", "CPU a trial", "Peak memory")
	row(grouped(s.trials()), grouped(seen.MostInFlight), share(seen.Busy), share(used.wall), fmt.Sprintf("%.1f", median),
		fmt.Sprintf("%.1f", seen.MedianHeld.Seconds()*1000), perTrial(used.cpu, s.trials()), mebibytes(used.peakMiB))
	return nil
}

// medianDuration also checks that the file has a row for each trial.
func medianDuration(path string, trials int) (float64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	rows := csv.NewReader(file)
	names, err := rows.Read()
	column := slices.Index(names, "duration_ms")
	if err != nil || column < 0 {
		return 0, errors.Join(fmt.Errorf("%s has no duration_ms", path), err)
	}
	var durations []float64
	for cells, err := rows.Read(); !errors.Is(err, io.EOF); cells, err = rows.Read() {
		var duration float64
		if err == nil {
			duration, err = strconv.ParseFloat(cells[column], 64)
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", path, err)
		}
		durations = append(durations, duration)
	}
	if len(durations) != trials {
		return 0, fmt.Errorf("%s has %d trials, and should have %d", path, len(durations), trials)
	}
	slices.Sort(durations)
	return durations[len(durations)/2], nil
}
