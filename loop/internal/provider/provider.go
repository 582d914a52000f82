// Package provider speaks to language models. Each wire format is a [Codec] in
// a package of its own; retries and rate limits stand once, in [Endpoint].
package provider

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// A Spec is all that the rest of the program knows of a provider. Its default
// address, and the settings that it takes, are its codec's business.
type Spec struct {
	Name          string // as experiment files spell it
	Vendor        string // whose price list covers its models
	IDPrefix      string // may stand before a model's id, and changes nothing
	TelemetryName string // OpenTelemetry's gen_ai.provider.name
	KeyVariable   string // where its key is usually kept
	KeyHeader     func(baseURL, apiVersion string) KeyHeader
	// NewCodec returns a [SettingError] for each setting that it cannot send.
	NewCodec func(Settings) (Codec, error)
}

// A Role says who wrote a [Message].
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	ToolTurn  Role = "tool" // the results of all the calls of the message before
)

// A Message is one turn of a conversation, in no provider's format.
type Message struct {
	Role    Role     `json:"role"`
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Raw is an assistant turn as its codec must send it back, signatures and
	// all. Without it the codec builds the turn from Text and Calls.
	Raw json.RawMessage `json:"raw,omitempty"`
	// Attachments come ahead of a user's Text. They are added to each request, and never saved.
	Attachments []Attachment `json:"-"`
}

// A Call is a model's request to run a tool. Its ID is never empty, and is
// unique once [Codec.Decode] has seen the conversation.
type Call struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"` // always a JSON object
	// Malformed holds what the model wrote, if that was no JSON object. Such a call is not run.
	Malformed string `json:"malformed,omitempty"`
}

// A Result answers a [Call].
type Result struct {
	CallID  string  `json:"call_id"`
	Name    string  `json:"name"`
	Text    string  `json:"text"`
	Images  []Image `json:"images,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
}

// An Image is part of a tool's result.
type Image struct {
	MIMEType string `json:"mime_type"`
	Base64   string `json:"base64"`
}

// A Tool is offered to the model. Its name is already safe for every provider.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	Changes     []string // how a codec adapted Schema
}

// Settings are the parts of a request that stay the same through a conversation.
type Settings struct {
	Model           string
	BaseURL         string // empty for the provider's own
	APIVersion      string
	Temperature     *float64
	TopP            *float64
	Seed            *int64
	ReasoningEffort string
	MaxOutputTokens int    // 0 sends no cap
	PromptCache     string // "", "short" or "long"
	ServiceTier     string // "", "default", "flex" or "priority"
	ExtraBody       json.RawMessage
	System          string
	Tools           []Tool
}

// Usage is what one request consumed. It mirrors loop.Usage.
type Usage struct {
	Input          int // cache reads and writes included
	CacheRead      int
	CacheWrite     int // both lifetimes
	CacheWriteLong int
	Output         int // reasoning included
	Reasoning      int
	ServiceTier    string   // or speed, as the reply names it, "default" included; empty if it names none
	BilledUSD      *float64 // what a gateway says that it charged
	Extras         *Extras  // nil if there are none
}

// A Finish says why the model stopped writing.
type Finish int

// The ways in which a reply ends.
const (
	Done     Finish = iota // an answer, or tool calls
	Length                 // the output cap
	Refusal                // the model or a filter declined
	Overflow               // the context is too long, whether a reply or a 400 says so
	Paused                 // send the conversation again to let the model go on
	Botched                // the provider says that the model failed to write a reply
)

// A Reply is a model's answer to one request.
type Reply struct {
	Message   Message // Text never holds reasoning
	Reasoning string
	Finish    Finish
	// Oddity is the provider's word for a reply that is Botched, or that is Done for a reason that is not known here.
	Oddity string
	Usage  *Usage // nil if the provider reported none
	Model  string // the one that answered, if the reply names it
}

// A Codec is one wire format with its Settings encoded once. It is safe for concurrent use.
type Codec interface {
	// Tools returns the tools as they are sent, in the order of Settings.Tools.
	Tools() []Tool
	// Encode returns the body of the request for a conversation.
	Encode(conversation []Message) []byte
	// Request wraps a body with the provider's address and headers, but no credentials.
	Request(ctx context.Context, body []byte) (*http.Request, error)
	// Decode reads the response to a conversation, whatever its status. With
	// an error, the Reply still carries any usage that was reported.
	Decode(response *http.Response, conversation []Message) (Reply, error)
}

// An Attempt is one request sent, and what came of it.
type Attempt struct {
	Started  time.Time
	Duration time.Duration
	Wait     time.Duration // on limits and back-off, before it was sent
	Usage    *Usage
	Err      error // nil for the attempt that gave the reply
	// Unbilled is set when the provider surely charged nothing: it was never
	// reached, or it refused the request with an error status.
	Unbilled bool
	// Unsent is set, with Unbilled, for an attempt that was held back at the last moment.
	Unsent bool
}

// An Exchange is one request to send through an [Endpoint].
type Exchange struct {
	Codec        Codec
	Conversation []Message
	Body         []byte  // from Codec.Encode
	MaxCostUSD   float64 // kept for a probe that repeats it
	// Timeout, if not zero, bounds each attempt. If reaching it is the
	// agent's fault, Send returns ErrTimeout. Waits do not count.
	Timeout time.Duration
	// Flex is set if the body asks for that tier, whose requests queue, and are refused while it is full.
	Flex bool
	// Pause, once closed, ends any wait with [blame.ErrPaused]. A request in flight finishes.
	Pause <-chan struct{}
	// Before is called just before each attempt, after any wait. Its error ends the exchange.
	Before func(context.Context) error
	// After is called once for each Before that returned nil.
	After func(Attempt)

	// Relayed is set for another program's request. It may act at the provider, so no probe repeats it.
	Relayed bool
	// TextBytes, if set, is its size for rate limits.
	TextBytes int

	// Wait and OnWait are as in [blame.Work].
	Wait   time.Duration
	OnWait func(cause error)
	// Probe returns an exchange that costs next to nothing or, given a request that was answered, one that repeats it.
	Probe func(answered *Answered) Exchange
}

// An Answered is a request that a model has answered.
type Answered struct {
	Codec        Codec
	Conversation []Message
	Body         []byte
	Duration     time.Duration
	MaxCostUSD   float64
}

// A Counter is a [Codec] whose provider counts a request's input tokens free of charge.
type Counter interface {
	CountRequest(ctx context.Context, conversation []Message) (*http.Request, error)
	DecodeCount(*http.Response) (int, error)
}
