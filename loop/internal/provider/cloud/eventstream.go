package cloud

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// An eventStream reads AWS's binary events as the server-sent events of Anthropic's that they carry.
type eventStream struct {
	io.Closer
	frames  *bufio.Reader
	decoder *eventstream.Decoder
	pending bytes.Buffer
}

func newEventStream(body io.ReadCloser) *eventStream {
	return &eventStream{Closer: body, frames: bufio.NewReader(body), decoder: eventstream.NewDecoder()}
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.pending.Len() == 0 {
		if err := s.next(); err != nil {
			return 0, err
		}
	}
	return s.pending.Read(p)
}

func (s *eventStream) next() error {
	length, err := s.frames.Peek(4)
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint32(length) > wire.MaxReply {
		return errors.New("an event is over the limit of 32 MiB")
	}
	message, err := s.decoder.Decode(s.frames, nil)
	if err != nil {
		return err
	}
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	var payload struct {
		Bytes   []byte
		Message string
	}
	unreadable := json.Unmarshal(message.Payload, &payload)
	switch kind := cmp.Or(header(":exception-type"), header(":error-code")); {
	case kind != "":
		s.write(errorEvent(kind, cmp.Or(payload.Message, header(":error-message"), kind)))
	case header(":event-type") != "chunk":
	case unreadable != nil:
		return fmt.Errorf("an event is not in Bedrock's format: %w", unreadable)
	default:
		s.write(payload.Bytes)
	}
	return nil
}

func (s *eventStream) write(event []byte) {
	object, _ := wire.ParseObject(event) // the codec says what is wrong with it
	name := strings.Join(strings.Fields(wire.Text(object.Get("type"))), "")
	fmt.Fprintf(&s.pending, "event: %s\ndata: %s\n\n", name, bytes.ReplaceAll(event, []byte("\n"), []byte("\ndata: ")))
}

// errorEvent gives an exception the status that it has outside a stream.
func errorEvent(kind, message string) []byte {
	status := http.StatusInternalServerError
	switch strings.ToLower(kind) {
	case "throttlingexception":
		status = http.StatusTooManyRequests
	case "validationexception":
		status = http.StatusBadRequest
	}
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%s,"code":%d,"message":%s}}`,
		wire.String(kind), status, wire.String(message))
}
