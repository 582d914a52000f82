package plots

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

var nan = math.NaN()

// A cast is a set of variants to put in every kind of chart.
type cast struct {
	name   string
	names  []string
	values func(i int, random *rand.Rand) (cost, rate float64)
}

func numbered(n int, pattern string) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(pattern, i)
	}
	return names
}

func scattered(_ int, random *rand.Rand) (cost, rate float64) {
	effort := random.Float64()
	return 0.0005 * math.Pow(100, effort), 0.45 + 0.35*math.Sqrt(effort) + 0.15*random.Float64()
}

var awkwardNames = []string{
	"日本語のモデル", "中文模型", "한국어 모델", "модель-большая", "μοντέλο", "نموذج كبير", "מודל גדול", "मॉडल", "🚀 fast", "🐢 fast",
	"</text><script>alert(1)</script>", "a & b \"quoted\" {{x}}", "\x1b[31mred\x00\u202e", "two\nlines", "bad\xffbytes", "",
}

func casts() []cast {
	long := strings.Repeat("a-very-long-level,", 8)
	return []cast{
		{"one", []string{"support"}, scattered},
		{"two", []string{"small", "large"}, scattered},
		{"sixteen", numbered(16, "model · prompt v%d"), scattered},
		{"full", numbered(mostLabels, "model=sonnet,system=v%d"), scattered},
		{"many", numbered(200, "small · temperature=0.%d"), scattered},
		{"equal", numbered(8, "twin %d"), func(int, *rand.Rand) (float64, float64) { return 0.01, 1 }},
		{"free", numbered(3, "local %d"), func(i int, _ *rand.Rand) (float64, float64) { return 0, float64(i) / 2 }},
		{"gaps", numbered(8, "model %d"), func(i int, random *rand.Rand) (float64, float64) {
			return []float64{0, nan, 0.0002, 0.3, 0, nan, 0.01, 0.04}[i], 0.3 + 0.6*random.Float64()
		}},
		{"long", numbered(12, long+"%d,"+long), scattered},
		{"awkward", awkwardNames, scattered},
	}
}

func (c cast) charts() map[string]Chart {
	random := rand.New(rand.NewPCG(1, 2))
	frame := Frame{Title: "cheaper: " + c.names[0], Subtitle: "Winner: " + c.names[0], Caption: "1,200 trials.", Simulated: true}
	cost, rate := Axis{"Cost per trial, USD", USD}, Axis{"Pass rate", Share}
	pareto := Pareto{Frame: frame, X: cost, Y: rate, Threshold: &Threshold{"goal", 0.8},
		Colors: Legend{"model", c.names[:min(3, len(c.names))]}, Shapes: Legend{"system", []string{"v1", "v2"}}}
	forest := Forest{Frame: frame, X: Axis{"Difference", Points}}
	heat := HeatMap{Frame: frame, Legend: "Passed", Rows: c.names, Columns: c.names}
	bars := Bars{Frame: frame, X: cost, Parts: []string{"input", "cache", "output"}, Beside: "judge"}
	spreads := Distributions{Frame: frame, X: cost}
	trend := Trend{Frame: frame, Y: rate, Runs: numbered(len(c.names), "20270104-101%03d")}
	for i, name := range c.names {
		x, y := c.values(i, random)
		interval := func(y float64) Estimate { return Estimate{y, max(y-0.06, 0), min(y+0.04, 1)} }
		pareto.Points = append(pareto.Points, Point{Label: name, X: Estimate{x, x * 0.85, x * 1.2}, Y: interval(y),
			Color: i % len(pareto.Colors.Levels), Shape: i % 2, Baseline: i == 0, Winner: i == len(c.names)-1})
		forest.Differences = append(forest.Differences, Difference{Label: name, Estimate: Estimate{y - 0.8, y - 0.86, y - 0.76}, Verdict: Verdict(i % 4)})
		bars.Bars = append(bars.Bars, Bar{name, []float64{x / 2, x / 6, x / 3}, 0.002})
		sample, line, shares := Sample{Label: name}, Series{Label: name}, []float64{y, nan}
		for range 100 {
			sample.Values = append(sample.Values, x*math.Exp(random.NormFloat64()/2))
			line.Values = append(line.Values, interval(y*(1-random.Float64()/20)))
			shares = append(shares, float64(random.IntN(5))/4)
		}
		spreads.Samples, trend.Series, heat.Shares = append(spreads.Samples, sample), append(trend.Series, line), append(heat.Shares, shares)
	}
	for i, p := range pareto.Points {
		pareto.Points[i].Front = known(p.X.Mean)
		for _, other := range pareto.Points {
			if other.X.Mean <= p.X.Mean && other.Y.Mean > p.Y.Mean {
				pareto.Points[i].Front = false
			}
		}
	}
	return map[string]Chart{"pareto": pareto, "forest": forest, "heat": heat, "bars": bars, "spreads": spreads, "trend": trend}
}

func fixedValues(costs, rates []float64) func(int, *rand.Rand) (float64, float64) {
	return func(i int, _ *rand.Rand) (float64, float64) { return costs[i], rates[i] }
}
