package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
)

// A scenario is how a trial might go, for want of any to go by.
type scenario struct {
	roundTrips   int // for each turn, where there are tools
	outputTokens int
	resultTokens int
	tripMS       float64
	tokenMS      float64
	userMessages int // of a simulated user, beyond the question's own turns
	userTokens   int // in each
}

var scenarios = [len(span{})]scenario{
	{roundTrips: 1, outputTokens: 10, resultTokens: 20, tripMS: 200, tokenMS: 3, userMessages: 1, userTokens: 10},
	{roundTrips: 2, outputTokens: 200, resultTokens: 300, tripMS: 700, tokenMS: 12, userMessages: 4, userTokens: 50},
	{roundTrips: 5, outputTokens: 1500, resultTokens: 2000, tripMS: 2000, tokenMS: 30, userMessages: 9, userTokens: 300},
}

const (
	guessAssumption = "With no trials to go by, the first request is counted and the rest is assumed: " +
		"200 output tokens a reply (10 to 1,500) and, " +
		"with tools, 2 round trips a turn (1 to 5) and results of 300 tokens (20 to 2,000), " +
		"within the agent's limits. `sweep plan --pilot N` measures instead."
	judgeAssumption = "A judge is assumed to read answers of 200 tokens (10 to 1,500) and to reply as long."

	// worstResultTokens stands in where no limit bounds a tool's result.
	worstResultTokens = 10_000
	bytesPerToken     = 4
)

// A guesser forecasts from the token counts of real requests.
type guesser struct {
	experiment    *Experiment
	tokensPerByte float64 // of the questions, from a sample; 0 until needed
}

func (e *Experiment) newGuesser() *guesser { return &guesser{experiment: e} }

// variant gives the worst case of a variant's work, and guesses at the agent's and the judge's parts where asked.
func (g *guesser) variant(v int, w work, guessAgent, guessJudge bool) forecastTotal {
	var p forecastTotal
	var questionBytes, turns, n float64
	for q, trials := range w.toRun {
		question := &g.experiment.Spec.Questions[q]
		if question.Goal.User == nil {
			n += float64(trials)
			questionBytes += float64(trials * size(question.Goal.Turns))
			turns += float64(trials * len(question.Goal.Turns))
		}
		for i := range question.Checks {
			g.addJudge(&p, v, question, &question.Checks[i], trials, guessJudge)
		}
	}
	for _, c := range w.toGrade {
		_, q, _ := g.experiment.Manifest.Split(c)
		for _, i := range g.experiment.Grid.Unasked(c) {
			g.addJudge(&p, v, &g.experiment.Spec.Questions[q], &g.experiment.Spec.Questions[q].Checks[i], 1, true)
		}
	}
	if len(w.toGrade) > 0 && w.counts.ToRun == 0 && len(p.assumptions) > 0 {
		p.bases = []string{"estimate"}
	}
	if g.experiment.Agents[v][0].Err != nil {
		return p
	}
	if g.needsCounting(v) {
		g.addCounted(&p, v, w, guessAgent)
	} else if n > 0 {
		first := opening{tokens: g.experiment.Manifest.Variants[v].FixedTokens + int(questionBytes/n*g.density(v))}
		fixed := int(math.Round(turns / n))
		g.addAgent(&p, v, first, talk{fixed: fixed, most: fixed}, n, guessAgent)
	}
	g.addConversations(&p, v, w, guessAgent)
	return p
}

func size(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}

// density counts the tokens of a spread of the questions.
func (g *guesser) density(v int) float64 {
	const sample = 50
	if g.tokensPerByte > 0 {
		return g.tokensPerByte
	}
	var tokens, bytes int
	questions := g.experiment.Spec.Questions
	for q := 0; q < len(questions); q += max(len(questions)/sample, 1) {
		turn := questions[q].Wording()[:1]
		tokens += g.experiment.Agents[v][0].Agent.Estimate(
			loop.Goal{Turns: turn}).InputTokens - g.experiment.Manifest.Variants[v].FixedTokens + 1
		bytes += size(turn)
	}
	g.tokensPerByte = float64(max(tokens, 1)) / float64(max(bytes, 1))
	return g.tokensPerByte
}

func (g *guesser) addAgent(p *forecastTotal, v int, first opening, turns talk, trials float64, guess bool) {
	variant := &g.experiment.Manifest.Variants[v]
	d := &variant.Definition
	tools := g.experiment.Manifest.Catalogues[variant.Catalogue]
	if d.Command != nil { // nothing is known of its requests
		p.worstUSD = math.NaN()
		if guess {
			for which := range judgeCost {
				p.spans[which] = span{}.times(math.NaN())
			}
			p.bases = []string{"estimate"}
			p.assumptions = appendNew(p.assumptions, "A command agent's cost is unknown until it has run. "+
				"`sweep plan --pilot N` measures it.")
		}
		return
	}
	callsTools := len(tools) > 0 || first.tools
	meanPrice, topPrice := toolPrices(d, tools)
	if d.MaxOutputTokens == loop.Unlimited {
		p.worstUSD = math.NaN()
	} else {
		p.worstUSD += trials * play(d, worstScenario, first.tokens+first.marginTokens, turns, callsTools, topPrice)[cost]
	}
	if callsTools && guess {
		p.assumptions = appendNew(p.assumptions, fmt.Sprintf(
			"The worst case has every reply and the iterations at their limits, and one tool call an iteration, "+
				"with a result of %s tokens or max_tool_result.", format.Count(worstResultTokens)))
	}
	if !guess {
		return
	}
	p.bases = []string{"estimate"}
	if !slices.Contains(p.assumptions, guessAssumption) {
		p.assumptions = append([]string{guessAssumption}, p.assumptions...)
	}
	if first.marginTokens > 0 {
		p.assumptions = appendNew(p.assumptions, attachmentAssumption)
	}
	for i, s := range scenarios {
		if simulation := d.Model.Simulation; simulation != nil {
			s.tripMS = float64(simulation.Latency) / 1e6
			s.tokenMS = 0
		}
		for which, value := range play(d, s, first.tokens, turns, callsTools, meanPrice) {
			p.spans[which][i] += trials * value
		}
	}
}

func toolPrices(d *loop.Definition, tools []loop.Tool) (mean, top float64) {
	for _, tool := range tools {
		for _, server := range d.Servers {
			if server.Name == tool.Server {
				mean += server.ToolPrices[tool.Name] / float64(len(tools))
				top = max(top, server.ToolPrices[tool.Name])
			}
		}
	}
	return mean, top
}

// play follows one trial through a scenario, within the definition's limits.
func play(
	d *loop.Definition, s scenario, firstRequest int, t talk, hasTools bool, callPrice float64,
) (totals [judgeCost]float64) {
	turns := t.fixed + t.messages(s)
	trips := turns
	if hasTools {
		trips *= min(s.roundTrips, cmp.Or(d.MaxIterations, loop.DefaultMaxIterations))
	}
	output := s.outputTokens
	result := s.resultTokens
	if d.MaxOutputTokens != loop.Unlimited {
		output = min(output, cmp.Or(d.MaxOutputTokens, loop.DefaultMaxOutputTokens))
	}
	if d.MaxToolResult > 0 {
		result = min(result, d.MaxToolResult)
	}
	for trip, input := 0, firstRequest; trip < trips; trip++ {
		if perTurn := trips / turns; trip%perTurn == 0 && trip/perTurn >= t.fixed {
			input += min(s.userTokens, t.longestReply)
		}
		totals[inputTokens] += float64(input)
		totals[outputTokens] += float64(output)
		totals[tokenCost] += costOf(d.Price(), input, output)
		totals[duration] += s.tripMS + s.tokenMS*float64(output)
		input += output
		if trip < trips-turns {
			input += result
			totals[toolCost] += callPrice
		}
		totals[cost] = totals[tokenCost] + totals[toolCost]
		if d.MaxCost > 0 && totals[cost] >= d.MaxCost ||
			d.MaxTotalTokens > 0 && totals[inputTokens]+totals[outputTokens] >= float64(d.MaxTotalTokens) {
			break
		}
	}
	return totals
}

func costOf(price *loop.Price, input, output int) float64 {
	if price == nil {
		return math.NaN()
	}
	return price.Cost(loop.Usage{Input: input, Output: output}).Total()
}

func (g *guesser) addJudge(p *forecastTotal, v int, question *spec.Question, c *check.Check, trials int, guess bool) {
	if c.Judge == nil || trials == 0 {
		return
	}
	brief := size([]string{check.JudgeDefinition(*c).System, c.Judge.Rubric, c.Judge.Reference}) +
		size(question.Wording())
	if question.MostTurns() > 1 {
		brief += size(question.Goal.Turns) // again, in the conversation
	}
	longestAnswer := cmp.Or(max(g.experiment.Manifest.Variants[v].Definition.MaxOutputTokens, 0),
		loop.DefaultMaxOutputTokens)
	longestReply := cmp.Or(c.Judge.MaxOutputTokens, loop.DefaultMaxOutputTokens)
	likely, most := g.experiment.judgedTokens(v, question, c.Judge)
	costIn := func(s scenario, answer, given int) float64 {
		turns := turnsOf(question, s)
		requests := trials * max(c.Judge.Votes, 1) * c.TurnsGraded(turns)
		input := brief/bytesPerToken + given + turns*answer + spokenTokens(question, s)
		return float64(requests) * costOf(check.JudgePrice(*c), input, min(s.outputTokens, longestReply))
	}
	p.worstUSD += costIn(worstScenario, longestAnswer, most)
	if !guess {
		return
	}
	p.assumptions = appendNew(p.assumptions, judgeAssumption)
	for i, s := range scenarios {
		p.spans[judgeCost][i] += costIn(s, s.outputTokens, likely)
	}
}
