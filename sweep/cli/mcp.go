package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
)

const (
	// maxResultBytes is about 8,000 tokens, which coding agents take whole.
	maxResultBytes = 24_000
	// resultWidth lets tables spell out variants' names, which later calls need.
	resultWidth = 400
	callsAtOnce = 16
)

// A service answers MCP calls about the experiment files under one path.
type service struct {
	*console
	flags   common
	path    string // absolute
	root    string // the folder of path, without symbolic links
	account *account
}

func (c *console) mcpCommand() *cobra.Command {
	var (
		f      common
		budget *float64
	)
	command := &cobra.Command{
		Use: "mcp [PATH]", Short: "Serve sweep's commands as MCP tools, on stdio", Args: cobra.MaximumNArgs(1),
		Long: "Serve validate, plan, report, compare and show as MCP tools, so that a coding\nagent can tune another agent. With --budget, serve apply too.",
		RunE: func(command *cobra.Command, args []string) error {
			s, err := c.newService(pathIn(args, 0), f, budget)
			if err != nil {
				return err
			}
			return s.serve(command.Context())
		},
	}
	f.register(command)
	dollarsFlag(command, &budget, "budget", "offer apply, and let all its calls together spend this much")
	return command
}

func (c *console) newService(path string, f common, budget *float64) (*service, error) {
	s := &service{console: c, flags: f}
	if budget != nil {
		s.account = newAccount(*budget)
	}
	var err error
	if s.path, err = filepath.Abs(path); err == nil {
		s.root, err = filepath.EvalSymlinks(reader.Dir(s.path))
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nGive the folder of the experiment files", err)
	}
	return s, nil
}

func (s *service) serve(ctx context.Context) error {
	tools := server.NewMCPServer("sweep", versionText(), server.WithInstructions(s.instructions()),
		server.WithToolCapabilities(false), server.WithInputSchemaValidation(), server.WithStrictInputSchemaDefault())
	tools.AddTools(s.tools()...)
	stdio := server.NewStdioServer(tools)
	server.WithErrorLogger(log.New(s.stderr, "", 0))(stdio)
	server.WithWorkerPoolSize(callsAtOnce)(stdio)
	interrupt := s.interruption(ctx)
	defer interrupt.release()
	if isTerminal(s.stdin) {
		s.tell("Waiting for an MCP client on standard input. Press Ctrl-C to stop.")
	}
	if err := stdio.Listen(interrupt.ctx, s.stdin, s.stdout); interrupt.ctx.Err() == nil {
		return err
	}
	return exit(exitInterrupted)
}

// locate returns a path that is inside the server's, whatever links it passes through.
func (s *service) locate(name string) (string, error) {
	if name == "" || name == "." {
		return s.path, nil
	}
	outside := fmt.Errorf("%q is outside %s, which is all that this server was given\nName a path inside it, or leave path out", name, s.path)
	path := filepath.Join(reader.Dir(s.path), name)
	if filepath.IsAbs(name) {
		path = filepath.Clean(name)
	}
	if !within(s.path, path) && !within(s.root, path) {
		return "", outside
	}
	resolved, err := filepath.EvalSymlinks(path)
	served, _ := filepath.EvalSymlinks(s.path) // if it is gone, nothing is within it
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("there is no %q in %s", name, s.path)
	case err != nil:
		return "", err
	case !within(served, resolved):
		return "", outside
	}
	return path, nil
}

func within(parent, path string) bool {
	relative, err := filepath.Rel(parent, path)
	return err == nil && filepath.IsLocal(relative)
}

// A call holds the arguments of any tool. Each tool's schema admits its own.
type call struct {
	Path       string                     `json:"path"`
	Experiment string                     `json:"experiment"`
	Vars       map[string]json.RawMessage `json:"vars"`
	Format     string                     `json:"format"`
	Offset     int                        `json:"offset"`

	Run      string   `json:"run"`
	Baseline string   `json:"baseline"`
	Where    string   `json:"where"`
	Scope    string   `json:"scope"`
	Margin   *float64 `json:"margin"`
	Within   *float64 `json:"within"`
	AtLeast  *float64 `json:"at_least"`

	A          string `json:"a"`
	B          string `json:"b"`
	Variant    string `json:"variant"`
	Question   string `json:"question"`
	Repetition int    `json:"repetition"`

	Budget      *float64 `json:"budget_usd"`
	Concurrency int      `json:"concurrency"`

	flags    common
	progress mcp.ProgressToken
}

func (s *service) read(request mcp.CallToolRequest) (c *call, err error) {
	c = &call{flags: s.flags}
	if err := request.BindArguments(c); err != nil {
		return nil, err
	}
	if meta := request.Params.Meta; meta != nil {
		c.progress = meta.ProgressToken
	}
	if c.Experiment != "" {
		c.flags.experiment = c.Experiment
	}
	c.flags.vars = maps.Clone(s.flags.vars)
	for name, value := range c.Vars {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		c.flags.vars[name] = text
	}
	c.Path, err = s.locate(c.Path)
	return c, err
}

// An answer writes a tool's result. With an error, what it has written follows the error.
type answer func(ctx context.Context, c *call, w io.Writer) error

func (s *service) handler(write answer, paged bool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var text strings.Builder
		c, err := s.read(request)
		if err == nil {
			err = write(ctx, c, &text)
		}
		if err != nil {
			message := render.Safe(strings.TrimSpace(err.Error())) + "\n\n" + text.String()
			return mcp.NewToolResultError(bounded(strings.TrimSpace(message), 0, false)), nil
		}
		return mcp.NewToolResultText(bounded(text.String(), c.Offset, paged)), nil
	}
}

// bounded returns as much of a text as one result may hold, from an offset on, and says what is left.
func bounded(text string, offset int, paged bool) string {
	if offset > 0 && offset >= len(text) {
		return fmt.Sprintf("[The result has only %d bytes.]", len(text))
	}
	start := runeStart(text, offset)
	if len(text)-start <= maxResultBytes {
		return text[start:]
	}
	end := runeStart(text, start+maxResultBytes)
	if line := strings.LastIndexByte(text[start:end], '\n'); line > maxResultBytes/2 {
		end = start + line + 1
	}
	if !paged {
		return fmt.Sprintf("%s\n[Cut at byte %d of %d.]", text[start:end], end, len(text))
	}
	return fmt.Sprintf("%s\n[Cut at byte %d of %d. For the rest, call again with offset %[2]d.]", text[start:end], end, len(text))
}

func runeStart(text string, i int) int {
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
