package shell

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop/internal/process"
)

// maxShownBytes is the most output that one call returns.
const maxShownBytes = 32 << 10

// An excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	start, end []byte
	total      int
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.total += len(p)
	e.start = append(e.start, p[:min(len(p), maxShownBytes-len(e.start))]...)
	e.end = append(e.end, p...)
	e.end = e.end[max(0, len(e.end)-maxShownBytes/2):]
	return len(p), nil
}

func (e *excerpt) isWhole() bool { return e.total <= maxShownBytes }

func (e *excerpt) flooded() bool { return e.total >= process.MaxOutputBytes }

// String leaves out the middle of a long output. It cuts between words where there
// are any, since nobody could recognise and remove what is left of a secret.
func (e *excerpt) String() string {
	if e.isWhole() {
		return asText(e.start)
	}
	start := toLastBreak(e.start[:maxShownBytes/2])
	end := e.end[bytes.IndexAny(e.end, " \t\n")+1:]
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", asText(start), e.total-len(start)-len(end), asText(end))
}

func toLastBreak(text []byte) []byte {
	if at := bytes.LastIndexAny(text, " \t\n"); at >= 0 {
		return text[:at]
	}
	return text
}

func asText(data []byte) string {
	return strings.ReplaceAll(strings.ToValidUTF8(string(data), "\uFFFD"), "\x00", "\uFFFD")
}
