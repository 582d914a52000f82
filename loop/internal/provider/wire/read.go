package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sweep/sweep/loop/internal/provider"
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
	whole := false
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		err = readFailure(response)
	case strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream"):
		reply, err = format.Streamed(newEvents(response.Body), conversation)
	default:
		buffer := buffers.Get().(*bytes.Buffer)
		if err = readAll(buffer, response.Body); err == nil {
			whole = true
			reply, err = format.Whole(buffer.Bytes(), conversation)
		}
		if buffer.Reset(); buffer.Cap() <= 1<<20 {
			buffers.Put(buffer)
		}
	}
	if err == nil && len(reply.Message.Calls) > maxCalls {
		whole, err = false, errTooManyCalls
	}
	if err == nil {
		reply.Message.Role = provider.Assistant
		if !utf8.Valid(reply.Message.Raw) {
			reply.Message.Raw = bytes.ToValidUTF8(reply.Message.Raw, []byte("\uFFFD"))
		}
		return reply, nil
	}
	return failed(response.StatusCode, whole, reply.Usage, err)
}

// failed turns the refusals that are the agent's own doing into replies.
func failed(status int, whole bool, usage *provider.Usage, err error) (provider.Reply, error) {
	var f *failure
	if !errors.As(err, &f) {
		return provider.Reply{Usage: usage}, &provider.Error{Status: status, Message: err.Error()}
	}
	finish, ends := f.finish(status)
	if !ends {
		classified := f.classify(status)
		classified.Declined = whole && usage == nil
		return provider.Reply{Usage: usage}, classified
	}
	if finish == provider.Refusal && status >= http.StatusMultipleChoices {
		usage = &provider.Usage{} // the trial ends with this request, which is known to be free
	}
	return provider.Reply{Message: provider.Message{Role: provider.Assistant}, Finish: finish, Usage: usage}, nil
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

// Unmarshal reads a reply or one event of it.
func Unmarshal(body []byte, into any) error {
	if err := json.Unmarshal(body, into); err != nil {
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
		return 0, &provider.Error{Status: response.StatusCode, Message: Unreadable("it holds no count", buffer.Bytes()).Error()}
	}
	return count, nil
}

// Events reads the data of server-sent events.
type Events struct {
	lines *bufio.Scanner
	body  *io.LimitedReader
	data  []byte
}

func newEvents(body io.Reader) *Events {
	e := &Events{body: &io.LimitedReader{R: body, N: maxStream}}
	e.lines = bufio.NewScanner(e.body)
	e.lines.Buffer(nil, MaxReply)
	return e
}

// Next returns the next event's data, good until the next call, or nil at the end.
func (e *Events) Next() []byte {
	e.data = e.data[:0]
	for len(e.data) <= MaxReply && e.lines.Scan() {
		line := bytes.TrimPrefix(e.lines.Bytes(), []byte("\uFEFF"))
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			e.data = append(append(e.data, data...), '\n')
		} else if len(line) == 0 && len(bytes.TrimSpace(e.data)) > 0 {
			break
		}
	}
	if data := bytes.TrimSpace(e.data); len(data) > 0 && len(e.data) <= MaxReply && e.lines.Err() == nil && e.body.N > 0 {
		return data
	}
	return nil
}

// Unfinished is the error for a stream that ended before the reply did.
func (e *Events) Unfinished() error {
	switch err := e.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong) || e.body.N == 0 || len(e.data) > MaxReply:
		return errTooLarge
	case err != nil:
		return fmt.Errorf("the stream was cut off: %w", err)
	}
	return errors.New("the stream ended before the reply did")
}
