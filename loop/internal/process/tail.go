package process

import (
	"bytes"
	"strings"
	"sync"
)

// TailBytes is how much of the end of a stream is kept.
const TailBytes = 8 << 10

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cut = t.cut || len(t.kept)+len(p) > TailBytes
	t.kept = append(t.kept, p[max(0, len(p)-TailBytes):]...)
	t.kept = t.kept[max(0, len(t.kept)-TailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := bytes.TrimSpace(t.kept)
	// The cut may have split a secret, whose remainder nobody could recognise and remove.
	if end := bytes.IndexAny(kept, " \t\n"); t.cut && end >= 0 {
		kept = bytes.TrimSpace(kept[end:])
	}
	return strings.ToValidUTF8(string(kept), "")
}
