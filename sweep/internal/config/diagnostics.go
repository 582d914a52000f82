package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

// An Error is every mistake in a project's files, in source order. Its text is
// ready to print: each mistake starts with "Error: ".
type Error struct {
	Mistakes []Mistake
}

// A Mistake is one thing to mend. It holds no secret's value.
type Mistake struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail"`
	File    string `json:"file,omitempty"` // empty for a mistake on the command line
	Line    int    `json:"line,omitempty"`
	Block   string `json:"block,omitempty"` // such as `experiment "cheaper"`
	Source  string `json:"source,omitempty"`
}

const (
	maxMistakesShown = 100
	maxSourceShown   = 200
	maxDetailShown   = 1000
)

func (e *Error) Error() string {
	var parts []string
	for _, m := range e.Mistakes[:min(len(e.Mistakes), maxMistakesShown)] {
		parts = append(parts, m.String())
	}
	if more := len(e.Mistakes) - maxMistakesShown; more > 0 {
		parts = append(parts, "And "+format.Plural(more, "more mistake")+".")
	}
	return strings.Join(parts, "\n\n")
}

func (m Mistake) String() string {
	text := "Error: " + m.Summary + "\n"
	if m.File != "" {
		text += fmt.Sprintf("  on %s line %d", m.File, m.Line)
		if m.Block != "" {
			text += ", in " + m.Block
		}
		text += fmt.Sprintf(":\n  %d: %s\n", m.Line, m.Source)
	}
	return text + m.Detail
}

// A report gathers diagnostics, and the sources that they point into.
type report struct {
	diagnostics []diagnostic
	seen        map[diagnostic]bool
	sources     map[string]string
	bodies      map[string]*hclsyntax.Body
}

type diagnostic struct {
	at              hcl.Range
	summary, detail string
}

func (r *report) failed() bool { return len(r.diagnostics) > 0 }

func (r *report) add(at hcl.Range, summary, detail string) {
	if r.seen == nil {
		r.seen = map[diagnostic]bool{}
	}
	if d := (diagnostic{at, summary, detail}); !r.seen[d] {
		r.seen[d] = true
		r.diagnostics = append(r.diagnostics, d)
	}
}

func (r *report) textAt(at hcl.Range) string {
	return r.sources[at.Filename][at.Start.Byte:at.End.Byte]
}

func (r *report) addHCL(d *hcl.Diagnostic, fallback hcl.Range) {
	if d.Subject != nil {
		fallback = *d.Subject
	}
	r.add(fallback, d.Summary, strings.Replace(d.Detail, "?.", "?", 1))
}

// parse reports a file's syntax errors, one for a line.
func (r *report) parse(name, text string) *hclsyntax.Body {
	if r.sources == nil {
		r.sources = map[string]string{}
		r.bodies = map[string]*hclsyntax.Body{}
	}
	r.sources[name] = text
	if d := checkSource(hclsyntax.LexConfig, name, text); d != nil {
		r.addHCL(d, hcl.Range{})
		return nil
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), name, hcl.InitialPos)
	lines := map[int]bool{}
	for _, d := range diagnostics {
		if d.Subject == nil {
			d.Subject = &hcl.Range{Filename: name, Start: hcl.InitialPos}
		}
		if !lines[d.Subject.Start.Line] {
			lines[d.Subject.Start.Line] = true
			r.addHCL(d, hcl.Range{})
		}
		if d.Summary == "Invalid multi-line string" {
			break // past an open quote, code and text have changed places
		}
	}
	r.bodies[name], _ = file.Body.(*hclsyntax.Body)
	return r.bodies[name]
}

func (r *report) error(s *secrets) *Error {
	slices.SortStableFunc(r.diagnostics, func(a, b diagnostic) int {
		return cmp.Or(cmp.Compare(a.at.Filename, b.at.Filename), cmp.Compare(a.at.Start.Byte, b.at.Start.Byte))
	})
	e := &Error{}
	lines := map[string][]string{}
	for name, source := range r.sources {
		lines[name] = strings.Split(source, "\n")
	}
	for _, d := range r.diagnostics {
		m := Mistake{Summary: d.summary, Detail: d.detail, File: d.at.Filename}
		if source := lines[m.File]; len(source) > 0 {
			m.Line = min(max(d.at.Start.Line, 1), len(source))
			m.Block = r.blockAt(d.at)
			m.Source = source[m.Line-1]
		}
		secretive := strings.HasPrefix(m.Block, "variable ") && loop.NamesCredential(m.Block)
		for _, credential := range credentialsIn(m.Source[:min(len(m.Source), maxDetailShown)], secretive) {
			s.hide(credential)
		}
		e.Mistakes = append(e.Mistakes, m)
	}
	redact := s.redactor()
	for i, m := range e.Mistakes {
		e.Mistakes[i].Detail = shorten(redact(m.Detail), maxDetailShown)
		e.Mistakes[i].Source = shorten(redact(m.Source[:min(len(m.Source), 16*maxDetailShown)]), maxSourceShown)
	}
	return e
}

func (r *report) blockAt(at hcl.Range) string {
	body := r.bodies[at.Filename]
	if body == nil {
		return ""
	}
	i, _ := slices.BinarySearchFunc(body.Blocks, at.Start.Byte+1, func(b *hclsyntax.Block, offset int) int {
		return cmp.Compare(b.TypeRange.Start.Byte, offset)
	})
	if i == 0 || !body.Blocks[i-1].Range().ContainsOffset(at.Start.Byte) {
		return ""
	}
	b := body.Blocks[i-1]
	if len(b.Labels) == 0 {
		return b.Type
	}
	return fmt.Sprintf("%s %q", b.Type, shorten(b.Labels[0], maxNameBytes))
}

// shorten also drops control characters, which a terminal would obey.
func shorten(text string, limit int) string {
	text = format.Clip(text, limit)
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			return -1
		}
		return r
	}, text)
}

func place(at hcl.Range) string { return fmt.Sprintf("%s line %d", at.Filename, at.Start.Line) }

// suggest offers the nearest candidate or, failing that, all of them.
func suggest(name string, candidates []string) string {
	const listed = 40
	switch near := loop.Nearest(name, candidates); {
	case near != "":
		return fmt.Sprintf("Did you mean %q?", near)
	case len(candidates) == 0:
		return "There are none."
	case len(candidates) > listed:
		return "The choices include " + strings.Join(candidates[:listed], ", ") + "."
	}
	return "The choices are " + strings.Join(candidates, ", ") + "."
}

// sentence turns a Go error into a diagnostic's detail. A leading name keeps its case.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); size > 0 && !strings.ContainsAny(word, "_./:") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text
}
