package text

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// plainInterval is how often progress gets a line where it cannot be redrawn.
const plainInterval = 10 * time.Second

// A Meter shows progress: one line redrawn on a terminal, and plain lines in a log.
type Meter struct {
	w       io.Writer
	live    bool
	width   int
	started time.Time
	shown   time.Time
	waiting bool // as last shown
}

// Progress is how far a run has got.
type Progress struct {
	Experiment          string
	Done, Total, Errors int
	SpentUSD            result.Number
	Ended               bool
	Waiting             string // what for, and why
}

// NewMeter returns a meter that redraws its line if live.
func NewMeter(w io.Writer, live bool, look Options) *Meter {
	return &Meter{w: w, live: live, width: look.Width}
}

// Clear makes room for another line, where progress is being redrawn.
func (m *Meter) Clear() {
	if m.live {
		fmt.Fprint(m.w, "\r\x1b[K")
	}
}

// Start restarts the clock, once there is no more waiting on the user.
func (m *Meter) Start() { m.started, m.shown = time.Now(), time.Now() }

// Show is called as a run goes on, and once when it has ended.
func (m *Meter) Show(p Progress) {
	due := m.live || p.Ended || time.Since(m.shown) >= plainInterval || p.Waiting != "" && !m.waiting
	if p.Total == 0 && p.Done == 0 || !due {
		return
	}
	m.waiting = p.Waiting != ""
	m.shown = time.Now()
	line := m.describe(p)
	switch {
	case !m.live:
		fmt.Fprintf(m.w, "%s: %s\n", Safe(p.Experiment), line)
	case p.Ended:
		fmt.Fprintf(m.w, "\r\x1b[K%s\n", line)
	default:
		const barWidth = 20
		filled := min(barWidth*p.Done/max(p.Total, 1), barWidth)
		if m.width > len(line)+barWidth+2 {
			line = strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + line
		} else if m.width > 0 {
			line = fmt.Sprintf("%.*s", m.width-1, line) // a line that wraps cannot be redrawn
		}
		fmt.Fprintf(m.w, "\r\x1b[K%s", line)
	}
	if p.Ended {
		m.Start()
	}
}

func (m *Meter) describe(p Progress) string {
	spent := usd(p.SpentUSD) + " spent"
	if !p.SpentUSD.IsKnown() {
		spent = "spend unknown"
	}
	line := fmt.Sprintf("%s/%s done, %s, %s",
		format.Count(p.Done), format.Count(p.Total), format.Plural(p.Errors, "error"), spent)
	switch elapsed := time.Since(m.started); {
	case p.Ended:
		line += ", in " + format.Duration(elapsed)
	case p.Waiting != "":
		line += ", waiting for " + Safe(p.Waiting)
	case p.Done > 0 && p.Total > p.Done:
		left := time.Duration(float64(elapsed) / float64(p.Done) * float64(p.Total-p.Done))
		line += ", " + format.Duration(max(left.Round(time.Second), time.Second)) + " left"
	}
	return line
}
