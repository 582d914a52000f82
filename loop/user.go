package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
)

// DefaultMaxTurns bounds a conversation whose [User] sets no MaxTurns.
const DefaultMaxTurns = 10

const mostTurns = 200

// ErrUser is wrapped by each error that a simulated user caused.
var ErrUser = errors.New("the simulated user broke")

// These texts are part of a question's identity, so a change to one has every conversation run again.
const (
	stopMark = "###STOP###"

	userBrief = `You play a person who is talking to an assistant. Each message that you get is the assistant's. ` +
		`Write only the person's next message: never the assistant's, and no notes about it.

Keep to the scenario below. Give a fact from it when you are asked for it, and not all at once. ` +
		`Make up nothing: if the scenario does not say, you do not know.

Once the assistant has done all that you came for, or plainly cannot, write ` + stopMark + `. ` +
		`If you have just agreed to something, first wait until it is done.

`
	scenarioHeading = "Your scenario:\n"

	// userOpening starts the user's side of the conversation, since providers want a message to answer.
	userOpening = "Hello. How can I help you?"
	// silence stands for an empty answer, which providers refuse as a message.
	silence = "(The assistant says nothing.)"
)

// A User is a model that plays the user, once the goal's turns are answered. It sees what was said,
// and no tool calls. It ends the conversation by writing ###STOP###; any words beside that are delivered.
// Its usage is in the steps, and counts toward neither the agent's measurements nor its limits.
type User struct {
	Model        Model  `json:"model"`        // saved with the instance, so its APIKey should be a secret reference
	Instructions string `json:"instructions"` // who the user is, and what they want
	// MaxTurns is the most messages that the agent is sent, the goal's own included.
	MaxTurns int `json:"max_turns,omitempty"`

	// These are as in [Definition].
	Temperature     *float64 `json:"temperature,omitempty"`
	ReasoningEffort string   `json:"reasoning_effort,omitempty"`
	MaxOutputTokens int      `json:"max_output_tokens,omitempty"`
}

// Definition is the agent that plays the user.
func (u User) Definition() Definition {
	return Definition{
		Model:           u.Model,
		System:          userBrief + scenarioHeading + u.Instructions,
		Temperature:     u.Temperature,
		ReasoningEffort: u.ReasoningEffort,
		MaxOutputTokens: u.MaxOutputTokens,
	}
}

// Validate reports every problem that can be found offline, as [Definition.Validate] does.
func (u User) Validate() error {
	var p problems
	if strings.TrimSpace(u.Instructions) == "" {
		p.add("instructions", "are empty; say who the user is, what they want and what they know")
	}
	if u.MaxTurns < 0 || u.MaxTurns > mostTurns {
		p.add("max_turns", "must be from 1 to %d", mostTurns)
	}
	return append(p, unjoin(u.Definition().Validate())...).err()
}

func (u *User) maxTurns() int { return cmp.Or(u.MaxTurns, DefaultMaxTurns) }

// prepareUser comes before anything is spent, so that a missing key costs nothing.
func (r *run) prepareUser(ctx context.Context) error {
	user := r.in.Goal.User
	if user == nil {
		return nil
	}
	d := user.Definition()
	if d.Model.Provider == providerSimulated {
		d.Model.Simulation = withUserHabits(d.Model.Simulation)
	}
	err := user.Validate()
	if err == nil {
		r.user, err = r.host.Prepare(ctx, d, nil)
	}
	if err == nil {
		err = r.user.ReadyContext(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUser, err)
	}
	return nil
}

// withUserHabits has a simulated model, where none of its rules applies, open with its instructions and later stop.
func withUserHabits(declared *Simulation) *Simulation {
	s := *cmp.Or(declared, &Simulation{Accuracy: 1})
	s.Fallback = cmp.Or(s.Fallback, stopMark)
	s.Rules = append(slices.Clip(s.Rules), Rule{
		Match:  "^" + regexp.QuoteMeta(userOpening) + "$",
		System: "(?s)" + scenarioHeading + "(.*)",
		Answer: "{{1}}",
	})
	return &s
}

// onLastTurn reports whether the agent will be sent no further message.
func (r *run) onLastTurn() bool {
	s := r.state
	user := r.in.Goal.User
	return s.Asked >= len(r.in.Goal.Turns) && (user == nil || s.UserLeft || s.Asked >= user.maxTurns())
}

// endConversation ends an instance whose last turn is answered. A user that talks on is no fault of the agent's.
func (r *run) endConversation() {
	if r.in.Goal.User == nil || r.state.UserLeft {
		r.finish(StopAnswered)
		return
	}
	r.warn("a conversation reached max_turns before its user ended it, and was graded as it stood")
	r.in.Detail = fmt.Sprintf("the user had not ended the conversation by turn %d", r.state.Asked)
	r.finish(StopMaxTurns)
}

// hearUser has the user's model write the next turn. It is asked even when the agent
// has reached a limit, since an agent that has no more to do is not stopped by one.
func (r *run) hearUser(ctx context.Context) error {
	side := &run{Agent: r.user, in: r.in, state: &state{}, options: r.options, playsUser: true}
	reply, trip, err := side.send(ctx, &r.user.model, userView(r.in), request{})
	switch {
	case err == nil:
	case trip == nil || trip.refused != nil || ctx.Err() != nil || errors.Is(err, ErrPaused):
		return err
	default:
		return fmt.Errorf("%w: %w", ErrUser, err)
	}
	step := trip.step(StepUserModel)
	step.Text = reply.Message.Text
	step.Reasoning = reply.Reasoning
	step.Model = r.modelName(reply.Model)
	words, leaves := userWords(withoutReasoning(step.Text))
	if fault := r.userFault(reply.Finish, words, leaves); fault != "" {
		step.Kind = StepFailed
		step.Text = fault
		r.record(step)
		return fmt.Errorf("%w: %s", ErrUser, fault)
	}
	r.record(step)
	r.state.UserLeft = leaves
	if words != "" {
		r.ask(words)
	}
	return r.checkpoint()
}

// userFault says why the user's reply cannot be used, or returns "".
func (r *run) userFault(finish provider.Finish, words string, leaves bool) string {
	switch {
	case finish == provider.Length:
		return "its reply was cut off; raise its max_output_tokens"
	case finish == provider.Refusal:
		return "its model declined to answer"
	case finish == provider.Overflow:
		return "the conversation does not fit its model's context"
	case finish == provider.Botched:
		return "its model failed to write a reply"
	case words == "" && !leaves:
		return "its reply was empty"
	case words == "" && r.state.Asked == 0:
		return "it ended the conversation before it had said anything"
	}
	return ""
}

// writtenStop is stopMark as models write it: spaced out, or set in bold, quotes or backticks.
const writtenStop = "(?i)[*`\"']*### ?STOP ?###[*`\"'.]*"

// userWords takes the mark that ends a conversation out of a reply.
func userWords(reply string) (words string, leaves bool) {
	mark, _ := patterns.get(writtenStop, regexp.Compile) // it is a valid one
	words = mark.ReplaceAllLiteralString(reply, "")
	return strings.TrimSpace(words), words != reply
}

// userView is the conversation with its roles swapped. The agent's examples are no part of it.
func userView(in *Instance) []provider.Message {
	swapped := map[string]provider.Role{"user": provider.Assistant, "assistant": provider.User}
	var view []provider.Message
	for _, message := range in.Goal.History {
		if !isSystem(message) {
			view = append(view, provider.Message{Role: swapped[message.Role], Text: message.Content})
		}
	}
	for _, turn := range in.Turns() {
		view = append(view,
			provider.Message{Role: provider.Assistant, Text: cmp.Or(turn.Message, turn.Steps[0].Text)},
			provider.Message{Role: provider.User, Text: cmp.Or(strings.TrimSpace(turn.Answer), silence)})
	}
	if len(view) == 0 || view[0].Role != provider.User {
		view = slices.Insert(view, 0, provider.Message{Role: provider.User, Text: userOpening})
	}
	if view[len(view)-1].Role != provider.User {
		view = append(view, provider.Message{Role: provider.User, Text: silence})
	}
	return alternating(view)
}
