// Package runs reads a run back from the store: its manifest, and its trials at given prices.
package runs

import (
	"encoding/json"
	"fmt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/store"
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
	// Imported are the trials of an --against file, under the names that variants are compared against.
	Imported []result.Trial `json:"imported,omitempty"`

	Baseline string        `json:"baseline"`
	Scope    result.Scope  `json:"scope,omitempty"`
	Goal     *result.Goal  `json:"goal,omitempty"`
	Gates    []result.Gate `json:"gates,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
}

// A Variant is one variant as it was run.
type Variant struct {
	Name       string          `json:"name"`
	Labels     []string        `json:"labels,omitempty"`
	Aliases    []Alias         `json:"aliases,omitempty"`
	Definition loop.Definition `json:"definition"`
	// Keys hold its identity for each principal, since each may be shown other tools.
	Keys      []store.Key `json:"keys"`
	Catalogue int         `json:"catalogue"` // the first principal's, in Manifest.Catalogues
	// Watched is a hash of its watched files.
	Watched string `json:"watched,omitempty"`
	// Kin is shared by variants that differ only in wording, and so cost about the same.
	Kin store.Key `json:"kin"`
	// Prices is a hash of its prices, for the checks that look at cost.
	Prices  store.Key `json:"prices"`
	UsesRow bool      `json:"uses_row,omitempty"` // its stop_when does
	// FixedTokens estimates a request without its question.
	FixedTokens int            `json:"fixed_tokens"`
	ToolTokens  map[string]int `json:"tool_tokens,omitempty"`
	Against     string         `json:"against,omitempty"`
	Reference   bool           `json:"reference,omitempty"`
}

// An Alias converts to [matrix.Alias].
type Alias struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
}

// A Question is one question's identity and its checks'.
type Question struct {
	ID  string    `json:"id"`
	Key store.Key `json:"key"`
	// RowKey takes the place of Key for variants that see the row.
	RowKey    store.Key `json:"row_key,omitzero"`
	Principal int       `json:"principal,omitempty"`
	Checks    []Check   `json:"checks"`
}

// A Check is one check's identity.
type Check struct {
	Key    store.Key `json:"key"`
	Label  string    `json:"label"`
	Judge  int       `json:"judge,omitempty"`  // in Manifest.Judges, from 1
	Priced bool      `json:"priced,omitempty"` // it looks at cost
}

// A Cell is the place of one trial in a manifest's grid.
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
func (m *Manifest) Slot(c Cell) store.Slot {
	v, q, r := m.Split(c)
	variant, question := &m.Variants[v], &m.Questions[q]
	slot := store.Slot{Generation: m.Generation, Agent: variant.Keys[question.Principal], Question: question.Key, Repetition: r + 1}
	if variant.UsesRow {
		slot.Question = question.RowKey
	}
	return slot
}

// GradeKey is the identity of a check's grade of one of the variant's trials.
func (v *Variant) GradeKey(c *Check) store.Key {
	key := c.Key
	if c.Priced {
		for i := range key {
			key[i] ^= v.Prices[i]
		}
	}
	return key
}

// AxesOf maps each axis to a variant's label.
func (m *Manifest) AxesOf(variant int) map[string]string {
	labels := map[string]string{}
	for i, label := range m.Variants[variant].Labels {
		labels[m.Axes[i].Name] = label
	}
	return labels
}

// AxisNames lists the axes in order.
func (m *Manifest) AxisNames() []string {
	var names []string
	for _, axis := range m.Axes {
		names = append(names, axis.Name)
	}
	return names
}

// Simulated reports whether any figure rests on a simulated model.
func (m *Manifest) Simulated() bool {
	simulated := false
	m.eachModel(func(model *loop.Model) { simulated = simulated || model.Provider == "simulated" })
	return simulated
}

func (m *Manifest) eachModel(visit func(*loop.Model)) {
	for i := range m.Variants {
		visit(&m.Variants[i].Definition.Model)
	}
	for i := range m.Judges {
		visit(&m.Judges[i])
	}
}

func (v *Variant) matrixAliases() []matrix.Alias {
	var aliases []matrix.Alias
	for _, alias := range v.Aliases {
		aliases = append(aliases, matrix.Alias(alias))
	}
	return aliases
}

// LoadManifest reads a run's manifest.
func LoadManifest(st *store.Store, run store.Run) (*Manifest, error) {
	data, err := st.Document(run.Number, store.Manifest)
	if err != nil {
		return nil, err
	}
	var m Manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("the manifest of run %s cannot be read: %w", run.ID, err)
	}
	return &m, nil
}
