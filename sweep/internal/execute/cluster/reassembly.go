package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"sync"
)

var errGarbled = errors.New("it sent a message that cannot be read")

// A reassembly turns frames that come twice or out of order back into messages.
type reassembly struct {
	adding  sync.Mutex
	added   uint64
	early   map[uint64][]byte
	partial []byte
	err     error
}

func (r *reassembly) add(f frame, handle func(*message)) error {
	r.adding.Lock()
	defer r.adding.Unlock()
	if f.number <= r.added || r.err != nil {
		return r.err
	}
	if r.early == nil {
		r.early = map[uint64][]byte{}
	}
	r.early[f.number] = f.text
	for text, ok := r.early[r.added+1]; ok && r.err == nil; text, ok = r.early[r.added+1] {
		r.added++
		delete(r.early, r.added)
		r.err = r.read(text, handle)
	}
	return r.err
}

func (r *reassembly) read(text []byte, handle func(*message)) error {
	for {
		line, rest, ended := bytes.Cut(text, []byte{'\n'})
		if !ended || r.partial != nil {
			line = append(r.partial, line...)
		}
		switch {
		case len(line) > maxMessage:
			return errGarbled
		case !ended:
			r.partial = line
			return nil
		case len(line) > 0: // an empty line is a heartbeat
			var m message
			if json.Unmarshal(line, &m) != nil || !m.whole() {
				return errGarbled
			}
			handle(&m)
		}
		text, r.partial = rest, nil
	}
}
