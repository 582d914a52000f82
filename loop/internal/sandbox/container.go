package sandbox

import (
	"crypto/rand"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/process"
)

// defaultImages hold the launchers that most servers are started with.
var defaultImages = map[string]string{
	"node": "node:22-slim", "npx": "node:22-slim", "npm": "node:22-slim",
	"python": "python:3.13-slim", "python3": "python:3.13-slim",
	"uv": "astral/uv:python3.13-bookworm-slim", "uvx": "astral/uv:python3.13-bookworm-slim",
}

func container(engine string, spec Spec) (Launch, error) {
	image := spec.Image
	if image == "" {
		image = defaultImages[spec.Command[0]]
	}
	if image == "" || strings.HasPrefix(image, "-") {
		return Launch{}, fmt.Errorf("%s needs an image that holds %q; set the sandbox's image", engine, spec.Command[0])
	}
	name := "sweep-" + strings.ToLower(rand.Text())
	args := slices.Concat([]string{engine, "run", "--name", name}, containerConfinement(engine, spec))
	for _, given := range givenMounts(spec) {
		args = append(args, "--mount", bindOption(given, containerPath(given.path)))
	}
	passed := map[string]string{}
	values := variables(spec, nil)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if steersEngine(key) {
			args = append(args, "--env", key+"="+values[key])
		} else {
			args = append(args, "--env", key)
			passed[key] = values[key]
		}
	}
	dir := Home
	if covered(spec.Dir, slices.Concat(spec.Read, spec.Write)) {
		dir = containerPath(spec.Dir)
	}
	args = slices.Concat(args, []string{"--workdir", dir, "--entrypoint", spec.Command[0], image}, spec.Command[1:])
	return Launch{
		Run:    process.Spec{Args: args, Env: process.Environment(passed)},
		Remove: process.Spec{Args: []string{engine, "rm", "--force", name}},
	}, nil
}

func containerConfinement(engine string, spec Spec) []string {
	args := []string{
		"--rm", "--interactive", "--init", "--read-only",
		"--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--pids-limit", "1024",
	}
	for _, place := range scratchPlaces {
		if spec.Kept != "" {
			args = append(args, "--mount", bindOption(mount{keptFolder(spec, place), true}, place))
		} else {
			// Package managers run what they install in the home, and a tmpfs is noexec by default.
			args = append(args, "--tmpfs", place+":rw,exec,mode=1777")
		}
	}
	if !spec.Network {
		args = append(args, "--network", "none")
	}
	// Files that the server writes should be the user's.
	switch uid := os.Getuid(); {
	case engine == Podman && uid > 0:
		args = append(args, "--userns", "keep-id")
	case engine == Docker && uid >= 0:
		args = append(args, "--user", fmt.Sprintf("%d:%d", uid, os.Getgid()))
	}
	return args
}

// bindOption writes a --mount value, which both engines read as a CSV record.
func bindOption(given mount, target string) string {
	fields := []string{"type=bind", "source=" + given.path, "target=" + target}
	if !given.writable {
		fields = append(fields, "readonly")
	}
	var record strings.Builder
	_ = csv.NewWriter(&record).WriteAll([][]string{fields}) // a Builder cannot fail
	return strings.TrimSuffix(record.String(), "\n")
}

// containerPath drops the drive of a Windows path.
func containerPath(path string) string {
	return filepath.ToSlash(strings.TrimPrefix(path, filepath.VolumeName(path)))
}
