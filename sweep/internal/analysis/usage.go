package analysis

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	maxCauses      = 5
	maxCauseLength = 300
	// maxTools bounds a variant's list of tools called, which a model can fill with names of its own.
	maxTools = 1000
)

// addUsage fills in where a variant's money, errors and tool calls went.
func (t *study) addUsage(s *series, v *result.Variant) {
	var agent, judge, user total
	var wait, input, cache, judging, playing float64
	stops := tally{}
	causes := tally{}
	tools := map[string]*result.ToolUse{}
	limited := 0.0
	for q, cell := range s.Tallies {
		for i, at := range s.Of(q) {
			trial, graded := &s.trials[at], i < cell.Graded()
			agent.add(trial.CostUSD, graded)
			judge.add(trial.JudgeCostUSD, graded)
			user.add(trial.UserCostUSD, graded)
			if !graded {
				causes.add(causeOf(trial.Error))
				continue
			}
			weight := 1 / float64(cell.Graded()*s.answered)
			wait += weight * trial.WaitMS.Float()
			input += weight * trial.InputCostUSD.Float()
			cache += weight * trial.CacheCostUSD.Float()
			judging += weight * trial.JudgeCostUSD.Float()
			playing += weight * trial.UserCostUSD.Float()
			if trial.StopReason != "" {
				stops.add(string(trial.StopReason), string(trial.StopReason))
			}
			limited += isLimit(trial.StopReason)
			countCalls(tools, trial.Tools)
		}
	}
	v.AgentCostUSD = agent.number()
	v.JudgeCostUSD = judge.number()
	v.UserCostUSD = user.number()
	v.ErrorRate = result.Known(float64(s.errors()) / float64(v.Trials))
	v.LimitRate = result.Known(limited / float64(s.graded()))
	v.ErrorCauses = causes.commonest(maxCauses)
	v.StopReasons = stops.commonest(result.MaxListed)
	v.Tools = mostCalled(tools, s.graded())
	if s.graded() == 0 {
		return
	}
	v.WaitMS = result.Known(wait)
	v.CostSplit = result.CostSplit{
		InputUSD: result.Known(input), CacheUSD: result.Known(cache),
		OutputUSD: result.Known(max(v.Metrics["token_cost_usd"].Mean.Float()-input-cache, 0)),
		ToolsUSD:  v.Metrics["tool_cost_usd"].Mean, JudgeUSD: result.Known(judging), UserUSD: result.Known(playing),
	}
	v.UnusedTools = s.unusedTools(v)
}

// A total sums money. A pass or a failure of unknown cost makes it unknown; an
// error of unknown cost is taken for a request that was refused, unless no cost at all is known.
type total struct {
	sum            float64
	known, skipped bool
}

func (t *total) add(cost result.Number, graded bool) {
	if cost.IsKnown() || graded {
		t.sum = t.sum + cost.Float()
		t.known = true
	} else {
		t.skipped = true
	}
}

func (t total) number() result.Number {
	if t.skipped && !t.known {
		return result.Number{}
	}
	return result.Known(t.sum)
}

// isLimit is 1 if a limit ended the trial, 0 if not, and NaN if a file does not say.
func isLimit(reason loop.StopReason) float64 {
	switch reason {
	case "":
		return math.NaN()
	case loop.StopMaxIterations, loop.StopMaxTotalTokens, loop.StopMaxOutputTokens,
		loop.StopMaxCost, loop.StopTimeout, loop.StopContextOverflow:
		return 1
	}
	return 0
}

// A tally counts trials by a key, and keeps the first name seen for each.
type tally map[string]*result.Count

func (t tally) add(key, name string) {
	if t[key] == nil {
		t[key] = &result.Count{Name: name}
	}
	t[key].Trials++
}

func (t tally) commonest(most int) []result.Count {
	counts := make([]result.Count, 0, len(t))
	for _, count := range t {
		counts = append(counts, *count)
	}
	slices.SortFunc(counts, trial.CommonestFirst)
	return slices.Clone(counts[:min(len(counts), most)])
}

// causeOf shortens an error, and gives it a key that ignores request ids,
// ports and times but not short numbers such as a status.
func causeOf(message string) (key, name string) {
	name = cmp.Or(format.Clip(format.OneLine(message), maxCauseLength), "no cause recorded")
	words := slices.DeleteFunc(strings.Fields(name), func(word string) bool {
		return len(strings.TrimFunc(word, unicode.IsPunct)) > 3 && strings.ContainsAny(word, "0123456789")
	})
	return strings.Join(words, " "), name
}

func countCalls(tools map[string]*result.ToolUse, calls []result.ToolCalls) {
	for _, c := range calls {
		use := tools[c.Tool]
		if use == nil {
			use = &result.ToolUse{Tool: c.Tool}
			tools[c.Tool] = use
		}
		use.Calls = use.Calls + c.Calls
		use.Errors = use.Errors + c.Errors
		use.Trials = use.Trials + 1
	}
}

func mostCalled(tools map[string]*result.ToolUse, trials int) []result.ToolUse {
	uses := make([]result.ToolUse, 0, len(tools))
	for _, use := range tools {
		use.PerTrial = float64(use.Calls) / float64(trials)
		uses = append(uses, *use)
	}
	slices.SortFunc(uses, func(a, b result.ToolUse) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Tool, b.Tool)) })
	return uses[:min(len(uses), maxTools)]
}

// unusedTools returns the tools that were shown and that no trial called, not even one that ended in error.
func (s *series) unusedTools(v *result.Variant) *result.UnusedTools {
	if len(s.ToolTokens) == 0 {
		return nil
	}
	called := map[string]bool{}
	for _, at := range s.Cells() {
		for _, c := range s.trials[at].Tools {
			called[c.Tool] = true
		}
	}
	unused := result.UnusedTools{Shown: len(s.ToolTokens)}
	var keep []string
	for tool, tokens := range s.ToolTokens {
		if called[tool] || slices.Contains(s.NeededTools, tool) {
			keep = append(keep, strconv.Quote(literalGlob(tool)))
			continue
		}
		unused.Tools = append(unused.Tools, result.ToolTokens{Tool: tool, Tokens: tokens})
		unused.Tokens += tokens
	}
	if len(unused.Tools) == 0 {
		return nil
	}
	slices.Sort(keep)
	slices.SortFunc(unused.Tools, func(a, b result.ToolTokens) int {
		return cmp.Or(b.Tokens-a.Tokens, cmp.Compare(a.Tool, b.Tool))
	})
	unused.AllowTools = "allow_tools = [" + strings.Join(keep, ", ") + "]"
	share := min(float64(unused.Tokens)*mean(v, iterations)/mean(v, inputTokens), 1)
	unused.CostUSD = result.Known(share * (v.CostSplit.InputUSD.Float() + v.CostSplit.CacheUSD.Float()))
	return &unused
}

// literalGlob escapes what a glob would act on. That also parts "${", which HCL would.
func literalGlob(name string) string {
	var glob strings.Builder
	for _, r := range name {
		if strings.ContainsRune(`\*?[]{}`, r) {
			glob.WriteByte('\\')
		}
		glob.WriteRune(r)
	}
	return glob.String()
}
