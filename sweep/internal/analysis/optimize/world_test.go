package optimize

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// A kind of simulated world. Each lesson belongs to a field, and helps on the questions that need it.
type kind struct {
	name               string
	questions, lessons int
	fields             int
	needs              float64 // the chance that a question needs a lesson
	lack               float64 // what lacking one costs, in log-odds
	skill              float64 // in log-odds
	luck               float64 // 0 where a question's outcome depends on the wording's quality alone
	insight            float64 // the chance that a hint is taken
	harm               float64 // the chance that a proposal also does harm
	proposalUSD        float64 // a trial costs about 1
	padding            int
}

type wording struct {
	knows  uint64
	harm   float64
	length int
}

type simulation struct {
	kind
	seed     uint64
	random   *rand.Rand
	ease     []float64
	needed   []uint64
	variants []wording
	outcomes [][]Outcome
	state    trial.Optimization

	budget, spent, heldPairs float64
	// failAt is the step that is cut short, counted from 1.
	failAt, steps int
}

func (k kind) simulate(seed uint64, budget float64) *simulation {
	w := &simulation{kind: k, seed: seed, random: rand.New(rand.NewPCG(seed, 1)), budget: budget}
	for range k.questions + 300 { // the rest stand for questions like these
		var needed uint64
		for lesson := range k.lessons {
			if w.random.Float64() < k.needs {
				needed |= 1 << lesson
			}
		}
		w.ease = append(w.ease, 1.2*w.random.NormFloat64())
		w.needed = append(w.needed, needed)
	}
	w.add(wording{length: 400 + k.padding})
	w.state.Roots = 1
	return w
}

func (w *simulation) add(v wording) {
	w.variants = append(w.variants, v)
	w.outcomes = append(w.outcomes, make([]Outcome, w.questions))
}

func (w *simulation) config() Config {
	return Config{Questions: w.questions, Repetitions: 1, Seed: w.seed, MaxProposals: 60}
}

func (w *simulation) chance(v wording, q int) float64 {
	odds := w.skill + w.ease[q] - v.harm
	for lacking := w.needed[q] &^ v.knows; lacking != 0; lacking &= lacking - 1 {
		odds -= w.lack
	}
	return 1 / (1 + math.Exp(-odds))
}

func (w *simulation) truth(variant int) (mean float64) {
	for q := w.questions; q < len(w.ease); q++ {
		mean += w.chance(w.variants[variant], q) / float64(len(w.ease)-w.questions)
	}
	return mean
}

func (w *simulation) trial(variant, q int) Outcome {
	draw := rand.New(rand.NewPCG(w.seed<<20+uint64(variant), uint64(q)*0x9e3779b97f4a7c15))
	if draw.Float64() >= w.luck {
		draw = rand.New(rand.NewPCG(w.seed, uint64(q)*0xbf58476d1ce4e5b9))
	}
	usd := 0.6 + float64(w.variants[variant].length)/1000
	o := Outcome{Graded: true, Cost: usd, USD: usd}
	if draw.Float64() < w.chance(w.variants[variant], q) {
		o.Quality = 1
	}
	return o
}

var errKilled = fmt.Errorf("killed")

func (w *simulation) Run(cells []Cell) error {
	for _, c := range cells {
		if !w.Outcome(c).Graded {
			w.outcomes[c.Variant][c.Turn] = w.trial(c.Variant, int(c.Turn))
			w.spent += w.Outcome(c).USD
		}
	}
	w.steps++
	if w.steps == w.failAt {
		return errKilled
	}
	return nil
}

func (w *simulation) Outcome(c Cell) Outcome { return w.outcomes[c.Variant][c.Turn] }

func (w *simulation) Propose(p *trial.Proposal, _ float64) error {
	child := w.variants[p.Parent]
	p.USD = w.proposalUSD
	w.spent += p.USD
	child.length += 20
	for _, turn := range p.Shown {
		for lesson := range w.lessons {
			hinted := w.needed[turn]&^child.knows&(1<<lesson) != 0 && fmt.Sprint(lesson%w.fields) == p.Field
			if hinted && !p.Shorten && child.knows == w.variants[p.Parent].knows && w.random.Float64() < w.insight {
				child.knows |= 1 << lesson
			}
		}
	}
	if w.random.Float64() < w.harm {
		child.harm += 0.8 * w.random.Float64()
	}
	if p.Shorten {
		child.length = child.length * 6 / 10
		p.Shorter = true
	}
	w.add(child)
	return nil
}

func (w *simulation) Fields(variant int) (fields []Field) {
	for f := range w.fields {
		fields = append(fields, Field{Name: fmt.Sprint(f), Local: f > 0, Length: w.variants[variant].length / w.fields})
	}
	return fields
}

func (w *simulation) Concerns(c Cell, field string) float64 {
	for lesson := range w.lessons {
		if w.needed[c.Turn]&(1<<lesson) != 0 && fmt.Sprint(lesson%w.fields) == field {
			return 0.5
		}
	}
	return 0
}

func (w *simulation) Allowed(int) bool { return true }

func (w *simulation) Affords(usd, pairUSD float64) bool {
	return w.spent+usd+w.heldPairs*pairUSD <= w.budget
}

func (w *simulation) search(config Config) error { return Run(config, &w.state, w) }

var kinds = []kind{
	{name: "sharp", questions: 60, lessons: 6, fields: 3, needs: 0.12, lack: 6, skill: 3, luck: 0.1, insight: 0.4, harm: 0.25, proposalUSD: 6},
	{name: "noisy", questions: 60, lessons: 6, fields: 3, needs: 0.25, lack: 1.5, skill: 2, luck: 1, insight: 0.3, harm: 0.3, proposalUSD: 6},
	{name: "diffuse", questions: 120, lessons: 5, fields: 2, needs: 1, lack: 0.45, skill: 2, luck: 1, insight: 0.08, harm: 0.3, proposalUSD: 3},
	{name: "harmful", questions: 90, lessons: 8, fields: 2, needs: 0.12, lack: 3, skill: 2, luck: 0.5, insight: 0.15, harm: 0.6, proposalUSD: 15},
	{name: "small", questions: 24, lessons: 4, fields: 2, needs: 0.2, lack: 4, skill: 2.5, luck: 1, insight: 0.6, harm: 0.1, proposalUSD: 4},
	{name: "easy", questions: 120, lessons: 10, fields: 4, needs: 0.1, lack: 4, skill: 2, luck: 1, insight: 0.9, harm: 0.05, proposalUSD: 2},
}
