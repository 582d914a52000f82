package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
)

// decodeConversation reads a question's simulated user and its starting state. It reports whether there is a user.
func (f *questionForm) decodeConversation(b *block, t *dataFile) bool {
	f.read(t, b, "state", func(q *spec.Question, v value) { q.Goal.FixtureState = v.startingState() })
	inner := b.only("user")
	if inner == nil {
		return b.misspells("user") || b.has("user")
	}
	user := decodeUser(inner, t)
	f.base.Goal.User = &user.base
	if len(user.rest) > 0 {
		f.rest = append(f.rest, func(q *spec.Question, r *row) {
			q.Goal.User = new(user.fill(r))
			if q.Goal.User.MaxTurns == user.base.MaxTurns || r.failed {
				return // the other settings are the same for every row, and have been looked at
			}
			for _, problem := range fieldErrors(q.Goal.User.Validate()) {
				r.report(inner.rangeOf(attributeOf(problem)), summaryOf(problem), detailOf(problem))
			}
		})
	}
	return true
}

func decodeUser(b *block, t *dataFile) *form[loop.User] {
	f := &form[loop.User]{}
	if model := b.need("model").model(); model != nil {
		f.base.Model = *model
	}
	b.require("instructions")
	instructions := f.read(t, b, "instructions", func(u *loop.User, v value) { u.Instructions = userInstructions(v) })
	if b.has("instructions") && instructions.perRow == nil && instructions.isNull() {
		userInstructions(instructions.value)
	}
	if attribute := b.attribute("instructions"); attribute != nil &&
		mustache().MatchString(b.l.report.textAt(attribute.Expr.Range())) {
		b.l.warn("%s: {{row.NAME}} is sent as it stands; write ${row.NAME} for a cell", place(attribute.NameRange))
	}
	f.read(t, b, "max_turns", func(u *loop.User, v value) { u.MaxTurns = orZero(v.count(1)) })
	f.base.Temperature = b.get("temperature").amount()
	f.base.ReasoningEffort = b.get("reasoning_effort").text()
	f.base.MaxOutputTokens = orZero(b.get("max_output_tokens").count(1))
	b.close()
	if !b.failed {
		settings := f.base
		settings.Instructions = "to come from a row"
		b.blame(settings.Validate())
	}
	return f
}

func userInstructions(v value) string {
	text := v.text()
	if v.isNull() || v.isText() && strings.TrimSpace(v.raw()) == "" {
		v.invalid("The user's instructions are empty. Say who they are, what they want and what they know.")
	}
	return text
}

// startingState is nil for an empty object, which changes nothing.
func (v value) startingState() json.RawMessage {
	state := v.document()
	if len(state) <= len("{}") {
		return nil
	}
	for _, problem := range fieldErrors(loop.Definition{}.CheckGoal(loop.Goal{Turns: []string{""}, FixtureState: state})) {
		v.invalid("%s", detailOf(problem))
	}
	return state
}

// turnOfCheck gives "" for the last turn, which is what every released check has.
func turnOfCheck(v value, kind *check.Kind) string {
	text := strings.ToLower(strings.TrimSpace(v.text()))
	if number, err := strconv.Atoi(text); err == nil && number > 0 {
		return strconv.Itoa(number)
	}
	switch {
	case text == check.AnyTurn || text == check.AllTurns:
		return text
	case text == "last" && kind.Name == "tool":
		v.b.l.warn(`%s: with turn = "last", as with no turn, a tool check counts the calls of the whole conversation; `+
			`for one turn's, give its number`, place(v.at()))
	case text == "last" || text == "" && (v.row != nil || !v.isText()):
	default:
		v.invalid(`This must be "last", "any", "all" or the number of a turn, from 1.`)
	}
	return ""
}

func userOpens(q spec.Question) bool { return q.Goal.User != nil && len(q.Goal.Turns) == 0 }

// warnOfTurns looks for checks that would not see the part of a conversation that their author may mean.
func (f *questionForm) warnOfTurns() {
	for _, c := range f.checks {
		if f.base.Goal.User != nil && !c.b.has("turn") && c.base.ReadsOneAnswer() {
			c.b.l.warn(`%s: this check sees only the last answer, which with a simulated user is often a goodbye. `+
				`Set turn to "any" or "all", or to "last" if that is meant`, place(c.b.syntax.TypeRange))
		}
	}
}

// conversationProblem says how a question's turns, user and checks do not fit together, or returns "".
func conversationProblem(q *spec.Question) string {
	most := q.MostTurns()
	if q.Goal.User != nil && most <= len(q.Goal.Turns) {
		return fmt.Sprintf("Its user would never speak, since max_turns is %d and counts the %s that it is given. "+
			"Raise max_turns.", most, format.Plural(len(q.Goal.Turns), "turn"))
	}
	for _, c := range q.Checks {
		if c.TurnNumber() > most {
			return fmt.Sprintf("Its %s check looks at turn %d, and it has at most %s.",
				c.Label(), c.TurnNumber(), format.Plural(most, "turn"))
		}
	}
	return ""
}

// checkStates refuses a question that sets, or a check that reads, a state which no server of the experiment keeps.
func (e *experiment) checkStates() {
	var parts map[string]json.RawMessage
	for i := range e.Questions {
		q := &e.Questions[i]
		if len(q.Goal.FixtureState) == 0 && !slices.ContainsFunc(q.Checks, readsState) {
			continue
		}
		if parts == nil {
			parts = e.stateParts()
		}
		if problem := stateProblem(q, parts); problem != "" && len(e.Variants) > 0 && !e.b.failed {
			e.b.failAt(e.b.rangeOf("suite"), "Unknown state", fmt.Sprintf("Question %q (%s) %s", q.ID, q.Place, problem))
			return
		}
	}
}

func readsState(c check.Check) bool { return c.Expr != "" && c.Inputs().State }

func (e *experiment) stateParts() map[string]json.RawMessage {
	parts := map[string]json.RawMessage{}
	seen := map[string]bool{}
	for _, variant := range e.Variants {
		for _, server := range variant.Definition.Servers {
			if !seen[server.Name] {
				seen[server.Name] = true
				_ = json.Unmarshal(server.State, &parts) // most have none
			}
		}
	}
	return parts
}

func stateProblem(q *spec.Question, parts map[string]json.RawMessage) string {
	if len(parts) == 0 {
		return "sets or checks a state, and no server of this experiment has one. Add state = { ... } to a fixture."
	}
	var own map[string]json.RawMessage
	_ = json.Unmarshal(q.Goal.FixtureState, &own) // it may have none
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if parts[name] == nil {
			return fmt.Sprintf("sets state.%s, which no server's state has. %s",
				name, suggest(name, slices.Sorted(maps.Keys(parts))))
		}
	}
	return ""
}
