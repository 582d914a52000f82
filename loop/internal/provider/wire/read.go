package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/sse"
)

// Limits on what is read. A stream spends some hundred bytes on each token.
const (
	MaxReply   = 32 << 20
	maxStream  = 128 << 20
	maxCalls   = 1000
	maxFailure = 64 << 10
)

// A Format reads the successful responses of one provider.
type Format interface {
	// Whole reads a JSON body, which it must not keep.
	Whole(body []byte, conversation []provider.Message) (provider.Reply, error)
	// Streamed reads server-sent events.
	Streamed(events *Events, conversation []provider.Message) (provider.Reply, error)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Decode implements that method of [provider.Codec]. It goes by the response's
// type, since servers stream when not asked to, and the reverse.
func Decode(format Format, response *http.Response, conversation []provider.Message) (reply provider.Reply, err error) {
	declined := false // nothing was generated
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		err = readFailure(response)
	case IsStream(response):
		events := newEvents(response.Body)
		reply, err = format.Streamed(events, conversation)
		declined = !events.generated
	default:
		buffer := buffers.Get().(*bytes.Buffer)
		if err = readAll(buffer, response.Body); err == nil {
			declined = true
			reply, err = format.Whole(buffer.Bytes(), conversation)
		}
		buffer.Reset()
		if buffer.Cap() <= 1<<20 {
			buffers.Put(buffer)
		}
	}
	addHeaders(reply.Usage, response.Header)
	if err == nil && len(reply.Message.Calls) > maxCalls {
		declined = false
		err = errTooManyCalls
	}
	if err == nil {
		reply.Message.Role = provider.Assistant
		if !utf8.Valid(reply.Message.Raw) {
			reply.Message.Raw = bytes.ToValidUTF8(reply.Message.Raw, []byte("\uFFFD"))
		}
		return reply, nil
	}
	return failed(response, declined, reply.Usage, err, conversation)
}

// IsStream reports whether a response is of server-sent events.
func IsStream(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

var (
	errTooLarge     = &failure{message: "the reply is over the limit of 32 MiB (128 MiB as a stream)", final: true}
	errTooManyCalls = &failure{message: "the reply is over the limit of 1000 tool calls", final: true}
)

func readAll(buffer *bytes.Buffer, body io.Reader) error {
	if _, err := buffer.ReadFrom(io.LimitReader(body, MaxReply+1)); err != nil {
		return fmt.Errorf("the reply was cut off: %w", err)
	}
	if buffer.Len() > MaxReply {
		return errTooLarge
	}
	return nil
}

func readFailure(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxFailure)) // the status says enough if the body breaks
	return Failure(body)
}

// Unreadable is the error for a body that is not the reply that it should be.
func Unreadable(problem string, body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return errors.New("the body is empty")
	}
	return fmt.Errorf("%s: %s", problem, body[:min(len(body), maxFailure)])
}

// Unmarshal reads a reply or one event of it. jsonv1 behaves as encoding/json does, in two thirds of the time.
func Unmarshal(body []byte, into any) error {
	if err := jsonv1.Unmarshal(body, into); err != nil {
		return Unreadable("it is not in the provider's format", body)
	}
	return nil
}

// DecodeCount reads the number under a key of a counting endpoint's response.
func DecodeCount(response *http.Response, key string) (int, error) {
	var buffer bytes.Buffer
	if err := readAll(&buffer, response.Body); err != nil {
		return 0, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return 0, parseFailure(buffer.Bytes()).classify(response.StatusCode)
	}
	var count int
	object, _ := ParseObject(buffer.Bytes())
	if json.Unmarshal(object.Get(key), &count) != nil || count <= 0 {
		problem := Unreadable("it holds no count", buffer.Bytes())
		return 0, &provider.Error{Status: response.StatusCode, Message: problem.Error()}
	}
	return count, nil
}

var written = regexp.MustCompile(`"(content|text|delta|arguments|reasoning\w*|thinking|partial_json)":\s*"[^"]|"args"`)

// Events reads the data of server-sent events.
type Events struct {
	lines *bufio.Scanner
	body  *io.LimitedReader
	event sse.Parser
	// generated is set once an event has held something that the model wrote.
	generated bool
}

func newEvents(body io.Reader) *Events {
	e := &Events{body: &io.LimitedReader{R: body, N: maxStream}}
	e.lines = bufio.NewScanner(e.body)
	e.lines.Buffer(nil, MaxReply)
	return e
}

// Next returns the next event's data, good until the next call, or nil at the end.
func (e *Events) Next() []byte {
	for e.event.Pending() <= MaxReply && e.lines.Scan() {
		if data := e.event.Line(e.lines.Bytes()); data != nil {
			e.generated = e.generated || written.Match(data)
			return data
		}
	}
	if e.event.Pending() > MaxReply || e.lines.Err() != nil || e.body.N == 0 {
		return nil
	}
	return e.event.Flush() // some servers end without a blank line
}

// Unfinished is the error for a stream that ended before the reply did.
func (e *Events) Unfinished() error {
	switch err := e.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong) || e.body.N == 0 || e.event.Pending() > MaxReply:
		return errTooLarge
	case err != nil:
		return fmt.Errorf("the stream was cut off: %w", err)
	}
	return errors.New("the stream ended before the reply did")
}
