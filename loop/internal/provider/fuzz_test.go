package provider_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// recorded returns the body with which a fake answers.
func recorded(tb testing.TB, format string, stream bool, reply fakeapi.Reply) string {
	s := settings()
	if s.ExtraBody = fmt.Appendf(nil, `{"stream":%v}`, stream); format == "gemini" {
		s.BaseURL = "http://127.0.0.1:1"
	}
	codec := newCodec(tb, format, s)
	request, err := codec.Request(tb.Context(), codec.Encode(ask("q")))
	if err == nil {
		_, err = keyFor(format).Authenticate(request)
	}
	if err != nil {
		tb.Fatal(err)
	}
	recorder := httptest.NewRecorder()
	fakeapi.Handler(format, func(fakeapi.Request) fakeapi.Reply { return reply }).ServeHTTP(recorder, request)
	if recorder.Code != http.StatusOK {
		tb.Fatal(recorder.Body)
	}
	return recorder.Body.String()
}

func FuzzDecode(f *testing.F) {
	var all []provider.Codec
	for _, format := range fakeapi.Formats {
		all = append(all, newCodec(f, format, settings()))
		for _, stream := range []bool{false, true} {
			f.Add(true, recorded(f, format, stream, fakeapi.Reply{Text: "a", Reasoning: "hm", Calls: []fakeapi.Call{{Name: "lookup"}}}))
		}
	}
	for i, body := range notReplies {
		f.Add(i%2 == 0, body)
	}
	f.Fuzz(func(t *testing.T, ok bool, body string) {
		for _, codec := range all {
			reply, err := decode(codec, map[bool]int{true: 200, false: 400}[ok], body, ask("q"))
			if u := reply.Usage; u != nil && (u.CacheRead+u.CacheWrite > u.Input || u.Reasoning > u.Output || u.Output < 0) {
				t.Errorf("usage %+v", u)
			}
			if err != nil {
				continue
			}
			if next := codec.Encode(answered(ask("q"), reply)); !json.Valid(next) || !utf8.Valid(next) {
				t.Errorf("sent back %s", next)
			}
		}
	})
}

func FuzzSettings(f *testing.F) {
	for _, pair := range schemas {
		f.Add(pair[0], `{"generationConfig":{"topK":1}}`, "a\xff\"\\\x00")
	}
	f.Fuzz(func(t *testing.T, schema, extra, text string) {
		s := withSchema(schema)
		s.System, s.ExtraBody = text, json.RawMessage(extra)
		for _, format := range []string{"openai", "gemini"} {
			if codec, err := specs[format].NewCodec(s); err == nil {
				if body := codec.Encode(ask(text)); !json.Valid(body) || !utf8.Valid(body) {
					t.Errorf("%s: %s", format, body)
				}
			}
		}
	})
}

// BenchmarkOneTurn is all of a request but the network: encoding, the endpoint and decoding.
func BenchmarkOneTurn(b *testing.B) {
	for _, format := range fakeapi.Formats {
		b.Run(format, func(b *testing.B) {
			body := recorded(b, format, false, fakeapi.Reply{Text: "You have 30 days to return it."})
			header := http.Header{"Content-Type": {"application/json"}}
			endpoint := provider.NewEndpoint(provider.EndpointOptions{Auth: keyFor(format), Client: &http.Client{
				Transport: transport(func(*http.Request) (*http.Response, error) {
					return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
				}),
			}})
			codec, conversation := newCodec(b, format, settings()), ask("How long do I have to return a kettle?")
			b.ReportAllocs()
			for b.Loop() {
				if _, err := endpoint.Send(b.Context(), exchange(codec, conversation)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
