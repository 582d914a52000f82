package loop

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/loop/internal/workdir"
)

const builtinShell = "shell"

// hasWorkdir reports whether a server works in a folder that checks may look at.
func (s *Server) hasWorkdir() bool { return s.Workdir != "" || s.Builtin != "" }

func (s *Server) validateBuiltin(p *problems) {
	p.oneOf("builtin", s.Builtin, builtinShell)
	if len(s.Command) > 0 || s.URL != "" || len(s.Tools) > 0 {
		p.add("builtin", "a server takes only one of builtin, command, url and tool blocks")
	}
	if len(s.Headers) > 0 {
		p.add("headers", "are sent only to a url; the shell takes env")
	}
	if len(s.Data) > 0 {
		p.add("data", "is read only by tool blocks")
	}
	if s.Isolation == "shared" {
		p.add("isolation", "cannot be shared: each trial has a shell of its own")
	}
}

// privateWorkdir makes the folder of one instance's server: a copy of its workdir, or an empty one.
func (h *Host) privateWorkdir(s Server) (dir string, remove func() error, err error) {
	if s.Workdir == "" {
		return workdir.Empty()
	}
	source := h.path(s.Dir, s.Workdir)
	// A copy leaves out only the secrets and the store at its top.
	if _, err := os.Stat(source); err == nil && s.Builtin != "" && holds(source, filepath.Dir(h.path(s.Dir))) {
		return "", nil, errors.New("its workdir lies above the experiment's folder, so the shell " +
			"could read .env and the store; choose another folder, or move the experiment out of it")
	}
	return workdir.Copy(source)
}
