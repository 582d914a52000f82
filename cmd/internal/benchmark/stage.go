package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	repetitions       = 5
	trialsPerQuestion = len(systems) * repetitions
	usualConcurrency  = 32
)

// systems are the variants.
var systems = [...]string{
	"You answer questions about a shop.",
	"You answer questions about a shop. Be brief.",
	"You answer questions about a shop. Think before you answer.",
	"You answer questions about a shop. Give the number first.",
}

func prompt(question int) string {
	return "How many of item " + strconv.Itoa(question) + " does the shop have in stock today?"
}

// A workload is what each trial does.
type workload struct {
	name    string
	tool    bool
	padding int           // bytes added to the tool's result
	delay   time.Duration // of the endpoint
	// iterations, if not 0, has the endpoint call the tool in every reply before that one.
	iterations int
	streams    bool // the endpoint takes only requests for streams, where it otherwise takes none
}

var (
	oneTurn  = workload{name: "one-turn"}
	toolCall = workload{name: "tool-call", tool: true}
)

// A stage is a folder of questions and a new endpoint, for one harness to work through once.
type stage struct {
	*bench
	workload
	dir                    string
	questions, concurrency int
	port                   int
	endpoint               *exec.Cmd
}

func (b *bench) scaled(n int) int { return max(int(math.Round(float64(n)*b.scale)), 1) }

// stage takes the number of questions at full scale.
func (b *bench) stage(ctx context.Context, name string, w workload, questions int) (*stage, error) {
	s := &stage{bench: b, workload: w, dir: filepath.Join(b.scratch, name+"-"+w.name), questions: b.scaled(questions), concurrency: usualConcurrency}
	if b.keep || !term.IsTerminal(int(os.Stdout.Fd())) { // on a terminal the rows show progress
		fmt.Fprintln(os.Stderr, "Running", filepath.Base(s.dir))
	}
	if err := errors.Join(os.Mkdir(s.dir, 0o755), s.writeQuestions()); err != nil {
		return nil, err
	}
	flags := []string{"endpoint", "-delay", w.delay.String(), "-iterations", strconv.Itoa(w.iterations)}
	if w.streams {
		flags = append(flags, "-streams")
	}
	s.endpoint = exec.CommandContext(ctx, b.self(), flags...)
	s.endpoint.Stderr = os.Stderr
	stdout, err := s.endpoint.StdoutPipe()
	if err := errors.Join(err, s.endpoint.Start()); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(stdout, &s.port); err != nil {
		s.close()
		return nil, fmt.Errorf("the endpoint did not start: %w", err)
	}
	s.hint("%s %s -port %d &", b.self(), strings.Join(flags, " "), s.port)
	return s, nil
}

// hint shows a command that repeats a step by hand.
func (b *bench) hint(format string, args ...any) {
	if b.keep {
		fmt.Fprintf(os.Stderr, "  "+format+"\n", args...)
	}
}

func (s *stage) close() {
	_ = s.endpoint.Process.Kill()
	_ = s.endpoint.Wait()
	if !s.keep {
		_ = os.RemoveAll(s.dir)
	}
}

func (s *stage) trials() int { return s.questions * trialsPerQuestion }

func (s *stage) origin() string { return "http://127.0.0.1:" + strconv.Itoa(s.port) }

// server is the MCP server's command, if the workload has one.
func (s *stage) server() []string {
	if !s.tool {
		return nil
	}
	return []string{s.self(), "server", "-padding", strconv.Itoa(s.padding)}
}

func (s *stage) write(name, text string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644)
}

func (s *stage) writeQuestions() error {
	file, err := os.Create(filepath.Join(s.dir, "questions.csv"))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	_, _ = io.WriteString(w, "id,question,answer\n") // Flush reports a failure
	for q := range s.questions {
		fmt.Fprintf(w, "q%d,%s,42\n", q, prompt(q))
	}
	return errors.Join(w.Flush(), file.Close())
}

func (s *stage) measure(ctx context.Context, env []string, args ...string) (usage, error) {
	s.hint("(cd %s && %s)", s.dir, strings.Join(append(append([]string{"BENCH_API_KEY=" + key}, env...), args...), " "))
	return measure(ctx, s.dir, env, args...)
}

func (s *stage) tally() (t tally, err error) {
	response, err := http.Get(s.origin() + "/tally")
	if err != nil {
		return t, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&t)
	return t, err
}

// checkedTally fails unless the endpoint saw every trial once and in full.
func (s *stage) checkedTally() (tally, error) {
	t, err := s.tally()
	if err != nil {
		return t, err
	}
	return t, t.check(s.workload, s.trials())
}

func (t tally) check(w workload, trials int) error {
	results := 0
	if w.tool {
		results = trials
	}
	if t.Requests != trials+results || t.Answers != trials || t.ToolResults != results {
		return fmt.Errorf("the endpoint saw %d requests, %d of them with a tool's result, answered %d and refused %d; %d trials should make %d, %d with a result",
			t.Requests, t.ToolResults, t.Answers, t.Refused, trials, trials+results, results)
	}
	if least := int64(results) * int64(w.padding); t.Bytes < least {
		return fmt.Errorf("the endpoint got %d bytes, and whole results would make at least %d", t.Bytes, least)
	}
	return nil
}
