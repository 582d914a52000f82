package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// byContent leaves of each attachment what the model is sent, so that moving a file runs nothing again.
func byContent(attachments []loop.Attachment) []loop.Attachment {
	var contents []loop.Attachment
	for _, a := range attachments {
		contents = append(contents, loop.Attachment{MediaType: a.MediaType, SHA256: a.SHA256})
	}
	return contents
}

// bringsTool reports whether a check's pattern names one of a question's own tools.
func bringsTool(goal *loop.Goal, pattern string) bool {
	return slices.ContainsFunc(goal.Tools, func(tool loop.GoalTool) bool {
		return check.NamesTool(pattern, loop.GoalServer, tool.Name)
	})
}

// firstWith gives the first question of which something is true, or nil.
func (e *Experiment) firstWith(has func(*loop.Goal) bool) *spec.Question {
	for q := range e.Spec.Questions {
		if has(&e.Spec.Questions[q].Goal) {
			return &e.Spec.Questions[q]
		}
	}
	return nil
}

func hasAttachments(goal *loop.Goal) bool { return len(goal.Attachments) > 0 }
func hasTools(goal *loop.Goal) bool       { return len(goal.Tools) > 0 }
func hasFiles(goal *loop.Goal) bool       { return len(goal.Files) > 0 }

// checkGiven refuses work that cannot be done because of what its question brings, before any is paid for.
func (e *Experiment) checkGiven(works []work) error {
	for v, w := range works {
		for q, trials := range w.toRun {
			question := &e.Spec.Questions[q]
			if trials == 0 || !hasTools(&question.Goal) && !hasAttachments(&question.Goal) {
				continue
			}
			if err := e.checkAsking(v, q); err != nil {
				return fmt.Errorf("experiment %q: question %q (%s) %w", e.Spec.Name, question.ID, question.Place, err)
			}
		}
	}
	question := e.firstWith(hasFiles)
	if question != nil && e.Manifest.Part == "" && !slices.ContainsFunc(e.Manifest.Variants, takesFiles) {
		return fmt.Errorf("experiment %q: the question at %s has files, and no variant has a folder for them\n"+
			`Give the agent the built-in shell, or a server with a workdir and isolation = "trial"`,
			e.Spec.Name, question.Place)
	}
	return nil
}

func (e *Experiment) checkAsking(v, q int) error {
	goal := e.Goal(v, q)
	if prepared := e.Agents[v][e.Manifest.Questions[q].Principal]; prepared.Err == nil {
		if err := prepared.Agent.CheckGoal(goal); err != nil {
			return fmt.Errorf("cannot be put to variant %s: %w", e.Manifest.Variants[v].Name, err)
		}
	}
	for _, c := range e.Spec.Questions[q].Checks {
		if c.Judge == nil {
			continue
		}
		shown := loop.Goal{Turns: []string{""}, Attachments: c.Judge.Shown(&goal)}
		if err := check.JudgeDefinition(c).CheckGoal(shown); err != nil {
			return fmt.Errorf("cannot be shown to its judge: %w\n"+
				"If the rubric or the reference is enough to grade by, set show_attachments = false", err)
		}
	}
	return nil
}

func readsJSON(d *loop.Definition) bool { return d.Command != nil && d.Command.IO != "text" }

func takesFiles(v trial.Variant) bool {
	return readsJSON(&v.Definition) || slices.ContainsFunc(v.Definition.Servers, func(s loop.Server) bool {
		return s.Builtin != "" || s.Isolation == "trial" && s.Workdir != ""
	})
}

// givenWarnings are about what questions bring, where a variant does not get it as the file may suggest.
func (e *Experiment) givenWarnings() []string {
	var warnings []string
	warnIf := func(holds bool, warning string) {
		if holds {
			warnings = appendNew(warnings, warning)
		}
	}
	files := e.firstWith(hasFiles) != nil
	attachments := e.firstWith(hasAttachments) != nil
	tools := e.firstWith(hasTools) != nil
	for _, variant := range e.Manifest.Variants {
		d := &variant.Definition
		warnIf(files && !takesFiles(variant),
			"Some variants have no isolated workdir, so they never see the questions' files.")
		warnIf(attachments && d.Model.Provider == "simulated",
			"A simulated model does not see attachments, and is not billed for them.")
		warnIf(tools && aimsAtOwnTools(d),
			"The tool policy and tool_descriptions apply only to servers. Every variant is shown a question's "+
				"own tools, as they are written. To vary a tool, make it a fixture server's.")
		warnIf(readsJSON(d) && (files || attachments || tools),
			`An agent with a command or a url finds a question's "attachments", "tools" and "files" in its JSON `+
				"input. If it does not read them, it answers without them.")
	}
	return warnings
}

// attachmentBudgetWarnings name the first question whose attachments alone could cost more than is left.
func (e *Experiment) attachmentBudgetWarnings(left float64) []string {
	for _, question := range e.Spec.Questions {
		for v := 0; v < len(e.Manifest.Variants) && hasAttachments(&question.Goal); v++ {
			d := &e.Manifest.Variants[v].Definition
			_, most := attachedTokens(question.Goal.Attachments, &d.Model)
			if worst := costOf(d.Price(), most, 0); d.Command == nil && worst > left {
				return []string{fmt.Sprintf("The budget has %s left, and cannot cover one request to model %q with "+
					"the attachments of %s, which could cost %s. Raise it, or attach less.",
					format.USD(max(left, 0)), d.Model.Name, question.Place, format.USD(worst))}
			}
		}
	}
	return nil
}

// aimsAtOwnTools reports whether a definition looks as if it meant to hide or reword the tools of a question.
func aimsAtOwnTools(d *loop.Definition) bool {
	keys := slices.Concat(d.DenyTools, d.ApproveTools, slices.Collect(maps.Keys(d.ToolDescriptions)))
	return d.AllowTools != nil && len(d.AllowTools) == 0 || slices.ContainsFunc(keys, func(key string) bool {
		return strings.HasPrefix(key, loop.GoalServer+"/") || strings.HasPrefix(key, "*")
	})
}
