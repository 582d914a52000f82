package text

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// A breakdown is one way to split a variant's trials.
type breakdown struct {
	by    string
	parts func(*result.Variant) map[string]result.Part
}

var breakdowns = []breakdown{
	{"tag", func(v *result.Variant) map[string]result.Part { return v.ByTag }},
	{"check", func(v *result.Variant) map[string]result.Part { return v.ByCheck }},
	{"stop reason", func(v *result.Variant) map[string]result.Part { return v.ByStopReason }},
}

// names has those with the most failures first.
func (b breakdown) names(variants []*result.Variant) []string {
	failed := map[string]int{}
	for _, v := range variants {
		for name, part := range b.parts(v) {
			failed[name] += part.Failed
		}
	}
	return slices.SortedFunc(maps.Keys(failed), func(x, y string) int { return cmp.Or(failed[y]-failed[x], cmp.Compare(x, y)) })
}

func passedOf(part result.Part) string {
	if part.Passed+part.Failed == 0 {
		return ""
	}
	return format.Count(part.Passed) + "/" + format.Count(part.Passed+part.Failed)
}

func (r *reporter) breakdowns() {
	const perTable, mostTables = 5, 4
	for _, b := range breakdowns {
		names := b.names(r.ranked)
		if b.by != "tag" && len(names) < 2 { // it would only repeat the pass rate
			continue
		}
		names, more := firstOf(names, min(perTable*mostTables, r.limits.rows))
		for some := range slices.Chunk(names, perTable) {
			r.detail("Passed, by "+b.by, "", func(variants []*result.Variant) (g grid) {
				for _, name := range some {
					g = append(g, fill(figures(name, always), variants, func(v *result.Variant) string {
						return passedOf(b.parts(v)[name])
					}))
				}
				return g
			})
		}
		sayMore(r.page, more)
	}
}

// breakdownLines gives a line to each variant and each way of splitting it, for a format that has no tables.
func breakdownLines(e *result.Experiment) string {
	var lines strings.Builder
	for i := range e.Variants {
		v := &e.Variants[i]
		for _, b := range breakdowns {
			var parts []string
			for _, name := range b.names([]*result.Variant{v}) {
				parts = append(parts, name+" "+passedOf(b.parts(v)[name]))
			}
			if parts != nil {
				lines.WriteString(oneLine(v.Name+", by "+b.by+": "+strings.Join(parts, ", ")) + "\n")
			}
		}
	}
	return lines.String()
}
