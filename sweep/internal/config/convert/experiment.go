package convert

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
)

// An Experiment is the files that another program's settings convert to.
type Experiment struct {
	Files    map[string][]byte // by slash-separated name
	Secrets  []string          // the variables that must be set
	Warnings []string
	// IsEmpty is set if every question had to be left out, so that the files do not load as they are.
	IsEmpty bool
}

// ToExperiment converts a promptfoo configuration, an mcpServers file or a MAVERIK config folder,
// for writing into dir.
func ToExperiment(path, dir string, getenv func(name string) string) (*Experiment, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; give a promptfoo configuration, an mcpServers JSON file, "+
			"Codex's config.toml or a MAVERIK config folder", path)
	case err != nil:
		return nil, err
	}
	if file := promptfooFile(path, info.IsDir()); file != "" {
		return fromPromptfoo(file, dir, getenv)
	}
	if info.IsDir() {
		return fromMaverik(path, getenv)
	}
	list, err := ReadServers(path, getenv)
	if err != nil {
		return nil, err
	}
	return list.toExperiment(dir)
}

func (e *Experiment) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

// finish adds the experiment file, and a list of the secrets that it refers to.
func (e *Experiment) finish(d *document, variables []Variable) *Experiment {
	e.Files["sweep.hcl"] = d.bytes()
	var example strings.Builder
	for _, variable := range variables {
		if strings.Contains(d.String(), "secret("+quote(variable.Name)+")") {
			e.Secrets = append(e.Secrets, variable.Name)
			fmt.Fprintf(&example, "\n# From %s\n%s=\n", strconv.Quote(variable.Place), variable.Name)
		}
	}
	if example.Len() > 0 {
		e.Files[".env.example"] = []byte("# Copy this file to .env and fill it in, or export these variables.\n" +
			example.String())
	}
	return e
}

const starterModel = `# What does each server add to the bill? As it stands, this runs without a key.
# To learn what each is worth, put in a real model and your own questions:
#
#   model "main" {
#     provider = "anthropic" # the key comes from ANTHROPIC_API_KEY
#     id       = "claude-haiku-4-5"
#   }

model "main" {
provider = "simulated"
price = { input = 1, output = 5 }

simulation {
fallback = "Ready."
}
}`

const starterSuite = `
suite "starter" {
question "ready" {
prompt = "Reply with the word ready."
check "contains" { value = "ready" }
}
}`

func (l *List) toExperiment(dir string) (*Experiment, error) {
	e := &Experiment{Files: map[string][]byte{}, Warnings: slices.Concat(l.Warnings, l.Notes)}
	d := &document{}
	d.line("%s", starterModel)
	var attached []string
	var policy toolPolicy
	for _, entry := range l.Entries {
		if entry.Problem != "" {
			e.warn("server %q is left out: %s", entry.Name, entry.Problem)
			continue
		}
		entry.Server.Workdir = l.workdir(entry.Server, dir)
		entry.Server.Timeout = loop.Duration(entry.Settings.Timeout)
		d.server(entry.Server)
		for _, note := range entry.Settings.Notes {
			e.warn("server %q: %s", entry.Name, note)
		}
		switch {
		case !entry.Disabled:
			attached = append(attached, entry.Server.Name)
			policy.add(entry.Server.Name, entry.Settings)
		case entry.Settings.Allow != nil || len(entry.Settings.Deny) > 0:
			e.warn("server %q is disabled, so it is declared but not attached, and its lists of tools are left out",
				entry.Name)
		default:
			e.warn("server %q is disabled, so it is declared but not attached", entry.Name)
		}
	}
	if len(attached) == 0 {
		return nil, errors.New("no server of the list can be used:\n" + strings.Join(e.Warnings, "\n"))
	}
	d.line("\nagent \"assistant\" {\nmodel = model.main\nservers = %s", references("server", attached))
	policy.write(d)
	d.close()
	d.line("%s", starterSuite)
	d.line("\nexperiment \"servers\" {\nagent = agent.assistant\nsuite = suite.starter\n\nmatrix {\nservers = {")
	labels := names{}
	d.set(labels.of("none"), "[]")
	all := labels.of("all")
	for _, name := range attached {
		d.set(quote(labels.of(name)), references("server", []string{name}))
	}
	if len(attached) > 1 {
		d.set(all, references("server", attached))
	}
	d.line("}\n}\n}")
	return e.finish(d, l.Variables), nil
}

// A toolPolicy gathers the servers' lists of tools as an agent's globs.
type toolPolicy struct {
	allow, deny []string
	restricts   bool // some server allows only part of its tools
}

func (p *toolPolicy) add(server string, s Settings) {
	literal := strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)
	if s.Allow == nil {
		p.allow = append(p.allow, server+"/*")
	} else {
		p.restricts = true
	}
	for _, tool := range s.Allow {
		p.allow = append(p.allow, server+"/"+literal.Replace(tool))
	}
	for _, tool := range s.Deny {
		p.deny = append(p.deny, server+"/"+literal.Replace(tool))
	}
}

func (p *toolPolicy) write(d *document) {
	if p.restricts {
		d.set("allow_tools", listOf(p.allow, quote))
	}
	if len(p.deny) > 0 {
		d.set("deny_tools", listOf(p.deny, quote))
	}
}

// workdir keeps a server where its relative paths still lead to the same files.
func (l *List) workdir(s loop.Server, experimentDir string) string {
	namesFile := func(arg string) bool {
		_, err := os.Stat(filepath.Join(l.Dir, arg))
		return err == nil && arg != "" && !filepath.IsAbs(arg)
	}
	if filepath.IsAbs(s.Dir) || s.Dir == "" && !slices.ContainsFunc(s.Command, namesFile) {
		return s.Dir
	}
	dir := filepath.Join(l.Dir, s.Dir)
	if from, err := filepath.Abs(experimentDir); err == nil {
		if relative, err := filepath.Rel(from, dir); err == nil {
			dir = relative
		}
	}
	if dir == "." {
		return ""
	}
	return filepath.ToSlash(dir)
}
