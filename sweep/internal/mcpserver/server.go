// Package mcpserver offers the library's commands as MCP tools.
package mcpserver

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
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

const (
	// maxResultBytes is about 8,000 tokens, which coding agents take whole.
	maxResultBytes = 24_000
	// resultWidth lets tables spell out variants' names, which later calls need.
	resultWidth = 400
	callsAtOnce = 16
)

// Options say what a server offers.
type Options struct {
	// Project holds the defaults, which a call may add to.
	Project sweep.Options
	OutDir  string
	// Budget, if set, offers apply, and caps what all its calls spend together.
	Budget         *float64
	MaxConcurrency int
	Wait           *time.Duration // as in [sweep.ApplyOptions]
	// Grace is how long requests in flight may take to finish after a call is cancelled.
	Grace   time.Duration
	Version string
}

// A Server answers MCP calls about the experiment files under one path.
type Server struct {
	options Options
	path    string // absolute
	root    string // the folder of path, without symbolic links
	account *account
}

// New returns a server that reaches nothing outside path.
func New(path string, options Options) (*Server, error) {
	s := &Server{options: options}
	if options.Budget != nil {
		s.account = newAccount(*options.Budget)
	}
	var err error
	if s.path, err = filepath.Abs(path); err == nil {
		s.root, err = filepath.EvalSymlinks(config.Dir(s.path))
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nGive the folder of the experiment files", err)
	}
	return s, nil
}

// Serve answers one client until its input or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out, errorLog io.Writer) error {
	tools := server.NewMCPServer("sweep", s.options.Version, server.WithInstructions(s.instructions()),
		server.WithToolCapabilities(false), server.WithInputSchemaValidation(), server.WithStrictInputSchemaDefault())
	tools.AddTools(s.tools()...)
	stdio := server.NewStdioServer(tools)
	server.WithErrorLogger(log.New(errorLog, "", 0))(stdio)
	server.WithWorkerPoolSize(callsAtOnce)(stdio)
	return stdio.Listen(ctx, in, out)
}

// locate returns a path that is inside the server's, whatever links it passes through.
func (s *Server) locate(name string) (string, error) {
	if name == "" || name == "." {
		return s.path, nil
	}
	outside := fmt.Errorf("%q is outside %s, which is all that this server was given\n"+
		"Name a path inside it, or leave path out", name, s.path)
	path := filepath.Join(config.Dir(s.path), name)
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
	Quality  string   `json:"quality"`
	Labels   string   `json:"labels"`
	Margin   *float64 `json:"margin"`
	Within   *float64 `json:"within"`
	AtLeast  *float64 `json:"at_least"`

	A          string `json:"a"`
	B          string `json:"b"`
	Variant    string `json:"variant"`
	Question   string `json:"question"`
	Repetition int    `json:"repetition"`

	Variants  []string `json:"variants"`
	Questions []string `json:"questions"`
	Tags      []string `json:"tags"`

	Budget      *float64 `json:"budget_usd"`
	Concurrency int      `json:"concurrency"`

	project  sweep.Options
	progress mcp.ProgressToken
}

func (s *Server) read(request mcp.CallToolRequest) (c *call, err error) {
	c = &call{project: s.options.Project}
	if err := request.BindArguments(c); err != nil {
		return nil, err
	}
	if meta := request.Params.Meta; meta != nil {
		c.progress = meta.ProgressToken
	}
	if c.Experiment != "" {
		c.project.Experiment = c.Experiment
	}
	c.project.Vars = map[string]string{}
	maps.Copy(c.project.Vars, s.options.Project.Vars)
	for name, value := range c.Vars {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		c.project.Vars[name] = text
	}
	if c.Labels != "" {
		if c.Labels, err = s.locate(c.Labels); err != nil {
			return nil, err
		}
	}
	c.Path, err = s.locate(c.Path)
	return c, err
}

// An answer writes a tool's result. With an error, what it has written follows the error.
type answer func(ctx context.Context, c *call, w io.Writer) error

func (s *Server) handler(write answer, paged bool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var out strings.Builder
		c, err := s.read(request)
		if err == nil {
			err = write(ctx, c, &out)
		}
		if err != nil {
			message := text.Safe(strings.TrimSpace(err.Error())) + "\n\n" + out.String()
			return mcp.NewToolResultError(bounded(strings.TrimSpace(message), 0, false)), nil
		}
		return mcp.NewToolResultText(bounded(out.String(), c.Offset, paged)), nil
	}
}

// bounded returns as much of a text as one result may hold, from an offset on, and says what is left.
func bounded(text string, offset int, paged bool) string {
	if offset > 0 && offset >= len(text) {
		return fmt.Sprintf("[The result has only %d bytes.]", len(text))
	}
	start := format.RuneStart(text, offset)
	if len(text)-start <= maxResultBytes {
		return text[start:]
	}
	end := format.RuneStart(text, start+maxResultBytes)
	if line := strings.LastIndexByte(text[start:end], '\n'); line > maxResultBytes/2 {
		end = start + line + 1
	}
	if !paged {
		return fmt.Sprintf("%s\n[Cut at byte %d of %d.]", text[start:end], end, len(text))
	}
	return fmt.Sprintf("%s\n[Cut at byte %d of %d. For the rest, call again with offset %[2]d.]",
		text[start:end], end, len(text))
}

func (c *call) loadOptions() config.Options {
	return config.Options{Vars: c.project.Vars, Environ: c.project.Environ}
}

// withResults opens the results that a call is about.
func (c *call) withResults(use func(*sweep.Results) error) error {
	results, err := sweep.Open(c.Path, sweep.ReportOptions{
		Options: c.project, Run: c.Run, Baseline: c.Baseline, Where: c.Where, Scope: result.Scope(c.Scope),
		Quality: c.Quality, Margin: c.Margin, Within: c.Within, AtLeast: c.AtLeast, Labels: c.Labels,
	})
	if err != nil {
		return err
	}
	defer results.Close()
	return use(results)
}
