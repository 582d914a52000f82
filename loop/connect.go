package loop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/sandbox"
	"github.com/sweep/sweep/loop/internal/toolbox"
	"github.com/sweep/sweep/loop/internal/workdir"
)

const setupTimeout = 30 * time.Minute

// A connection is a running server, with what it said of itself.
type connection struct {
	conn    *toolbox.Conn
	info    ServerInfo
	workdir string
	watch   *blame.Watch // that of the host's connection serves the isolated ones too
	close   func() error
}

// ServerInfo is what connecting to a server teaches.
type ServerInfo struct {
	ProtocolVersion string
	Name, Version   string // as the server gives them
	Startup         time.Duration
	Tools           []Tool // all of them, as the server lists them
	Instructions    string // what it wants the model to be told
}

// Inspect starts a server, lists its tools and stops it again.
func (h *Host) Inspect(ctx context.Context, s Server) (ServerInfo, error) {
	if err := s.Validate(); err != nil {
		return ServerInfo{}, err
	}
	c, err := h.connect(ctx, s, nil, nil)
	if err != nil {
		return ServerInfo{}, err
	}
	_ = h.release(c) // how a server exits does not change what it said
	nameTools(c.info.Tools)
	return c.info, nil
}

// isolated reports whether each instance needs its own connection. A fixture's state is in the instance.
func (s *Server) isolated() bool {
	return s.Builtin != "" || s.Isolation == "trial" && len(s.Tools) == 0
}

// key tells apart the servers, and the principals, that cannot share a connection.
func (s Server) key(credentials map[string]string) string {
	sum := sha256.New()
	sum.Write(s.Data)
	for _, name := range s.secretNames() {
		fmt.Fprintf(sum, "%q", cmp.Or(credentials[name], name))
	}
	for _, tool := range s.Tools {
		fmt.Fprintf(sum, "%q", tool)
	}
	s.Data, s.Tools, s.ToolPrices, s.Watch = nil, nil, nil, nil
	_ = json.NewEncoder(sum).Encode(s) // only strings are left, which always encode
	return string(sum.Sum(nil))
}

// share returns the host's connection to a server. That of an isolated server
// only gives its catalogue, and is already closed.
func (h *Host) share(ctx context.Context, s Server, credentials map[string]string) (*connection, error) {
	return h.connections.get(ctx, s.key(credentials), func() (*connection, error) {
		c, err := h.connect(ctx, s, credentials, nil)
		if err == nil && s.isolated() {
			_ = h.release(c)
		}
		return c, err
	})
}

// connect starts a server. An isolated one finds the files in its workdir.
func (h *Host) connect(ctx context.Context, s Server, credentials, files map[string]string) (*connection, error) {
	config, err := h.serverConfig(s, credentials)
	if err != nil {
		return nil, fmt.Errorf("server %q: %w", s.Name, err)
	}
	if err := h.setUp(ctx, s); err != nil {
		return nil, h.serverError(s.Name, "setup", err)
	}
	remove := func() error { return nil }
	if s.isolated() && s.hasWorkdir() {
		if config.Dir, remove, err = h.privateWorkdir(s); err != nil {
			return nil, h.serverError(s.Name, "start", err)
		}
		if err := workdir.Write(config.Dir, files); err != nil {
			return nil, errors.Join(fmt.Errorf("server %q: %w", s.Name, err), remove())
		}
	}
	if box := config.Sandbox; box != nil && s.Workdir != "" && !slices.Contains(box.Read, config.Dir) && !holds(config.Dir, h.path(s.Dir)) {
		box.Write = append(box.Write, config.Dir)
	}
	conn, err := h.dial(ctx, s, config, credentials)
	if err != nil {
		_ = remove()
		return nil, cmp.Or(ctx.Err(), h.serverError(s.Name, "connect", err))
	}
	c := &connection{conn: conn, info: h.serverInfo(s.Name, conn), workdir: config.Dir, watch: blame.NewWatch(true)}
	c.close = sync.OnceValue(func() error { return errors.Join(conn.Close(), remove()) })
	return c, h.adopt(c)
}

// holds reports whether a folder is dir or lies above it. A sandbox is not
// given such a folder unasked, since .env is beside the declaration.
func holds(folder, dir string) bool {
	folder, folderErr := filepath.EvalSymlinks(folder)
	dir, dirErr := filepath.EvalSymlinks(dir)
	relative, err := filepath.Rel(folder, dir)
	return folderErr != nil || dirErr != nil || err == nil && filepath.IsLocal(relative)
}

// SandboxEngine returns the engine that a [Sandbox]'s setting stands for on this machine, or why none can be used.
func SandboxEngine(setting string) (string, error) { return sandbox.Detect(setting) }

func (h *Host) serverError(server, stage string, err error) error {
	if lack, ok := errors.AsType[*LoginError](err); ok {
		return lack
	}
	if start, ok := errors.AsType[*toolbox.StartError](err); ok {
		stage, err = start.Stage, start.Err
		if tail := strings.TrimSpace(start.Stderr); tail != "" {
			err = fmt.Errorf("%w; its stderr ends:\n%s", err, tail)
		}
	}
	return &ServerError{server, stage, h.secrets.Error(err)}
}

func (h *Host) serverInfo(server string, conn *toolbox.Conn) ServerInfo {
	said := conn.Info()
	info := ServerInfo{
		ProtocolVersion: h.Redact(said.ProtocolVersion), Name: h.Redact(said.ServerName),
		Version: h.Redact(said.ServerVersion), Startup: said.Startup,
		Instructions: strings.TrimSpace(h.Redact(said.Instructions)),
	}
	for _, tool := range conn.Tools() {
		info.Tools = append(info.Tools, Tool{
			Server:      server,
			Name:        tool.Name,
			Description: h.Redact(tool.Description),
			InputSchema: h.secrets.JSON(tool.InputSchema, json.RawMessage(`{"type":"object"}`)),
		})
	}
	return info
}

func (h *Host) serverConfig(s Server, credentials map[string]string) (toolbox.Config, error) {
	secrets := h.resolver(credentials)
	config := toolbox.Config{
		Name:        s.Name,
		Command:     secrets.list(s.Command),
		Env:         secrets.table(s.Env),
		URL:         secrets.text(s.URL),
		Headers:     secrets.table(s.Headers),
		Fixture:     s.fixture(),
		Data:        s.Data,
		Shell:       s.Builtin == builtinShell,
		State:       s.State,
		Dir:         h.path(s.Dir, s.Workdir),
		CallTimeout: time.Duration(cmp.Or(s.Timeout, DefaultToolTimeout)),
		Wire:        h.wire("server " + s.Name),
	}
	// A program beside the declaration is found although the server runs elsewhere.
	if len(s.Command) > 0 && s.Workdir != "" && filepath.Base(config.Command[0]) != config.Command[0] {
		if _, err := os.Stat(h.path(s.Dir, s.Workdir, config.Command[0])); err != nil {
			config.Command[0] = h.path(s.Dir, config.Command[0])
		}
	}
	if box := s.Sandbox; box != nil {
		config.Sandbox = &toolbox.Sandbox{Engine: box.Engine, Image: box.Image, Network: box.Network}
		for _, path := range box.Read {
			config.Sandbox.Read = append(config.Sandbox.Read, h.path(s.Dir, path))
		}
		for _, path := range box.Write {
			config.Sandbox.Write = append(config.Sandbox.Write, h.path(s.Dir, path))
		}
	}
	return config, secrets.err
}

func (s Server) fixture() []toolbox.FixtureTool {
	var tools []toolbox.FixtureTool
	for _, tool := range s.Tools {
		tools = append(tools, toolbox.FixtureTool(tool))
	}
	return tools
}

// setUp runs a server's setup command, once for all principals and variants.
func (h *Host) setUp(ctx context.Context, s Server) error {
	if len(s.Setup) == 0 {
		return nil
	}
	dir := h.path(s.Dir)
	_, err := h.setups.get(ctx, fmt.Sprintf("%q %q %q", dir, s.Setup, s.Env), func() (struct{}, error) {
		secrets := h.resolver(nil)
		args := secrets.list(s.Setup)
		if secrets.err != nil {
			return struct{}{}, secrets.err
		}
		// A secret that only principals supply is left empty.
		env := secrets.table(s.Env)
		ctx, cancel := context.WithTimeout(ctx, setupTimeout)
		defer cancel()
		_, err := runProgram(ctx, args, dir, env, nil)
		return struct{}{}, err
	})
	return err
}
