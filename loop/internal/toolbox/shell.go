package toolbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/loop/internal/shell"
)

// openShell serves the built-in shell. Its transport only answers probes: calls go straight
// to the shell, so that a sandbox that fails is our error, and never a result that the model sees.
func openShell(ctx context.Context, config Config) (*session, []Tool, error) {
	opened, err := shell.Open(ctx, config.sandboxSpec())
	if err != nil {
		return nil, nil, &StartError{Stage: StageStart, Err: err}
	}
	var tools []Tool
	for _, tool := range opened.Tools() {
		tools = append(tools, Tool(tool))
	}
	return &session{
		transport: transport.NewInProcessTransport(server.NewMCPServer(config.Name, "built-in")),
		wire:      config.Wire,
		inProcess: true,
		shell:     opened,
		release:   func() { _ = opened.Close() }, // what is left is removed by a later process
		info:      Info{ProtocolVersion: mcp.ProtocolVersion20251125, ServerName: "shell", ServerVersion: "built-in"},
	}, tools, nil
}

// callShell makes a command that outlasts the server's timeout an ordinary failure, with its output so far.
func (c *Conn) callShell(ctx context.Context, k *call) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	began := time.Now()
	k.session.log("send", params{Name: k.Tool, Arguments: k.Arguments})
	said, err := k.session.shell.Call(ctx, k.Tool, k.Arguments)
	k.session.log("receive", said)
	k.record("tools/call", outcome(ctx, &reply{}, err), began)

	agentHasTime := k.Limit == 0 || k.Limit > c.config.CallTimeout
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errTimedOut) && agentHasTime {
		note := fmt.Sprintf("stopped after %v", c.config.CallTimeout)
		return Result{Text: shell.WithNote(said.Text, note), IsError: true}, nil
	}
	return Result{Text: said.Text, IsError: said.IsError}, err
}
