package loop_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
)

func talkingTo(user *script, turns ...string) *loop.Instance {
	in := asked(turns...)
	in.Goal.User = &loop.User{Model: user.agent().Model, Instructions: "You are Ada."}
	return in
}

// messagesOf gives a request's messages after the system prompt, as "role: content".
func messagesOf(t *testing.T, request string) []string {
	var body struct {
		Messages []struct{ Role, Content string }
	}
	must(t, json.Unmarshal([]byte(request), &body))
	var lines []string
	for _, message := range body.Messages[1:] {
		lines = append(lines, message.Role+": "+message.Content)
	}
	return lines
}

func dialogueOf(in *loop.Instance) (lines []string) {
	for _, turn := range in.Turns() {
		lines = append(lines, turn.Message+" → "+turn.Answer)
	}
	return lines
}

func TestAUserSpeaksFirstSeesNoToolsAndHasItsLastWordsDelivered(t *testing.T) {
	user := newScript(t, says("<think>hm</think>I need help."), says("Yes, do it. **###STOP###**"))
	model := newScript(t, calls("lookup {}"), says("Shall I?"), says("Done."))
	d := model.agent(lookup("vault"))
	d.QuestionTemplate = "Customer: {{prompt}}"
	d.MaxCost = 3 * replyCost // the user's requests would pass it
	var l ledger
	in := talkingTo(user)
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Reserve: l.reserve}))

	same(t, kindsOf(in), "user_model user model tool model user_model user model")
	same(t, in.Stop, loop.StopAnswered)
	same(t, dialogueOf(in), []string{"I need help. → Shall I?", "Yes, do it. → Done."})
	same(t, messagesOf(t, user.sent()[1]),
		[]string{"user: Hello. How can I help you?", "assistant: I need help.", "user: Shall I?"})
	mentions(t, user.sent()[1], "You are Ada.")
	omits(t, user.sent()[1], "vault", "lookup")
	mentions(t, model.sent()[2], "Customer: I need help.", `"Yes, do it."`)
	omits(t, model.sent()[2], "STOP", "Ada")
	same(t, len(l.settled), 5)
	holds(t, &d, in, `input_tokens == 300 && iterations == 3 && prompt == "I need help."`)
	same(t, len(d.Consumption(in).UserRequests), 2)
	same(t, in.Elapsed, in.Steps[2].Duration+in.Steps[3].Duration+in.Steps[4].Duration+in.Steps[7].Duration)
}

func TestAUserCarriesOnAHistoryAndSeesNoExamples(t *testing.T) {
	user := newScript(t, says("Paris."), says("###STOP###"))
	model := newScript(t, says("Booked."))
	d := model.agent()
	d.History = []loop.Message{{Role: "user", Content: "Example?"}, {Role: "assistant", Content: "Example."}}
	in := talkingTo(user)
	in.Goal.History = []loop.Message{
		{Role: "system", Content: "Policy."}, {Role: "assistant", Content: "Welcome."},
		{Role: "user", Content: "Hi."}, {Role: "user", Content: "A flight."}, {Role: "assistant", Content: "Where to?"},
	}
	finish(t, prepare(t, d), in)
	same(t, messagesOf(t, user.sent()[1]), []string{
		"user: Welcome.", "assistant: Hi.\n\nA flight.", "user: Where to?", "assistant: Paris.", "user: Booked.",
	})
	omits(t, user.sent()[1], "Policy", "Example")
	mentions(t, model.sent()[0], "Example?", "Where to?", "Paris.")
	same(t, dialogueOf(in), []string{"Paris. → Booked."})
}

func TestHowAConversationEnds(t *testing.T) {
	for _, c := range []struct {
		user    string
		maxCost float64
		stop    loop.StopReason
		turns   int
	}{
		{"###STOP###", 0, loop.StopAnswered, 1},
		{"###STOP###", replyCost, loop.StopAnswered, 1},
		{"And?", replyCost, loop.StopMaxCost, 2},
		{"And?", 0, loop.StopMaxTurns, 3},
	} {
		d := newScript(t, says("So.")).agent()
		d.MaxCost = c.maxCost
		in := talkingTo(newScript(t, says(c.user)), "Hello")
		in.Goal.User.MaxTurns = 3
		finish(t, prepare(t, d), in)
		same(t, in.Stop, c.stop)
		same(t, len(in.Turns()), c.turns)
		same(t, in.Stop.Short(), c.stop == loop.StopMaxCost)
	}
}

func TestAUsersFaultsAreErrorsAndTheAgentsWorkIsKept(t *testing.T) {
	for want, fault := range map[string]http.HandlerFunc{
		"empty":       says(" \n"),
		"cut off":     completion(`"content":"I wan"`, "length", usualUsage),
		"declined":    completion(`"content":""`, "content_filter", usualUsage),
		"bad request": refuses(400, "invalid", "bad request"),
	} {
		model := newScript(t, says("So."))
		agent := prepare(t, model.agent())
		in := talkingTo(newScript(t, fault, says("###STOP###")), "Hello")
		err := agent.Run(t.Context(), in, loop.RunOptions{})
		same(t, errors.Is(err, loop.ErrUser), true)
		mentions(t, err, want)
		same(t, in.Stop, "")
		same(t, kindsOf(in), "user model failed")
		same(t, in.Steps[2].ByUser, true)
		same(t, finish(t, agent, in).Answer, "So.")
		same(t, len(model.sent()), 1)
	}
	silent := talkingTo(newScript(t, says("###STOP###")))
	mentions(t, prepare(t, newScript(t, says("So.")).agent()).Run(t.Context(), silent, loop.RunOptions{}), "before it had said")
}

func TestAUsersMissingKeyCostsNothing(t *testing.T) {
	model := newScript(t, says("So."))
	in := talkingTo(model, "Hello")
	in.Goal.User.Model.APIKey = loop.Secret("UNSET")
	mentions(t, prepare(t, model.agent()).Run(t.Context(), in, loop.RunOptions{}), "simulated user", "UNSET")
	same(t, len(model.sent()), 0)
}

func TestACommandAgentTalksToAUser(t *testing.T) {
	in := talkingTo(newScript(t, says("first"), says("second ###STOP###")))
	finish(t, prepare(t, commandAgent(t, "mirror")), in)
	mentions(t, in.Answer, `"prompt":"second","history":[{"role":"user","content":"first"}`)
	mentions(t, in.Turns()[0].Answer, `"prompt":"first"`)
}

func TestAURLAgentTalksToAUserAndChangesTheState(t *testing.T) {
	s := usingTools(t, func(u toolUser) string { return answerOf(u.call("count", "{}")) },
		stateful("count", `{"n":0}`, "set(state.n, state.n + 1)"))
	agent := prepare(t, s.Definition)
	in := talkingTo(newScript(t, says("first"), says(""), says("second ###STOP###")))
	same(t, errors.Is(agent.Run(t.Context(), in, loop.RunOptions{}), loop.ErrUser), true)
	in = finish(t, agent, restored(t, saved(t, in)))
	same(t, dialogueOf(in), []string{"first → 1", "second → 2"})
	same(t, string(in.FixtureState), `{"n":2}`)
	same(t, len(s.received()), 2)
	same(t, s.received()[1].ConversationID, s.received()[0].ConversationID)
}

func TestASimulatedModelWithNoRulesSaysItsInstructionsAndStops(t *testing.T) {
	in := asked()
	in.Goal.User = &loop.User{Model: loop.Model{Provider: "simulated"}, Instructions: "Order 17 is {{late}}."}
	same(t, dialogueOf(finish(t, prepare(t, newScript(t, says("Sorry.")).agent()), in)), []string{"Order 17 is {{late}}. → Sorry."})
}

func FuzzUserReply(f *testing.F) {
	for _, seed := range []string{"###STOP###", "Bye. ### stop ###.", "`###STOP###` thanks", "<think>x</think>", "#"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		in := loop.Instance{Steps: []loop.Step{{Kind: loop.StepUserModel, Text: reply}, {Kind: loop.StepUser}}}
		if words := in.Prompt(); len(words) > len(reply) || words != strings.TrimSpace(words) {
			t.Errorf("%q gave %q", reply, words)
		}
	})
}
