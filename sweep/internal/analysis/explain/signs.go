package explain

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A kind is a sort of sign. Its values are in JSON.
type kind string

const (
	formatOnly    kind = "format"
	toolNotShown  kind = "tool_not_shown"
	unknownTool   kind = "unknown_tool"
	toolError     kind = "tool_error"
	repeatedCalls kind = "repeated_calls"
	resultCut     kind = "result_cut"
	stopped       kind = "stop"
	toolNotCalled kind = "tool_not_called"
	emptyAnswer   kind = "empty_answer"
	sameAnswer    kind = "same_answer"
	noCalls       kind = "no_calls"
	failedCheck   kind = "check"
	toolCalled    kind = "tool_called"
	tagged        kind = "tag"
	answerPattern kind = "answer_pattern"
	neverPassed   kind = "never_passed"
	unexplained   kind = "unexplained"
)

// A sign is something that can be seen of a trial, whether it passed or failed.
type sign struct {
	kind    kind
	subject string
	// unaided marks an answer that was given with no call, by an agent that has tools.
	unaided bool
}

func (o *observation) add(k kind, subject string) {
	if s := (sign{kind: k, subject: subject}); !o.shows(s) {
		o.signs = append(o.signs, s)
	}
}

// A habit is what some passing trials of one question did.
type habit struct {
	passes, graded, variants int
	callers                  map[string]int // by tool, the passes that called it
	calls                    map[string]int // by tool, in all the passes
}

func (e *Explainer) habitOf(variants []*trial.Series, question int) *habit {
	h := &habit{}
	for _, variant := range variants {
		cells := variant.GradedOf(question)
		h.graded += len(cells)
		h.variants += min(len(cells), 1)
		for _, cell := range cells {
			t := &e.set.Trials[cell]
			if t.Outcome != result.Pass {
				continue
			}
			h.passes++
			for _, use := range t.Tools {
				if h.callers == nil {
					h.callers = map[string]int{}
					h.calls = map[string]int{}
				}
				h.callers[use.Tool]++
				h.calls[use.Tool] += use.Calls
			}
		}
	}
	return h
}

func (e *Explainer) commonHabit(question int) *habit {
	if e.habits[question] == nil {
		all := make([]*trial.Series, len(e.set.Variants))
		for v := range all {
			all[v] = &e.set.Variants[v]
		}
		e.habits[question] = e.habitOf(all, question)
	}
	return e.habits[question]
}

func (s *sample) findSigns(all []*observation) error {
	type use struct {
		variant *trial.Series
		tool    string
	}
	// A variant's catalogue is its first principal's, so another may have been shown more.
	called := map[use]bool{}
	for _, o := range all {
		for _, calls := range s.set.Trials[o.cell].Tools {
			called[use{o.variant, calls.Tool}] = true
		}
	}
	var own *habit
	for i, o := range all {
		if i == 0 || o.question != all[i-1].question || o.variant != all[i-1].variant {
			own = s.habitOf([]*trial.Series{o.variant}, o.question)
		}
		for _, tool := range s.missingTools(o, own) {
			_, listed := o.variant.ToolTokens[tool]
			listed = listed || strings.HasPrefix(tool, loop.GoalServer+"/")
			if runsOurLoop(o.variant) && !listed && !called[use{o.variant, tool}] {
				o.add(toolNotShown, tool)
			} else {
				o.add(toolNotCalled, tool)
			}
		}
		s.addCallSigns(o)
		s.addOutcomeSigns(o)
		if err := s.addCutSigns(o); err != nil {
			return err
		}
	}
	return nil
}

func runsOurLoop(variant *trial.Series) bool {
	return variant.Definition != nil && variant.Definition.Command == nil
}

func cutsResults(variant *trial.Series) bool {
	return variant.Definition != nil && variant.Definition.MaxToolResult > 0
}

// missingTools lists those that a trial did not call, although most of the other variants' passes of its question
// did, or all of its own variant's other passes. A pass can lack one too, which is how chance is told apart.
func (s *sample) missingTools(o *observation, own *habit) []string {
	t := &s.set.Trials[o.cell]
	if len(t.Tools) == 0 && (!t.ToolCalls.IsKnown() || t.ToolCalls.Float() > 0) {
		return nil // its calls were not recorded
	}
	common := s.commonHabit(o.question)
	others := common.passes - own.passes
	siblings := own.passes
	if t.Outcome == result.Pass {
		siblings--
	}
	var missing []string
	for tool, callers := range common.callers {
		byOthers := others > 0 && 3*(callers-own.callers[tool]) >= 2*others
		bySiblings := siblings > 0 && own.callers[tool] == siblings
		isIt := func(calls result.ToolCalls) bool { return calls.Tool == tool }
		if (byOthers || bySiblings) && !slices.ContainsFunc(t.Tools, isIt) {
			missing = append(missing, tool)
		}
	}
	return missing
}

func (s *sample) addCallSigns(o *observation) {
	t := &s.set.Trials[o.cell]
	for _, calls := range t.Tools {
		switch {
		case calls.Errors == 0:
		case runsOurLoop(o.variant) && !strings.Contains(calls.Tool, "/"):
			o.add(unknownTool, calls.Tool)
		default:
			o.add(toolError, calls.Tool)
		}
		o.add(toolCalled, calls.Tool)
		usual := s.commonHabit(o.question)
		if calls.Calls > max(usual.calls[calls.Tool]/max(usual.passes, 1), 1) {
			o.add(repeatedCalls, calls.Tool)
		}
	}
	if s.isUnaided(o) {
		o.add(noCalls, "")
	}
}

func (s *sample) isUnaided(o *observation) bool {
	hasTools := len(o.variant.ToolTokens) > 0 || !runsOurLoop(o.variant)
	return hasTools && s.set.Trials[o.cell].ToolCalls == result.Known(0)
}

func (s *sample) addCutSigns(o *observation) error {
	if !cutsResults(o.variant) || len(s.set.Trials[o.cell].Tools) == 0 {
		return nil
	}
	record, err := s.set.Record(o.cell)
	if record == nil {
		return err
	}
	for _, step := range record.Steps {
		if step.Call != nil && step.Call.CutFrom > 0 {
			o.add(resultCut, toolName(step.Call))
		}
	}
	return nil
}

func toolName(call *loop.Call) string {
	if call.Server == "" {
		return call.Tool
	}
	return call.Server + "/" + call.Tool
}

func (s *sample) addOutcomeSigns(o *observation) {
	t := &s.set.Trials[o.cell]
	for _, tag := range s.tagsOf(o.question) {
		o.add(tagged, tag)
	}
	const enoughTries = 3
	if h := s.commonHabit(o.question); h.passes == 0 && h.variants > 1 && h.graded >= enoughTries {
		o.add(neverPassed, "")
	}
	if t.StopReason != "" && t.StopReason.Short() {
		o.add(stopped, string(t.StopReason))
		return
	}
	if !s.hasTranscripts(o.variant) {
		return
	}
	s.addAnswerSigns(o)
	if t.Outcome == result.Fail && s.set.FailedChecks != nil {
		var byFormat bool
		o.checks, byFormat = s.set.FailedChecks(o.cell)
		if byFormat {
			o.add(formatOnly, "")
		}
		for _, check := range o.checks {
			o.add(failedCheck, check)
		}
	}
}

func (s *sample) addAnswerSigns(o *observation) {
	const longestStockAnswer = 600
	if len(o.answer) > longestStockAnswer {
		return
	}
	words := strings.Fields(o.answer)
	if len(words) == 0 {
		o.add(emptyAnswer, "")
		return
	}
	answer := strings.Join(words, " ")
	o.signs = append(o.signs, sign{kind: sameAnswer, subject: answer, unaided: s.isUnaided(o)})
	for i, word := range words {
		if hasDigit(word) {
			words[i] = "…"
		}
	}
	if pattern := strings.Join(words, " "); pattern != answer && strings.ContainsFunc(pattern, unicode.IsLetter) {
		o.add(answerPattern, pattern)
	}
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }
