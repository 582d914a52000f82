package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

func cluster(ctx context.Context, b *bench) error {
	fmt.Print("One-turn trials. All processes share this machine's cores.\n\n")
	header("Workers", "In flight on each", "Trials", "Trials a second, first request to last", "Whole command", "Coordinator's CPU a trial", "Its peak memory", "Wall time")
	// First each worker adds its own places; then a fixed number of places is spread.
	for _, crew := range []struct{ workers, places int }{{1, 32}, {4, 32}, {16, 32}, {1, 128}, {16, 8}} {
		if err := b.runCluster(ctx, crew.workers, crew.places); err != nil {
			return fmt.Errorf("with %d workers: %w", crew.workers, err)
		}
	}
	return nil
}

func (b *bench) runCluster(ctx context.Context, workers, places int) error {
	s, err := b.stage(ctx, fmt.Sprintf("cluster-%dx%d", workers, places), oneTurn, 2_500)
	if err != nil {
		return err
	}
	defer s.close()
	s.concurrency = workers * places
	if err := s.writeExperiment(grid()); err != nil {
		return err
	}
	used, err := s.coordinate(ctx, workers)
	if err != nil {
		return err
	}
	seen, errTally := s.checkedTally()
	_, errRows := medianDuration(filepath.Join(s.dir, "results", "bench", "trials.csv"), s.trials())
	if err := errors.Join(errTally, errRows); err != nil {
		return err
	}
	rate := func(took time.Duration) string { return grouped(int(float64(s.trials()) / took.Seconds())) }
	row(strconv.Itoa(workers), strconv.Itoa(places), grouped(s.trials()), rate(seen.Busy), rate(used.wall), perTrial(used.cpu, s.trials()), mebibytes(used.peakMiB), seconds(used.wall))
	return nil
}

func (s *stage) coordinate(ctx context.Context, workers int) (usage, error) {
	address, err := freeAddress()
	if err != nil {
		return usage{}, err
	}
	env := []string{"SWEEP_CLUSTER_TOKEN=" + rand.Text()}
	coordinator, err := start(ctx, s.dir, env, append(s.applyCommand(), "--listen", address)...)
	if err != nil {
		return usage{}, err
	}
	// A coordinator whose workers have all failed would wait for ever.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ended := make(chan error, 1)
	var used usage
	go func() {
		var err error
		used, err = coordinator.wait()
		ended <- err
		cancel(nil)
	}()
	awaitListener(ctx, address)
	crew := s.startWorkers(ctx, workers, env, address, cancel)
	<-ctx.Done()
	defer crew.Wait()
	select {
	case err := <-ended:
		return used, err
	default:
		_ = coordinator.Process.Kill()
		<-ended
		return usage{}, context.Cause(ctx)
	}
}

// startWorkers starts workers that are killed when ctx ends, and tells fail of any that fails before.
func (s *stage) startWorkers(ctx context.Context, count int, env []string, address string, fail func(error)) *sync.WaitGroup {
	var crew sync.WaitGroup
	for range count {
		crew.Go(func() {
			worker, err := start(ctx, s.dir, env, s.binary(), "worker", "--join", address, "--concurrency", strconv.Itoa(s.concurrency/count))
			if err == nil {
				defer context.AfterFunc(ctx, func() { _ = worker.Process.Kill() })()
				_, err = worker.wait()
			}
			if err != nil {
				fail(err)
			}
		})
	}
	return &crew
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func awaitListener(ctx context.Context, address string) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			_ = connection.Close()
			return
		}
	}
}
