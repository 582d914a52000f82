package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// embeddings is served by a model of either of OpenAI's providers.
var embeddings = &format{
	title:   "OpenAI's embeddings",
	route:   routeByEnd("/embeddings", ""),
	path:    pathBelow(""),
	results: func(wire.Object) []provider.Result { return nil },
	failure: openAIFailure,
}

// Embeds reports whether the request is for embeddings, and not for a reply.
func (r *Request) Embeds() bool { return r.format == embeddings }

func (o *Outgoing) embed(body wire.Object) error {
	t := o.target
	if !t.native || t.format != chat && t.format != responses {
		return errors.New(`it is asked for embeddings, which need provider = "openai"`)
	}
	t.setModel(&body)
	o.Codec = embedder{t.codec}
	o.Body = body.JSON()
	o.MaxOutput = 1 // it writes none, and 0 would mean no cap
	return nil
}

// EmbeddingProbe returns a request for an embedding that costs next to nothing.
func (t *Target) EmbeddingProbe() (provider.Codec, []byte) {
	body := with("input", wire.String("OK"))
	t.setModel(&body)
	return embedder{t.codec}, body.JSON()
}

// An embedder sends a body to the path beside its codec's, and reads only the usage of the reply.
type embedder struct{ provider.Codec }

func (e embedder) Request(ctx context.Context, body []byte) (*http.Request, error) {
	request, err := e.Codec.Request(ctx, body)
	if err == nil {
		base := strings.TrimSuffix(strings.TrimSuffix(request.URL.Path, "/responses"), "/chat/completions")
		request.URL.Path = base + "/embeddings"
		request.URL.RawPath = ""
	}
	return request, err
}

func (e embedder) Decode(response *http.Response, _ []provider.Message) (provider.Reply, error) {
	return wire.Decode(e, response, nil)
}

func (embedder) Whole(body []byte, _ []provider.Message) (provider.Reply, error) {
	fields := object(body)
	switch {
	case wire.Present(fields.Get("error")):
		return provider.Reply{}, wire.Failure(fields.Get("error"))
	case !isList(fields.Get("data")):
		return provider.Reply{}, wire.Unreadable("it holds no embeddings", body)
	}
	usage := object(fields.Get("usage"))
	if usage.Get("prompt_tokens") == nil && usage.Get("total_tokens") != nil {
		usage.Set("prompt_tokens", usage.Get("total_tokens"))
	}
	usage.Set("completion_tokens", wire.Int(0))
	return provider.Reply{Model: wire.Text(fields.Get("model")), Usage: wire.OpenAIUsage(usage.JSON(), nil)}, nil
}

func (embedder) Streamed(*wire.Events, []provider.Message) (provider.Reply, error) {
	return provider.Reply{}, errors.New("embeddings came as a stream")
}
