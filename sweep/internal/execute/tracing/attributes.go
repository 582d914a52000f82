package tracing

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// valid makes text fit for protobuf, where one bad byte would lose the whole batch.
func valid(s string) string { return strings.ToValidUTF8(trial.CutForTrace(s), "\uFFFD") }

func text(key, value string) attribute.KeyValue { return attribute.String(key, valid(value)) }

var platformNames = map[string]string{"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "azure": "azure.ai.openai"}

// providerName is the cloud or else the wire format, as the conventions name it. server.address tells who served it.
func providerName(model *loop.Model) string {
	if model.Platform == "azure" && model.Provider == "anthropic" {
		return "azure.ai.inference"
	}
	if name, known := platformNames[model.Platform]; known {
		return name
	}
	for _, provider := range loop.Providers() {
		if provider.Name == model.Provider {
			return provider.TelemetryName
		}
	}
	return cmp.Or(model.Provider, "command")
}

func modelAttributes(operation string, model *loop.Model) []attribute.KeyValue {
	attributes := []attribute.KeyValue{
		text("gen_ai.operation.name", operation), text("gen_ai.provider.name", providerName(model)),
	}
	if model.ID != "" {
		attributes = append(attributes, text("gen_ai.request.model", model.ID))
	}
	return attributes
}

func agentAttributes(name string, d *loop.Definition) []attribute.KeyValue {
	return append(modelAttributes("invoke_agent", &d.Model), text("gen_ai.agent.name", name))
}

func requestAttributes(d *loop.Definition) []attribute.KeyValue {
	attributes := modelAttributes("chat", &d.Model)
	if d.Command != nil { // what it sends is its own affair
		return attributes
	}
	if d.Temperature != nil {
		attributes = append(attributes, attribute.Float64("gen_ai.request.temperature", *d.Temperature))
	}
	if d.TopP != nil {
		attributes = append(attributes, attribute.Float64("gen_ai.request.top_p", *d.TopP))
	}
	if d.Seed != nil {
		attributes = append(attributes, attribute.Int64("gen_ai.request.seed", *d.Seed))
	}
	if d.MaxOutputTokens != loop.Unlimited {
		attributes = append(attributes, attribute.Int("gen_ai.request.max_tokens", cmp.Or(d.MaxOutputTokens,
			loop.DefaultMaxOutputTokens)))
	}
	return append(attributes, serverAttributes(d.Model.BaseURL)...)
}

func serverAttributes(baseURL string) []attribute.KeyValue {
	address, err := url.Parse(baseURL)
	if err != nil || address.Host == "" {
		return nil
	}
	port, err := strconv.Atoi(address.Port())
	if err != nil {
		port = 443
		if address.Scheme == "http" {
			port = 80
		}
	}
	return []attribute.KeyValue{text("server.address", address.Hostname()), attribute.Int("server.port", port)}
}

func usageAttributes(u *loop.Usage) []attribute.KeyValue {
	if u == nil {
		return nil
	}
	attributes := []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Input), attribute.Int("gen_ai.usage.output_tokens", u.Output),
	}
	for _, part := range []attribute.KeyValue{
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead),
		attribute.Int("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite),
		attribute.Int("gen_ai.usage.reasoning.output_tokens", u.Reasoning),
	} {
		if part.Value.AsInt64() > 0 {
			attributes = append(attributes, part)
		}
	}
	return attributes
}

type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

// partsOf leaves out texts that are empty.
func partsOf(kind string, texts ...string) []part {
	parts := []part{}
	for _, content := range texts {
		if content != "" {
			parts = append(parts, part{kind, valid(content)})
		}
	}
	return parts
}

func encoded[T message | part](key string, values []T) attribute.KeyValue {
	data, _ := json.Marshal(values) // only strings
	return attribute.String(key, string(data))
}

func outputMessages(reply, reasoning, finishReason string) attribute.KeyValue {
	parts := append(partsOf("reasoning", reasoning), partsOf("text", reply)...)
	return encoded("gen_ai.output.messages", []message{{"assistant", parts, finishReason}})
}

// conversation takes the turns from the steps, which have had their secrets removed.
func conversation(d *loop.Definition, in *loop.Instance) []attribute.KeyValue {
	turns := []message{}
	for _, step := range in.Steps {
		if step.Role != "" {
			turns = append(turns, message{Role: step.Role, Parts: partsOf("text", step.Text)})
		}
	}
	asked := in.Turns()
	for i, turn := range asked {
		turns = append(turns, message{Role: "user", Parts: partsOf("text", turn.Steps[0].Text)})
		if i < len(asked)-1 {
			turns = append(turns, message{Role: "assistant", Parts: partsOf("text", turn.Answer)})
		}
	}
	attributes := []attribute.KeyValue{
		encoded("gen_ai.input.messages", turns), outputMessages(in.Answer, "", finishReason(in.Stop)),
	}
	if system := partsOf("text", append([]string{d.System}, d.Instructions...)...); len(system) > 0 {
		attributes = append(attributes, encoded("gen_ai.system_instructions", system))
	}
	return attributes
}

func finishReason(stop loop.StopReason) string {
	switch stop {
	case loop.StopAnswered, loop.StopWhen, loop.StopMaxTurns:
		return "stop"
	case loop.StopMaxOutputTokens:
		return "length"
	case loop.StopRefusal:
		return "content_filter"
	}
	return cmp.Or(string(stop), "error")
}
