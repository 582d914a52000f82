package loop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/simulated"
)

// unusedAddress is given to a codec whose requests are never sent.
const unusedAddress = "https://nowhere.invalid"

// A requestKind is one kind of request to a model: the agent's own, or that for a summary.
type requestKind struct {
	codec     provider.Codec
	simulated *simulated.Model
	maxOutput int // 0 if there is no cap
	overhead  int // the most input tokens that a provider adds of its own
}

func newRequestKind(m Model, settings provider.Settings) (requestKind, error) {
	codec, err := providerNamed(m.Provider).NewCodec(settings)
	if err != nil {
		return requestKind{}, settingErrors(err)
	}
	c := requestKind{codec: codec, maxOutput: settings.MaxOutputTokens, overhead: framingTokens}
	if len(settings.Tools) > 0 {
		c.overhead += toolPromptTokens
	}
	if m.Provider == providerSimulated {
		behaviour, err := m.Simulation.compile()
		if err != nil {
			return requestKind{}, err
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
		BaseURL:         d.Model.codecAddress(),
		APIVersion:      d.Model.APIVersion,
		Temperature:     d.Temperature,
		TopP:            d.TopP,
		Seed:            d.Seed,
		ReasoningEffort: d.ReasoningEffort,
		MaxOutputTokens: max(cmp.Or(d.MaxOutputTokens, DefaultMaxOutputTokens), 0),
		PromptCache:     d.PromptCache,
		ServiceTier:     d.ServiceTier,
		ExtraBody:       d.ExtraBody,
		System:          d.systemPrompt(),
	}
	if len(secretNames([]string{s.BaseURL})) > 0 {
		s.BaseURL = unusedAddress
	}
	return s
}

// withoutToolFields drops from an extra body what makes sense only with the agent's tools or answer.
func withoutToolFields(extra json.RawMessage) json.RawMessage {
	return withoutFields(extra,
		"tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "toolConfig", "response_format")
}

func withoutFields(extra json.RawMessage, names ...string) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(extra, &fields) != nil {
		return extra
	}
	for _, name := range names {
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
