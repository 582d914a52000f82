package cli

import (
	"bytes"
	"fmt"
	"io"
)

// maxLineBytes is as much as one message of an MCP server may be.
const maxLineBytes = 32 << 20

var errLongLine = fmt.Errorf("a line of the input is longer than the limit of %d MiB", maxLineBytes>>20)

// boundedLines fails on a line beyond the limit, which whoever waits for its end would otherwise hold in memory.
type boundedLines struct {
	source io.Reader
	length int // of the unfinished line
}

func (b *boundedLines) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	for line := range bytes.Lines(p[:n]) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		b.length += len(text)
		if b.length > maxLineBytes {
			return 0, errLongLine
		}
		if ended {
			b.length = 0
		}
	}
	return n, err
}
