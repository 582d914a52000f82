package text

import (
	"html"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// markdownBytes leaves room, under GitHub's 65,536 characters a comment, for a job to add its own lines.
const markdownBytes = 60_000

// Markdown writes a report as a pull-request comment.
func Markdown(w io.Writer, report result.Report) error {
	return writeComment(w, func(p page, l limits) {
		for i := range report.Experiments {
			writeExperiment(p, &report.Experiments[i], l)
		}
	})
}

// ContrastMarkdown writes the comparison of two variants as a pull-request comment.
func ContrastMarkdown(w io.Writer, c result.Contrast) error {
	return writeComment(w, func(p page, l limits) { writeContrast(p, &c, l) })
}

// writeComment shows fewer rows until the comment fits, and cuts it as a last resort.
func writeComment(w io.Writer, write func(page, limits)) error {
	var text string
	for _, l := range []limits{{100, 25}, {40, 10}, {10, 3}, {2, 1}} {
		m := &markdown{}
		write(m, l)
		m.unfold()
		if text = strings.TrimPrefix(m.String(), "\n"); len(text) <= markdownBytes {
			break
		}
	}
	if len(text) > markdownBytes {
		text = text[:strings.LastIndexByte(text[:markdownBytes], '\n')+1]
		if strings.Count(text, "<details>") > strings.Count(text, "</details>") {
			text += "\n</details>\n"
		}
		text += "\n**The rest does not fit in a comment. See the JSON report.**\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

type markdown struct {
	strings.Builder
	folded bool
}

func (m *markdown) paragraph(text string) { m.WriteString("\n" + text + "\n") }

func (m *markdown) unfold() {
	if m.folded {
		m.paragraph("</details>")
	}
	m.folded = false
}

func (m *markdown) title(text string) {
	m.unfold()
	m.paragraph("## " + escapeMarkdown(text))
}

func (m *markdown) section(heading string, detail bool) {
	m.unfold()
	m.folded = detail
	if detail {
		m.paragraph("<details><summary>" + html.EscapeString(oneLine(heading)) + "</summary>")
	} else {
		m.paragraph("### " + escapeMarkdown(heading))
	}
}

func (m *markdown) say(t tone, text string) {
	switch text = escapeMarkdown(text); {
	case text == "":
	case t == quiet:
		m.paragraph("<sub>" + text + "</sub>")
	case t == plain || t == good:
		m.paragraph(text)
	default:
		m.paragraph("**" + text + "**")
	}
}

func (m *markdown) list(items []string) {
	m.WriteString("\n")
	for _, item := range items {
		m.WriteString("- " + escapeMarkdown(item) + "\n")
	}
}

func (m *markdown) diff(lines []string) {
	m.WriteString("\n") // indented, since no text can end such a block, even where the comment is cut
	for _, line := range lines {
		m.WriteString("    " + format.Clip(Safe(line), longestMarkdownText) + "\n")
	}
}

func (m *markdown) nameWidth() int { return 80 }

func (m *markdown) grid(g grid) {
	row := func(of func(column) string) {
		for _, c := range g {
			m.WriteString("| " + of(c) + " ")
		}
		m.WriteString("|\n")
	}
	m.WriteString("\n")
	row(func(c column) string { return escapeMarkdown(c.header) })
	row(func(c column) string {
		if c.right {
			return "--:"
		}
		return "---"
	})
	for i := range g.height() {
		row(func(c column) string { return markdownCell(c.cells[i], c.name) })
	}
}

func markdownCell(c cell, name bool) string {
	switch text := oneLine(c.text); {
	case text == "":
		return ""
	case name && len(text) <= longestMarkdownText && !strings.ContainsAny(text, "`|\\<>[]{}"):
		return "`" + text + "`"
	case c.tone == good || c.tone == bad:
		return "**" + escapeMarkdown(text) + "**"
	}
	return escapeMarkdown(c.text)
}

const longestMarkdownText = 2000

var markdownSyntax = sync.OnceValue(func() (s struct {
	marks                      *strings.Replacer
	underscores, links, starts *regexp.Regexp
}) {
	pairs := []string{"&", "&amp;", "<", "&lt;", ">", "&gt;"}
	for _, mark := range "\\`*[]|~${}" {
		pairs = append(pairs, string(mark), `\`+string(mark))
	}
	s.marks = strings.NewReplacer(pairs...)
	s.underscores = regexp.MustCompile(`\b_+|_+\b`) // within a word they are not emphasis
	s.links = regexp.MustCompile(`(?i)@|#\b|:[/\w+-]|www\.|gh-\d`)
	s.starts = regexp.MustCompile(`^(#|[-+=]+( |$)|\d+[.)]( |$))`)
	return s
})

// escapeMarkdown keeps text from being read as markup, and from linking or notifying anyone.
func escapeMarkdown(text string) string {
	text = format.Clip(text, longestMarkdownText)
	s := markdownSyntax()
	text = s.marks.Replace(strings.TrimSpace(oneLine(text)))
	text = s.underscores.ReplaceAllStringFunc(text, func(run string) string { return strings.Repeat(`\_`, len(run)) })
	// GitHub finds mentions, references, emoji and addresses after it has undone escapes.
	const zeroWidthSpace = "&#8203;"
	text = s.links.ReplaceAllStringFunc(text, func(link string) string { return link[:1] + zeroWidthSpace + link[1:] })
	if text != "-" && s.starts.MatchString(text) {
		return zeroWidthSpace + text
	}
	return text
}
