package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
)

// diff is a patch that gives the agent block of one of the experiment's variants the wording of a definition.
// A text that is the whole of a file is changed there.
func (e *experiment) diff(variant int, after *loop.Definition) string {
	v := &e.Variants[variant]
	owner := e.agent
	for i, a := range e.axes {
		owner = cmp.Or(e.agentOf[[2]string{a.Name, v.Labels[i]}], owner)
	}
	before := owner.definition.Normalize()
	p := &patch{b: owner.b}
	if after.System != before.System {
		p.setText("system", after.System)
	}
	if !slices.Equal(after.Instructions, before.Instructions) {
		p.set("instructions", listLiteral(after.Instructions))
	}
	if after.QuestionTemplate != before.QuestionTemplate {
		p.setText("question_template", cmp.Or(after.QuestionTemplate, "{{prompt}}"))
	}
	if !maps.Equal(after.ToolDescriptions, before.ToolDescriptions) {
		entries := "{\n"
		for _, key := range slices.Sorted(maps.Keys(after.ToolDescriptions)) {
			entries += "    " + stringLiteral(key) + " = " + stringLiteral(after.ToolDescriptions[key]) + "\n"
		}
		p.set("tool_descriptions", entries+"  }")
	}
	return p.finish()
}

// A patch gathers changes to one block, and to the files that it reads.
type patch struct {
	b     *block
	edits []udiff.Edit
	added string // new attributes
	diffs string
}

func (p *patch) setText(name, text string) {
	if file := p.fileOf(name); file != "" {
		p.diffs += p.b.l.diffFile(file, text)
		return
	}
	p.set(name, textLiteral(text))
}

// fileOf names the file within the folder that an attribute reads, if it does nothing else.
func (p *patch) fileOf(name string) string {
	attribute := p.b.syntax.Body.Attributes[name]
	if attribute == nil {
		return ""
	}
	at := attribute.Expr.Range()
	// The loaded expression is metered, so it is parsed again.
	expr, _ := hclsyntax.ParseExpression([]byte(p.b.l.source(at)), at.Filename, at.Start)
	call, ok := expr.(*hclsyntax.FunctionCallExpr)
	if !ok || call.Name != "file" || len(call.Args) != 1 {
		return ""
	}
	path, problems := call.Args[0].Value(nil)
	if problems.HasErrors() || path.Type() != cty.String {
		return ""
	}
	relative, err := filepath.Rel(p.b.l.project.Dir, p.b.l.locate(path.AsString()))
	if err != nil || !filepath.IsLocal(relative) {
		return ""
	}
	return filepath.ToSlash(relative)
}

func (p *patch) set(name, literal string) {
	attribute := p.b.syntax.Body.Attributes[name]
	if attribute == nil {
		p.added += "  " + name + " = " + literal + "\n"
		return
	}
	at := attribute.Expr.Range()
	p.edits = append(p.edits, udiff.Edit{Start: at.Start.Byte, End: at.End.Byte, New: literal})
}

func (p *patch) finish() string {
	opening := p.b.syntax.OpenBraceRange
	closing := p.b.syntax.CloseBraceRange
	source := p.b.l.report.sources[opening.Filename]
	insert := func(at int, text string) { p.edits = append(p.edits, udiff.Edit{Start: at, End: at, New: text}) }
	switch {
	case p.added == "" && len(p.edits) == 0:
		return p.diffs
	case opening.Start.Line == closing.Start.Line: // a block on one line has room for one attribute
		insert(opening.End.Byte, "\n ")
		insert(closing.Start.Byte, "\n"+p.added)
	default:
		insert(strings.LastIndexByte(source[:closing.Start.Byte], '\n')+1, p.added)
	}
	edited, _ := udiff.Apply(source, p.edits) // they lie within it, and apart
	if string(hclwrite.Format([]byte(source))) == source {
		edited = string(hclwrite.Format([]byte(edited)))
	}
	return p.diffs + p.b.l.diffFile(opening.Filename, edited)
}

// diffFile goes by the file as it is saved, since a patch must match its line ends. It is empty if the file is gone.
func (l *loader) diffFile(name, text string) string {
	const (
		byteOrderMark = "\ufeff"
		context       = 3
	)
	data, err := l.readBytes(name, maxFileBytes)
	if err != nil {
		return ""
	}
	saved := string(data)
	if 2*strings.Count(saved, "\r\n") > strings.Count(saved, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(saved, byteOrderMark) {
		text = byteOrderMark + text
	}
	unified := func(context int) string {
		diff, _ := udiff.ToUnified("a/"+name, "b/"+name, saved, udiff.Lines(saved, text), context) // its own edits
		return diff
	}
	redact := l.secrets.redactor()
	if diff := unified(context); redact(diff) == diff {
		return diff
	}
	return redact(unified(0))
}

func stringLiteral(text string) string {
	return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
}

func listLiteral(texts []string) string {
	literal := "[\n"
	for _, text := range texts {
		literal += "    " + stringLiteral(text) + ",\n"
	}
	return literal + "  ]"
}

// textLiteral writes several lines as a heredoc, where that gives the very same text.
func textLiteral(text string) string {
	lines := strings.Split(text, "\n")
	body := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text)
	switch {
	case len(lines) == 1, slices.ContainsFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "EOT" }):
		return stringLiteral(text)
	case strings.HasSuffix(text, "\n"):
		return "<<EOT\n" + body + "EOT"
	}
	return "chomp(<<EOT\n" + body + "\nEOT\n  )"
}
