package convert

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

// A List is the servers of an mcpServers file.
type List struct {
	Dir       string // absolute; relative paths start here
	Entries   []Entry
	Variables []Variable
	Warnings  []string
	Notes     []string // on what an experiment loses of the file as a whole
}

// An Entry is one server of a [List].
type Entry struct {
	Name     string // as the file gives it
	Server   loop.Server
	Settings Settings
	Disabled bool
	Problem  string // why it cannot be used
}

// ReadServers reads the JSON that Claude Desktop, Cursor, VS Code and their like keep servers in, or Codex's TOML.
func ReadServers(path string, getenv func(name string) string) (*List, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r := &converter{workspace: workspaceOf(dir), getenv: getenv}
	list, err := r.parseServers(text, filepath.Join(dir, filepath.Base(path)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return list, nil
}

// asJSON gives a settings file as plain JSON.
func asJSON(text, path string) ([]byte, error) {
	data, err := standardize(text)
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case err == nil, strings.TrimSpace(text) == "":
	case ext == ".toml" || tomlServers().MatchString(text):
		return tomlAsJSON(text)
	case ext == ".yaml" || ext == ".yml":
		return nil, errors.New("YAML is not read; give an mcpServers JSON file, or Codex's config.toml")
	}
	return data, err
}

func (r *converter) parseServers(text, path string) (*List, error) {
	data, err := asJSON(text, path)
	if err != nil {
		return nil, err
	}
	members, others := findServers(data)
	if len(members) == 0 {
		return nil, errors.New(`it lists no servers; write {"mcpServers": {"NAME": {"command": "...", "args": []}}}`)
	}
	r.reserve(r.braced(string(data)))
	list := &List{Dir: r.workspace}
	if len(others) > 0 {
		list.Notes = []string{"only the file's servers are carried over, and not " + keyList(others)}
	}
	inMilliseconds := millisecondClients().MatchString(filepath.ToSlash(path))
	sources := make([]serverJSON, len(members))
	problems := make([]error, len(members))
	for i, m := range members {
		problems[i] = decode(m.value, &sources[i])
		r.reserveNamedBy(&sources[i])
	}
	seen := map[string]bool{}
	labels := names{}
	for i, m := range members {
		if seen[m.name] {
			return nil, fmt.Errorf("two servers are named %q; rename one", m.name)
		}
		seen[m.name] = true
		entry := Entry{Name: m.name}
		err := problems[i]
		if err == nil {
			entry.Settings = settingsOf(m.value, &sources[i], inMilliseconds)
			err = r.fill(&entry, labels.of(m.name), &sources[i])
		}
		if err != nil {
			entry.Problem = err.Error()
		}
		if !isEmpty(sources[i].EnvFile) {
			list.Warnings = append(list.Warnings,
				fmt.Sprintf("server %q: envFile is not read; name its variables in env, as ${NAME}", m.name))
		}
		list.Entries = append(list.Entries, entry)
	}
	list.Variables = r.variables
	return list, nil
}

// millisecondClients matches the files of Gemini CLI, Qwen Code, Copilot CLI and opencode.
var millisecondClients = patterns.Lazy(`/\.(gemini|qwen|copilot)/[^/]*$|/opencode\.jsonc?$`)

func (r *converter) fill(entry *Entry, label string, source *serverJSON) error {
	r.notes = nil
	entry.Server = r.server(label, source)
	entry.Settings.Notes = append(entry.Settings.Notes, r.notes...)
	entry.Disabled = source.Disabled || source.Enabled != nil && !*source.Enabled
	if reference().MatchString(entry.Server.Dir) {
		return errors.New("cwd cannot hold this variable; write the folder out")
	}
	return entry.Server.Validate()
}

// findServers looks under the keys that clients use, and else takes the whole to be the servers.
// others are the file's other settings.
func findServers(data []byte) (found []member, others []string) {
	top, _ := membersOf(data)
	for _, m := range top {
		inner, _ := membersOf(m.value)
		switch strings.ToLower(m.name) {
		case "mcpservers", "mcp_servers", "servers", "mcp.servers", "context_servers":
			found = append(found, inner...)
		case "mcp":
			for _, deeper := range inner {
				switch servers, _ := membersOf(deeper.value); {
				case isServer(deeper):
					found = append(found, deeper)
				case deeper.name == "servers":
					found = append(found, servers...)
				case deeper.name != "inputs" && !isEmpty(deeper.value):
					others = append(others, "mcp."+deeper.name)
				}
			}
		case "$schema", "inputs": // an input becomes a secret where it is used
		default:
			if !isEmpty(m.value) {
				others = append(others, m.name)
			}
		}
	}
	if len(found) == 0 && slices.ContainsFunc(top, isServer) {
		return top, nil
	}
	return found, others
}

func isServer(m member) bool {
	var source serverJSON
	return decode(m.value, &source) == nil && (source.program() != "" || source.address() != "")
}

func (r *converter) server(name string, source *serverJSON) loop.Server {
	s := loop.Server{Name: name}
	if command := source.program(); command != "" {
		args := []string{command}
		rest := slices.Concat(source.Command[1:], source.Args)
		// Some clients take a whole line. A path, which may hold spaces, is never split.
		if words := strings.Fields(command); len(rest) == 0 && !strings.ContainsAny(words[0], `/\$`) &&
			!strings.ContainsAny(command, `"'`) {
			args = words
		}
		for _, arg := range rest {
			args = append(args, string(arg))
		}
		s.Command = r.arguments(name, args)
		s.Env = r.table(name, "env", source.env())
		s.Dir = r.text(field{owner: name, place: name + ": cwd"}, "", r.braced(source.Cwd))
	} else if address := source.address(); address != "" {
		s.URL = r.text(field{owner: name, place: name + ": url"}, "", r.braced(address))
		s.Headers = r.table(name, "header", source.headers())
	}
	return s
}

// SecretsOf lists the secrets that a server's connection needs.
func SecretsOf(s loop.Server) []string {
	return SecretNames(slices.Concat(s.Command, []string{s.URL}, slices.Collect(maps.Values(s.Env)),
		slices.Collect(maps.Values(s.Headers)))...)
}

// Secrets looks up what the file spelled out, and anything else in the environment.
func (l *List) Secrets(environment func(name string) (string, bool)) func(name string) (string, bool) {
	literals := map[string]string{}
	for _, variable := range l.Variables {
		literals[variable.Name] = variable.Value
	}
	return func(name string) (string, bool) {
		if value := literals[name]; value != "" {
			return value, true
		}
		return environment(name)
	}
}

// Version changes with those of a server's hidden values that may be settings.
func (l *List) Version(s loop.Server) string {
	var values []string
	needed := SecretsOf(s)
	for _, variable := range l.Variables {
		if variable.Doubtful && slices.Contains(needed, variable.Name) {
			values = append(values, variable.Value)
		}
	}
	return Checksum(values)
}

// Checksum tells that some secrets have changed. At two bytes, it cannot tell what they are.
func Checksum(values []string) string {
	if len(values) == 0 {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	return fmt.Sprintf("%x", sum[:2])
}

// names gives out distinct names that a block can have.
type names map[string]bool

func (taken names) of(text string) string {
	const longest = 60
	name := strings.Trim(strings.Map(func(r rune) rune {
		if r == '-' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, text), "_-")
	if name == "" || !unicode.IsLetter(rune(name[0])) {
		name = "n" + name
	}
	base := name[:min(len(name), longest)]
	name = base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	taken[name] = true
	return name
}

func sortedKeys[T any](table map[string]T) []string { return slices.Sorted(maps.Keys(table)) }
