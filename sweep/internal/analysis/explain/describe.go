package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// summaries are each kind's sentence. SUBJECT is a name, and "SUBJECT" a text to quote.
var summaries = map[kind]string{
	formatOnly:    "The answer has the right value, in a form that the check does not accept.",
	toolNotShown:  "It was never shown SUBJECT, which passing trials of these questions call.",
	unknownTool:   "It calls SUBJECT, which is not one of its tools.",
	toolError:     "A call of SUBJECT gives an error.",
	repeatedCalls: "It calls SUBJECT again with the same arguments.",
	resultCut:     "A result of SUBJECT is cut short by max_tool_result.",
	stopped:       "It stops at SUBJECT, with no answer to check.",
	toolNotCalled: "It does not call SUBJECT, which passing trials of these questions do.",
	emptyAnswer:   "The answer is empty.",
	sameAnswer:    `It gives one answer to different questions: "SUBJECT"`,
	noCalls:       "It answers without calling any tool.",
	failedCheck:   `It fails the check "SUBJECT".`,
	toolCalled:    "It fails where it calls SUBJECT, which gives no error: the tool, or its use, may be wrong.",
	tagged:        `It fails on questions tagged "SUBJECT".`,
	answerPattern: `It fails where its answer has the form "SUBJECT"`,
	neverPassed:   "No variant passes these questions: they are hard, or their checks are wrong.",
	unexplained:   "Unexplained: no cause stands out.",
}

var stopSummaries = map[loop.StopReason]string{
	loop.StopRefusal:         "The model refuses to answer (refusal).",
	loop.StopContract:        "The answer does not fit output_schema (contract).",
	loop.StopContextOverflow: "The conversation outgrows the model's context (context_overflow).",
	loop.StopMalformedReply:  "The model's reply cannot be read (malformed_reply).",
}

// The most characters of a text in a sentence, and in an example.
const (
	quotedLength  = 100
	exampleLength = 240
)

func oneLine(text string, length int) string {
	return format.Clip(format.OneLine(format.Clip(text, 4*length)), length)
}

func quote(text string) string { return strconv.Quote(oneLine(text, quotedLength)) }

func (s sign) cause() result.Cause {
	summary := summaries[s.kind]
	if s.kind == stopped {
		summary = cmp.Or(stopSummaries[loop.StopReason(s.subject)], summary)
	}
	if s.unaided {
		summary = `It calls no tool, and gives one answer to different questions: "SUBJECT"`
	}
	fill := strings.NewReplacer(`"SUBJECT"`, quote(s.subject), "SUBJECT", oneLine(s.subject, quotedLength))
	return result.Cause{Kind: string(s.kind), Subject: s.subject, Summary: fill.Replace(summary)}
}

func (s *sample) describe(groups []group) (Grouping, error) {
	grouping := Grouping{Failures: result.Failures{
		Variant: s.subject.Name, Examined: len(s.failures), Groups: []result.FailureGroup{},
		Passed: int(s.total.Passed), Failed: int(s.total.Failed), Errors: int(s.total.Errors),
	}}
	failures := &grouping.Failures
	if len(s.subject.Variants) > 1 {
		for _, variant := range s.subject.Variants {
			failures.Pooled = append(failures.Pooled, variant.Name)
		}
	}
	failures.ErrorExample = s.errorExample()
	for _, g := range groups {
		described, err := s.describeGroup(g)
		if err != nil {
			return grouping, err
		}
		if g.sign.kind == unexplained {
			failures.Unexplained = &described
		} else {
			failures.Groups = append(failures.Groups, described)
		}
		var cells []trial.Cell
		for _, o := range g.trials {
			cells = append(cells, o.cell)
		}
		grouping.Cells = append(grouping.Cells, cells)
	}
	return grouping, nil
}

// errorExample is a trial with the commonest error.
func (s *sample) errorExample() *result.FailureExample {
	if s.total.Errors == 0 {
		return nil
	}
	var errored []*result.Trial
	for _, variant := range s.subject.Variants {
		for q := range s.set.Questions {
			for _, cell := range variant.ErrorsOf(q) {
				errored = append(errored, &s.set.Trials[cell])
			}
		}
	}
	cause := commonest(errored, func(t *result.Trial) []string { return []string{t.Error} })[0].text
	first := slices.IndexFunc(errored, func(t *result.Trial) bool { return t.Error == cause })
	return new(Example(&result.Record{Trial: *errored[first]}))
}

// Example is a trial in brief.
func Example(record *result.Record) result.FailureExample {
	reason := cmp.Or(record.Error, record.Detail)
	for _, grade := range record.Grades {
		if grade.Outcome == result.Fail {
			reason = strings.TrimPrefix(reason+"; ", "; ") + strings.TrimSuffix(grade.Check+": "+grade.Reason, ": ")
		}
	}
	return result.FailureExample{
		Variant: record.Variant, Question: record.Question, Repetition: record.Repetition,
		Prompt: oneLine(cmp.Or(record.UserInstructions, record.Prompt), exampleLength),
		Answer: oneLine(record.Answer, exampleLength),
		Reason: oneLine(reason, exampleLength),
	}
}

func (s *sample) describeGroup(g group) (result.FailureGroup, error) {
	described := result.FailureGroup{
		Cause: g.sign.cause(), Trials: len(g.trials), Questions: countQuestions(g.trials), Tags: s.commonTags(g),
		Share: float64(len(g.trials)) / float64(len(s.failures)),
	}
	wanted := 1
	if g.sign.kind == toolError {
		wanted = s.limits.Transcripts
	}
	records, err := s.read(g.trials, wanted)
	if err != nil {
		return described, err
	}
	if len(records) == 0 {
		records = append(records, &result.Record{Trial: s.set.Trials[g.trials[0].cell]})
	}
	described.Example = Example(records[0])
	facts := slices.Concat(errorFacts(g, records), s.tagFacts(described.Tags), s.symptomFacts(g), s.passFacts(g))
	described.Detail = strings.Join(facts, " ")
	return described, nil
}

// commonTags are up to three that between them cover nearly all of a group, and under half of the passes.
func (s *sample) commonTags(g group) []string {
	if g.sign.kind == tagged {
		return []string{g.sign.subject}
	}
	tagsOf := func(o *observation) []string { return s.tagsOf(o.question) }
	control := s.passes
	if len(control) == 0 {
		control = s.failures
	}
	inControl := map[string]int{}
	for _, tag := range commonest(control, tagsOf) {
		inControl[tag.text] = tag.count
	}
	var tags []string
	left := slices.Clone(g.trials)
	share := 0
	for len(tags) < 3 && 10*len(left) > len(g.trials) {
		ranked := slices.DeleteFunc(commonest(left, tagsOf), func(tag counted) bool {
			return 2*(share+inControl[tag.text]) > len(control)
		})
		if len(ranked) == 0 {
			break
		}
		tags = append(tags, ranked[0].text)
		share += inControl[ranked[0].text]
		left = slices.DeleteFunc(left, func(o *observation) bool { return slices.Contains(tagsOf(o), ranked[0].text) })
	}
	tooFew := countQuestions(g.trials) < 2*len(tags)
	if 10*len(left) > len(g.trials) || tooFew || g.sign.kind == unexplained {
		return nil
	}
	return tags
}

func (s *sample) tagFacts(tags []string) []string {
	var facts []string
	for _, tag := range tags {
		var passed, failed int
		for q := range s.set.Tags {
			if slices.Contains(s.set.Tags[q], tag) {
				p, f := s.subject.tally(q)
				passed += p
				failed += f
			}
		}
		fact := fmt.Sprintf("On %s it passes %s of %s",
			quote(tag), format.Count(passed), format.Plural(passed+failed, "trial"))
		if rest := s.total.Graded() - passed - failed; len(tags) == 1 && rest > 0 {
			fact += fmt.Sprintf(", and on the rest %s of %s", format.Count(int(s.total.Passed)-passed), format.Count(rest))
		}
		facts = append(facts, fact+".")
	}
	return facts
}

// errorFacts quote a tool's errors. Those that differ only in words with digits count as one.
func errorFacts(g group, records []*result.Record) []string {
	if g.sign.kind != toolError {
		return nil
	}
	examples := map[string]string{}
	ranked := commonest(records, func(record *result.Record) (messages []string) {
		for _, step := range record.Steps {
			if call := step.Call; call != nil && call.IsError && toolName(call) == g.sign.subject {
				form := strings.Join(slices.DeleteFunc(strings.Fields(oneLine(call.Result, quotedLength)), hasDigit), " ")
				examples[form] = cmp.Or(examples[form], call.Result)
				messages = append(messages, form)
			}
		}
		return messages
	})
	switch {
	case len(ranked) == 0:
		return nil
	case len(records) == 1:
		return []string{"The example's error is " + quote(examples[ranked[0].text]) + "."}
	}
	if len(ranked) == 1 {
		return []string{fmt.Sprintf("In the %d transcripts read, the error is like %s.",
			len(records), quote(examples[ranked[0].text]))}
	}
	var parts []string
	for _, message := range ranked[:min(len(ranked), 3)] {
		parts = append(parts, fmt.Sprintf("%s in %d", quote(examples[message.text]), message.count))
	}
	return []string{fmt.Sprintf("Of %d transcripts read, the error is like %s.",
		len(records), format.List(parts, len(ranked), "and"))}
}

// symptomFacts say what else most of a group shows.
func (s *sample) symptomFacts(g group) []string {
	for _, symptom := range []struct {
		kind kind
		verb string
	}{{stopped, "stop at"}, {sameAnswer, "answer"}, {failedCheck, "fail the check"}} {
		ranked := commonest(g.trials, func(o *observation) (subjects []string) {
			for _, shown := range o.signs {
				if shown.kind == symptom.kind {
					subjects = append(subjects, shown.subject)
				}
			}
			return subjects
		})
		if symptom.kind == g.sign.kind {
			return nil
		}
		if len(ranked) == 0 || ranked[0].count < 2 || 2*ranked[0].count <= len(g.trials) {
			continue
		}
		who := format.Count(ranked[0].count) + " of them"
		if ranked[0].count == len(g.trials) {
			who = "All"
		}
		fact := fmt.Sprintf("%s %s %s", who, symptom.verb, quote(ranked[0].text))
		if !strings.HasSuffix(fact, `."`) {
			fact += "."
		}
		return []string{fact}
	}
	return nil
}

// passFacts set a group against the passes.
func (s *sample) passFacts(g group) []string {
	switch {
	case g.borrowed:
		return []string{"This stands out only in the other variant, and is counted here to compare them."}
	case len(s.passes) == 0:
		return []string{"It has no passing trial to compare with."}
	case g.sign.kind == unexplained:
		flaky := 0
		for _, o := range g.trials {
			flaky += int(min(o.variant.Tallies[o.question].Passed, 1))
		}
		if flaky > 0 {
			return []string{format.Counted(flaky, "is on a question", "are on questions") + " that it passes at other times."}
		}
	case g.passes > 0 && g.sign.kind != tagged:
		return []string{fmt.Sprintf("The same is true of %s of the %s examined.",
			format.Count(g.passes), format.Counted(len(s.passes), "pass", "passes"))}
	}
	return nil
}
