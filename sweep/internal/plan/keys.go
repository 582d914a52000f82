package plan

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
)

// identifyQuestions fills in the manifest's questions and judges, and returns the principals' credentials.
func identifyQuestions(
	m *trial.Manifest, questions []spec.Question, files *fileHasher,
) (principals []map[string]string, err error) {
	copies := make(map[trial.Key]int, len(questions))
	m.Questions = make([]trial.Question, len(questions))
	for q := range questions {
		question := &questions[q]
		key := questionKey(question.Goal, false, 0)
		copies[key]++
		if copies[key] > 1 {
			key = questionKey(question.Goal, false, copies[key]-1)
		}
		principal := slices.IndexFunc(principals, func(known map[string]string) bool {
			return maps.Equal(known, question.Goal.Credentials)
		})
		if principal < 0 {
			principal = len(principals)
			principals = append(principals, question.Goal.Credentials)
		}
		m.Questions[q] = trial.Question{
			ID: question.ID, Group: question.Group, Tags: question.Tags, Key: key, Principal: principal,
		}
		m.Questions[q].User = addUser(m, question.Goal.User)
		m.Questions[q].Bulk = bulkOf(&question.Goal)
		for _, c := range question.Checks {
			identified, err := identifyCheck(m, c, question, files)
			if err != nil {
				return nil, err
			}
			m.Questions[q].Checks = append(m.Questions[q].Checks, identified)
		}
	}
	return principals, nil
}

func identifyVariant(s source, agents []Prepared, files *fileHasher) (trial.Variant, error) {
	d := &s.Definition
	watched, err := files.watched(d)
	if err != nil {
		return trial.Variant{}, err
	}
	variant := trial.Variant{
		Name: s.Name, Labels: s.Labels, Definition: *d, Watched: watched, Against: s.against, Reference: s.reference,
		CostGroup: costGroupKey(d, toolsOf(agents[0])), Prices: pricesKey(d), UsesRow: check.ExprInputs(d.StopWhen).Row,
	}
	agentfield.EditModels(&variant.Definition, func(m *loop.Model) { m.Price = price.Narrowed(m.Price, d.ExtraBody) })
	if d.ServerInstructions {
		variant.Instructions = keyOf("instructions", instructionsOf(agents[0]))
	}
	for _, alias := range s.Aliases {
		variant.Aliases = append(variant.Aliases, trial.Alias(alias))
	}
	variant.Keys = s.keys(agents, watched)
	if files.sawEmptyLog && !s.tree.Stored.has(variant.Keys[0]) {
		earlier := newFileHasher(s.tree)
		earlier.countEmptyLogs = true
		earlier.guard = &FileGuard{} // a log will not stay empty
		if watched, err = earlier.watched(d); err != nil {
			return trial.Variant{}, err
		}
		if keys := s.keys(agents, watched); s.tree.Stored.has(keys[0]) {
			variant.Keys = keys
		}
	}
	return variant, nil
}

// keys returns a variant's identity for each principal.
func (s *source) keys(agents []Prepared, watched string) []trial.Key {
	var keys []trial.Key
	for _, prepared := range agents {
		surroundings := watched
		if len(unwatchedCode(&s.Definition)) > 0 {
			surroundings += s.tree.Revision
		}
		if s.Definition.ServerInstructions {
			surroundings += " " + instructionsOf(prepared)
		}
		if prepared.Err != nil {
			surroundings += " unavailable"
		}
		keys = append(keys, agentKey(&s.Definition, toolsOf(prepared), surroundings))
	}
	return keys
}

func addRowKeys(m *trial.Manifest, questions []spec.Question) {
	if !slices.ContainsFunc(m.Variants, func(v trial.Variant) bool { return v.UsesRow }) {
		return
	}
	copies := map[trial.Key]int{}
	for q := range questions {
		key := questionKey(questions[q].Goal, true, 0)
		m.Questions[q].RowKey = keyOf("row", questionKey(questions[q].Goal, true, copies[key]))
		copies[key]++
	}
}

// setGeneration also fixes the order of questions, so that a resumed run follows the same one.
func setGeneration(m *trial.Manifest, generation int) {
	seed := keyOf("seed", fmt.Sprint(m.Experiment, " ", generation))
	m.Generation = generation
	m.Seed = binary.BigEndian.Uint64(seed[:])
}

// Identity is a hash of the identities of all the experiment's trials and grades.
func (e *Experiment) Identity() string {
	m := e.Manifest
	var keys []byte
	for _, variant := range m.OwnVariants() {
		for _, key := range variant.Keys {
			keys = append(keys, key[:]...)
		}
	}
	for _, question := range m.Questions {
		keys = append(append(keys, question.Key[:]...), question.RowKey[:]...)
		for _, key := range question.CellKeys {
			keys = append(keys, key[:]...)
		}
		for _, c := range question.Checks {
			keys = append(keys, c.Key[:]...)
		}
	}
	if e.retry != nil { // so that a saved retry is done once
		keys = fmt.Appendf(keys, "retry %d ", e.retry.UpTo)
	}
	return keyOf("experiment", fmt.Appendf(keys, "%d %d", m.Repetitions, m.Generation)).String()
}
