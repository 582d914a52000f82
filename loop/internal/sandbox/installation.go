package sandbox

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/process"
)

var (
	// prefixMarks tell a toolchain's prefix from any other folder that has a bin.
	prefixMarks = []string{"pyvenv.cfg", "conda-meta", "lib/node_modules", "lib/python3*", "libexec/pyenv"}
	// prefixParts are the parts of a prefix that hold programs, not settings or data.
	prefixParts = strings.Fields(`bin lib lib64 libexec include pyvenv.cfg ssl/cacert.pem ssl/cert.pem ssl/openssl.cnf
		shims versions version plugins pyenv.d`)
	interpreterName = regexp.MustCompile(`^(node|python[0-9.]*|sh|bash|ruby|perl|bun)$`)
	scriptName      = regexp.MustCompile(`\.([cm]?[jt]s|py|sh|rb|pl)$`)
)

// An installation is what a command needs beyond the system in order to start.
type installation struct {
	env []string
	dir string

	paths []string
	links map[string]string // symbolic links on the way to a program, with their targets
	seen  []string
}

// addCommand adds a program and, for an interpreter, the script that it is to run.
func (in *installation) addCommand(program string, args []string) {
	in.addProgram(program)
	name := filepath.Base(program)
	if name == "uvx" {
		in.addNamed("uv")
	}
	if name == "uvx" || name == "uv" {
		in.addNamed("python3")
	}
	first := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if first < 0 || !interpreterName.MatchString(name) {
		return
	}
	script := args[first]
	if !filepath.IsAbs(script) {
		script = filepath.Join(in.dir, script)
	}
	// Naming some other file as an argument does not grant it.
	if info, err := os.Stat(script); err == nil && info.Mode().IsRegular() && (scriptName.MatchString(script) || interpreters(firstLine(script)) != nil) {
		in.addProgram(script)
	}
}

func (in *installation) addNamed(name string) {
	if path, err := process.LookPath(name, in.dir, in.env); err == nil {
		in.addProgram(path)
	}
}

// addProgram follows links and #! lines, adding the installation at each step.
func (in *installation) addProgram(path string) {
	if slices.Contains(in.seen, path) {
		return
	}
	in.seen = append(in.seen, path)
	in.paths = append(in.paths, surroundings(path)...)
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		if _, err := os.Lstat(target); err != nil { // the link's folder is itself behind a link
			target, _ = filepath.EvalSymlinks(path)
		}
		in.links[path] = target
		in.addProgram(target)
		return
	}
	if filepath.IsAbs(path) {
		in.paths = append(in.paths, path)
	}
	for _, name := range interpreters(firstLine(path)) {
		in.addNamed(name)
	}
}

// surroundings returns the folders that were installed with a program.
func surroundings(program string) []string {
	var paths []string
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		paths = append(paths, before+"/node_modules")
	}
	folder := filepath.Dir(program)
	prefix := filepath.Dir(folder)
	if name := filepath.Base(folder); name != "bin" && name != "shims" {
		return paths
	}
	marked := slices.ContainsFunc(prefixMarks, func(mark string) bool {
		matches, _ := filepath.Glob(filepath.Join(prefix, mark))
		return len(matches) > 0
	})
	if marked {
		for _, part := range prefixParts {
			paths = append(paths, filepath.Join(prefix, part))
		}
	}
	return paths
}

func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 512)).ReadString('\n')
	return line
}

// interpreters returns the programs that a #! line runs.
func interpreters(line string) []string {
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 {
		return nil
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}
