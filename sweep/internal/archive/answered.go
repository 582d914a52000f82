package archive

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// answerers are the names of the models that answered in one trial, a line each. Nearly always there is one.
type answerers string

func answerersOf(requests []trial.Request) answerers {
	var names answerers
	for i := range requests {
		switch name := requests[i].Model; {
		case requests[i].ModelKey != "": // another model was asked
		case name == "" || name == string(names):
		case names == "":
			names = answerers(name)
		case !slices.Contains(names.list(), name):
			names += answerers("\n" + name)
		}
	}
	return names
}

func (a answerers) list() []string {
	return strings.FieldsFunc(string(a), func(r rune) bool { return r == '\n' })
}

// An askedModel is a model as the files name it, whatever its block is called.
type askedModel struct{ provider, id, baseURL, platform, project, version string }

func askedModelOf(m *loop.Model) askedModel {
	return askedModel{m.Provider, m.ID, m.BaseURL, m.Platform, m.Project, m.Version}
}

// A pastAnswerers is who answered for a model in the newest of the generations before the grid's.
type pastAnswerers struct {
	generation int
	names      map[string]int
}

// notePast takes in a trial of an earlier generation.
func (g *Grid) notePast(variant int, entry *store.Entry) {
	names := answerersOf(entry.Trial.Requests)
	if names == "" {
		return
	}
	asked := askedModelOf(&g.Variants[variant].Definition.Model)
	g.mu.Lock()
	defer g.mu.Unlock()
	past, known := g.past[asked]
	if !known || past.generation < entry.Slot.Generation {
		past = pastAnswerers{generation: entry.Slot.Generation, names: map[string]int{}}
		g.past[asked] = past
	}
	if past.generation == entry.Slot.Generation {
		count(past.names, names, 1)
	}
}

// noteJudge takes in a grade, if a judge gave it.
func (g *Grid) noteJudge(variant int, check *trial.Check, grade *trial.Grade) {
	names := answerersOf(grade.Requests)
	judge := check.Judge - 1
	if names == "" || grade.Outcome == result.Error || g.sharesWith[variant] != variant {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.judgedBy[judge] == nil {
		g.judgedBy[judge] = map[string]int{}
	}
	count(g.judgedBy[judge], names, 1)
}

func count(tally map[string]int, names answerers, more int) {
	for _, name := range names.list() {
		tally[name] += more
	}
}

// describeAnswerers gives each variant the models that answered it, and warns where they are not those that were asked.
func (g *Grid) describeAnswerers(set *trial.Set) {
	var order []askedModel
	byModel := map[askedModel]map[string]int{}
	for v := range g.Variants {
		tally := map[answerers]int{}
		for c := g.Cell(v, 0, 0); c < g.Cell(v+1, 0, 0); c++ {
			if g.cells[c].state != Missing {
				tally[g.cells[c].answerers.Value()]++
			}
		}
		asked := askedModelOf(&g.Variants[v].Definition.Model)
		if byModel[asked] == nil {
			byModel[asked] = map[string]int{}
			order = append(order, asked)
		}
		own := map[string]int{}
		for names, trials := range tally {
			count(own, names, trials)
			if g.sharesWith[v] == v {
				count(byModel[asked], names, trials)
			}
		}
		set.Variants[v].AnsweredBy = slices.Sorted(maps.Keys(own))
	}
	for _, asked := range order {
		set.Warnings = append(set.Warnings, answerersWarnings(asked.id, "trial", byModel[asked], g.past[asked].names)...)
	}
	for judge := range g.Judges {
		set.Warnings = append(set.Warnings, answerersWarnings(g.Judges[judge].ID, "grade", g.judgedBy[judge], nil)...)
	}
}

// answerersWarnings takes the trials or grades that each name gave, now and in the generation before.
func answerersWarnings(id, unit string, now, before map[string]int) []string {
	names := slices.Sorted(maps.Keys(now))
	earlier := slices.Sorted(maps.Keys(before))
	var shares []string
	for _, name := range names {
		shares = append(shares, fmt.Sprintf("%s (%s)", name, format.Plural(now[name], unit)))
	}
	who := fmt.Sprintf("Requests for %s were answered by %s", id, format.List(shares, len(shares), "and"))
	var meaning string
	switch {
	case len(names) == 0:
		return nil
	case !oneSnapshot(names):
		meaning = ", so these results mix models. Ask for a fixed version in its id, or apply with --fresh."
	case !oneSnapshot(slices.Concat(names, earlier)):
		meaning = ", and before --fresh by " + format.List(earlier, len(earlier), "and") +
			", so a change between those runs may be the model's."
	case !answersFor(id, names[0]):
		meaning = ". The results are that model's, and any price is still the one given for " + id + "."
	default:
		return nil
	}
	return []string{who + meaning}
}

// describeBills gives each variant what a gateway billed for it, and warns where its price says otherwise.
func (g *Grid) describeBills(set *trial.Set) {
	const tolerance = 0.1
	warned := map[string]bool{}
	for v := range g.Variants {
		var billed, priced float64
		trials := 0
		for c := g.Cell(v, 0, 0); c < g.Cell(v+1, 0, 0); c++ {
			if cell := &g.cells[c]; cell.state != Missing && !math.IsNaN(cell.billedUSD) {
				billed += cell.billedUSD
				priced += g.trials[c].TokenCostUSD.Float()
				trials++
			}
		}
		if trials > 0 {
			set.Variants[v].BilledUSD = trial.Dollars(billed)
		}
		model := g.Variants[v].Definition.Model.Name
		if math.Abs(billed-priced) > tolerance*max(billed, priced) && !warned[model] {
			warned[model] = true
			set.Warnings = append(set.Warnings, fmt.Sprintf("%s: the gateway billed %s for tokens that cost %s at the "+
				"price of model %q. Costs and budgets go by the price: correct it, or remove it to go by the bill.",
				g.Variants[v].Name, format.USD(billed), format.USD(priced), model))
		}
	}
}
