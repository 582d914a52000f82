package loop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/anthropic"
	"github.com/sweep/sweep/loop/internal/provider/gemini"
	"github.com/sweep/sweep/loop/internal/provider/openai"
	"github.com/sweep/sweep/loop/internal/provider/responses"
	"github.com/sweep/sweep/loop/internal/simulated"
)

const (
	providerSimulated = "simulated"
	// nowhere stands in for an address that is never used.
	nowhere = "https://nowhere.invalid"
)

type wireFormat struct {
	newCodec    func(provider.Settings) (provider.Codec, error)
	keyVariable string
}

var wireFormats = map[string]wireFormat{
	"openai":           {openai.New, openai.KeyVariable},
	"openai-responses": {responses.New, responses.KeyVariable},
	"anthropic":        {anthropic.New, anthropic.KeyVariable},
	"gemini":           {gemini.New, gemini.KeyVariable},
	providerSimulated:  {newCodec: newSimulatedCodec},
}

func keyVariable(name string) string { return wireFormats[name].keyVariable }

// newSimulatedCodec encodes as for a server that imitates OpenAI. Nothing is sent to it.
func newSimulatedCodec(s provider.Settings) (provider.Codec, error) {
	return openai.New(provider.Settings{
		Model: cmp.Or(s.Model, providerSimulated), System: s.System, Tools: s.Tools,
		Temperature: s.Temperature, TopP: s.TopP, Seed: s.Seed, BaseURL: nowhere,
	})
}

// A channel is one kind of request to a model: the agent's own, or that for a summary.
type channel struct {
	codec     provider.Codec
	simulated *simulated.Model
	maxOutput int // 0 if there is no cap
	overhead  int // the most input tokens that a provider adds of its own
}

func newChannel(m Model, settings provider.Settings) (channel, error) {
	codec, err := wireFormats[m.Provider].newCodec(settings)
	if err != nil {
		return channel{}, settingErrors(err)
	}
	c := channel{codec: codec, maxOutput: settings.MaxOutputTokens, overhead: framingTokens}
	if len(settings.Tools) > 0 {
		c.overhead += toolPromptTokens
	}
	if m.Provider == providerSimulated {
		behaviour, err := m.Simulation.compile()
		if err != nil {
			return channel{}, err
		}
		c.simulated = simulated.New(behaviour, settings, codec.Encode([]provider.Message{{Role: provider.User}}))
	}
	return c, nil
}

func settingErrors(err error) error {
	var p problems
	for _, inner := range unjoin(err) {
		if setting, ok := errors.AsType[*provider.SettingError](inner); ok {
			p.add(setting.Field, "%s", setting.Problem)
		} else {
			p.add("model", "%v", inner)
		}
	}
	return p.err()
}

// settings returns all that a codec needs but the tools. Secrets are not resolved.
func (d *Definition) settings() provider.Settings {
	s := provider.Settings{
		Model:           d.Model.ID,
		BaseURL:         d.Model.BaseURL,
		APIVersion:      d.Model.APIVersion,
		Temperature:     d.Temperature,
		TopP:            d.TopP,
		Seed:            d.Seed,
		ReasoningEffort: d.ReasoningEffort,
		MaxOutputTokens: max(cmp.Or(d.MaxOutputTokens, DefaultMaxOutputTokens), 0),
		PromptCache:     d.PromptCache,
		ExtraBody:       d.ExtraBody,
		System:          d.systemPrompt(),
	}
	if len(secretNames([]string{s.BaseURL})) > 0 {
		s.BaseURL = nowhere
	}
	return s
}

// withoutToolFields drops from an extra body what makes sense only with the agent's tools or answer.
func withoutToolFields(extra json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(extra, &fields) != nil {
		return extra
	}
	for _, name := range []string{"tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "toolConfig", "response_format"} {
		delete(fields, name)
	}
	trimmed, _ := json.Marshal(fields)
	return trimmed
}

func compactJSON(document json.RawMessage) string {
	var compact bytes.Buffer
	if json.Compact(&compact, document) != nil {
		return string(document)
	}
	return compact.String()
}
