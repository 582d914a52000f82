package forecast

import "math"

const (
	// priorQuestions is how many questions' worth of evidence an assumed share of the variance counts for.
	priorQuestions = 4
	// borrowedQuestions is how many a group borrows from the others for its variance.
	borrowedQuestions = 8
	// baseDF keeps the t quantile finite for a single observation.
	baseDF = 5
	// outlier is how many standard deviations above the mean the imaginary expensive question lies.
	outlier = 15
)

// A model is what all groups together say about how values vary. Variances are
// relative to a group's mean.
type model struct {
	variance float64 // of one trial in a typical group
	evidence float64 // the degrees of freedom behind it
	tail     float64 // by how much the imaginary expensive question exceeds the mean
	// The shares of the variance that belong to the question for every group,
	// and to the question for one group, the first included. The rest is luck.
	shared, lasting float64
	// By question: how many groups have compared it with another, and the sum of their deviations on it.
	groups, deviations []float64
}

func fitModel(samples []*sample, questions int) *model {
	m := &model{groups: make([]float64, questions), deviations: make([]float64, questions)}
	var informative []*sample
	for _, s := range samples {
		if len(s.cells) > 1 {
			informative = append(informative, s)
		}
	}
	m.fitShared(informative)
	m.fitVariance(informative)
	m.fitLasting(informative)
	return m
}

// fitShared measures how alike different groups find the same question.
func (m *model) fitShared(samples []*sample) {
	squares := make([]float64, len(m.groups))
	for _, s := range samples {
		for _, c := range s.cells {
			d := s.deviation(c)
			m.deviations[c.question] += d
			squares[c.question] += d * d
			m.groups[c.question]++
		}
	}
	const prior = 0.5
	sum := prior * priorQuestions
	weight := float64(priorQuestions)
	for q, k := range m.groups {
		if k > 1 {
			sum += (m.deviations[q]*m.deviations[q] - squares[q]) / (k * (k - 1))
			weight++
		}
	}
	m.shared = min(max(sum/weight, 0), 1)
}

// deviation is how far a cell lies from its group's mean, in standard deviations.
func (s *sample) deviation(c cell) float64 {
	if s.constant() {
		return 0
	}
	return (c.mean - 1) / math.Sqrt(s.scatter/s.n)
}

func (s *sample) constant() bool {
	const rounding = 1e-18
	return s.scatter < rounding*s.n
}

// fitVariance counts its evidence in questions: many groups on two easy questions
// say little about the third. One more is imagined, on which a trial's standard
// deviation equals its mean.
func (m *model) fitVariance(samples []*sample) {
	var scatter, df, questions float64
	for _, s := range samples {
		scatter = scatter + s.scatter
		df = df + s.n - 1
	}
	for _, k := range m.groups {
		questions += min(k, 1)
	}
	observed := scatter / max(df, 1)
	m.evidence = min(max(questions-1, 0), df)
	trust := m.evidence / (m.evidence + 1)
	m.variance = trust*observed + 1 - trust
	// The same blend in logarithms, so that values which hardly vary have hardly any tail.
	m.tail = outlier * math.Pow(observed, trust/2)
}

// fitLasting measures how alike repetitions are. Until some have run, all that
// groups do not share is taken for luck.
func (m *model) fitLasting(samples []*sample) {
	luck := (1 - m.shared) * priorQuestions
	weight := float64(priorQuestions)
	for _, s := range samples {
		if !s.constant() {
			luck += s.within / (s.scatter / (s.n - 1))
			weight += s.n - float64(len(s.cells))
		}
	}
	m.lasting = max(1-luck/weight, 0)
	m.shared = min(m.shared, m.lasting)
}

// varianceOf leans a group's own variance towards the typical one, the more so the less it has seen.
func (m *model) varianceOf(s *sample) (variance, df float64) {
	own := float64(len(s.cells) - 1)
	variance = (own*s.scatter/max(s.n-1, 1) + borrowedQuestions*m.variance) / (own + borrowedQuestions)
	return variance, baseDF + max(own, m.evidence/2)
}

// othersOn is how many standard deviations above its mean a group is likely to
// lie on a question, going by the other groups. If the group itself counts in the
// model there, own is 1 and deviation is its part.
func (m *model) othersOn(question int, own, deviation float64) float64 {
	groups := m.groups[question] - own
	if groups < 1 {
		return 0
	}
	return m.shared / (1 + (groups-1)*m.shared) * (m.deviations[question] - deviation)
}
