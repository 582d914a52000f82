package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sweep/sweep/sweep/result"
)

// A regression estimates levels' effects from variants that are only a sample of the grid.
// Its design has a row for each variant: an intercept, then an indicator for each level but the references.
type regression struct {
	design   *mat.Dense
	solve    mat.Dense // the design's pseudo-inverse
	leverage []float64
	spare    int // degrees of freedom
}

func newRegression(design *mat.Dense) *regression {
	r := &regression{design: design}
	var svd mat.SVD
	if !svd.Factorize(design, mat.SVDThin) {
		return r
	}
	rank := svd.Rank(1e-9)
	rows, columns := design.Dims()
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	basis := u.Slice(0, rows, 0, rank)
	scaled := mat.DenseCopyOf(v.Slice(0, columns, 0, rank))
	values := svd.Values(nil)
	scaled.Apply(func(_, j int, x float64) float64 { return x / values[j] }, scaled)
	r.solve.Mul(scaled, basis.T())
	for i := range rows {
		row := u.RawRowView(i)[:rank]
		r.leverage = append(r.leverage, floats.Dot(row, row))
	}
	r.spare = rows - rank
	return r
}

// estimable reports whether the design can tell a column's effect from the others'.
func (r *regression) estimable(column int) bool {
	return r.spare > 0 && math.Abs(mat.Dot(r.solve.RowView(column), r.design.ColView(column))-1) < 1e-6
}

// A fit is a regression on one table: a row for each variant, and a column for each unit of evidence.
type fit struct {
	*regression
	coefficients mat.Dense // by the design's column, and unit
	residuals    []float64 // each variant's mean
	lack         float64   // the variance of those
	noise        float64   // the part of it that the choice of questions explains
	units        float64
}

func (r *regression) fit(values *mat.Dense) *fit {
	variants, units := values.Dims()
	f := &fit{regression: r, units: float64(units)}
	f.coefficients.Mul(&r.solve, values)
	var left mat.Dense
	left.Mul(r.design, &f.coefficients)
	left.Sub(values, &left)
	for v := range variants {
		mean, variance := stat.MeanVariance(left.RawRowView(v), nil)
		f.residuals = append(f.residuals, mean)
		f.lack += mean * mean / float64(r.spare)
		f.noise += variance / (float64(r.spare) * f.units)
	}
	return f
}

// A coefficient is an effect with what its t interval needs.
type coefficient struct{ mean, standardError, freedom float64 }

// coefficient allows both for which questions were asked and for which variants were sampled.
// floor is the least variance that so few units can vouch for.
func (f *fit) coefficient(column int, floor float64) coefficient {
	mean, variance := stat.MeanVariance(f.coefficients.RawRowView(column), nil)
	ofQuestions := variance / f.units
	var squares, robust float64
	for v, c := range f.solve.RawRowView(column) {
		own := f.lack
		if f.leverage[v] < 0.99 {
			own = f.residuals[v] * f.residuals[v] / (1 - f.leverage[v])
		}
		squares += c * c
		robust += c * c * own
	}
	total := max(f.lack*squares, robust)
	ofVariants := max(0, total-f.noise*squares)
	all := ofQuestions + ofVariants + floor
	doubt := ofQuestions * ofQuestions / (f.units - 1)
	if ofVariants > tie*total { // and not just rounding
		doubt += total * total / float64(f.spare)
	}
	const nearlyNormal = 1e6
	freedom := nearlyNormal
	if doubt > 0 {
		freedom = min(all*all/doubt, nearlyNormal)
	}
	return coefficient{mean, math.Sqrt(all), freedom}
}

func (c coefficient) distribution() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: c.freedom}
}

func (c coefficient) halfWidth() float64 {
	return c.distribution().Quantile(1-significance/2) * c.standardError
}

func (c coefficient) difference() result.Difference {
	if math.IsNaN(c.mean) {
		return result.Difference{}
	}
	e := result.Estimate{
		Mean: result.Known(c.mean),
		Low:  result.Known(max(c.mean-c.halfWidth(), -1)),
		High: result.Known(min(c.mean+c.halfWidth(), 1)),
	}
	p := result.Known(2 * c.distribution().Survival(math.Abs(c.mean)/c.standardError))
	// What holds of questions like these is the more cautious claim about these.
	return result.Difference{
		Difference: e, P: p, PairedSE: result.Known(c.standardError), ByScope: result.Scoped{Questions: e, Suite: e},
		OnQuestions: result.Claim{P: p}, OnSuite: result.Claim{P: p},
	}
}

// ratio reads the coefficient as a logarithm.
func (c coefficient) ratio() result.Ratio {
	r := result.Ratio{Ratio: result.Estimate{Mean: result.Known(math.Exp(c.mean))}, Verdict: result.Inconclusive}
	if c.standardError > 0 {
		r.Ratio.Low = result.Known(math.Exp(c.mean - c.halfWidth()))
		r.Ratio.High = result.Known(math.Exp(c.mean + c.halfWidth()))
		r.Verdict = ratioVerdict(r.Ratio)
	}
	return r
}

// A term is the level that one column of a design stands for.
type term struct {
	axis             int
	level, reference string
}

// The largest design that is worth solving.
const (
	maxTerms       = 500
	maxFittedCells = 20_000_000
)

// sampledEffects returns nil if the variants leave nothing spare to judge a fit by.
func (t *study) sampledEffects(combinations []combination) []result.Effect {
	combinations = wellAnswered(combinations)
	terms := t.terms(combinations)
	units, questions := t.sharedUnits(combinations)
	if len(terms) == 0 || len(terms) > maxTerms || len(units) < 2 || len(units)*len(combinations) > maxFittedCells {
		return nil
	}
	design := mat.NewDense(len(combinations), 1+len(terms), nil)
	for row, c := range combinations {
		design.Set(row, 0, 1)
		for i, term := range terms {
			if c.labels[term.axis] == term.level {
				design.Set(row, 1+i, 1)
			}
		}
	}
	r := newRegression(design)
	if r.spare == 0 {
		return nil
	}
	fits := map[measure]*fit{costUSD: r.fit(logarithms(unitTable(combinations, costUSD, units, questions)))}
	for _, m := range t.qualities() {
		fits[m] = r.fit(unitTable(combinations, m, units, questions))
	}
	effects := []result.Effect{}
	for i, term := range terms {
		if !r.estimable(1 + i) {
			continue
		}
		e := result.Effect{
			Axis: t.set.Axes[term.axis].Name, Level: term.level, Against: term.reference, Questions: questions,
			Combinations: int(mat.Sum(design.ColView(1 + i))), Fitted: true,
			CostUSD: fits[costUSD].coefficient(1+i, 0).ratio(),
		}
		e.CostUSD.Rough = len(units) < roughBelow
		e.PassRate, e.Score, e.Check = t.eachQuality(func(m measure) result.Difference {
			return fits[m].coefficient(1+i, 1/float64(len(units)*len(units))).difference()
		})
		effects = append(effects, e)
	}
	return effects
}

// wellAnswered leaves out variants with results for under half the questions that another has.
func wellAnswered(combinations []combination) []combination {
	most := 0
	for _, c := range combinations {
		most = max(most, c.series.answered)
	}
	return slices.DeleteFunc(slices.Clone(combinations), func(c combination) bool { return 2*c.series.answered < most })
}

func (t *study) terms(combinations []combination) (terms []term) {
	for a, axis := range t.set.Axes {
		reference := t.referenceLevel(a, combinations)
		for _, level := range axis.Levels {
			if level != reference && hasLevel(combinations, a, level) {
				terms = append(terms, term{a, level, reference})
			}
		}
	}
	return terms
}

// sharedUnits are the units of evidence, cut down to the questions that every variant has answered.
func (t *study) sharedUnits(combinations []combination) (units [][]int, questions int) {
	for _, unit := range t.set.Units() {
		unit = slices.DeleteFunc(unit, func(q int) bool {
			return slices.ContainsFunc(combinations, func(c combination) bool { return c.series.Tallies[q].Graded() == 0 })
		})
		if len(unit) > 0 {
			units = append(units, unit)
			questions += len(unit)
		}
	}
	return units, questions
}

// unitTable holds each variant's total on each unit, scaled so that a row's mean counts every question equally.
func unitTable(combinations []combination, m measure, units [][]int, questions int) *mat.Dense {
	table := mat.NewDense(len(combinations), len(units), nil)
	scale := float64(len(units)) / float64(questions)
	for row, c := range combinations {
		means := c.series.view(m).questionMeans()
		for u, unit := range units {
			for _, q := range unit {
				table.RawRowView(row)[u] += scale * means[q]
			}
		}
	}
	return table
}

// logarithms makes each row's mean the logarithm of what it was, keeping each unit's share in it to first order.
func logarithms(table *mat.Dense) *mat.Dense {
	rows, _ := table.Dims()
	for i := range rows {
		row := table.RawRowView(i)
		mean := stat.Mean(row, nil)
		floats.Scale(1/mean, row)
		floats.AddConst(math.Log(mean)-1, row)
	}
	return table
}
