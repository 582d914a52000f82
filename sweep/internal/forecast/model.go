package forecast

import "math"

// A model is what all groups together say about how values vary. Variances are
// relative to a group's mean.
type model struct {
	variance, df float64 // of one trial in a typical group
	// The shares of that variance that belong to the question for every group,
	// and to the question for one group, the first included. The rest is luck.
	shared, lasting float64
	// By question, over the groups that have seen it: the sum of their deviations
	// from their means in standard deviations, and their number.
	deviations, groups []float64
	// The mean and the largest of those deviations' means.
	questionsSeen float64
}

func fitModel(samples []*sample, questions int) *model {
	m := &model{deviations: make([]float64, questions), groups: make([]float64, questions)}
	// With nothing to go on, a trial's standard deviation is taken to equal its mean.
	scatter, df, widest := kPriorDF, kPriorDF, 0.0
	for _, s := range samples {
		if len(s.cells) > 0 {
			scatter, df = scatter+s.scatter, df+s.n-1
			widest = max(widest, s.n-1)
		}
	}
	m.variance, m.df = scatter/df, df
	m.fitShared(samples)
	m.fitLasting(samples)
	return m
}

// varianceOf leans a group's own variance towards the typical one, the more so the less it has seen.
func (m *model) varianceOf(s *sample) (variance, df float64) {
	borrowed := min(m.df, kPoolDF)
	return (s.scatter + borrowed*m.variance) / (s.n - 1 + borrowed), float64(len(s.cells)) - 1 + borrowed
}

// deviation is how far a cell lies from its group's mean, in standard deviations.
func (s *sample) deviation(c cell) float64 {
	const rounding = 1e-18
	if s.scatter < rounding*s.n {
		return 0
	}
	return (c.mean - 1) / math.Sqrt(s.scatter/s.n)
}

// priorQuestions is how many questions' worth of evidence the assumptions about shares count for.
const priorQuestions = 4

// fitShared measures how alike different groups find the same question.
func (m *model) fitShared(samples []*sample) {
	squares := make([]float64, len(m.groups))
	for _, s := range samples {
		if len(s.cells) < 2 {
			continue
		}
		for _, c := range s.cells {
			d := s.deviation(c)
			m.deviations[c.question] += d
			squares[c.question] += d * d
			m.groups[c.question]++
		}
	}
	const prior = 0.5
	sum, weight := prior*priorQuestions, float64(priorQuestions)
	for q, k := range m.groups {
		if k > 1 {
			sum += (m.deviations[q]*m.deviations[q] - squares[q]) / (k * (k - 1))
			weight++
		}
	}
	m.shared = min(max(sum/weight, 0), 1)
}

// fitLasting measures how alike repetitions are. Until some have run, all that
// groups do not share is taken for luck.
func (m *model) fitLasting(samples []*sample) {
	luck, weight := (1-m.shared)*priorQuestions, float64(priorQuestions)
	for _, s := range samples {
		if repeats := s.n - float64(len(s.cells)); len(s.cells) > 1 && repeats > 0 && s.scatter > 0 {
			luck += s.within / (s.scatter / (s.n - 1))
			weight += repeats
		}
	}
	m.lasting = max(1-luck/weight, 0)
	m.shared = min(m.shared, m.lasting)
}
