package trialfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// promptfooRow is one provider and prompt on one test.
type promptfooRow struct {
	PromptIdx, TestIdx int
	RepeatGroupID      string
	Provider           struct{ ID, Label string }
	Prompt             struct{ Label string }
	TestCase           struct{ Description, Assert loose }
	Vars               map[string]loose

	Success          bool
	FailureReason    int
	Error            loose
	Score, LatencyMS result.Number
	GradingResult    *promptfooGrade
	Response         struct {
		Error  loose
		Cached bool
		// The row's own cost is 0 where this one is unknown.
		Cost       result.Number
		TokenUsage promptfooTokens
	}
}

type promptfooTokens struct {
	Prompt, Completion, Total result.Number
	CompletionDetails         struct{ CacheReadInputTokens, CacheCreationInputTokens result.Number }
}

type promptfooGrade struct {
	Reason           loose
	TokensUsed       promptfooTokens
	Metadata         struct{ GraderError bool }
	ComponentResults []promptfooGrade
}

func readPromptfoo(path string) (*trial.Set, error) {
	var output struct {
		EvalID  string
		Config  struct{ Description loose }
		Results struct {
			Version int
			Results list[promptfooRow]
		}
	}
	if err := decodeFile(path, &output); err != nil {
		return nil, err
	}
	if version := output.Results.Version; version != 3 {
		return nil, fmt.Errorf("this is version %d of promptfoo's output, and only version 3 is known", version)
	}
	in, err := promptfooInput(cmp.Or(shortText(string(output.Config.Description)), nameOf(path)), output.Results.Results)
	if err != nil {
		return nil, err
	}
	in.Run = output.EvalID
	return in, nil
}

func readPromptfooLines(path string) (*trial.Set, error) {
	data, err := ReadDocument(path)
	if err != nil {
		return nil, err
	}
	var rows []promptfooRow
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var row promptfooRow
		if decode(line, &row) != nil || row.Provider.ID == "" {
			return nil, fmt.Errorf("line %d is not one of promptfoo's results; is the file whole?", number)
		}
		rows = append(rows, row)
		if len(rows) > maxListed {
			return nil, errTooManyListed
		}
	}
	return promptfooInput(nameOf(path), rows)
}

func promptfooInput(name string, rows []promptfooRow) (*trial.Set, error) {
	slices.SortStableFunc(rows, func(a, b promptfooRow) int { return cmp.Or(a.PromptIdx-b.PromptIdx, a.TestIdx-b.TestIdx) })
	var setups []setup
	setupOf := make([]int, len(rows))
	var columns distinct
	for i, row := range rows {
		if i == 0 || row.PromptIdx != rows[i-1].PromptIdx {
			provider := cmp.Or(row.Provider.Label, row.Provider.ID)
			// Two providers may differ in their settings alone.
			prefix := row.Prompt.Label + "\x00"
			provider = strings.TrimPrefix(columns.name(fmt.Sprint(row.PromptIdx), prefix+provider), prefix)
			setups = append(setups, setup{"provider": provider, "prompt": row.Prompt.Label})
		} else if row.TestIdx == rows[i-1].TestIdx {
			return nil, errors.New("two of its results have one provider, prompt and test; give each provider its own label")
		}
		setupOf[i] = len(setups) - 1
	}
	p := newPeer(name, []string{"provider", "prompt"}, setups)
	var questions distinct
	for i, row := range rows {
		t := row.trial(p)
		t.Question = questions.name(row.question())
		if err := p.addTo(setupOf[i], t); err != nil {
			return nil, err
		}
	}
	return p.done("promptfoo")
}

// question identifies a test across its repetitions, each of which has its own TestIdx.
func (r *promptfooRow) question() (identity, name string) {
	var vars []string
	for _, key := range slices.Sorted(maps.Keys(r.Vars)) {
		if !strings.HasPrefix(key, "_") && key != "sessionId" { // those are promptfoo's own, and change each time
			vars = append(vars, key+"="+string(r.Vars[key]))
		}
	}
	identity = cmp.Or(r.RepeatGroupID, fmt.Sprintf("%q %q %q", r.TestCase.Description, vars, r.TestCase.Assert))
	return identity, cmp.Or(shortText(string(r.TestCase.Description)), shortText(strings.Join(vars, ", ")), "test")
}

func (r *promptfooRow) trial(p *peer) result.Trial {
	const failedByError = 2
	t := result.Trial{Repetition: unnumbered, Outcome: passIf(r.Success), JudgeCostUSD: result.Known(0)}
	// A failed assertion also fills in Error, and a broken judge counts as a failed assertion.
	if cause, broke := r.GradingResult.judgeError(); broke {
		t.Outcome = result.Error
		t.Error = "the judge broke: " + cause
		p.warn("trials whose judge broke are errors here; promptfoo counts them as failures")
	} else if r.FailureReason == failedByError || r.Response.Error != "" || !r.Success && r.GradingResult == nil {
		t.Outcome = result.Error
		t.Error = string(cmp.Or(r.Response.Error, r.Error, "promptfoo gives no cause"))
	} else {
		t.Score = r.Score
	}
	if r.GradingResult != nil && r.GradingResult.TokensUsed.Total.Float() > 0 {
		t.JudgeCostUSD = result.Number{} // its tokens come with no price
	}
	if r.Response.Cached {
		p.cached++
		return t
	}
	t.CostUSD = r.Response.Cost
	t.TokenCostUSD = r.Response.Cost
	t.DurationMS = r.LatencyMS
	if u := r.Response.TokenUsage; u.Prompt.Float() > 0 { // zeros stand for no usage
		t.InputTokens, t.OutputTokens = u.Prompt, u.Completion
		t.CacheReadTokens = u.CompletionDetails.CacheReadInputTokens
		t.CacheWriteTokens = u.CompletionDetails.CacheCreationInputTokens
	}
	return t
}

func (g *promptfooGrade) judgeError() (cause string, broke bool) {
	if g == nil {
		return "", false
	}
	for i := range g.ComponentResults {
		if cause, broke := g.ComponentResults[i].judgeError(); broke {
			return cause, true
		}
	}
	return string(g.Reason), g.Metadata.GraderError
}
