package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// Limits on a request. The size is above every provider's own.
const (
	maxRequest = 64 << 20
	maxFields  = 256
)

// A Request is one that a program has made of a model.
type Request struct {
	Model    string // as the program names it
	Counting bool   // it asks only how many tokens it holds, which is free

	format *format
	stream bool
	body   wire.Object
	from   *http.Request
	to     http.ResponseWriter

	aborted bool
}

// Context ends when the program stops waiting for the reply.
func (r *Request) Context() context.Context { return r.from.Context() }

// route finds the format by the end of the path, since clients differ in what they put before it.
func (r *Request) route() bool {
	for _, f := range formats {
		if r.format = f; r.from.Method == http.MethodPost && f.route(r, strings.TrimSuffix(r.from.URL.Path, "/")) {
			return true
		}
	}
	r.format = chat
	return false
}

// read takes in the body, or gives the status with which to refuse it.
func (r *Request) read() (status int, err error) {
	if encoding := r.from.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return http.StatusUnsupportedMediaType, errors.New("its body is compressed; turn that off in the client")
	}
	tooLarge := fmt.Errorf("its body is over the limit of %d MiB", maxRequest>>20)
	if r.from.ContentLength > maxRequest {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	var body bytes.Buffer
	body.Grow(int(max(r.from.ContentLength, 0)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(r.from.Body, maxRequest+1)); err != nil {
		return http.StatusBadRequest, errors.New("its body was cut off")
	}
	if body.Len() > maxRequest {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	return http.StatusBadRequest, r.parse(body.Bytes())
}

func (r *Request) parse(body []byte) (err error) {
	if r.body, err = parseOnce(body); err != nil {
		return fmt.Errorf("its body %w", err)
	}
	if r.format == gemini {
		return r.readGemini()
	}
	r.Model = wire.Text(r.body.Get("model"))
	r.stream = string(r.body.Get("stream")) == "true"
	return nil
}

// parseOnce refuses an object with a field twice, since the provider might go by the one that was not capped.
func parseOnce(raw []byte) (wire.Object, error) {
	object, err := wire.ParseObject(raw)
	if err != nil {
		return nil, errors.New("is not a JSON object")
	}
	if len(object) > maxFields {
		return nil, fmt.Errorf("has more than the limit of %d fields", maxFields)
	}
	for i, member := range object {
		if object[:i].Get(member.Key) != nil {
			return nil, fmt.Errorf("has the field %.40q twice", member.Key)
		}
	}
	return object, nil
}

// Results returns the tools' results near the end of the conversation, in order: enough to hold those of so many calls.
func (r *Request) Results(calls int) []provider.Result {
	const others = 8 // messages that a program may add after them
	items := wire.Elements(r.body.Get(r.format.conversation))
	var results []provider.Result
	for _, item := range items[max(len(items)-2*calls-others, 0):] {
		results = append(results, r.format.results(object(item))...)
	}
	return results
}

// Refuse answers with an error of the gateway's own, which no retry would change.
func (r *Request) Refuse(status int, message string) {
	r.to.Header().Set("X-Should-Retry", "false")
	r.write(status, r.format.failure(status, "sweep: "+message))
}

func (r *Request) write(status int, body []byte) {
	header := r.to.Header()
	if header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	header.Set("Content-Length", strconv.Itoa(len(body)))
	r.to.WriteHeader(status)
	_, _ = r.to.Write(body) // the program may have gone
}

// listModels answers in all the formats at once, since their paths are the same.
func (r *Request) listModels(names []string) {
	describe := func(name string) json.RawMessage {
		return fmt.Appendf(nil, `{"id":%[1]s,"name":%[2]s,"display_name":%[1]s,"object":"model","type":"model",`+
			`"created":0,"created_at":"1970-01-01T00:00:00Z","owned_by":"sweep"}`,
			wire.String(name), wire.String(geminiModels+name))
	}
	if _, name, _ := strings.Cut(r.from.URL.Path, "/models/"); name != "" {
		r.write(http.StatusOK, describe(name)) // every name is answered
		return
	}
	var list []json.RawMessage
	for _, name := range names {
		list = append(list, describe(name))
	}
	r.write(http.StatusOK, fmt.Appendf(nil, `{"object":"list","has_more":false,"data":%[1]s,"models":%[1]s}`,
		wire.Array(list)))
}
