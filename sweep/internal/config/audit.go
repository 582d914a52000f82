package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

type audit struct {
	spec.Audit
	names map[string]bool
}

func (l *loader) decodeAudit(b *block) {
	a := audit{names: map[string]bool{}, Audit: spec.Audit{
		Name: b.label(), Brief: b.get("brief").text(), Contract: b.get("contract").document(),
		Budget: b.get("budget").amount(),
	}}
	if tester := b.get("tester").agent(); tester != nil {
		a.Tester = new(tester.definition.Normalize())
		if a.Contract != nil && !b.failed && a.Tester.Validate() == nil {
			bound := *a.Tester
			bound.OutputSchema = a.Contract
			for _, problem := range fieldErrors(bound.Validate()) {
				b.failAt(b.rangeOf("contract"), "Invalid contract",
					detailOf(&loop.FieldError{Field: "contract", Problem: problem.Problem}))
			}
		}
	}
	for _, server := range b.get("servers").servers() {
		a.names[server.Name] = true
		a.Targets = append(a.Targets, spec.Target{Name: server.Name, Server: &server})
	}
	dataFiles := b.inner("targets", 1)
	for _, targets := range dataFiles {
		if !l.options.SkipSuites {
			a.decodeTargets(targets)
		}
	}
	b.close()
	if len(a.Targets) == 0 && len(dataFiles) == 0 && !b.failed {
		b.fail("Audit without targets",
			`Add servers = [server.NAME], or a block such as targets "targets.csv" { ... }.`)
	}
	l.project.Audits = append(l.project.Audits, a.Audit)
}

// A target is a row of a targets file.
type target struct {
	spec.Target
	server loop.Server
}

func (a *audit) decodeTargets(b *block) {
	t := b.l.openDataFile(b)
	f := &form[target]{}
	b.require("name")
	f.read(t, b, "name", func(x *target, v value) { x.Name = strings.TrimSpace(v.text()) })
	f.read(t, b, "task", func(x *target, v value) { x.Task = v.text() })
	f.read(t, b, "readme", func(x *target, v value) { x.Readme = v.text() })
	f.read(t, b, "source", func(x *target, v value) { x.Source = strings.TrimSpace(v.text()) })
	f.read(t, b, "url", func(x *target, v value) { x.server.URL = strings.TrimSpace(v.connection("")) })
	f.read(t, b, "env", func(x *target, v value) { x.server.Env = v.connectionMap() })
	f.read(t, b, "headers", func(x *target, v value) { x.server.Headers = v.connectionMap() })
	f.read(t, b, "command", func(x *target, v value) { x.server.Command = targetCommand(v.spread()) })
	f.read(t, b, "requires", func(x *target, v value) {
		x.Requires = strings.FieldsFunc(strings.Join(v.spread().texts(), " "), func(r rune) bool {
			return r == ',' ||
				r == ';' || unicode.IsSpace(r)
		})
	})
	b.close()
	for r := range t.rows() {
		if x := f.fill(r); !r.failed {
			a.add(x, b, r.report)
		}
	}
}

func (a *audit) add(x target, b *block, fail func(at hcl.Range, summary, detail string)) {
	switch {
	case x.Name == "":
		fail(b.rangeOf("name"), "Invalid name", "The name is empty. Give each target one.")
	case a.names[x.Name]:
		fail(b.rangeOf("name"), "Duplicate target", fmt.Sprintf("There is already a target %q. Rename one.", x.Name))
	case x.server.Command != nil && x.server.URL != "":
		fail(b.rangeOf("url"), "Invalid url", "A target has a command or a url, not both. Empty one of them.")
	case x.server.Command != nil:
		x.server.Headers = nil
		x.Server = &x.server
	case x.server.URL != "":
		x.server.Env = nil
		x.Server = &x.server
	}
	x.server.Name = serverName(x.Name)
	a.names[x.Name] = true
	a.Targets = append(a.Targets, x.Target)
}

// serverName fits a name such as @scope/package into "server/tool".
func serverName(target string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, target)
}

// targetCommand also takes a line, since a cell is text. An empty one is no command.
func targetCommand(v value) []string {
	if v.isText() {
		words, closed := splitWords(v.raw())
		if !closed {
			v.invalid("The command has a quote that is never closed. Close it, or write a JSON list.")
		}
		items := make([]cty.Value, len(words))
		for i, word := range words {
			items[i] = cty.StringVal(word)
		}
		v.isCell = false
		v.cty = cty.TupleVal(items)
	}
	if v.isList() && !slices.ContainsFunc(v.items(), func(item value) bool {
		return !item.isText() ||
			item.raw() != ""
	}) {
		return nil
	}
	return v.connectionArguments()
}

// splitWords splits at spaces outside quotes. Nothing else is special, so Windows paths survive.
func splitWords(line string) (words []string, closed bool) {
	var word strings.Builder
	open := rune(0)
	started := false
	for _, r := range line + " " {
		switch {
		case open != 0 && r == open:
			open = 0
		case open == 0 && (r == '"' || r == '\''):
			open = r
			started = true
		case open == 0 && unicode.IsSpace(r):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteRune(r)
			started = true
		}
	}
	return words, open == 0
}
