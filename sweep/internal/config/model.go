package config

import (
	"cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/config/price"
)

type model struct {
	loop.Model
	unsupported []string
	failed      bool
}

func (l *loader) decodeModel(b *block) {
	m := &model{Model: loop.Model{
		Name:              b.label(),
		Provider:          b.need("provider").oneOf(providerNames()...),
		ID:                b.get("id").text(),
		BaseURL:           b.get("base_url").connection(""),
		APIVersion:        b.get("api_version").text(),
		Version:           b.get("version").text(),
		APIKey:            b.get("api_key").apiKey(),
		APIKeyCommand:     b.get("api_key_command").connectionArguments(),
		Platform:          b.get("platform").text(),
		Region:            b.get("region").text(),
		Project:           b.get("project").text(),
		Headers:           b.get("headers").connectionMap(),
		Concurrency:       orZero(b.get("concurrency").count(1)),
		RequestsPerMinute: orZero(b.get("requests_per_minute").count(1)),
		TokensPerMinute:   orZero(b.get("tokens_per_minute").count(1)),
		Price:             decodePrice(b),
		Simulation:        decodeSimulation(b.only("simulation")),
	}}
	m.unsupported = convertAll(b.get("unsupported").oneOrMore(), func(v value) string {
		return v.oneOf(matrix.Collapsible()...)
	})
	switch {
	case m.Provider == "simulated":
		m.ID = cmp.Or(m.ID, "simulated")
	case m.Provider != "":
		b.require("id")
	}
	if !b.has("price") {
		m.Price = price.Of(l.prices, m.Model)
	}
	b.close()
	b.blame(m.Validate(), "effect", "rule")
	m.failed = b.failed
	l.models[m.Name] = m
	l.project.Models = append(l.project.Models, m.Model)
}

func providerNames() []string {
	var names []string
	for _, provider := range loop.Providers() {
		names = append(names, provider.Name)
	}
	return names
}

// model gives the model that v refers to, or nil.
func (v value) model() *loop.Model {
	m := v.b.l.models[v.refersTo("model")]
	if m == nil {
		return nil
	}
	if m.failed {
		v.spoil()
	}
	return &m.Model
}

func decodeSimulation(b *block) *loop.Simulation {
	if b == nil {
		return nil
	}
	defer b.close()
	s := &loop.Simulation{
		Seed:            orZero(b.get("seed").seed()),
		Accuracy:        *cmp.Or(b.get("accuracy").share(), new(1.0)),
		ReasoningTokens: orZero(b.get("reasoning_tokens").count(0)),
		Latency:         b.get("latency").duration(0),
		Fallback:        b.get("fallback").text(),
	}
	for _, effect := range b.inner("effect", 0) {
		s.Effects = append(s.Effects, loop.Effect{
			Match:           effect.need("match").pattern(),
			Accuracy:        orZero(effect.get("accuracy").number()),
			ReasoningTokens: orZero(effect.get("reasoning_tokens").count(-1 << 30)),
		})
		checkPart(effect, loop.Simulation{Effects: s.Effects[len(s.Effects)-1:]})
	}
	for _, rule := range b.inner("rule", 0) {
		s.Rules = append(s.Rules, decodeRule(rule))
	}
	return s
}

// checkPart validates one effect or rule alone, so that a problem points at its block.
func checkPart(b *block, part loop.Simulation) {
	b.close()
	b.blame(loop.Model{Provider: "simulated", Simulation: &part}.Validate())
}

func decodeRule(b *block) loop.Rule {
	rule := loop.Rule{Match: b.need("match").pattern(), Answer: b.need("answer").text()}
	if system := b.get("system"); system.isSet() {
		rule.System = system.pattern()
	}
	for _, call := range b.inner("call", 1) {
		rule.Calls = append(rule.Calls, loop.RuleCall{
			Name: call.label(), Tool: call.need("tool").text(), Arguments: convertMap(call.get("arguments"),
				entry.text),
		})
		call.close()
	}
	checkPart(b, loop.Simulation{Rules: []loop.Rule{rule}})
	return rule
}
