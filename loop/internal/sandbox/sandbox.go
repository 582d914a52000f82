// Package sandbox writes the command lines that confine a server to a scratch
// home, the variables and paths that it was given, and the read-only system.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/process"
)

// The engines.
const (
	Auto       = "auto"
	Bubblewrap = "bubblewrap"
	Docker     = "docker"
	Podman     = "podman"
)

// Home is the scratch home, as the server sees it.
const Home = "/home/sandbox"

// A Spec is a command and what it may see. Paths are absolute.
type Spec struct {
	Engine  string // "" is Auto
	Image   string // for Docker and Podman
	Network bool
	Read    []string
	Write   []string

	Command []string
	Dir     string // empty inside the sandbox, unless Read or Write covers it
	Env     map[string]string

	// Kept, if set, is a folder in which the home and /tmp last from one launch to the next.
	Kept string
	// Toolchains are programs whose installations bubblewrap shows too, if they are on the PATH.
	Toolchains []string
}

// A Launch is what to run in place of a Spec's command.
type Launch struct {
	Run process.Spec
	// Remove, if it has Args, is run afterwards: killing a container engine's
	// client leaves the container running.
	Remove process.Spec
}

// removeTimeout bounds the removal of a container.
const removeTimeout = 10 * time.Second

// CleanUp runs Remove, if there is any.
func (l Launch) CleanUp() {
	if len(l.Remove.Args) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
		defer cancel()
		_, _ = process.Run(ctx, l.Remove) // fails when the container has removed itself
	}
}

// Wrap returns the command line that runs spec in its sandbox.
func Wrap(spec Spec) (Launch, error) {
	if len(spec.Command) == 0 {
		return Launch{}, errors.New("the command is empty; name a program")
	}
	for _, path := range slices.Concat(spec.Read, spec.Write) {
		if _, err := os.Stat(path); err != nil {
			return Launch{}, fmt.Errorf("a path given to the sandbox: %w; create it, or remove it from read and write", err)
		}
	}
	if spec.Kept != "" {
		if err := prepareKept(spec); err != nil {
			return Launch{}, err
		}
	}
	engine, err := Detect(spec.Engine)
	if err != nil {
		return Launch{}, err
	}
	if spec.Dir == "" {
		spec.Dir = Home
	}
	if engine == Bubblewrap {
		return bubblewrap(spec)
	}
	return container(engine, spec)
}

// Detect returns the engine that a setting means on this machine, or why it
// cannot be used. Auto, or "", is the first of bubblewrap, Docker and Podman
// that is here.
func Detect(engine string) (string, error) {
	switch engine {
	case Bubblewrap:
		return engine, probeBubblewrap()
	case Docker, Podman:
		_, err := process.LookPath(engine, "", process.Environment(nil))
		return engine, err
	case Auto, "":
		var reasons []error
		for _, candidate := range []string{Bubblewrap, Docker, Podman} {
			_, err := Detect(candidate)
			if err == nil {
				return candidate, nil
			}
			reasons = append(reasons, err)
		}
		return "", fmt.Errorf("no sandbox works here; install bubblewrap, Docker or Podman:\n%w", errors.Join(reasons...))
	}
	return "", fmt.Errorf("unknown sandbox engine %q; use auto, bubblewrap, docker or podman", engine)
}

// workingBubblewraps holds the paths of those that have passed the probe.
var workingBubblewraps sync.Map

// probeBubblewrap runs it, since many systems install it but forbid the namespaces that it needs.
func probeBubblewrap() error {
	if runtime.GOOS != "linux" {
		return errors.New("bubblewrap runs on Linux only; use docker or podman")
	}
	path, err := process.LookPath("bwrap", "", process.Environment(nil))
	if err != nil {
		return err
	}
	if _, works := workingBubblewraps.Load(path); works {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	output, err := process.Run(ctx, process.Spec{Args: slices.Concat([]string{path}, confinement(), []string{"--", path, "--version"})})
	if err != nil {
		return fmt.Errorf("trying bubblewrap: %w", err)
	}
	if output.ExitCode != 0 {
		return fmt.Errorf("bubblewrap cannot make a sandbox here (%s); allow user namespaces, or use docker or podman", output.StderrTail)
	}
	workingBubblewraps.Store(path, true)
	return nil
}

var (
	localeVariables = []string{"LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ"}
	// networkVariables lead package managers to the user's proxy and mirrors.
	networkVariables = strings.Fields(`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NPM_CONFIG_REGISTRY
		PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX UV_NATIVE_TLS`)
)

// variables returns the server's environment: its own, over those of ours that are named.
// Addresses that hold a password stay outside.
func variables(spec Spec, inherited []string) map[string]string {
	inherited = slices.Concat(inherited, localeVariables)
	if spec.Network {
		inherited = append(inherited, networkVariables...)
	}
	values := map[string]string{"HOME": Home, "TMPDIR": "/tmp"}
	for _, pair := range process.Environment(nil) {
		name, value, _ := strings.Cut(pair, "=")
		upper := strings.ToUpper(name)
		hasPassword := slices.Contains(networkVariables, upper) && strings.Contains(value, "@")
		if slices.Contains(inherited, upper) && !hasPassword {
			values[name] = value
		}
	}
	maps.Copy(values, spec.Env)
	return values
}

// steersEngine reports whether a variable would act on the engine's own
// process, outside the sandbox. Such variables go on the command line; the rest
// go through the environment, where other users cannot read them.
func steersEngine(name string) bool {
	if slices.Contains([]string{"PATH", "HOME", "TMPDIR", "GCONV_PATH", "LOCPATH"}, name) {
		return true
	}
	return slices.ContainsFunc([]string{"LD_", "DYLD_", "XDG_", "DOCKER_", "CONTAINER", "PODMAN_"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// A mount is a path of ours, seen at the same place inside.
type mount struct {
	path     string
	writable bool
}

// givenMounts orders parents before children, so that the more exact grant holds.
func givenMounts(spec Spec) []mount {
	writable := map[string]bool{}
	for _, path := range spec.Read {
		writable[filepath.Clean(path)] = false
	}
	for _, path := range spec.Write {
		writable[filepath.Clean(path)] = true
	}
	var mounts []mount
	for _, path := range slices.Sorted(maps.Keys(writable)) {
		mounts = append(mounts, mount{path, writable[path]})
	}
	return mounts
}

// covered reports whether path is one of roots, or inside one.
func covered(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		relative, err := filepath.Rel(root, path)
		return err == nil && filepath.IsLocal(relative)
	})
}
