package trial

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// A Manifest says which trials make up a run, and all that a report needs to
// know of them. It names trials by identity, so its size does not grow with repetitions.
type Manifest struct {
	Experiment string                     `json:"experiment"`
	Generation int                        `json:"generation"`
	Seed       uint64                     `json:"seed"` // of the order of questions
	Files      map[string]string          `json:"files"`
	Vars       map[string]json.RawMessage `json:"vars,omitempty"`
	// Given are the variables that were set from outside the files, as they were written.
	Given map[string]string `json:"given,omitempty"`

	Axes        []result.Axis `json:"axes,omitempty"`
	Variants    []Variant     `json:"variants"`
	Questions   []Question    `json:"questions"`
	Repetitions int           `json:"repetitions"`
	Catalogues  [][]loop.Tool `json:"catalogues"`
	Judges      []loop.Model  `json:"judges,omitempty"`
	CellSets    []CellSet     `json:"cell_sets,omitempty"`
	// Users are the models that play simulated users.
	Users []loop.Model `json:"users,omitempty"`
	// NeededTools are those, as server/tool, that a check may need the agent to call.
	NeededTools []string `json:"needed_tools,omitempty"`
	// Corrections lists, for a trial, the checks whose grade by an earlier version a correction changes.
	Corrections map[Cell][]int `json:"corrections,omitempty"`
	// Texts are judges' rubrics and references, each once.
	Texts []string `json:"texts,omitempty"`
	// Imported are the trials of an --against file, under the names that variants are compared against.
	Imported []result.Trial `json:"imported,omitempty"`

	Baseline  string        `json:"baseline"`
	Scope     result.Scope  `json:"scope,omitempty"`
	Quality   Quality       `json:"quality,omitempty"`
	StopEarly bool          `json:"stop_early,omitempty"`
	Sampled   bool          `json:"sampled,omitempty"` // the variants were drawn at random from a larger grid
	Part      string        `json:"part,omitempty"`    // which trials were asked for, if not all
	Goal      *result.Goal  `json:"goal,omitempty"`
	Gates     []result.Gate `json:"gates,omitempty"`
	Warnings  []string      `json:"warnings,omitempty"`

	Holdout *HoldoutPlan `json:"holdout,omitempty"`
	// Search says that a search picks which of the trials run.
	Search bool `json:"search,omitempty"`
	// Optimization is set if the experiment searches for better wording. Its candidates are the last of Variants.
	Optimization *Optimization `json:"optimization,omitempty"`
}

// A Variant is one variant as it was run.
type Variant struct {
	Name       string          `json:"name"`
	Labels     []string        `json:"labels,omitempty"`
	Aliases    []Alias         `json:"aliases,omitempty"`
	Definition loop.Definition `json:"definition"`
	// Keys hold its identity for each principal, since each may be shown other tools.
	Keys      []Key `json:"keys"`
	Catalogue int   `json:"catalogue"` // the first principal's, in Manifest.Catalogues
	// Watched is a hash of its watched files.
	Watched string `json:"watched,omitempty"`
	// Instructions is a hash of its servers' instructions, if it is sent them.
	Instructions Key `json:"instructions,omitzero"`
	// CostGroup is shared by variants that differ only in wording, and so cost about the same.
	CostGroup Key `json:"kin"`
	// Prices is a hash of its prices, for the checks that look at cost.
	Prices  Key  `json:"prices"`
	UsesRow bool `json:"uses_row,omitempty"` // its stop_when does
	CellSet int  `json:"cell_set,omitempty"` // in Manifest.CellSets, from 1, if its templates use cells
	// NamesKey and RecordKey are to the checks that see servers' names, or the whole record, as Prices. Each may be zero.
	NamesKey  Key `json:"names_key,omitzero"`
	RecordKey Key `json:"record_key,omitzero"`
	// FixedTokens estimates a request without its question.
	FixedTokens int            `json:"fixed_tokens"`
	ToolTokens  map[string]int `json:"tool_tokens,omitempty"`
	Against     string         `json:"against,omitempty"`
	Reference   bool           `json:"reference,omitempty"`
}

// An Alias is another name for a variant, from a place in the matrix that came to the same definition.
type Alias struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
}

// A Question is one question's identity and its checks'.
type Question struct {
	ID  string `json:"id"`
	Key Key    `json:"key"`
	// RowKey takes the place of Key for variants that see the row.
	RowKey    Key      `json:"row_key,omitzero"`
	Principal int      `json:"principal,omitempty"`
	Group     string   `json:"group,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	Checks    []Check  `json:"checks"`
	// CellKeys take the place of Key for the variants of each of Manifest.CellSets.
	CellKeys []Key `json:"cell_keys,omitempty"`
	// User is the model that plays its user, in Manifest.Users, from 1.
	User int `json:"user,omitempty"`
	// Prompt is the start of what it asks. A large suite has it for its first questions only.
	Prompt string `json:"prompt,omitempty"`
	Bulk   Bulk   `json:"bulk,omitzero"`
}

// Bulk is what a question's history, tools and attachments add to each request, for forecasts.
type Bulk struct {
	Bytes    int `json:"bytes,omitempty"`    // of text
	Pictures int `json:"pictures,omitempty"` // images and pages
}

// A Cell is the place of one trial in a manifest's grid, and in [Set.Trials].
type Cell int32

// Cells is the number of trials in the grid.
func (m *Manifest) Cells() int { return len(m.Variants) * len(m.Questions) * m.Repetitions }

// Cell finds a trial by indexes, all from 0.
func (m *Manifest) Cell(variant, question, repetition int) Cell {
	return Cell((variant*len(m.Questions)+question)*m.Repetitions + repetition)
}

// Split is the inverse of [Manifest.Cell].
func (m *Manifest) Split(c Cell) (variant, question, repetition int) {
	pair := int(c) / m.Repetitions
	return pair / len(m.Questions), pair % len(m.Questions), int(c) % m.Repetitions
}

// Slot is the identity of a cell's trial.
func (m *Manifest) Slot(c Cell) Slot {
	v, q, r := m.Split(c)
	variant, question := &m.Variants[v], &m.Questions[q]
	return Slot{
		Generation: m.Generation, Agent: variant.Keys[question.Principal], Question: question.KeyFor(variant),
		Repetition: r + 1,
	}
}

// GradedAlike reports whether two variants that share their trials share every grade too.
func (m *Manifest) GradedAlike(a, b *Variant) bool {
	return a == b || !slices.ContainsFunc(m.Questions, func(q Question) bool {
		return slices.ContainsFunc(q.Checks, func(c Check) bool { return a.GradeKey(&c) != b.GradeKey(&c) })
	})
}

// AxesOf maps each axis to a variant's label.
func (m *Manifest) AxesOf(variant int) map[string]string {
	return byAxis(m.Axes, m.Variants[variant].Labels)
}

// AxisNames lists the axes in order.
func (m *Manifest) AxisNames() []string { return axisNames(m.Axes) }

// Simulated reports whether any figure rests on a simulated model.
func (m *Manifest) Simulated() bool {
	simulated := false
	m.eachModel(func(model *loop.Model) { simulated = simulated || model.Provider == "simulated" })
	return simulated
}

// DefinitionsByModel gives each variant with each of [ByModel] of its definition.
func (m *Manifest) DefinitionsByModel() iter.Seq2[*Variant, *loop.Definition] {
	return func(yield func(*Variant, *loop.Definition) bool) {
		for i := range m.Variants {
			for _, d := range ByModel(&m.Variants[i].Definition) {
				if !yield(&m.Variants[i], d) {
					return
				}
			}
		}
	}
}

func (m *Manifest) eachModel(visit func(*loop.Model)) {
	for _, d := range m.DefinitionsByModel() {
		visit(&d.Model)
	}
	for i := range m.Judges {
		visit(&m.Judges[i])
	}
	for i := range m.Users {
		visit(&m.Users[i])
	}
}

// Set indexes the manifest's trials, one for each cell. A trial keeps its cell in the set.
func (m *Manifest) Set(cells []result.Trial) (*Set, error) {
	draft := Set{
		Name: m.Experiment, Simulated: m.Simulated(), Axes: m.Axes, Repetitions: m.Repetitions, Trials: cells,
		Baseline: m.Baseline, Scope: m.Scope, Goal: m.Goal, Gates: m.Gates, Vars: m.Vars, Warnings: m.Warnings,
		Quality: m.Quality, ScoredCheck: m.Quality.Check(), StopEarly: m.StopEarly, Seed: m.Seed, Sampled: m.Sampled,
		Part: m.Part, HasUsers: len(m.Users) > 0,
		Optimized: m.Optimization != nil, Optimization: m.Optimization,
	}
	grouped := slices.ContainsFunc(m.Questions, func(q Question) bool { return q.Group != "" })
	tagged := slices.ContainsFunc(m.Questions, func(q Question) bool { return len(q.Tags) > 0 })
	for _, question := range m.Questions {
		if tagged {
			draft.Tags = append(draft.Tags, question.Tags)
		}
		draft.Questions = append(draft.Questions, question.ID)
		if grouped {
			draft.Groups = append(draft.Groups, question.Group)
		}
	}
	draft.Prompts, draft.Rubrics = m.wording()
	named := map[string]bool{}
	for i := range m.Variants {
		v := &m.Variants[i]
		named[v.Name] = true
		draft.Variants = append(draft.Variants, Series{
			Name: v.Name, Labels: v.Labels, Aliases: v.Aliases, Definition: &v.Definition,
			ToolTokens: v.ToolTokens, NeededTools: m.NeededTools, Against: v.Against, Reference: v.Reference,
		})
	}
	for _, v := range m.Variants {
		if v.Against != "" && !named[v.Against] {
			named[v.Against] = true
			draft.Variants = append(draft.Variants, Series{Name: v.Against, Labels: v.Labels, Reference: true})
		}
	}
	if len(m.Imported) > 0 {
		draft.Trials = slices.Concat(cells, m.Imported)
	}
	return newSet(draft, m)
}
