package diagnosis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis/explain"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// How many failures the model reads: of one subject, and of all together.
const (
	mostOfEach = 50
	mostInAll  = 100
)

// A failure is one trial that the model reads.
type failure struct {
	subject int
	prompt  string
	example result.FailureExample

	finding reply
	cause   string // empty if none fits
	// unread says that a reply about it could not be used, so that it counts for no cause.
	unread bool
}

// A study is the failures that are read, of all subjects, so that they share one list of causes.
type study struct {
	set    *trial.Set
	cases  []*failure
	causes []string
}

func newStudy(set *trial.Set, subjects []explain.Subject) (*study, error) {
	s := &study{set: set}
	for i, subject := range subjects {
		for _, cell := range explain.Draw(set, subject, max(min(mostOfEach, mostInAll/len(subjects)), 1)) {
			record, err := set.Record(cell)
			if err != nil {
				return nil, err
			}
			if record == nil {
				continue
			}
			var tools []string
			for tool := range set.Variant(record.Variant).ToolTokens {
				tools = append(tools, tool[strings.IndexByte(tool, '/')+1:]) // a server's name is only a label
			}
			slices.Sort(tools)
			s.cases = append(s.cases, &failure{subject: i, prompt: brief(record, tools), example: explain.Example(record)})
		}
	}
	return s, nil
}

// label gives each failure a finding, and the first cause that fits it.
func (s *study) label(ctx context.Context, a *asker) error {
	if len(s.cases) == 0 {
		return nil
	}
	var prompts, findings []string
	for _, c := range s.cases {
		prompts = append(prompts, c.prompt)
	}
	replies, err := a.askAll(ctx, findingTask, prompts)
	if err != nil {
		return err
	}
	for i, c := range s.cases {
		c.finding = replies[i]
		c.cause = ""
		c.unread = c.finding.Problem != ""
		if !c.unread {
			findings = append(findings, c.finding.Finding)
		}
	}
	if len(findings) == 0 {
		return unusable(a, replies[0])
	}
	slices.Sort(findings) // so that the order of the variants changes nothing
	if replies, err = a.askAll(ctx, causesTask, []string{causesPrompt(findings)}); err != nil {
		return err
	}
	if replies[0].Problem != "" {
		return unusable(a, replies[0])
	}
	s.causes = replies[0].Causes
	return s.match(ctx, a)
}

func unusable(a *asker, r reply) error {
	return fmt.Errorf("the replies of model %q cannot be used (%s)\n"+
		"Try another model. To ask this one again, change its version", a.model.Name, r.Problem)
}

func (s *study) match(ctx context.Context, a *asker) error {
	for _, cause := range s.causes {
		open := s.unmatched()
		var prompts []string
		for _, c := range open {
			prompts = append(prompts, matchPrompt(c.finding.Finding, cause))
		}
		replies, err := a.askAll(ctx, matchTask, prompts)
		if err != nil {
			return err
		}
		for i, c := range open {
			c.unread = replies[i].Problem != ""
			if replies[i].Fits {
				c.cause = cause
			}
		}
	}
	return nil
}

func (s *study) unmatched() []*failure {
	return slices.DeleteFunc(slices.Clone(s.cases), func(c *failure) bool { return c.unread || c.cause != "" })
}

func causeOf(text string) result.Cause {
	if text == "" {
		return result.Cause{Kind: "unexplained", Summary: "None of the model's causes fits.", ModelLabelled: true}
	}
	return result.Cause{Kind: "model", Summary: text, ModelLabelled: true}
}

func (s *study) addTo(explanation *result.Explanation) {
	read := slices.DeleteFunc(slices.Clone(s.cases), func(c *failure) bool { return c.unread })
	if unread := len(s.cases) - len(read); unread > 0 {
		explanation.Warnings = append(explanation.Warnings, "The model gave no usable reply about "+
			format.Plural(unread, "failure")+", which its groups leave out.")
	}
	causes := append(slices.Clone(s.causes), "")
	// rates holds, by subject and cause, an estimate of the share of graded trials.
	rates := make([]map[string]float64, len(explanation.Variants))
	comparable := len(explanation.Changes) > 0
	for i := range explanation.Variants {
		f := &explanation.Variants[i]
		own := slices.DeleteFunc(slices.Clone(read), func(c *failure) bool { return c.subject != i })
		f.ModelExamined = len(own)
		comparable = comparable && (len(own) > 0 || f.Failed == 0)
		rates[i] = map[string]float64{}
		for _, cause := range causes {
			members := slices.DeleteFunc(slices.Clone(own), func(c *failure) bool { return c.cause != cause })
			if len(members) > 0 {
				group := groupOf(members, len(own))
				f.ModelGroups = append(f.ModelGroups, group)
				rates[i][cause] = group.Share * float64(f.Failed) / float64(f.Failed+f.Passed)
			}
		}
		slices.SortStableFunc(f.ModelGroups, func(a, b result.FailureGroup) int {
			if a.Kind != b.Kind {
				return strings.Compare(a.Kind, b.Kind) // "unexplained" comes last
			}
			return b.Trials - a.Trials
		})
	}
	if !comparable {
		return
	}
	var changes []result.CauseChange
	for _, cause := range causes {
		if rates[0][cause]+rates[1][cause] > 0 {
			changes = append(changes, explain.Change(causeOf(cause), rates[0][cause], rates[1][cause]))
		}
	}
	explain.SortChanges(changes)
	explanation.Changes = append(explanation.Changes, changes...)
}

func groupOf(members []*failure, among int) result.FailureGroup {
	questions := map[string]bool{}
	blames := map[string]int{}
	for _, c := range members {
		questions[c.example.Question] = true
		blames[c.finding.Blame]++
	}
	var blamed []string
	for _, who := range slices.Sorted(maps.Keys(blames)) {
		blamed = append(blamed, fmt.Sprintf("the %s in %d", who, blames[who]))
	}
	first := members[0]
	return result.FailureGroup{
		Cause: causeOf(first.cause), Trials: len(members), Share: float64(len(members)) / float64(among),
		Questions: len(questions), Example: first.example,
		Detail: fmt.Sprintf("The model blames %s. Of the example it says: %s",
			format.List(blamed, len(blamed), "and"), first.finding.Finding),
	}
}
