package matrix

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
)

// A combination holds one level of each axis.
type combination []Level

// A fingerprint is equal for equal definitions.
type fingerprint [sha256.Size]byte

// A candidate is a combination worked out.
type candidate struct {
	Variant
	excluded bool
	print    fingerprint
}

// An expander gathers the variants that a design picks.
type expander struct {
	Matrix
	variants []Variant
	byPrint  map[fingerprint]int
	seen     map[string]bool // the names of the combinations looked at
	texts    map[string]string
	data     map[*byte]json.RawMessage
}

func newExpander(m Matrix) *expander {
	return &expander{
		Matrix: m, byPrint: map[fingerprint]int{}, seen: map[string]bool{},
		texts: map[string]string{}, data: map[*byte]json.RawMessage{},
	}
}

func (e *expander) name(labels []string) string {
	if len(labels) == 0 {
		return e.Name
	}
	parts := make([]string, len(labels))
	for i, label := range labels {
		parts[i] = e.Axes[i].Name + "=" + label
	}
	return strings.Join(parts, ",")
}

func (c combination) labels() []string {
	labels := make([]string, len(c))
	for i, level := range c {
		labels[i] = level.Label
	}
	return labels
}

func (c combination) apply(agent *loop.Definition) loop.Definition {
	for _, level := range c {
		if level.Agent != nil {
			agent = level.Agent
		}
	}
	d := *agent
	for _, level := range c {
		if level.Apply != nil {
			level.Apply(&d)
		}
	}
	return d
}

func (e *expander) work(c combination) (candidate, error) {
	labels := c.labels()
	v := Variant{Name: e.name(labels), Labels: labels, Definition: c.apply(e.Agent)}
	if e.Exclude != nil {
		if excluded, err := e.Exclude(v); excluded || err != nil {
			return candidate{Variant: v, excluded: true}, err
		}
	}
	v.Definition = e.resolve(v.Definition)
	return candidate{Variant: v, print: e.fingerprint(v.Definition)}, nil
}

// add makes a combination a variant, or an alias of an equal one, unless it is excluded.
func (e *expander) add(c combination) error {
	name := e.name(c.labels())
	if e.seen[name] {
		return nil
	}
	e.seen[name] = true
	next, err := e.work(c)
	if next.excluded || err != nil {
		return err
	}
	index, merged := e.byPrint[next.print]
	if !merged {
		if index = len(e.variants); index == maxVariants {
			return settingError("",
				`the matrix has more than the limit of %d variants; use fewer levels, or design = "latin" with samples`,
				maxVariants)
		}
		labels := e.collapsedLabels(next.Variant)
		e.byPrint[next.print] = index
		e.variants = append(e.variants, Variant{Name: e.name(labels), Labels: labels, Definition: next.Definition})
	}
	if e.variants[index].Name != name {
		e.variants[index].Aliases = append(e.variants[index].Aliases, Alias{name, next.Labels})
	}
	return nil
}

// collapsedLabels says unset for each axis whose field the model does not
// take, so that no result is credited to a level that was never sent.
func (e *expander) collapsedLabels(v Variant) []string {
	unsupported := e.Unsupported[v.Definition.Model.Name]
	if len(unsupported) == 0 {
		return v.Labels
	}
	labels := slices.Clone(v.Labels)
	for i, axis := range e.Axes {
		if slices.Contains(unsupported, axis.Name) && slices.Equal(axis.Fields, []string{axis.Name}) {
			labels[i] = Unset
		}
	}
	return labels
}

var unsetters = map[string]func(*loop.Definition){
	"temperature":       func(d *loop.Definition) { d.Temperature = nil },
	"top_p":             func(d *loop.Definition) { d.TopP = nil },
	"seed":              func(d *loop.Definition) { d.Seed = nil },
	"reasoning_effort":  func(d *loop.Definition) { d.ReasoningEffort = "" },
	"max_output_tokens": func(d *loop.Definition) { d.MaxOutputTokens = loop.Unlimited },
	"prompt_cache":      func(d *loop.Definition) { d.PromptCache = "" },
	"service_tier":      func(d *loop.Definition) { d.ServiceTier = "" },
	"extra_body":        func(d *loop.Definition) { d.ExtraBody = nil },
}

// Collapsible lists the fields that a model may declare unsupported.
func Collapsible() []string { return slices.Sorted(maps.Keys(unsetters)) }

func (e *expander) resolve(d loop.Definition) loop.Definition {
	for _, field := range e.Unsupported[d.Model.Name] {
		if unset := unsetters[field]; unset != nil {
			unset(&d)
		}
	}
	return d.Normalize()
}

// fingerprint stands short tokens in for the large values that many variants
// share, which would otherwise be encoded once for each.
func (e *expander) fingerprint(d loop.Definition) fingerprint {
	d.Model.Name = ""
	d.System = e.token(d.System)
	d.Servers = slices.Clone(d.Servers)
	for i, server := range d.Servers {
		if len(server.Data) == 0 {
			continue
		}
		start := &server.Data[0]
		if e.data[start] == nil {
			e.data[start] = json.RawMessage(e.token(string(server.Data)))
		}
		d.Servers[i].Data = e.data[start]
	}
	encoded, err := json.Marshal(d)
	if err != nil { // a definition that cannot be encoded equals no other
		encoded = []byte(strconv.Itoa(len(e.seen)))
	}
	return sha256.Sum256(encoded)
}

func (e *expander) token(text string) string {
	token, ok := e.texts[text]
	if !ok {
		token = strconv.Itoa(len(e.texts))
		e.texts[text] = token
	}
	return token
}
