package loop_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sweep/sweep/loop"
)

// failingOnce is a command that calls a tool for each message, and gives no usable answer to the second that it gets.
func failingOnce(t *testing.T, server loop.Server, tool string) *loop.Agent {
	var messages atomic.Int32
	d := metered(t, commandAgent(t, "").Model, func(c *client) string {
		transport := &mcp.StreamableClientTransport{Endpoint: c.env["SWEEP_MCP_URL"]}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			return err.Error()
		}
		defer session.Close()
		result := toolUser{session, t.Context()}.call(tool, "{}")
		if messages.Add(1) == 2 {
			return "no JSON"
		}
		return answerOf(result)
	})
	d.Command.Metered = false
	d.Command.IO = ""
	d.Servers = []loop.Server{server}
	return prepare(t, d)
}

func cutOffInItsSecondTurn(t *testing.T, agent *loop.Agent) *loop.Instance {
	in := asked("one", "two")
	mentions(t, agent.Run(t.Context(), in, loop.RunOptions{}), "JSON object")
	in = restored(t, saved(t, in))
	same(t, errors.Is(agent.Run(t.Context(), in, loop.RunOptions{}), loop.ErrCannotResume), true)
	return in
}

func TestRewindingATurnTakesBackItsCallsAndTheirChanges(t *testing.T) {
	agent := failingOnce(t, stateful("count", `{"n":0}`, "set(state.n, state.n + 1)"), "count")
	in := cutOffInItsSecondTurn(t, agent)
	mentions(t, string(in.FixtureState), "2")
	mentions(t, kindsOf(&loop.Instance{Steps: in.RewindTurn()}), "tool failed")
	same(t, len(in.RewindTurn()), 0)
	finish(t, agent, in)
	same(t, dialogueOf(in), []string{"one → 1", "two → 2"})
	same(t, kindsOf(in), "user tool model user tool model")
}

func TestATurnIsNotRewoundOnceAnIsolatedServerHasBeenCalled(t *testing.T) {
	counter := program("s", "counter")
	counter.Isolation = "trial"
	same(t, len(cutOffInItsSecondTurn(t, failingOnce(t, counter, "bump")).RewindTurn()), 0)
}
