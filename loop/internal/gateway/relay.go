package gateway

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/redact"
)

// maxUnread is how long a program that has stopped reading a stream can hold it up.
const maxUnread = time.Minute

// A relay is the body of the latest attempt's response, which it keeps for the program as the codec reads it.
//
// A stream's events are passed on when the codec asks for more, which shows that it found no fault in them. So a
// stream that opens with an error can be tried again unseen, and the last event waits until the reply is recorded.
type relay struct {
	io.ReadCloser
	outgoing *Outgoing
	response *http.Response
	secrets  []string
	streams  bool
	held     []byte
	begun    bool // the program has had a part of it
	// wholeLines counts the held bytes up to the last line's end, so that a long line is searched only once.
	wholeLines int
}

func (r *relay) Read(p []byte) (int, error) {
	if r.streams && r.wholeLines > 0 {
		r.pass(r.held[:r.wholeLines])
		r.held = append(r.held[:0], r.held[r.wholeLines:]...)
		r.wholeLines = 0
		_ = http.NewResponseController(r.outgoing.request.to).Flush() // the program may have gone
	}
	n, err := r.ReadCloser.Read(p)
	if last := bytes.LastIndexByte(p[:n], '\n'); last >= 0 {
		r.wholeLines = len(r.held) + last + 1
	}
	r.held = append(r.held, p[:n]...)
	return n, err
}

// pass sends whole lines of a stream. If the program has gone, the rest is still read, for its usage.
func (r *relay) pass(lines []byte) {
	to := r.outgoing.request.to
	if !r.begun {
		r.begun = true
		r.passHeader()
		to.WriteHeader(r.response.StatusCode)
	}
	if r.outgoing.hidesUsage {
		lines = withoutUsage(lines)
	}
	_ = http.NewResponseController(to).SetWriteDeadline(time.Now().Add(maxUnread))
	_, _ = to.Write(r.redact(lines))
}

func (r *relay) passHeader() {
	header := r.outgoing.request.to.Header()
	holdsSecret := func(value string) bool {
		return slices.ContainsFunc(r.secrets, func(secret string) bool { return strings.Contains(value, secret) })
	}
	for name, values := range r.response.Header {
		if passes(name) && !slices.ContainsFunc(values, holdsSecret) {
			header[name] = values
		}
	}
}

func (r *relay) redact(text []byte) []byte {
	for _, secret := range r.secrets {
		if bytes.Contains(text, []byte(secret)) {
			text = bytes.ReplaceAll(text, []byte(secret), []byte(redact.Mark))
		}
	}
	return text
}

// withoutUsage drops the chunk that has usage and no choice, which breaks a program that did not ask for it.
func withoutUsage(lines []byte) []byte {
	if !bytes.Contains(lines, []byte(`_tokens"`)) {
		return lines
	}
	var kept []byte
	for line := range bytes.Lines(lines) {
		if bytes.Contains(line, []byte(`_tokens"`)) {
			chunk := object(bytes.TrimPrefix(line, []byte("data:")))
			if wire.Present(chunk.Get("usage")) && len(wire.Elements(chunk.Get("choices"))) == 0 {
				continue
			}
		}
		kept = append(kept, line...)
	}
	return kept
}

func (o *Outgoing) follow(response *http.Response) {
	o.relay = relay{ReadCloser: response.Body, outgoing: o, response: response, secrets: o.Secrets()}
	o.relay.streams = !o.translated && response.StatusCode < http.StatusMultipleChoices && wire.IsStream(response)
	response.Body = &o.relay
}

// Decode implements [provider.Codec].
func (o *Outgoing) Decode(response *http.Response, conversation []provider.Message) (provider.Reply, error) {
	o.follow(response)
	reply, err := o.Codec.Decode(response, conversation)
	if err == nil && o.request.format == responses {
		reply.Message.Calls = append(reply.Message.Calls, otherCalls(&reply)...)
	}
	return reply, err
}

// DecodeCount implements [provider.Counter].
func (o *Outgoing) DecodeCount(response *http.Response) (int, error) {
	o.follow(response)
	return o.Codec.(provider.Counter).DecodeCount(response) // each format that has a path for it counts
}

// Begun reports whether the program has had a part of the reply, so that no other attempt can take its place.
func (o *Outgoing) Begun() bool { return o.relay.begun }

// Deliver gives the program its reply, or what is left of it.
func (o *Outgoing) Deliver(reply *provider.Reply) {
	if o.translated {
		o.deliverTranslated(reply)
		return
	}
	r := &o.relay
	if r.streams {
		r.pass(r.held)
		return
	}
	r.passHeader()
	o.request.write(r.response.StatusCode, r.redact(r.held))
}

// Fail tells the program that it gets no reply: in the provider's own words, where it can read those.
func (o *Outgoing) Fail(err error) {
	r := &o.relay
	switch {
	case r.begun:
		r.pass(r.held) // it may hold the provider's error
		_ = http.NewResponseController(o.request.to).Flush()
		o.request.aborted = true
	case r.response != nil && r.response.StatusCode >= http.StatusBadRequest && !o.translated:
		o.Deliver(nil)
	default:
		o.request.Refuse(http.StatusBadRequest, err.Error())
	}
}
