package provider_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/anthropic"
	"github.com/sweep/sweep/loop/internal/provider/gemini"
	"github.com/sweep/sweep/loop/internal/provider/openai"
	"github.com/sweep/sweep/loop/internal/provider/responses"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

var specs = map[string]provider.Spec{
	"openai": openai.Spec, "openai-responses": responses.Spec, "anthropic": anthropic.Spec, "gemini": gemini.Spec,
}

func keyFor(format string) provider.Key {
	return provider.Key{Header: specs[format].KeyHeader("", ""), Value: fakeapi.Key}
}

var lookup = provider.Tool{Name: "lookup", Description: "Finds a bin.", Schema: json.RawMessage(`{"type":"object","properties":{"bin":{"type":"string"}}}`)}

func settings() provider.Settings {
	return provider.Settings{Model: "m", BaseURL: "http://127.0.0.1:1/v1", MaxOutputTokens: 100, System: "Be brief.", Tools: []provider.Tool{lookup}}
}

func newCodec(tb testing.TB, format string, s provider.Settings) provider.Codec {
	tb.Helper()
	codec, err := specs[format].NewCodec(s)
	if err != nil {
		tb.Fatal(err)
	}
	return codec
}

func ask(text string) []provider.Message {
	return []provider.Message{{Role: provider.User, Text: text}}
}

const probe = "probe"

func exchange(codec provider.Codec, conversation []provider.Message) provider.Exchange {
	return provider.Exchange{
		Codec: codec, Conversation: conversation, Body: codec.Encode(conversation),
		Probe: func(answered *provider.Answered) provider.Exchange {
			if answered != nil {
				return exchange(codec, answered.Conversation)
			}
			return exchange(codec, ask(probe))
		},
	}
}

// answered adds a reply to a conversation, with a result for each call or else another question.
func answered(conversation []provider.Message, reply provider.Reply) []provider.Message {
	next := ask("And then?")[0]
	if len(reply.Message.Calls) > 0 {
		next = provider.Message{Role: provider.ToolTurn}
	}
	for _, call := range reply.Message.Calls {
		next.Results = append(next.Results, provider.Result{CallID: call.ID, Name: call.Name, Text: "7"})
	}
	return append(conversation, reply.Message, next)
}

func decode(codec provider.Codec, status int, body string, conversation []provider.Message) (provider.Reply, error) {
	kind := "application/json"
	if strings.HasPrefix(body, "data:") || strings.HasPrefix(body, "event:") {
		kind = "text/event-stream"
	}
	return codec.Decode(&http.Response{StatusCode: status, Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(body))}, conversation)
}

// A rig is a codec and an endpoint in front of a fake on a loopback port.
type rig struct {
	*testing.T
	format   string
	stream   bool
	fake     *fakeapi.Server
	codec    provider.Codec
	endpoint *provider.Endpoint
	next     fakeapi.Reply
}

// eachFormat runs a test for each format, with and without streaming.
func eachFormat(t *testing.T, test func(*rig)) {
	for _, format := range fakeapi.Formats {
		for mode, stream := range map[string]bool{"whole": false, "streamed": true} {
			t.Run(format+"/"+mode, func(t *testing.T) {
				r := &rig{T: t, format: format, stream: stream, endpoint: provider.NewEndpoint(provider.EndpointOptions{Auth: keyFor(format)})}
				r.fake = fakeapi.New(t, format, func(fakeapi.Request) fakeapi.Reply { return r.next })
				s := settings()
				if s.BaseURL = r.fake.URL; stream {
					s.ExtraBody = json.RawMessage(`{"stream":true}`)
				}
				r.codec = newCodec(t, format, s)
				test(r)
			})
		}
	}
}

// send returns the reply, and the request as the fake read it.
func (r *rig) send(conversation []provider.Message, reply fakeapi.Reply) (provider.Reply, fakeapi.Request) {
	r.Helper()
	r.next = reply
	got, err := r.endpoint.Send(r.Context(), exchange(r.codec, conversation))
	if err != nil {
		r.Fatal(err)
	}
	requests := r.fake.Requests()
	return got, requests[len(requests)-1]
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// inMemory is a client of a Chat Completions fake that needs no socket, so that time can be virtual.
func inMemory(respond func(fakeapi.Request) fakeapi.Reply) *http.Client {
	handler := fakeapi.Handler("openai", respond)
	return &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	})}
}
