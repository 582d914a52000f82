package plan

import (
	"math"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

const attachmentAssumption = "Attachments are estimated from their pixels, pages and text. " +
	"The worst case has each image and page at the most that the model bills for one."

// An opening is the usual first request of some trials.
type opening struct {
	tokens int
	// marginTokens is how much more than that their attachments may be billed.
	marginTokens int
	tools        bool // the questions have their own
}

// bulkOf is a rough size of what a question adds to each request beside its turns.
func bulkOf(goal *loop.Goal) trial.Bulk {
	var bulk trial.Bulk
	for _, message := range goal.History {
		bulk.Bytes += len(message.Content)
	}
	for _, tool := range goal.Tools {
		bulk.Bytes += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	for _, attachment := range goal.Attachments {
		bulk.Bytes += attachment.TextBytes
		bulk.Pictures += max(attachment.Pages, 1)
	}
	return bulk
}

func attachedTokens(attachments []loop.Attachment, model *loop.Model) (likely, most int) {
	for i := range attachments {
		tokens, worst := attachments[i].Tokens(*model)
		likely += tokens
		most += worst
	}
	return likely, most
}

// judgedTokens is what a judge reads of a question beside its turns.
func (e *Experiment) judgedTokens(v int, question *spec.Question, judge *check.JudgeCheck) (likely, most int) {
	bytes := 0
	for _, message := range question.Goal.History {
		bytes += len(message.Content)
	}
	if set := e.Manifest.Variants[v].CellSet; set > 0 {
		for _, column := range e.Manifest.CellSets[set-1].Columns {
			bytes += len(question.Goal.Cells[column])
		}
	}
	likely, most = attachedTokens(judge.Shown(&question.Goal), judge.Model)
	return likely + bytes/bytesPerToken, most + bytes/bytesPerToken
}

func hasBulk(m *trial.Manifest) bool {
	return slices.ContainsFunc(m.Questions, func(q trial.Question) bool { return q.Bulk != trial.Bulk{} })
}

// needsCounting reports whether a variant's requests differ by more than the questions' words.
func (g *guesser) needsCounting(v int) bool {
	return g.experiment.Manifest.Variants[v].CellSet > 0 || hasBulk(g.experiment.Manifest)
}

// addCounted forecasts the trials with no simulated user: those with tools of their own, and those without.
func (g *guesser) addCounted(p *forecastTotal, v int, w work, guess bool) {
	for _, withTools := range []bool{false, true} {
		var questions []int
		var total, turns float64
		for q, trials := range w.toRun {
			if goal := &g.experiment.Spec.Questions[q].Goal; trials > 0 && goal.User == nil && hasTools(goal) == withTools {
				questions = append(questions, q)
				total += float64(trials)
				turns += float64(trials * len(goal.Turns))
			}
		}
		if len(questions) > 0 {
			fixed := int(math.Round(turns / total))
			g.addAgent(p, v, g.countOpening(v, w, questions), talk{fixed: fixed, most: fixed}, total, guess)
		}
	}
}

// countOpening counts the first requests of a spread of some questions, and the attachments of them all.
func (g *guesser) countOpening(v int, w work, questions []int) opening {
	const mostRequests, leastSample = 5_000, 20
	e := g.experiment
	stride := 1 + len(questions)/max(mostRequests/len(e.Manifest.Variants), leastSample)
	var first opening
	var trials, attached, margin, sampled, text int
	for i, q := range questions {
		weight := w.toRun[q]
		goal := &e.Spec.Questions[q].Goal
		likely, most := attachedTokens(goal.Attachments, &e.Manifest.Variants[v].Definition.Model)
		first.tools = first.tools || hasTools(goal)
		trials += weight
		attached += weight * likely
		margin += weight * (most - likely)
		if i%stride == 0 {
			words := e.Goal(v, q)
			words.Attachments = nil
			later := size(goal.Turns[min(1, len(goal.Turns)):]) / bytesPerToken
			sampled += weight
			text += weight * (e.Agents[v][0].Agent.Estimate(words).InputTokens + later)
		}
	}
	first.tokens = text/sampled + attached/trials
	first.marginTokens = margin / trials
	return first
}

// allowForBulk corrects a precedent for the questions that it has not answered,
// where those bring more or less than the answered ones did.
func (e *Experiment) allowForBulk(p *precedent, v int, w work) {
	if !hasBulk(e.Manifest) && !hasBulk(p.grid.Manifest) {
		return
	}
	usualPicture := loop.Attachment{MediaType: "image/png", Width: 850, Height: 1100}
	pictureTokens, _ := usualPicture.Tokens(e.Manifest.Variants[v].Definition.Model)
	tokensOf := func(bulk trial.Bulk) float64 {
		return float64(bulk.Bytes/bytesPerToken + bulk.Pictures*pictureTokens)
	}
	seen := map[int]bool{}
	var sum, count float64
	for c := p.grid.Cell(p.variant, 0, 0); c < p.grid.Cell(p.variant+1, 0, 0); c++ {
		if _, q, _ := p.grid.Split(c); answered(p.grid.State(c)) {
			sum += tokensOf(p.grid.Questions[q].Bulk)
			count++
			seen[p.question[q]] = true
		}
	}
	extra := 0.0
	for q, trials := range w.toRun {
		if !seen[q] {
			extra += float64(trials) * (tokensOf(e.Manifest.Questions[q].Bulk) - sum/count)
		}
	}
	p.extraTokens += int(extra / float64(w.counts.ToRun))
}
