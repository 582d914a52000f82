package audit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
)

// NoSandbox, as an engine, runs programs as they are.
const NoSandbox = "none"

// A Confinement is the sandbox that the command line asks for.
type Confinement struct {
	Engine      string   // one that works here, or NoSandbox
	Network     string   // "auto", "on" or "off"
	Read, Write []string // absolute
}

// apply confines a server, on top of whatever its own sandbox setting grants.
func (c Confinement) apply(s loop.Server) loop.Server {
	if isShell(s) && c.Engine == NoSandbox {
		return s // it keeps its own
	}
	if c.Engine == NoSandbox || len(s.Command) == 0 && !isShell(s) {
		s.Sandbox = nil
		return s
	}
	box := loop.Sandbox{Network: installs(s)}
	if s.Sandbox != nil {
		box = *s.Sandbox
	}
	if box.Engine == "" || box.Engine == "auto" {
		box.Engine = c.Engine
	}
	if c.Network != "auto" {
		box.Network = c.Network == "on"
	}
	box.Read = slices.Concat(box.Read, c.Read)
	box.Write = slices.Concat(box.Write, c.Write)
	s.Sandbox = &box
	return s
}

// forbids says why a server cannot be run within the confinement, or "".
func (c Confinement) forbids(s loop.Server) string {
	if c.Engine != NoSandbox && len(s.Setup) > 0 {
		return "its setup command would run outside the sandbox; run that yourself and remove it, or pass --sandbox none"
	}
	return ""
}

// installs reports whether a server's command downloads it first.
func installs(s loop.Server) bool {
	if len(s.Command) == 0 {
		return false
	}
	program := strings.ToLower(filepath.Base(s.Command[0]))
	switch strings.TrimSuffix(program, filepath.Ext(program)) {
	case "npx", "pnpx", "bunx", "uvx", "pipx":
		return true
	case "npm", "pnpm", "yarn", "uv", "deno":
		return slices.ContainsFunc(s.Command[1:], func(arg string) bool {
			return slices.Contains([]string{"exec", "dlx", "run"}, arg)
		})
	}
	return false
}
