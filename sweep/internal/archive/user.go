package archive

import (
	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// userOf is the model that plays a question's user, or nil.
func (g *Grid) userOf(question int) *loop.Model {
	if place := g.Questions[question].User; place > 0 {
		return &g.Users[place-1]
	}
	return nil
}

// priceUser is what a trial's simulated user cost. It notes the rates that its price lacks.
func (g *Grid) priceUser(variant, question int, requests []trial.Request) result.Number {
	user := g.userOf(question)
	if user == nil {
		return result.Known(0)
	}
	for _, warning := range rateWarnings(&loop.Definition{Model: *user}, requests) {
		g.noteWarning("for its simulated user, "+warning, variant)
	}
	return trial.UserCost(user, requests)
}

// repriceUser gives a simulated user's steps the price that its model has now.
func (g *Grid) repriceUser(question int, instance *loop.Instance) {
	user := g.userOf(question)
	for i := range instance.Steps {
		if step := &instance.Steps[i]; step.ByUser && user != nil {
			repriceStep(step, user.Price)
		}
	}
}
