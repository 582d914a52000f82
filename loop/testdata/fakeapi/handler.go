package fakeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// An object is JSON on its way out.
type object = map[string]any

// A format is one provider's API.
type format struct {
	base string
	// route reads the path, and says whether it is the counting endpoint.
	route    func(*http.Request, *Request) (counting, found bool)
	key      func(http.Header) string
	parse    func(r *Request, counting bool) error
	whole    func(Request, Reply) object
	stream   func(Request, Reply) []string
	failure  func(status int, code, message string) object
	overflow string
	countKey string
}

func formatNamed(name string) format {
	switch name {
	case "openai":
		return chatFormat()
	case "openai-responses", "responses":
		return responsesFormat()
	case "anthropic":
		return anthropicFormat()
	case "gemini":
		return geminiFormat()
	}
	panic(fmt.Sprintf("fakeapi: unknown format %q: use one of %v", name, Formats))
}

type handler struct {
	format    format
	respond   func(Request) Reply
	onRefusal func(reason string)
	calls     atomic.Int64
	threads   sync.Map // by the id of their last message
}

func newHandler(name string, respond func(Request) Reply) *handler {
	return &handler{format: formatNamed(name), respond: respond, onRefusal: func(string) {}}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	request := Request{Body: body, Header: r.Header, Context: r.Context()}
	counting, found := h.format.route(r, &request)
	switch {
	case !found || r.Method != http.MethodPost:
		h.refuse(w, http.StatusNotFound, "no such endpoint: "+r.Method+" "+r.URL.Path)
	case h.format.key(r.Header) != Key:
		h.refuse(w, http.StatusUnauthorized, "incorrect API key provided: "+h.format.key(r.Header))
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		h.refuse(w, http.StatusBadRequest, "the Content-Type must be application/json")
	default:
		if err := h.joinThread(&request); err != nil {
			h.refuse(w, http.StatusBadRequest, err.Error())
		} else if err := h.format.read(&request, counting); err != nil {
			h.refuse(w, http.StatusBadRequest, err.Error())
		} else if counting {
			write(w, Reply{}, encode(object{h.format.countKey: tokens(len(body))}))
		} else {
			h.answer(w, request, h.complete(request, h.respond(request)))
		}
	}
}

func (h *handler) refuse(w http.ResponseWriter, status int, reason string) {
	h.onRefusal(reason)
	write(w, Reply{Status: status}, encode(h.format.failure(status, "", reason)))
}

func tokens(bytes int) int { return bytes/4 + 1 }

// signedCall ends the id of a call that came with reasoning, so that its loss can be seen without state.
const signedCall = "_signed"

// complete fills in what a reply left out.
func (h *handler) complete(request Request, reply Reply) Reply {
	size := len(reply.Text) + len(reply.Reasoning)
	reply.Calls = slices.Clone(reply.Calls)
	reply.Model = cmp.Or(reply.Model, request.Model)
	reply.binding = request.bindingAt(len(request.Messages))
	for i := range reply.Calls {
		call := &reply.Calls[i]
		if call.ID == "" {
			call.ID = "call_" + strconv.FormatInt(h.calls.Add(1), 10)
			if reply.Reasoning != "" && reply.binding == "" { // bound thinking may be left out
				call.ID += signedCall
			}
		}
		call.Arguments = cmp.Or(call.Arguments, "{}")
		size += len(call.Name) + len(call.Arguments)
	}
	if reply.Usage == (Usage{}) {
		output := min(tokens(size), cmp.Or(request.MaxOutputTokens, tokens(size)))
		reply.Usage = Usage{Input: request.inputTokens(), Output: output, Reasoning: min(len(reply.Reasoning)/4, output)}
	}
	reply.id = h.messageID(request, reply)
	return reply
}

func (h *handler) answer(w http.ResponseWriter, request Request, reply Reply) {
	switch {
	case reply.RawBody != "":
		write(w, reply, reply.RawBody)
	case reply.Status >= http.StatusMultipleChoices:
		write(w, reply, encode(h.format.failure(reply.Status, "", cmp.Or(reply.Text, http.StatusText(reply.Status)))))
	case reply.Finish == Overflow:
		reply.Status = http.StatusBadRequest
		write(w, reply, encode(h.format.failure(reply.Status, "context_length_exceeded", h.format.overflow)))
	case request.Stream:
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		write(w, reply, strings.Join(h.format.stream(request, reply), ""))
	default:
		write(w, reply, encode(h.format.whole(request, reply)))
	}
}

func write(w http.ResponseWriter, reply Reply, body string) {
	header := w.Header()
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	header.Set("Content-Length", strconv.Itoa(len(body)))
	for name, values := range reply.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	if reply.Cut {
		body = body[:len(body)/2] // the server drops a connection that falls short of its Content-Length
	}
	_, _ = io.WriteString(w, body) // the client may have gone
}

func encode(value any) string {
	b, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(b)
}

func event(data object) string {
	if name, ok := data["type"].(string); ok {
		return "event: " + name + "\ndata: " + encode(data) + "\n\n"
	}
	return "data: " + encode(data) + "\n\n"
}

// pieces parts a text as a stream would.
func pieces(text string) []string {
	runes := []rune(text)
	half := len(runes) / 2
	return slices.DeleteFunc([]string{string(runes[:half]), string(runes[half:])}, func(s string) bool { return s == "" })
}

// input is a call's arguments for the formats that carry an object. Malformed ones go as a string.
func input(call Call) any {
	if json.Valid([]byte(call.Arguments)) {
		return json.RawMessage(call.Arguments)
	}
	return call.Arguments
}

func bearer(header http.Header) string {
	key, _ := strings.CutPrefix(header.Get("Authorization"), "Bearer ")
	return key
}
