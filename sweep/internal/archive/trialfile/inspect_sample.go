package trialfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// inspectSample is one trial in an Inspect AI log.
type inspectSample struct {
	ID     loose
	Epoch  int
	Scores map[string]struct{ Value, Reason loose }
	Error  *struct{ Message string }
	Limit  struct{ Type string }
	Events []inspectEvent
}

type inspectEvent struct {
	Event, Type, Action, Role, Cache, Function loose
	ID                                         loose
	SpanID                                     loose         `json:"span_id"`
	ParentID                                   loose         `json:"parent_id"`
	WorkingStart                               result.Number `json:"working_start"` // seconds, without waits
	Error                                      loose
	Output                                     json.RawMessage // its shape depends on Event
}

type inspectUsage struct {
	Input      float64       `json:"input_tokens"` // without cache reads and writes
	Output     float64       `json:"output_tokens"`
	Total      float64       `json:"total_tokens"`
	CacheRead  float64       `json:"input_tokens_cache_read"`
	CacheWrite float64       `json:"input_tokens_cache_write"`
	Cost       result.Number `json:"total_cost"`
}

// take turns a sample into a trial.
func (l *inspectLog) take(s *inspectSample, notes *collector) error {
	t := result.Trial{Question: string(s.ID), Repetition: max(s.Epoch, 1)}
	if s.measure(&t, notes) {
		l.cached++
	}
	t.StopReason = inspectStop(s.Limit.Type)
	if err := l.grade(s, &t, notes); err != nil {
		return fmt.Errorf("sample %s: %w", s.ID, err)
	}
	l.trials = append(l.trials, t)
	return nil
}

func inspectStop(limit string) loop.StopReason {
	switch limit {
	case "message", "turn":
		return loop.StopMaxIterations
	case "token":
		return loop.StopMaxTotalTokens
	case "time", "working":
		return loop.StopTimeout
	case "cost":
		return loop.StopMaxCost
	case "context":
		return loop.StopContextOverflow
	}
	return ""
}

// headline names the scorer, and the key of its value, that Inspect itself reports first.
func (l *inspectLog) headline(s *inspectSample) (scorer, key string) {
	switch {
	case l.Results.Headline.Scorer != "":
		return l.Results.Headline.Scorer, l.Results.Headline.Score
	case len(l.Results.Scores) > 0:
		return l.Results.Scores[0].Scorer, l.Results.Scores[0].Name
	case len(l.Eval.Scorers) > 0 && len(s.Scores) > 1:
		name := l.Eval.Scorers[0].Name
		return name[strings.LastIndex(name, "/")+1:], ""
	case len(s.Scores) > 0:
		return slices.Min(slices.Collect(maps.Keys(s.Scores))), ""
	}
	return "", ""
}

func (l *inspectLog) grade(s *inspectSample, t *result.Trial, notes *collector) error {
	if s.Error != nil {
		t.Outcome = result.Error
		t.Error = notes.cause(lastWords(s.Error.Message))
		return nil
	}
	scorer, key := l.headline(s)
	if len(s.Scores) > 1 {
		notes.warn("Inspect's task %s has several scorers; only its headline one, %s, decides what passes", l.Eval.Task, scorer)
	}
	value := s.Scores[scorer].Value
	var parts map[string]loose
	if json.Unmarshal([]byte(value), &parts) == nil {
		if part, ok := parts[key]; ok {
			value = part
			notes.warn("Inspect's scorer %s gives several values; only %s decides what passes", scorer, key)
		}
	}
	if reason := s.Scores[scorer].Reason; value == "" || reason == "grader_failed" || reason == "scoring_failed" {
		t.Outcome = result.Error
		t.Error = strings.TrimSuffix("Inspect did not score it: "+string(reason), ": ")
		return nil
	}
	score, ok := inspectScore(string(value))
	if !ok {
		return fmt.Errorf("scorer %s gives %.40s, which is neither a pass nor a failure; it must be C, I, P, "+
			"N or a number from 0 to 1", scorer, value)
	}
	if score > 0 && score < 1 {
		notes.warn("a part mark from Inspect's scorer %s counts toward the score, but is not a pass", scorer)
	}
	t.Outcome = passIf(score == 1)
	t.Score = result.Known(score)
	return nil
}

// lastWords skips the copy of the request with which Inspect starts a provider's error.
func lastWords(message string) string {
	const blankLine = `\n\n` // as Python's repr writes it
	if i := strings.LastIndex(message, blankLine); i >= 0 && strings.Contains(message, "Request:") {
		return strings.ReplaceAll(message[i+len(blankLine):], `\'`, `'`)
	}
	return message
}

func inspectScore(value string) (float64, bool) {
	switch strings.ToLower(value) {
	case "c", "yes", "true":
		return 1, true
	case "p":
		return 0.5, true
	case "i", "n", "no", "false":
		return 0, true
	}
	score, err := strconv.ParseFloat(value, 64)
	return score, err == nil && score >= 0 && score <= 1
}

// measure works from the events, because a sample's own totals mix the judge in with the agent.
// It reports whether a reply came from Inspect's cache, which leaves the measurements unknown.
func (s *inspectSample) measure(t *result.Trial, notes *collector) (cached bool) {
	zero := result.Known(0)
	m := result.Measurements{
		CostUSD: zero, InputTokens: zero, OutputTokens: zero, CacheReadTokens: zero, CacheWriteTokens: zero,
		PeakContextTokens: zero, Iterations: zero, ToolCalls: zero,
	}
	judge := zero
	scoringSpans, scoringStep := map[loose]bool{}, false
	for _, e := range s.Events {
		scorer := e.Type == "scorer" || e.Type == "scorers"
		scoring := scoringStep || scoringSpans[e.SpanID] || e.Role == "grader"
		switch {
		case e.Event == "span_begin":
			scoringSpans[e.ID] = scorer || scoringSpans[e.ParentID]
		case e.Event == "step" && scorer: // logs from before spans
			scoringStep = e.Action == "begin"
		case e.Event == "tool" && !scoring:
			m.ToolCalls = plus(m.ToolCalls, result.Known(1))
			t.Tools = countCall(t.Tools, notes.intern(string(e.Function)), e.Error != "")
		case e.Event != "model" || e.Error != "":
		case e.Cache == "read":
			cached = cached || !scoring
		case scoring:
			judge = plus(judge, e.usage().Cost)
		default:
			addRequest(&m, e.usage())
		}
	}
	if len(s.Events) > 0 {
		t.JudgeCostUSD = judge
	}
	// With no request on record, the agent's were made out of Inspect's sight.
	if !cached && m.Iterations.Float() > 0 {
		m.TokenCostUSD = m.CostUSD
		m.DurationMS = s.solvingTime()
		t.Measurements = m
	}
	return cached
}

func (e *inspectEvent) usage() inspectUsage {
	var output struct{ Usage inspectUsage }
	if json.Unmarshal(e.Output, &output) != nil {
		return inspectUsage{}
	}
	return output.Usage
}

func addRequest(m *result.Measurements, u inspectUsage) {
	known := result.Known
	if u == (inspectUsage{}) {
		known = func(float64) result.Number { return result.Number{} }
	}
	// Logs differ on whether cached tokens are part of the input, and reasoning part of the output. The total has each once.
	input := u.Input + u.CacheRead + u.CacheWrite
	if u.Total == u.Input+u.Output && u.Input >= u.CacheRead+u.CacheWrite {
		input = u.Input
	}
	output := max(u.Output, u.Total-input)
	m.Iterations = plus(m.Iterations, result.Known(1))
	m.CostUSD = plus(m.CostUSD, u.Cost)
	m.InputTokens = plus(m.InputTokens, known(input))
	m.OutputTokens = plus(m.OutputTokens, known(output))
	m.CacheReadTokens = plus(m.CacheReadTokens, known(u.CacheRead))
	m.CacheWriteTokens = plus(m.CacheWriteTokens, known(u.CacheWrite))
	m.PeakContextTokens = known(max(m.PeakContextTokens.Float(), input+output))
}

// solvingTime is the agent's time, without set-up, scoring and waits.
func (s *inspectSample) solvingTime() result.Number {
	var span *inspectEvent
	for i, e := range s.Events {
		switch {
		case e.Event == "span_begin" && e.Type == "solvers":
			span = cmp.Or(span, &s.Events[i])
		case e.Event == "span_end" && span != nil && e.ID == span.ID:
			return result.Known(max(1000*(e.WorkingStart.Float()-span.WorkingStart.Float()), 0))
		}
	}
	return result.Number{}
}
