// Package config evaluates experiment files into plain data, and reports
// every mistake in them at once.
package config

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

// Options are what a project is loaded with besides its files.
type Options struct {
	Vars    map[string]string // from --var; they beat SWEEP_VAR_NAME
	Environ []string          // as from os.Environ; nothing else of the environment is read
	// SkipSuites leaves each experiment's Questions empty, and reads no dataset.
	SkipSuites bool
}

// The kinds of top-level block that have a name.
var namedKinds = []string{"variable", "model", "server", "agent", "suite", "experiment", "audit"}

// A loader holds what is known so far. It carries on past mistakes: whatever
// depends on a faulty value fails too, but silently.
type loader struct {
	options Options
	project *spec.Project
	report  report
	secrets *secrets
	scope   scope
	totals  totals
	prices  *price.Table        // the user's own, or nil
	blocks  map[string][]*block // top-level, by kind, in source order
	// hasUnreadSiblings says that one file was named, of a folder that holds more.
	hasUnreadSiblings bool

	models  map[string]*model
	servers map[string]*server
	agents  map[string]*agent

	attachments map[string]loop.Attachment // by the path as it is written
}

// Load reads an experiment file, or all those of a folder. Mistakes in them come back as an [*Error].
func Load(path string, options Options) (*spec.Project, error) {
	files, err := Files(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(files[0]))
	if err != nil {
		return nil, err
	}
	l := &loader{
		options: options,
		project: &spec.Project{Dir: dir, Files: map[string]string{}},
		secrets: newSecrets(options.Environ),
		blocks:  map[string][]*block{},
		models:  map[string]*model{}, servers: map[string]*server{}, agents: map[string]*agent{},
	}
	siblings, _ := Files(dir) // they only improve a message
	l.hasUnreadSiblings = len(siblings) > len(files)
	var bodies []*hclsyntax.Body
	for _, file := range files {
		name := filepath.Base(file)
		text, err := l.readText(name, maxSourceBytes)
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, l.report.parse(name, text))
	}
	// A file that does not parse hides declarations, so nothing else can be judged.
	if !l.report.failed() {
		l.evaluate(bodies)
	}
	if l.report.failed() {
		return nil, l.report.error(l.secrets)
	}
	l.project.Secret = l.secrets.lookup
	return l.project, nil
}

func (l *loader) evaluate(bodies []*hclsyntax.Body) {
	l.readDotEnv()
	l.readPrices()
	for _, body := range bodies {
		l.declare(body)
	}
	l.openScope()
	l.each("model", l.decodeModel)
	l.each("server", l.decodeServer)
	l.each("agent", l.decodeAgent)
	l.project.Vars = l.publicVars()
	var experiments []*experiment
	for _, b := range l.blocks["experiment"] {
		experiments = append(experiments, l.decodeExperiment(b))
		if l.totals.variants.sum > maxVariants {
			return
		}
	}
	l.each("audit", l.decodeAudit)
	l.checkAgents()
	if !l.options.SkipSuites {
		l.each("suite", func(b *block) { l.decodeSuite(b, experiments) })
	}
	for _, e := range experiments {
		l.project.Experiments = append(l.project.Experiments, e.Experiment)
	}
}

func (l *loader) each(kind string, decode func(*block)) {
	for _, b := range l.blocks[kind] {
		decode(b)
	}
}

// declare notes a file's top-level blocks, so that they can be used in any order.
func (l *loader) declare(body *hclsyntax.Body) {
	l.instrument(body)
	for _, attribute := range body.Attributes {
		l.report.add(attribute.NameRange, "Setting outside a block",
			"Move it into the block that it belongs to, or into locals { }.")
	}
	for _, syntax := range body.Blocks {
		kinds := append([]string{"locals"}, namedKinds...)
		if !slices.Contains(kinds, syntax.Type) {
			l.report.add(syntax.TypeRange, "Unknown block", suggest(syntax.Type, kinds))
			// Blocks of the kind that was meant are still there for others to refer to.
			if kind := loop.Nearest(syntax.Type, kinds); kind == "locals" || kind != "" && len(syntax.Labels) == 1 {
				syntax.Type = kind
			} else {
				continue
			}
		}
		b := l.newBlock(syntax, nil)
		if syntax.Type == "locals" {
			b.checkLabels(0)
		} else if !b.checkLabels(1) || !l.checkName(b) {
			continue
		}
		l.blocks[syntax.Type] = append(l.blocks[syntax.Type], b)
	}
}

func (l *loader) checkName(b *block) bool {
	name := b.label()
	if !hclsyntax.ValidIdentifier(name) || len(name) > maxNameBytes {
		b.fail("Invalid name", fmt.Sprintf("A name starts with a letter, and has at most %d letters, digits, _ and -.",
			maxNameBytes))
		return false
	}
	key := b.syntax.Type + "." + name
	if first, taken := l.scope.declared[key]; taken {
		b.fail("Duplicate "+b.syntax.Type, fmt.Sprintf("%q is already declared at %s. Rename or remove one.", name,
			place(first)))
		return false
	}
	if l.scope.declared == nil {
		l.scope.declared = map[string]hcl.Range{}
	}
	l.scope.declared[key] = b.syntax.TypeRange
	return true
}

func (l *loader) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.project.Warnings, warning) {
		l.project.Warnings = append(l.project.Warnings, warning)
	}
}
