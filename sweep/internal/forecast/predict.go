package forecast

import "math"

// predict forecasts one group, and adds it to the total.
//
// The forecast is a weighted sum of the observations. A question's exposure is
// the weight on its observations less the trials to come on it: its own effect
// cancels out of the error where that is zero, as when only repetitions are added.
func (m *model) predict(s *sample, total *sum) prediction {
	// A cell's mean is trusted for its own question by its reliability. The rest
	// of what is to come is priced at the group's mean, to which cells add by their precision.
	unexplained, precisions := s.remaining, 0.0
	for _, c := range s.cells {
		unexplained -= s.trialsOn(c.question) * m.reliability(c)
		precisions += m.precision(c)
	}
	variance, df := m.varianceOf(s)
	deviation := s.mean * math.Sqrt(variance)

	var relative, exposures float64
	luck := s.remaining
	for q := range s.toRun {
		trials := s.trialsOn(q)
		exposures += trials * trials
		total.exposures[q] -= deviation * trials
	}
	for _, c := range s.cells {
		trials := s.trialsOn(c.question)
		weight := trials*m.reliability(c) + unexplained*m.precision(c)/precisions
		relative += weight * c.mean
		exposures += weight * (weight - 2*trials)
		luck += weight * weight / c.n
		total.exposures[c.question] += deviation * weight
	}
	exposures = max(exposures, 0)
	p := prediction{
		mean:     s.mean * relative,
		variance: deviation * deviation * (m.lasting*exposures + (1-m.lasting)*luck),
		df:       df,
	}
	p.unseen = s.mean * s.largest * min(unexplained/(s.n+1), 1e300)
	total.add(p, deviation*deviation*m.shared*exposures)
	return p
}

func (m *model) precision(c cell) float64 { return 1 / (m.lasting + (1-m.lasting)/c.n) }

func (m *model) reliability(c cell) float64 { return m.lasting * m.precision(c) }

// A sum gathers groups' predictions. Their errors are independent but for the
// questions' shared effects, which add up before they are squared.
type sum struct {
	mean, independent float64
	exposures         []float64 // by question, in units of value
	// For the degrees of freedom.
	variances, instability float64
	unseen                 float64 // sum of squares
}

func newSum(questions int) *sum { return &sum{exposures: make([]float64, questions)} }

func (t *sum) add(p prediction, shared float64) {
	t.mean += p.mean
	t.independent += p.variance - shared
	t.variances += p.variance
	t.instability += p.variance / p.df
	t.unseen += p.unseen * p.unseen
}

func (t *sum) prediction(m *model) prediction {
	p := prediction{mean: t.mean, variance: max(t.independent, 0), unseen: math.Sqrt(t.unseen), df: 1}
	for _, exposure := range t.exposures {
		p.variance += m.shared * exposure * exposure
	}
	if t.instability > 0 {
		p.df = t.variances / t.instability
	}
	return p
}
