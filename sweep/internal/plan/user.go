package plan

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A userIdentity is a simulated user's share of a question's identity.
type userIdentity struct {
	Definition loop.Definition `json:"definition"`
	MaxTurns   int             `json:"max_turns"`
}

func identityOfUser(user *loop.User) *userIdentity {
	if user == nil {
		return nil
	}
	return &userIdentity{identityFields(user.Definition()), cmp.Or(user.MaxTurns, loop.DefaultMaxTurns)}
}

// addUser gives the place of a user's model in the manifest's Users, from 1, or 0 for no user.
func addUser(m *trial.Manifest, user *loop.User) int {
	if user == nil {
		return 0
	}
	place := slices.IndexFunc(m.Users, func(known loop.Model) bool { return known.Name == user.Model.Name })
	if place < 0 {
		place = len(m.Users)
		m.Users = append(m.Users, user.Model)
	}
	return place + 1
}

// users lists the agents that play users, one for each model with each of its settings.
func (e *Experiment) users() []loop.Definition {
	var users []loop.Definition
	for q := range e.Spec.Questions {
		if user := e.Spec.Questions[q].Goal.User; user != nil {
			player := user.Definition()
			player.System = ""
			if !slices.ContainsFunc(users, func(known loop.Definition) bool { return reflect.DeepEqual(known, player) }) {
				users = append(users, player)
			}
		}
	}
	return users
}

// showsUser reports whether a precedent has a conversation with a simulated user among its trials.
func (p *precedent) showsUser() bool {
	for c := p.grid.Cell(p.variant, 0, 0); c < p.grid.Cell(p.variant+1, 0, 0); c++ {
		if _, q, _ := p.grid.Split(c); answered(p.grid.State(c)) && p.grid.Questions[q].User > 0 {
			return true
		}
	}
	return false
}

func (e *Experiment) needsUser(w work) bool {
	for q, trials := range w.toRun {
		if trials > 0 && e.Manifest.Questions[q].User > 0 {
			return true
		}
	}
	return false
}

const userAssumption = "A simulated user is assumed to write 4 messages (1 to 9) of 50 tokens (10 to 300), " +
	"within max_turns. Its worst case has every message at its limit."

// A talk is the shape of the conversations of some questions with a simulated user.
type talk struct {
	model        int // in the manifest's Users, from 1
	fixed, most  int // turns
	longestReply int // tokens
}

func talkOf(question *spec.Question, model int) talk {
	return talk{
		model: model, fixed: len(question.Goal.Turns), most: question.MostTurns(),
		longestReply: cmp.Or(question.Goal.User.MaxOutputTokens, loop.DefaultMaxOutputTokens),
	}
}

// turnsOf is how many turns a question has in a scenario.
func turnsOf(question *spec.Question, s scenario) int {
	return min(len(question.Goal.Turns)+s.userMessages, question.MostTurns())
}

// spokenTokens is what a question's simulated user, if any, says in a scenario.
func spokenTokens(question *spec.Question, s scenario) int {
	if question.Goal.User == nil {
		return 0
	}
	t := talkOf(question, 0)
	return t.messages(s) * min(s.userTokens, t.longestReply)
}

func (t talk) messages(s scenario) int { return min(s.userMessages, t.most-t.fixed) }

// talks are the trials of one shape.
type talks struct {
	talk
	trials, turnBytes, briefBytes int
	questions                     []int
}

// addConversations forecasts the trials that have a simulated user: its side, and the agent's.
func (g *guesser) addConversations(p *forecastTotal, v int, w work, guess bool) {
	e := g.experiment
	var groups []talks
	for q, trials := range w.toRun {
		question := &e.Spec.Questions[q]
		if trials == 0 || question.Goal.User == nil {
			continue
		}
		shape := talkOf(question, e.Manifest.Questions[q].User)
		at := slices.IndexFunc(groups, func(group talks) bool { return group.talk == shape })
		if at < 0 {
			at = len(groups)
			groups = append(groups, talks{talk: shape})
		}
		groups[at].questions = append(groups[at].questions, q)
		groups[at].trials += trials
		groups[at].turnBytes += trials * size(question.Goal.Turns)
		groups[at].briefBytes += trials * len(question.Goal.User.Definition().System)
	}
	for _, group := range groups {
		first := opening{tokens: e.Manifest.Variants[v].FixedTokens + group.turnBytes/group.trials/bytesPerToken}
		if g.needsCounting(v) {
			first = g.countOpening(v, w, group.questions)
		}
		g.addAgent(p, v, first, group.talk, float64(group.trials), guess)
		g.addUserSide(p, v, group, guess)
	}
}

func (g *guesser) addUserSide(p *forecastTotal, v int, group talks, guess bool) {
	m := g.experiment.Manifest
	longestAnswer := cmp.Or(max(m.Variants[v].Definition.MaxOutputTokens, 0), loop.DefaultMaxOutputTokens)
	costIn := func(s scenario) (usd float64) {
		answer := min(s.outputTokens, longestAnswer)
		reply := min(s.userTokens, group.longestReply)
		input := (group.briefBytes+group.turnBytes)/group.trials/bytesPerToken + group.fixed*answer
		// One more request ends a conversation that max_turns does not.
		for range min(group.messages(s)+1, group.most-group.fixed) {
			usd += costOf(m.Users[group.model-1].Price, input, reply)
			input += reply + answer
		}
		return usd * float64(group.trials)
	}
	p.worstUSD += costIn(worstScenario)
	if !guess {
		return
	}
	p.assumptions = appendNew(p.assumptions, userAssumption)
	for i, s := range scenarios {
		p.spans[userCost][i] += costIn(s)
	}
}

var worstScenario = scenario{
	roundTrips: math.MaxInt32, outputTokens: math.MaxInt32, resultTokens: worstResultTokens,
	userMessages: math.MaxInt32, userTokens: math.MaxInt32,
}
