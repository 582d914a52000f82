package convert

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop"
)

// A List is the servers of an mcpServers file.
type List struct {
	Dir       string // absolute; relative paths start here
	Entries   []Entry
	Variables []Variable
	Warnings  []string
}

// An Entry is one server of a [List].
type Entry struct {
	Name     string // as the file gives it
	Server   loop.Server
	Disabled bool
	Problem  string // why it cannot be used
}

type serverJSON struct {
	Command   scalar
	Args      []scalar
	Env       map[string]*scalar
	EnvFile   string
	Cwd       string
	URL       string
	ServerURL string
	HTTPURL   string
	Headers   map[string]*scalar
	Disabled  bool
	Enabled   *bool
}

// ReadServers reads the JSON that Claude Desktop, Cursor, VS Code and their like keep servers in.
func ReadServers(path string, getenv func(name string) string) (*List, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	list, err := parseServers(text, workspaceOf(dir), getenv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return list, nil
}

func parseServers(text, workspace string, getenv func(string) string) (*List, error) {
	data, err := standardize(text)
	if err != nil {
		return nil, err
	}
	members := findServers(data)
	if len(members) == 0 {
		return nil, errors.New(`it lists no servers; write {"mcpServers": {"NAME": {"command": "...", "args": []}}}`)
	}
	r := &reading{workspace: workspace, getenv: getenv}
	r.reserve(string(data))
	list, seen, labels := &List{Dir: workspace}, map[string]bool{}, names{}
	for _, m := range members {
		if seen[m.name] {
			return nil, fmt.Errorf("two servers are named %q; rename one", m.name)
		}
		seen[m.name] = true
		var source serverJSON
		entry := Entry{Name: m.name}
		err := decode(m.value, &source)
		if err == nil {
			entry.Server = r.server(labels.of(m.name), source)
			entry.Disabled = source.Disabled || source.Enabled != nil && !*source.Enabled
			if err = entry.Server.Validate(); reference().MatchString(entry.Server.Dir) {
				err = errors.New("cwd cannot hold this variable; write the folder out")
			}
		}
		if err != nil {
			entry.Problem = err.Error()
		}
		if source.EnvFile != "" {
			list.Warnings = append(list.Warnings, fmt.Sprintf("server %q: envFile is not read; name its variables in env, as ${NAME}", m.name))
		}
		list.Entries = append(list.Entries, entry)
	}
	list.Variables = r.variables
	return list, nil
}

// findServers looks under the keys that clients use, and else takes the whole to be the servers.
func findServers(data []byte) []member {
	top, _ := membersOf(data)
	var found []member
	for _, m := range top {
		inner, _ := membersOf(m.value)
		switch strings.ToLower(m.name) {
		case "mcpservers", "mcp_servers", "servers", "mcp.servers", "context_servers":
			found = append(found, inner...)
		case "mcp":
			for _, deeper := range inner {
				if servers, _ := membersOf(deeper.value); deeper.name == "servers" {
					found = append(found, servers...)
				}
			}
		}
	}
	if len(found) == 0 && slices.ContainsFunc(top, isServer) {
		return top
	}
	return found
}

func isServer(m member) bool {
	var source serverJSON
	return decode(m.value, &source) == nil && (source.Command != "" || source.URL != "")
}

func (r *reading) server(name string, source serverJSON) loop.Server {
	s := loop.Server{Name: name}
	if command := strings.TrimSpace(string(source.Command)); command != "" {
		args := []string{command}
		// Some clients take a whole line. A path, which may hold spaces, is never split.
		if words := strings.Fields(command); len(source.Args) == 0 && !strings.ContainsAny(words[0], `/\$`) && !strings.ContainsAny(command, `"'`) {
			args = words
		}
		for _, arg := range source.Args {
			args = append(args, string(arg))
		}
		s.Command, s.Env = r.arguments(name, args), r.table(name, "env", source.Env)
		s.Dir = r.text(field{owner: name, place: name + ": cwd"}, "", source.Cwd)
	} else if address := strings.TrimSpace(cmp.Or(source.URL, source.ServerURL, source.HTTPURL)); address != "" {
		s.URL, s.Headers = r.text(field{owner: name, place: name + ": url"}, "", address), r.table(name, "header", source.Headers)
	}
	return s
}

// SecretsOf lists the secrets that a server's connection needs.
func SecretsOf(s loop.Server) []string {
	return SecretNames(slices.Concat(s.Command, []string{s.URL}, slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers)))...)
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
