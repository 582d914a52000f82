// Package toolserver offers tools over MCP on loopback, to one program for a while.
package toolserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/loop/internal/loopback"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/workdir"
)

const (
	// name is the server's in its config file, from which clients make their prefix for its tools.
	name            = "sweep"
	maxRequestBytes = 32 << 20
)

// Options say what is offered.
type Options struct {
	Tools        []provider.Tool
	Instructions string
	// Call carries out a call. Its ctx ends if the client gives up on it.
	Call func(ctx context.Context, call provider.Call) provider.Result
}

// A Server is reached by whoever knows its address, which holds a secret.
type Server struct {
	URL        string
	ConfigFile string // names it under "mcpServers"

	removeConfig func() error

	http *http.Server
	used atomic.Bool
	// open is held for reading by each call, so that Close can wait for them.
	open   sync.RWMutex
	closed bool
}

// Start returns a server, which must be closed.
func Start(ctx context.Context, options Options) (*Server, error) {
	listener, address, err := loopback.Listen(ctx)
	if err != nil {
		return nil, err
	}
	path := "/" + rand.Text() + "/mcp"
	s := &Server{URL: address + path}
	if err := s.writeConfig(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	hooks := new(server.Hooks)
	hooks.AddBeforeListTools(func(context.Context, any, *mcp.ListToolsRequest) { s.used.Store(true) })
	tools := server.NewMCPServer(name, "1", server.WithHooks(hooks),
		server.WithToolCapabilities(false), server.WithInstructions(options.Instructions))
	for _, tool := range options.Tools {
		tools.AddTool(mcp.NewToolWithRawSchema(tool.Name, tool.Description, tool.Schema), s.handler(options.Call))
	}
	routes := http.NewServeMux()
	routes.Handle(path, server.NewStreamableHTTPServer(tools, server.WithDisableStreaming(true),
		server.WithMaxRequestBodyBytes(maxRequestBytes), server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler))))
	s.http = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // it ends with Close
	return s, nil
}

func (s *Server) writeConfig() error {
	type entry struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	}
	dir, remove, err := workdir.Scratch("mcp")
	if err != nil {
		return err
	}
	s.ConfigFile = filepath.Join(dir, "mcp.json")
	s.removeConfig = remove
	config, _ := json.Marshal(map[string]map[string]entry{"mcpServers": {name: {Type: "http", URL: s.URL}}}) // strings
	if err := os.WriteFile(s.ConfigFile, config, 0o600); err != nil {
		return errors.Join(err, remove())
	}
	return nil
}

func (s *Server) handler(carryOut func(context.Context, provider.Call) provider.Result) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.open.RLock()
		defer s.open.RUnlock()
		if s.closed {
			return nil, http.ErrServerClosed
		}
		s.used.Store(true)
		result := carryOut(ctx, callOf(request.Params))
		reply := mcp.NewToolResultText(result.Text)
		reply.IsError = result.IsError
		for _, image := range result.Images {
			reply.Content = append(reply.Content, mcp.NewImageContent(image.Base64, image.MIMEType))
		}
		return reply, nil
	}
}

func callOf(params mcp.CallToolParams) provider.Call {
	call := provider.Call{Name: params.Name, Arguments: json.RawMessage("{}")}
	switch params.Arguments.(type) {
	case nil:
	case map[string]any:
		call.Arguments = params.RawArguments
	default:
		call.Malformed = string(params.RawArguments)
	}
	return call
}

// Used reports whether a client has listed the tools, or called one.
func (s *Server) Used() bool { return s.used.Load() }

// Close returns once no call is under way.
func (s *Server) Close() {
	_ = s.http.Close() // the error is the listener's, which is of no more use
	_ = s.removeConfig()
	s.open.Lock()
	defer s.open.Unlock()
	s.closed = true
}
