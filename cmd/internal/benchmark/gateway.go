package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const gatewayRequests = 1000 // by each agent

// The ways in which an agent's requests reach the endpoint.
const (
	direct      = "direct"
	bareProxy   = "bare reverse proxy"
	inMemory    = "gateway, storing nothing"
	applied     = "sweep apply"
	underBudget = "sweep apply, under a budget"
)

// A passage is what some agents' requests cost on one way to the endpoint.
type passage struct {
	median time.Duration // to the whole reply, or to a stream's first byte
	cpu    time.Duration // of what stands between, for each request
}

// gatewayOverhead measures the delay with one agent, and the CPU with many.
func gatewayOverhead(ctx context.Context, b *bench) error {
	for _, stream := range []bool{false, true} {
		title := map[bool]string{false: "Whole replies", true: "Streams, to the first byte"}[stream]
		header(title, "Median, 1 agent", "Added", fmt.Sprintf("CPU a request, %d agents", usualConcurrency),
			"Times the proxy's")
		var base, proxy passage
		for _, way := range []string{direct, bareProxy, inMemory, applied, underBudget} {
			alone, err := b.pass(ctx, way, stream, 1)
			if err != nil {
				return err
			}
			if way == direct {
				base = alone
				row(way, perTrial(alone.median, 1), "", "", "")
				continue
			}
			many, err := b.pass(ctx, way, stream, usualConcurrency)
			if err != nil {
				return err
			}
			proxy = cmp.Or(proxy, many)
			row(way, perTrial(alone.median, 1), perTrial(alone.median-base.median, 1), perTrial(many.cpu, 1),
				fmt.Sprintf("%.1f", many.cpu.Seconds()/proxy.cpu.Seconds()))
		}
		fmt.Println()
	}
	return nil
}

func (b *bench) pass(ctx context.Context, way string, stream bool, agents int) (passage, error) {
	name := fmt.Sprintf("%s-%t-%d", strings.NewReplacer(" ", "-", ",", "").Replace(way), stream, agents)
	s, err := b.stage(ctx, "gateway", workload{name: name, streams: stream}, 1)
	if err != nil {
		return passage{}, err
	}
	defer s.close()
	each := b.scaled(gatewayRequests)
	agent := []string{s.self(), "agent", "-requests", strconv.Itoa(each), "-stream=" + strconv.FormatBool(stream)}
	var used usage
	switch way {
	case direct:
		err = s.runAgents(ctx, s.origin(), agents, agent)
	case bareProxy:
		used, err = s.throughProxy(ctx, agents, agent)
	case inMemory:
		used, err = s.measure(ctx, nil, append([]string{s.self(), "library", s.origin(), strconv.Itoa(agents)}, agent...)...)
	default:
		used, err = s.throughApply(ctx, way == underBudget, agents, agent)
	}
	seen, tallyErr := s.tally()
	times, timesErr := s.readTimes()
	if err := errors.Join(err, tallyErr, timesErr); err != nil {
		return passage{}, err
	}
	if all := agents * each; seen.Requests != all || seen.Answers != all || len(times) != all {
		return passage{}, fmt.Errorf("%s: the endpoint saw %+v, and %d of %d requests were timed", way, seen, len(times), all)
	}
	slices.Sort(times)
	return passage{median: times[len(times)/2], cpu: used.cpu / time.Duration(len(times))}, nil
}

func (s *stage) runAgents(ctx context.Context, origin string, agents int, agent []string) error {
	var group errgroup.Group
	for range agents {
		group.Go(func() error {
			_, err := measure(ctx, s.dir, []string{"OPENAI_BASE_URL=" + origin + "/v1", "OPENAI_API_KEY=" + key}, agent...)
			return err
		})
	}
	return group.Wait()
}

func (s *stage) throughProxy(ctx context.Context, agents int, agent []string) (usage, error) {
	proxy, err := start(ctx, s.dir, nil, s.self(), "proxy", s.origin())
	if err != nil {
		return usage{}, err
	}
	const patience = 10 * time.Second
	for began := time.Now(); !strings.HasSuffix(proxy.tail(), "\n") && time.Since(began) < patience; {
		time.Sleep(10 * time.Millisecond)
	}
	err = errors.Join(s.runAgents(ctx, strings.TrimSpace(proxy.tail()), agents, agent), proxy.Process.Signal(os.Interrupt))
	used, waitErr := proxy.wait()
	return used, errors.Join(err, waitErr)
}

func (s *stage) throughApply(ctx context.Context, capped bool, agents int, agent []string) (usage, error) {
	budget := ""
	if capped {
		budget = "budget = 10000"
	}
	err := s.write("sweep.hcl", s.modelAndServer()+fmt.Sprintf(`
agent "clerk" {
  command = %s
  metered = true
  io      = "text"
  version = "1"
  model   = model.bench
}

suite "stock" {
  question "q" { prompt = %q }
  check "contains" { value = "done" }
}

experiment "bench" {
  agent       = agent.clerk
  suite       = suite.stock
  repetitions = %d
  %s
}
`, quoted(agent), prompt(0), agents, budget))
	if err != nil {
		return usage{}, err
	}
	return s.measure(ctx, nil, s.applyCommand()...)
}

// readTimes gathers what the agents measured.
func (s *stage) readTimes() ([]time.Duration, error) {
	paths, err := filepath.Glob(filepath.Join(s.dir, timesPattern))
	var times []time.Duration
	for _, path := range paths {
		data, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr)
		for lines := bufio.NewScanner(strings.NewReader(string(data))); lines.Scan(); {
			took, parseErr := time.ParseDuration(lines.Text())
			err = errors.Join(err, parseErr)
			times = append(times, took)
		}
	}
	return times, err
}
