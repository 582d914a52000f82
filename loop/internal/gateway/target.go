package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// TargetOptions say how requests are changed on their way to a model.
type TargetOptions struct {
	Spec provider.Spec
	// Settings replace the program's own where they are set.
	Settings provider.Settings
	// DefaultCap is for a request that would have no cap on its output; 0 leaves it so.
	DefaultCap int
}

// A Prompt is what an agent's definition does to the system prompt of each request.
type Prompt struct {
	System       string // takes its place
	Instructions []string
	// Given is the system prompt in the program's input, if it gets one. A request that holds it is left alone.
	Given string
}

// A Target is a model that answers programs' requests. It is safe for concurrent use.
type Target struct {
	options TargetOptions
	format  *format
	native  bool // the model is reached in that format

	codec   provider.Codec
	fields  wire.Object // those that the settings come to
	chatCap string
}

// NewTarget returns a [provider.SettingError] for each setting that the model cannot be sent.
func NewTarget(options TargetOptions) (*Target, error) {
	t := &Target{options: options, format: formatOf(options.Spec.Name)}
	t.native = t.format.provider == options.Spec.Name
	// What the settings come to is what they add to a request of the codec's that has none.
	s := options.Settings
	s.MaxOutputTokens = cmp.Or(s.MaxOutputTokens, wire.LongOutput) // any will show its name
	var err error
	if t.codec, err = options.Spec.NewCodec(s); err != nil {
		return nil, err
	}
	bare, err := options.Spec.NewCodec(provider.Settings{
		Model: s.Model, BaseURL: s.BaseURL, APIVersion: s.APIVersion, MaxOutputTokens: s.MaxOutputTokens,
	})
	if err != nil {
		return nil, err
	}
	whole := object(t.codec.Encode(nil))
	t.fields = beyond(whole, object(bare.Encode(nil)))
	for _, key := range chatCaps {
		if whole.Get(key) != nil {
			t.chatCap = key
		}
	}
	for _, key := range slices.Concat(chatCaps, []string{"stream", "stream_options"}) {
		t.fields.Take(key)
	}
	return t, nil
}

// beyond returns what one object has that another does not.
func beyond(whole, base wire.Object) wire.Object {
	var more wire.Object
	for _, field := range whole {
		switch other := base.Get(field.Key); {
		case bytes.Equal(field.Value, other):
		case object(other) != nil:
			more.Set(field.Key, beyond(object(field.Value), object(other)).JSON())
		default:
			more.Set(field.Key, field.Value)
		}
	}
	return more
}

// An Outgoing is a request made fit for its model. It is the codec with which to send it, once.
type Outgoing struct {
	provider.Codec
	Body         []byte
	Conversation []provider.Message // if the request was translated
	Settings     provider.Settings  // likewise

	MaxOutput int  // tokens, over all its choices; 0 if there is no cap
	Capped    bool // the cap is not the program's own
	// Unseen counts the things that are billed as input and that its bytes do not bound: images, files,
	// and tools that the provider runs.
	Unseen int
	// ImageBytes are those of Body that are images, and so are not billed as text.
	ImageBytes int
	// Continues is set if the provider adds a conversation that it has kept.
	Continues bool
	// Tier is an object with the fields, if any, by which it asks for a tier of service.
	Tier     []byte
	Warnings []string

	// Secrets lists the values that the program must not be shown.
	Secrets func() []string

	target     *Target
	request    *Request
	translated bool
	hidesUsage bool // the program did not ask for a stream's usage
	relay      relay
}

// Prepare makes a request fit for the model. turns has the replies that the program has had.
func (t *Target) Prepare(r *Request, prompt Prompt, turns *Turns) (*Outgoing, error) {
	o := &Outgoing{Codec: t.codec, target: t, request: r}
	body := slices.Clone(r.body)
	if r.Embeds() {
		return o, o.embed(body)
	}
	if r.format != chat && r.format != t.format {
		return nil, fmt.Errorf("the program speaks %s, and the model's provider is %q: give it a model with "+
			"provider = %q, since only Chat Completions can be served by another",
			r.format.title, t.options.Spec.Name, r.format.provider)
	}
	if r.Counting {
		o.Body = t.counted(r.format, body, prompt)
		return o, nil
	}
	if prompt.apply(r.format, &body) {
		o.Warnings = append(o.Warnings, "the program's system prompt holds the agent's system and more, and was sent "+
			`whole; with io = "text", system takes its place`)
	}
	o.measureMedia(body.Get(r.format.conversation))
	if r.format != t.format || !t.native {
		return o, o.translate(body, turns)
	}
	merge(&body, t.fields)
	t.setModel(&body)
	if err := r.format.bound(t, &body, o); err != nil {
		return nil, err
	}
	o.Tier = tierFields(body)
	o.Body = body.JSON()
	return o, nil
}

func tierFields(body wire.Object) []byte {
	var fields wire.Object
	for _, key := range []string{"service_tier", "serviceTier", "speed"} {
		if value := body.Get(key); value != nil {
			fields.Set(key, value)
		}
	}
	if fields == nil {
		return nil
	}
	return fields.JSON()
}

func (t *Target) setModel(body *wire.Object) {
	if t.format == gemini {
		body.Take("model") // the path names it
	} else {
		body.Set("model", wire.String(t.options.Settings.Model))
	}
}

// counted is the body of a request for a count of tokens.
func (t *Target) counted(f *format, body wire.Object, prompt Prompt) []byte {
	t.setModel(&body)
	if f != gemini {
		prompt.apply(f, &body)
	} else if whole, err := inCamelCase(body.Get(countedRequest)); err == nil {
		prompt.apply(f, &whole)
		whole.Set("model", wire.String(geminiModels+strings.TrimPrefix(t.options.Settings.Model, geminiModels)))
		body.Set(countedRequest, whole.JSON())
	}
	return body.JSON()
}

// apply reports whether the request kept more of its own where System was to take the place of all.
func (p Prompt) apply(f *format, body *wire.Object) (keptMore bool) {
	text := p.System
	for _, instruction := range p.Instructions {
		text = wire.Paragraphs(text, instruction)
	}
	if text == "" {
		return false
	}
	if given := strings.TrimSpace(p.Given); given != "" {
		if own := strings.TrimSpace(strings.Join(f.system(*body), "\n")); strings.Contains(own, given) {
			return p.System != "" && own != given
		}
	}
	f.setSystem(body, text, p.System != "")
	return false
}

// limit settles the cap on output, given the program's own.
func (o *Outgoing) limit(asked int) int {
	options := &o.target.options
	o.MaxOutput = cmp.Or(options.Settings.MaxOutputTokens, asked, options.DefaultCap)
	o.Capped = o.MaxOutput != asked
	return o.MaxOutput
}

// Request implements [provider.Codec]. The address is always the model's own.
func (o *Outgoing) Request(ctx context.Context, body []byte) (*http.Request, error) {
	request, err := o.Codec.Request(ctx, body)
	if err != nil || o.translated {
		return request, err
	}
	from := o.request.from
	if path := o.request.format.path(o.request, request.URL.Path); path != request.URL.Path {
		request.URL.Path = path
		request.URL.RawPath = ""
	}
	if from.URL.RawQuery != "" || request.URL.RawQuery != "" {
		query, own := from.URL.Query(), request.URL.Query()
		query.Del("key")
		query.Del("api-version")
		own.Del("alt") // whether to stream is the program's choice
		for name, values := range own {
			query[name] = values
		}
		request.URL.RawQuery = query.Encode()
	}
	pinned := o.target.options.Settings.APIVersion != ""
	for name, values := range from.Header {
		if passes(name) && name != "Content-Type" && (!pinned || name != "Anthropic-Version") {
			request.Header[name] = values
		}
	}
	return request, nil
}

// CountRequest implements [provider.Counter].
func (o *Outgoing) CountRequest(ctx context.Context, _ []provider.Message) (*http.Request, error) {
	return o.Request(ctx, o.Body)
}

var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// heldBack are the headers that belong to one connection, choose an account, or could send a request elsewhere.
var heldBack = slices.Concat(keyHeaders, []string{
	"Accept-Encoding", "Alt-Svc", "Connection", "Content-Encoding", "Content-Length", "Cookie", "Date", "Expect",
	"Forwarded", "Host", "Keep-Alive", "Location", "Openai-Organization", "Openai-Project", "Proxy-Authorization",
	"Proxy-Connection", "Set-Cookie", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "X-Forwarded-Host",
	"X-Goog-User-Project", "X-Http-Method-Override",
})

func passes(header string) bool { return !slices.Contains(heldBack, header) }
