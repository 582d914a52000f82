package fakeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go/eventstream"
)

// A Sent is a request as it reached a [Cloud].
type Sent struct {
	URI    string // the path, as it was escaped, and the query
	Header http.Header
	Body   string
}

// A Cloud stands in for Bedrock, Vertex and Azure on one loopback port. It refuses a request that
// the provider's own fake would, once the cloud's changes to the format are undone.
type Cloud struct {
	URL string

	admit    func(Sent) (status int, message string)
	handlers map[string]*handler // by format

	mu   sync.Mutex
	sent []Sent
}

// NewCloud starts a fake that lasts as long as the test. admit judges credentials, and a status of 0 lets
// a request in. A nil admit takes any.
func NewCloud(tb testing.TB, admit func(Sent) (status int, message string), respond func(Request) Reply) *Cloud {
	tb.Helper()
	c := &Cloud{admit: admit, handlers: map[string]*handler{}}
	for _, format := range Formats {
		c.handlers[format] = newHandler(format, respond)
	}
	server := httptest.NewServer(c)
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	c.URL = server.URL
	return c
}

// Sent returns every request so far, those that were refused too.
func (c *Cloud) Sent() []Sent {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.sent)
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a part of one is refused as such
	sent := Sent{URI: r.RequestURI, Header: r.Header.Clone(), Body: string(body)}
	c.mu.Lock()
	c.sent = append(c.sent, sent)
	c.mu.Unlock()
	if c.admit != nil {
		if status, message := c.admit(sent); status != 0 {
			write(w, Reply{Status: status}, encode(object{"message": message}))
			return
		}
	}
	own, err := asProviders(r, body)
	if err != nil {
		write(w, Reply{Status: http.StatusBadRequest}, encode(object{"message": err.Error()}))
		return
	}
	framed := strings.HasSuffix(r.URL.Path, "/invoke-with-response-stream")
	r.URL.Path = own.path
	r.Body = io.NopCloser(bytes.NewReader(own.body))
	r.Header.Set("Authorization", "Bearer "+Key)
	r.Header.Set("X-Api-Key", Key)
	r.Header.Set("X-Goog-Api-Key", Key)
	if !framed {
		c.handlers[own.format].ServeHTTP(w, r)
		return
	}
	reply := httptest.NewRecorder()
	c.handlers[own.format].ServeHTTP(reply, r)
	if reply.Code != http.StatusOK {
		write(w, Reply{Status: reply.Code}, reply.Body.String())
		return
	}
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	for line := range strings.Lines(reply.Body.String()) {
		if data, isData := strings.CutPrefix(strings.TrimSpace(line), "data: "); isData {
			_, _ = w.Write(Frame(":event-type", "chunk", encode(object{"bytes": []byte(data)})))
		}
	}
}

// Frame is one event of AWS's binary stream, with the header that says what it is.
func Frame(header, value, payload string) []byte {
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":message-type", eventstream.StringValue(strings.TrimSuffix(header[1:], "-type")))
	message.Headers.Set(header, eventstream.StringValue(value))
	var frame bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
		panic(err)
	}
	return frame.Bytes()
}

const vertexLocation = `/v1(?:beta1)?/projects/[^/]+/locations/[^/]+`

var (
	invokePath       = regexp.MustCompile(`^/model/(.+)/invoke(-with-response-stream)?$`)
	vertexClaudePath = regexp.MustCompile(`^` + vertexLocation + `/publishers/anthropic/models/([^/]+):(?:r|streamR)awPredict$`)
	vertexGeminiPath = regexp.MustCompile(`^` + vertexLocation + `/publishers/google(/models/[^/]+)$`)
	openAIPath       = regexp.MustCompile(`^(?:/openai(?:/v1|/deployments/[^/]+)?|` + vertexLocation +
		`/(?:endpoints/openapi|publishers/openai/v1))(/chat/completions|/responses(?:/input_tokens)?)$`)
)

// An ownRequest is a request as the provider's own API would get it.
type ownRequest struct {
	format, path string
	body         []byte
}

func asProviders(r *http.Request, body []byte) (ownRequest, error) {
	path := r.URL.Path
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return ownRequest{}, err
	}
	if match := invokePath.FindStringSubmatch(path); match != nil {
		if fields["stream"] != nil {
			return ownRequest{}, errors.New("stream: Extra inputs are not permitted")
		}
		fields["stream"] = []byte(encode(match[2] != ""))
		return withModel(r, fields, match[1])
	}
	if match := vertexClaudePath.FindStringSubmatch(path); match != nil {
		return withModel(r, fields, match[1])
	}
	if match := vertexGeminiPath.FindStringSubmatch(path); match != nil {
		if fields["serviceTier"] != nil {
			return ownRequest{}, errors.New("invalid value at 'service_tier'")
		}
		// Google's APIs take either spelling of a field, and its SDK uses this one here.
		body = bytes.ReplaceAll(body, []byte(`"parameters_json_schema"`), []byte(`"parametersJsonSchema"`))
		return ownRequest{"gemini", "/v1beta" + match[1], body}, nil
	}
	if match := openAIPath.FindStringSubmatch(path); match != nil && match[1] == "/chat/completions" {
		return ownRequest{"openai", "/v1" + match[1], body}, nil
	} else if match != nil {
		return ownRequest{"openai-responses", "/v1" + match[1], body}, nil
	}
	if rest, found := strings.CutPrefix(path, "/anthropic/"); found {
		return ownRequest{"anthropic", "/" + rest, body}, nil
	}
	return ownRequest{}, errors.New("no such endpoint: " + path)
}

// withModel undoes the move of the model's id to the path, and of the version to the body.
func withModel(r *http.Request, fields map[string]json.RawMessage, model string) (ownRequest, error) {
	var version string
	if json.Unmarshal(fields["anthropic_version"], &version) != nil {
		return ownRequest{}, errors.New("anthropic_version: Field required")
	}
	delete(fields, "anthropic_version")
	delete(fields, "anthropic_beta")
	if version == "bedrock-2023-05-31" || version == "vertex-2023-10-16" {
		version = "2023-06-01"
	}
	r.Header.Set("Anthropic-Version", version)
	if model == "count-tokens" {
		return ownRequest{"anthropic", "/v1/messages/count_tokens", []byte(encode(fields))}, nil
	}
	if fields["model"] != nil {
		return ownRequest{}, errors.New("model: Extra inputs are not permitted")
	}
	fields["model"] = []byte(encode(model))
	return ownRequest{"anthropic", "/v1/messages", []byte(encode(fields))}, nil
}
