package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/convert"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
)

const defaultName = "audit"

// A Source is the targets of an audit, and what its files say of the tester.
type Source struct {
	Name     string
	Dir      string // absolute
	Warnings []string

	targets  []target
	models   []loop.Model
	tester   *loop.Definition // nil for the simulated one
	brief    string
	contract json.RawMessage
	budget   *float64
	secret   func(name string) (string, bool)
}

type target struct {
	spec.Target
	disabled bool
	problem  string // with its entry
}

// LoadOptions say how to read a [Source].
type LoadOptions struct {
	Config config.Options
	Getenv func(name string) string
	Audit  string // which audit block
	Agent  string // the tester, in place of the block's
	// With names experiment files that give a JSON list its tester, prices and .env.
	With string
}

// Load reads experiment files, or an mcpServers JSON file.
func Load(path string, options LoadOptions) (*Source, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !strings.EqualFold(filepath.Ext(path), ".hcl") {
		return loadList(path, options)
	} else if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; give an mcpServers JSON file, a .hcl file or a folder of them", path)
	}
	if options.With != "" {
		return nil, errors.New("--with goes with a JSON list; experiment files name their own tester")
	}
	s, err := loadProject(path, options)
	if err == nil && len(s.targets) == 0 {
		err = fmt.Errorf("%s has nothing to audit; add a server block, or an audit block with targets", path)
	}
	return s, err
}

func loadProject(path string, options LoadOptions) (*Source, error) {
	project, err := config.Load(path, options.Config)
	if err != nil {
		return nil, err
	}
	block, err := chooseAudit(project, options.Audit)
	if err != nil {
		return nil, err
	}
	s := &Source{
		Name: block.Name, Dir: project.Dir, Warnings: project.Warnings, models: project.Models, secret: project.Secret,
		tester: block.Tester, brief: block.Brief, contract: block.Contract, budget: block.Budget,
	}
	for _, t := range block.Targets {
		s.targets = append(s.targets, target{Target: t})
	}
	if options.Agent == "" {
		return s, nil
	}
	var known []string
	for _, agent := range project.Agents {
		known = append(known, agent.Name)
		if agent.Name == options.Agent {
			s.tester = &agent.Definition
			return s, nil
		}
	}
	return nil, format.NoSuch("agent", options.Agent, known)
}

func chooseAudit(project *spec.Project, name string) (spec.Audit, error) {
	var known []string
	for _, block := range project.Audits {
		known = append(known, block.Name)
		if block.Name == name || name == "" && len(project.Audits) == 1 {
			return block, nil
		}
	}
	if name != "" {
		return spec.Audit{}, format.NoSuch("audit", name, known)
	}
	if len(known) > 0 {
		return spec.Audit{}, fmt.Errorf("there are several audits; choose one with --experiment: %s", strings.Join(known, ", "))
	}
	all := spec.Audit{Name: defaultName}
	for _, server := range project.Servers {
		all.Targets = append(all.Targets, spec.Target{Name: server.Name, Server: &server})
	}
	return all, nil
}

func loadList(path string, options LoadOptions) (*Source, error) {
	s := &Source{Name: defaultName, secret: func(name string) (string, bool) { return options.Getenv(name), true }}
	if options.With != "" {
		var err error
		if s, err = loadProject(options.With, options); err != nil {
			return nil, err
		}
		s.anchorTester()
	} else if options.Agent != "" {
		return nil, errors.New("a JSON list has no agents; name the experiment files that hold this one with --with")
	}
	list, err := convert.ReadServers(path, func(name string) string { value, _ := s.secret(name); return value })
	if err != nil {
		return nil, err
	}
	s.Dir = list.Dir
	s.secret = list.Secrets(s.secret)
	s.targets = nil
	s.Warnings = append(s.Warnings, list.Warnings...)
	for _, entry := range list.Entries {
		entry.Server.Version = list.Version(entry.Server)
		s.targets = append(s.targets,
			target{spec.Target{Name: entry.Name, Server: &entry.Server}, entry.Disabled, entry.Problem})
	}
	return s, nil
}

// anchorTester keeps the tester's own servers where their files are, since the list lies elsewhere.
func (s *Source) anchorTester() {
	if s.tester == nil {
		return
	}
	s.tester.Servers = slices.Clone(s.tester.Servers)
	for i := range s.tester.Servers {
		s.tester.Servers[i].Dir = filepath.Join(s.Dir, cmp.Or(s.tester.Servers[i].Dir, "."))
	}
}

// HasPrograms reports whether the audit would start any process.
func (s *Source) HasPrograms(withTester bool) bool {
	isProgram := func(server loop.Server) bool { return len(server.Command)+len(server.Setup) > 0 || isShell(server) }
	return slices.ContainsFunc(s.targets, func(t target) bool { return t.Server != nil && isProgram(*t.Server) }) ||
		withTester && s.tester != nil && slices.ContainsFunc(s.tester.Servers, isProgram)
}
