package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A Part picks some of an experiment's trials. An empty list takes all, and a question may match by its id or by a tag.
type Part struct{ Variants, Questions, Tags []string }

// IsWhole reports whether the part leaves nothing out.
func (p Part) IsWhole() bool { return len(p.Variants)+len(p.Questions)+len(p.Tags) == 0 }

func (p Part) String() string {
	var clauses []string
	for kind, names := range [][]string{p.Variants, p.Questions, p.Tags} {
		if len(names) > 0 {
			noun := [...]string{"variant", "question", "tag"}[kind]
			clauses = append(clauses, noun+" "+format.QuotedList(names, len(names), "or"))
		}
	}
	return strings.Join(clauses, "; ")
}

func (p Part) takesQuestion(q *spec.Question) bool {
	if q.Held {
		return false
	}
	return len(p.Questions)+len(p.Tags) == 0 || slices.Contains(p.Questions, q.ID) ||
		slices.ContainsFunc(q.Tags, func(tag string) bool { return slices.Contains(p.Tags, tag) })
}

// takesVariant takes a name in full, or some of its labels, such as "model=small".
func (p Part) takesVariant(name string, aliases []string) bool {
	return len(p.Variants) == 0 || slices.ContainsFunc(p.Variants, func(asked string) bool {
		names := func(name string) bool { return trial.NamesVariant(asked, name) }
		return names(name) || slices.ContainsFunc(aliases, names)
	})
}

func (p Part) variantsOf(experiment *spec.Experiment) (names []string) {
	for _, variant := range experiment.Variants {
		var aliases []string
		for _, alias := range variant.Aliases {
			aliases = append(aliases, alias.Name)
		}
		if p.takesVariant(variant.Name, aliases) {
			names = append(names, variant.Name)
		}
	}
	return names
}

// Among keeps the experiments that have trials in the part. Each name must match something in one of them.
func (p Part) Among(experiments []*spec.Experiment) ([]*spec.Experiment, error) {
	if p.IsWhole() {
		return experiments, nil
	}
	var variants, questions []string
	tags := map[string]bool{}
	for _, e := range experiments {
		variants = append(variants, Part{}.variantsOf(e)...)
		for _, q := range e.Questions {
			if q.Held && slices.Contains(p.Questions, q.ID) {
				return nil, fmt.Errorf("experiment %q holds question %q out, and trying a fix on it would "+
					"spoil the final test; name another", e.Name, q.ID)
			}
			questions = append(questions, q.ID)
			for _, tag := range q.Tags {
				tags[tag] = true
			}
		}
	}
	for _, name := range p.Variants {
		matches := func(e *spec.Experiment) bool { return Part{Variants: []string{name}}.variantsOf(e) != nil }
		if !slices.ContainsFunc(experiments, matches) {
			return nil, format.NoSuch("variant", name, variants)
		}
	}
	for _, id := range p.Questions {
		if !slices.Contains(questions, id) {
			return nil, format.NoSuch("question", id, questions)
		}
	}
	for _, tag := range p.Tags {
		if len(tags) == 0 {
			return nil, errors.New(`no question has a tag; give some one, as with tags = ["returns"]`)
		}
		if !tags[tag] {
			return nil, format.NoSuch("tag", tag, slices.Sorted(maps.Keys(tags)))
		}
	}
	kept := slices.DeleteFunc(slices.Clone(experiments), func(e *spec.Experiment) bool {
		return p.variantsOf(e) == nil || !slices.ContainsFunc(e.Questions, func(q spec.Question) bool {
			return p.takesQuestion(&q)
		})
	})
	if len(kept) == 0 {
		return nil, fmt.Errorf("no one experiment has %s; ask for less, or run them one at a time", p)
	}
	return kept, nil
}

// Narrow leaves only a part's trials, with the counterparts that its variants are compared against.
// It comes after identities are settled, since those of equal questions depend on their order in the whole.
func (r *Resolved) Narrow(p Part) {
	if p.IsWhole() {
		return
	}
	m := r.Manifest
	narrowed := *r.Spec
	narrowed.Questions = nil
	var questions []trial.Question
	asked := map[string]bool{}
	for q := range r.Spec.Questions {
		if question := &r.Spec.Questions[q]; p.takesQuestion(question) {
			narrowed.Questions = append(narrowed.Questions, *question)
			questions = append(questions, m.Questions[q])
			asked[question.ID] = true
		}
	}
	wanted := map[string]bool{}
	for _, name := range p.variantsOf(r.Spec) {
		wanted[name] = true
	}
	for _, variant := range m.Variants {
		if wanted[variant.Name] && variant.Against != "" {
			wanted[variant.Against] = true
		}
	}
	r.keepVariants(wanted)
	r.Spec = &narrowed
	m.Questions = questions
	m.Imported = slices.DeleteFunc(m.Imported, func(t result.Trial) bool { return !wanted[t.Variant] || !asked[t.Question] })
	m.Part = p.String()
	// A winner, a race and an early stop are all about the whole.
	m.Goal = nil
	m.StopEarly = false
	m.Holdout = nil
	m.Search = false
}

func (r *Resolved) keepVariants(wanted map[string]bool) {
	m := r.Manifest
	var (
		variants []trial.Variant
		agents   [][]Prepared
	)
	for v, variant := range m.Variants {
		if wanted[variant.Name] {
			variants = append(variants, variant)
			agents = append(agents, r.Agents[v])
		}
	}
	m.Variants = variants
	r.Agents = agents
	if !wanted[m.Baseline] {
		m.Baseline = cmp.Or(variants[0].Against, variants[0].Name)
	}
}
