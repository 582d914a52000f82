package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/render"
)

// plainInterval is how often progress gets a line where it cannot be redrawn.
const plainInterval = 10 * time.Second

// A meter shows progress: one line redrawn on a terminal, and plain lines in a log.
type meter struct {
	w       io.Writer
	live    bool
	width   int
	started time.Time
	shown   time.Time
}

func (c *console) meter() *meter {
	return &meter{w: c.stderr, live: isTerminal(c.stderr) && c.getenv("TERM") != "dumb", width: c.look(c.stderr).Width}
}

// start restarts the clock, once there is no more waiting on the user.
func (m *meter) start() { m.started, m.shown = time.Now(), time.Now() }

func (m *meter) show(p sweep.Progress) {
	if p.Total == 0 && p.Done == 0 || !m.live && !p.Ended && time.Since(m.shown) < plainInterval {
		return
	}
	m.shown = time.Now()
	line := m.describe(p)
	switch {
	case !m.live:
		fmt.Fprintf(m.w, "%s: %s\n", render.Safe(p.Experiment), line)
	case p.Ended:
		fmt.Fprintf(m.w, "\r\x1b[K%s\n", line)
	default:
		const barWidth = 20
		filled := min(barWidth*p.Done/max(p.Total, 1), barWidth)
		if m.width > len(line)+barWidth+2 {
			line = strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + line
		} else if m.width > 0 {
			line = line[:min(len(line), m.width-1)] // a line that wraps cannot be redrawn
		}
		fmt.Fprintf(m.w, "\r\x1b[K%s", line)
	}
	if p.Ended {
		m.start()
	}
}

func (m *meter) describe(p sweep.Progress) string {
	spent, errs := render.USD(p.SpentUSD)+" spent", render.Count(p.Errors)+" errors"
	if !p.SpentUSD.IsKnown() {
		spent = "spend unknown"
	}
	if p.Errors == 1 {
		errs = "1 error"
	}
	line := fmt.Sprintf("%s/%s done, %s, %s", render.Count(p.Done), render.Count(p.Total), errs, spent)
	switch elapsed := time.Since(m.started); {
	case p.Ended:
		line += ", in " + render.Duration(elapsed)
	case p.Done > 0 && p.Total > p.Done:
		left := time.Duration(float64(elapsed) / float64(p.Done) * float64(p.Total-p.Done))
		line += ", " + render.Duration(max(left.Round(time.Second), time.Second)) + " left"
	}
	return line
}
