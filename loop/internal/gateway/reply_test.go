package gateway

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func chatRequest(stream bool) string {
	fields := ""
	if stream {
		fields = `"stream":true,"stream_options":{"include_usage":true},`
	}
	return `{` + fields + `"messages":[{"role":"user","content":"q"}],` +
		`"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object","properties":{}}}}]}`
}

// answered passes a provider's reply through the gateway, and returns what was read of it and what the program got.
func answered(t testing.TB, spec provider.Spec, stream bool, body io.Reader, isEvents bool) (provider.Reply, []byte, error) {
	r, o, err := prepared(t, spec, paths[0], chatRequest(stream), Prompt{})
	if err != nil {
		t.Fatal(err)
	}
	o.Secrets = func() []string { return nil }
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(body)}
	if isEvents {
		response.Header.Set("Content-Type", "text/event-stream")
	}
	reply, err := o.Decode(response, o.Conversation)
	if err != nil {
		o.Fail(err)
	} else {
		o.Deliver(&reply)
	}
	return reply, r.to.(*httptest.ResponseRecorder).Body.Bytes(), err
}

func addFakeReplies(f *testing.F) {
	reply := fakeapi.Reply{Text: "a", Reasoning: "hm", Calls: []fakeapi.Call{{Name: "f", Arguments: `{"n":1}`}}}
	for to, spec := range specs {
		for _, stream := range []bool{false, true} {
			_, o, err := prepared(f, spec, paths[0], chatRequest(stream), Prompt{})
			if err != nil {
				f.Fatal(err)
			}
			request, err := o.Request(f.Context(), o.Body)
			if err != nil {
				f.Fatal(err)
			}
			request.URL.Path = strings.TrimPrefix(request.URL.Path, "/base")
			if strings.HasPrefix(spec.Name, "openai") {
				request.URL.Path = "/v1" + request.URL.Path
			}
			spec.KeyHeader("", "").Set(request, fakeapi.Key)
			recorder := httptest.NewRecorder()
			fakeapi.Handler(spec.Name, func(fakeapi.Request) fakeapi.Reply { return reply }).ServeHTTP(recorder, request)
			if recorder.Code != http.StatusOK {
				f.Fatal(spec.Name, recorder.Body)
			}
			f.Add(uint8(to), stream, recorder.Body.String())
		}
	}
}

// A program must get the provider's own bytes, or a translation that says the same, however the reply is cut up.
func FuzzReply(f *testing.F) {
	addFakeReplies(f)
	f.Fuzz(func(t *testing.T, to uint8, stream bool, body string) {
		spec := specs[int(to)%len(specs)]
		isEvents := strings.HasPrefix(body, "data:") || strings.HasPrefix(body, "event:")
		reply, got, err := answered(t, spec, stream, iotest.OneByteReader(strings.NewReader(body)), isEvents)
		switch {
		case err != nil || reply.Finish == provider.Overflow:
		case spec.Name == "openai" && isEvents:
			if stream && !strings.HasPrefix(body, string(got)) { // what follows the stream's end is not read
				t.Errorf("the program got %q", got)
			}
		case spec.Name == "openai":
			if string(got) != body {
				t.Errorf("the program got %q", got)
			}
		default:
			heard, _, err := answered(t, specs[0], stream, bytes.NewReader(got), stream)
			if err != nil || gist(t, heard) != gist(t, reply) {
				t.Errorf("%s became %s: %v", gist(t, reply), got, err)
			}
		}
	})
}

// gist is what any format can say of a reply, and no reader of one tidies.
func gist(t *testing.T, reply provider.Reply) string {
	var kept struct {
		Tools                 []string
		Input, Cached, Output int
	}
	for _, call := range reply.Message.Calls {
		kept.Tools = append(kept.Tools, call.Name)
	}
	if u := reply.Usage; u != nil {
		kept.Input, kept.Cached, kept.Output = u.Input, u.CacheRead, u.Output
	}
	text, err := json.Marshal(kept)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
