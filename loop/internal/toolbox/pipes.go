package toolbox

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

var errMessageTooLarge = fmt.Errorf("the server sent a message of more than %d MiB", maxMessageBytes>>20)

// A lineLimiter fails on a line longer than maxMessageBytes, which mcp-go would read without end.
type lineLimiter struct {
	source     io.Reader
	length     int // of the unfinished line
	ended      atomic.Bool
	overflowed atomic.Bool
}

func (l *lineLimiter) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	if end := bytes.LastIndexByte(p[:n], '\n'); end >= 0 {
		l.length = n - end - 1
	} else {
		l.length += n
	}
	if l.length > maxMessageBytes {
		l.overflowed.Store(true)
		n, err = 0, errMessageTooLarge
	}
	if err != nil {
		l.ended.Store(true)
	}
	return n, err
}

// An outbox writes in the background. mcp-go writes to a pipe under a lock and
// without a deadline, so a server that stops reading would hold every caller.
type outbox struct {
	sink io.WriteCloser

	mu       sync.Mutex
	queued   []byte
	flushing bool
	err      error
}

func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	o.queued = append(o.queued, p...)
	if !o.flushing {
		o.flushing = true
		go o.flush()
	}
	return len(p), nil
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queued) > 0 && o.err == nil {
		batch := o.queued
		o.queued = nil
		o.mu.Unlock()
		_, err := o.sink.Write(batch)
		o.mu.Lock()
		o.err = err
	}
	o.flushing = false
}

func (o *outbox) Close() error { return o.sink.Close() }
