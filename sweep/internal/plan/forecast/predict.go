package forecast

import "math"

// A split divides a group's remaining trials by what predicts them. A cell's
// mean is trusted for its own question as far as it is reliable; the rest is
// priced at the group's mean, to which cells contribute by their precision.
type split struct {
	pooled     float64 // trials priced at the group's mean
	fresh      float64 // those of them on questions that the group has not seen
	precisions float64
	// correction is how much more expensive other groups find the pooled trials' questions than the observed ones.
	correction float64
}

// leastLevel limits how far below the mean other groups can put a set of questions.
const leastLevel = 0.25

func (m *model) split(s *sample) split {
	p := split{pooled: s.remaining, fresh: s.remaining, correction: 1}
	var ahead, behind float64
	for q := range s.toRun {
		ahead += s.trialsOn(q) * m.othersOn(q, 0, 0)
	}
	for _, c := range s.cells {
		trials := s.trialsOn(c.question)
		others := m.othersOn(c.question, 0, 0)
		ahead -= trials * others
		if len(s.cells) > 1 {
			others = m.othersOn(c.question, 1, s.deviation(c))
		}
		ahead += trials * (1 - m.reliability(c)) * others
		behind += m.precision(c) * others
		p.pooled -= trials * m.reliability(c)
		p.fresh -= trials
		p.precisions += m.precision(c)
	}
	if p.pooled > 1e-9 {
		variance, _ := m.varianceOf(s)
		level := func(deviations float64) float64 { return max(1+math.Sqrt(variance)*deviations, leastLevel) }
		p.correction = level(ahead/p.pooled) / level(behind/p.precisions)
	}
	return p
}

func (m *model) precision(c cell) float64 { return 1 / (m.lasting + (1-m.lasting)/c.n) }

func (m *model) reliability(c cell) float64 { return m.lasting * m.precision(c) }

// predict forecasts one group, and adds it to the total.
//
// The forecast is a weighted sum of the observations. A question's exposure is
// the weight on its observations less the trials to come on it: its own effect
// cancels out of the error where that is zero, as when only repetitions are added.
func (m *model) predict(s *sample, total *sum) prediction {
	parts := m.split(s)
	var own, pooled float64
	for _, c := range s.cells {
		own += s.trialsOn(c.question) * m.reliability(c) * c.mean
		pooled += parts.pooled * m.precision(c) / parts.precisions * c.mean
	}
	// The size of a typical trial to come, which errors are in proportion to.
	level := s.mean * (1 + (parts.correction-1)*parts.pooled/s.remaining)
	variance, df := m.varianceOf(s)
	deviation := level * math.Sqrt(variance)

	exposures := 0.0
	luck := s.remaining
	for q := range s.toRun {
		trials := s.trialsOn(q)
		exposures += trials * trials
		total.exposures[q] -= deviation * trials
	}
	for _, c := range s.cells {
		trials := s.trialsOn(c.question)
		weight := trials*m.reliability(c) + parts.pooled*m.precision(c)/parts.precisions
		exposures += weight * (weight - 2*trials)
		luck += weight * weight / c.n
		total.exposures[c.question] += deviation * weight
	}
	exposures = max(exposures, 0)
	p := prediction{
		mean:     s.mean * (own + parts.correction*pooled),
		variance: deviation * deviation * (m.lasting*exposures + (1-m.lasting)*luck),
		df:       df,
		unseen:   level * m.tail * parts.fresh / float64(len(s.cells)+1),
	}
	total.add(p, deviation*deviation*m.shared*exposures)
	return p
}

// A sum gathers groups' predictions. Their errors are independent but for the
// questions' shared effects, which add up before they are squared.
type sum struct {
	mean, unseen float64
	independent  float64   // variance
	exposures    []float64 // by question, in units of value
	// Their ratio is the degrees of freedom, each group's counting by its variance.
	variances, instability float64
}

func newSum(questions int) *sum { return &sum{exposures: make([]float64, questions)} }

func (t *sum) add(p prediction, shared float64) {
	t.mean += p.mean
	t.unseen += p.unseen
	t.independent += p.variance - shared
	t.variances += p.variance
	t.instability += p.variance / p.df
}

func (t *sum) prediction(m *model) prediction {
	p := prediction{mean: t.mean, variance: max(t.independent, 0), unseen: t.unseen, df: baseDF}
	for _, exposure := range t.exposures {
		p.variance += m.shared * exposure * exposure
	}
	if t.instability > 0 {
		p.df = t.variances / t.instability
	}
	return p
}
