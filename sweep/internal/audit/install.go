package audit

import (
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/fileio"
)

const installBrief = "Install it as a new user would. With the shell, follow its README's steps for installing and " +
	"starting it, exactly as written and in order; if no README is given below, look in the working folder. " +
	"A server on stdio can be tried by piping JSON-RPC lines to it. If a step fails, report that step and what it " +
	"printed, even if you then find a way round it."

func isShell(s loop.Server) bool { return s.Builtin != "" }

func (a *session) hasShell() bool {
	return a.tester != nil && slices.ContainsFunc(a.tester.Servers, isShell)
}

func installBriefFor(j *job) string {
	if len(j.finding.Tools) > 0 {
		return installBrief + " Then call the tools of the copy that is already running, and report how it all went."
	}
	return installBrief
}

// installsByReadme reports whether the tester has a shell, and something to install with it.
func (a *session) installsByReadme(j *job) bool {
	described := j.Readme != "" || j.Source != ""
	return a.hasShell() && len(j.missing) == 0 && (j.Server == nil || described && j.finding.Outcome != Skipped)
}

// ownServer is one of the tester's servers, as it is for one target. A shell starts in a copy of the target's source.
func (a *session) ownServer(j *job, s loop.Server) loop.Server {
	if isShell(s) && j.Source != "" {
		s.Workdir = fileio.Resolve(a.Dir, j.Source)
	}
	return a.Confinement.apply(s)
}

// shellFiles hashes what the tester's shells start with, so that a mended README is tried again.
func (a *session) shellFiles(d loop.Definition) (hashes []string) {
	for _, s := range d.Servers {
		if isShell(s) && s.Workdir != "" {
			hashes = append(hashes, a.filesOf(loop.Server{Dir: fileio.Resolve(s.Dir, s.Workdir), Watch: []string{"**"}}))
		}
	}
	return hashes
}
