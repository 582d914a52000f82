// Package sse finds the data of server-sent events.
package sse

import "bytes"

// A Parser gathers the lines of a stream into events. Its zero value is ready.
type Parser struct {
	data []byte
}

// Line takes the next line, without its ending. If that ends an event, it returns what [Parser.Flush] does.
func (p *Parser) Line(line []byte) []byte {
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	if len(line) == 0 {
		return p.Flush()
	}
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		p.data = append(append(p.data, data...), '\n')
	}
	return nil
}

// Flush ends the event and returns its data, good until the next line, or nil if it is blank.
func (p *Parser) Flush() []byte {
	data := bytes.TrimSpace(p.data)
	p.data = p.data[:0]
	if len(data) == 0 {
		return nil
	}
	return data
}

// Pending is the size of the event so far.
func (p *Parser) Pending() int { return len(p.data) }
