package text

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"

	"github.com/sweep/sweep/sweep/result"
)

// Options describe the terminal. It is never asked.
type Options struct {
	Width int // in columns; 100 if it is not known
	Color bool
	// Simulated labels a transcript or a step. Reports say so themselves.
	Simulated bool
}

const (
	defaultWidth = 100
	minimumWidth = 20
	gap          = 2 // between columns
)

// An Origin is the command behind a report, which the commands that the report suggests must agree with.
type Origin struct {
	// Target gives the arguments that name an experiment's results.
	Target func(experiment string) string
	// Flags chose the trials. Their values are left out, since a variable may be sensitive.
	Flags []string
}

// Short writes a report that fits a screen.
func Short(w io.Writer, report result.Report, opts Options, origin Origin) error {
	t := newTerminal(opts)
	for i := range report.Experiments {
		writeShort(t, &report.Experiments[i], origin)
	}
	return t.flush(w)
}

// Table writes a report for the terminal with every table, the verdict first.
func Table(w io.Writer, report result.Report, opts Options) error {
	const screenful = 40
	t := newTerminal(opts)
	for i := range report.Experiments {
		e, start := &report.Experiments[i], len(t.lines)
		writeExperiment(t, e, limits{variants: 250, rows: 25})
		if len(t.lines)-start > screenful { // the verdict has scrolled away
			t.section("In short", false)
			writeVerdict(t, e)
		}
	}
	return t.flush(w)
}

// Contrast writes the comparison of two variants for the terminal.
func Contrast(w io.Writer, c result.Contrast, opts Options) error {
	t := newTerminal(opts)
	writeContrast(t, &c, limits{rows: 15})
	return t.flush(w)
}

// Grid writes a table that fits the width, by wrapping cells and never by cutting them.
// Cells are made [Safe], and columns of numbers are set to the right.
func Grid(w io.Writer, headers []string, rows [][]string, opts Options) error {
	width := len(headers)
	for _, row := range rows {
		width = max(width, len(row))
	}
	at := func(row []string, i int) string {
		if i < len(row) {
			return row[i]
		}
		return ""
	}
	g := make(grid, width)
	for i := range g {
		g[i] = fill(column{header: at(headers, i)}, rows, func(row []string) string { return at(row, i) })
		g[i].right = i > 0 && !slices.ContainsFunc(g[i].cells, isWords)
	}
	t := newTerminal(opts)
	t.grid(g)
	return t.flush(w)
}

func isWords(c cell) bool {
	return c.text != unknown && strings.Trim(c.text, "0123456789.,$%+-~< hms") != ""
}

type terminal struct {
	width int
	color bool
	lines []string
	tight bool // the last line is a heading, which a table may follow directly
}

func newTerminal(opts Options) *terminal {
	return &terminal{width: max(cmp.Or(max(opts.Width, 0), defaultWidth), minimumWidth), color: opts.Color}
}

func (t *terminal) flush(w io.Writer) error {
	if len(t.lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(t.lines, "\n")+"\n")
	return err
}

// paint uses the terminal's own palette, which suits its background.
func (t *terminal) paint(tn tone, line string) string {
	if !t.color || tn == plain || line == "" {
		return line
	}
	style := lipgloss.NewStyle().Bold(tn == strong).Faint(tn == quiet)
	switch tn {
	case good:
		style = style.Foreground(lipgloss.Green)
	case bad:
		style = style.Foreground(lipgloss.Red)
	case caution:
		style = style.Foreground(lipgloss.Yellow)
	}
	return style.Render(line)
}

func (t *terminal) space() {
	if n := len(t.lines); n > 0 && t.lines[n-1] != "" {
		t.lines = append(t.lines, "")
	}
}

// block wraps safe text. Its first line starts with first, and the others with rest.
func (t *terminal) block(tn tone, first, rest, text string) {
	const comfortable = 120 // longer lines of prose are hard to follow
	for _, line := range wrap(text, min(t.width, comfortable)-lipgloss.Width(first)) {
		t.lines = append(t.lines, strings.TrimRight(first+t.paint(tn, line), " "))
		first = rest
	}
	t.tight = false
}

func (t *terminal) title(text string) { t.section(text, false) }

func (t *terminal) section(heading string, _ bool) {
	t.space()
	t.block(strong, "", "", oneLine(heading))
	t.tight = true
}

func (t *terminal) say(tn tone, text string) { t.block(tn, "", "", oneLine(text)) }

func (t *terminal) list(items []string) {
	for _, item := range items {
		t.block(plain, "- ", "  ", oneLine(item))
	}
}

func (t *terminal) diff(lines []string) {
	for _, line := range lines {
		tn := plain
		if strings.HasPrefix(line, "+") {
			tn = good
		} else if strings.HasPrefix(line, "-") {
			tn = bad
		}
		t.lines = append(t.lines, t.paint(tn, Safe(line)))
	}
	t.tight = false
}

func (t *terminal) nameWidth() int {
	const figuresWidth = 46
	return t.width - figuresWidth
}

func (t *terminal) grid(g grid) {
	if len(g) == 0 {
		return
	}
	if !t.tight {
		t.space()
	}
	t.tight = false
	for i := range g {
		g[i].header = oneLine(g[i].header)
		for row := range g[i].cells {
			g[i].cells[row].text = oneLine(g[i].cells[row].text)
		}
	}
	if fitted, widths := fit(g, t.width); widths != nil {
		t.draw(fitted, widths)
	} else {
		t.stack(g)
	}
}

func (t *terminal) draw(g grid, widths []int) {
	lines := func(c cell, i int) []string {
		wrapped := []string{c.text}
		switch {
		case lipgloss.Width(c.text) <= widths[i]:
		case i == 0 && widths[i] > 4: // indented, so that it is clear where each row starts
			wrapped = strings.Split(strings.Join(wrap(c.text, widths[i]-1), "\n "), "\n")
		default:
			wrapped = wrap(c.text, widths[i])
		}
		for n := range wrapped {
			wrapped[n] = t.paint(c.tone, wrapped[n])
		}
		return wrapped
	}
	drawn := table.New().Border(lipgloss.HiddenBorder()).
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).
		StyleFunc(func(_, i int) lipgloss.Style {
			style := lipgloss.NewStyle().PaddingRight(gap)
			if g[i].right {
				return style.Align(lipgloss.Right)
			}
			return style
		})
	addRow := func(at func(i int) cell) {
		row := make([]string, len(g))
		for i := range g {
			row[i] = strings.Join(lines(at(i), i), "\n")
		}
		drawn.Row(row...)
	}
	// As rows, because lipgloss cuts a header that does not fit.
	if slices.ContainsFunc(g, func(c column) bool { return c.header != "" }) {
		addRow(func(i int) cell { return cell{g[i].header, quiet} })
		addRow(func(i int) cell { return cell{strings.Repeat("─", widths[i]), quiet} })
	}
	for row := range g.height() {
		addRow(func(i int) cell { return g[i].cells[row] })
	}
	for line := range strings.Lines(drawn.String()) {
		t.lines = append(t.lines, strings.TrimRight(line, " \n"))
	}
}

// stack writes each row as lines of its own, where no table fits.
func (t *terminal) stack(g grid) {
	for row := range g.height() {
		t.block(g[0].cells[row].tone, "", "", g[0].cells[row].text)
		for _, c := range g[1:] {
			if x := c.cells[row]; x.text != "" {
				t.block(x.tone, "  ", "  ", strings.TrimPrefix(c.header+": "+x.text, ": "))
			}
		}
	}
}
