package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
)

// providerSettings turns a provider's config into fields of an agent.
type providerSettings struct {
	c        *promptfooConversion
	provider *provider
	config   *node
	used     map[string]bool
	fields   document
	notes    []string
}

// take gives the first of some settings that is there, and notes that all are dealt with.
func (s *providerSettings) take(keys ...string) *node {
	var found *node
	for _, key := range keys {
		s.used[key] = true
		found = cmp.Or(found, s.config.get(key))
	}
	return found
}

// lift moves some settings of a nested map to the top, and leaves the rest to be named.
func (s *providerSettings) lift(outer string, renamed map[string]string) {
	inner := s.take(outer)
	for _, key := range inner.names() {
		s.config.put(cmp.Or(renamed[key], outer+"."+key), inner.get(key))
	}
}

func (s *providerSettings) convert() error {
	s.take("model", "showThinking", "stream", "maxRetries")
	s.lift("reasoning", map[string]string{"effort": "reasoning_effort"})
	s.lift("generationConfig", map[string]string{
		"temperature": "temperature", "topP": "top_p", "maxOutputTokens": "max_tokens", "seed": "seed",
	})
	if effort := s.take("reasoning_effort", "effort"); effort != nil {
		s.try("reasoning_effort", effort, func(d *loop.Definition) { d.ReasoningEffort = effort.String() })
	}
	s.tryNumber("max_output_tokens", func(d *loop.Definition, most float64) { d.MaxOutputTokens = int(most) },
		"max_completion_tokens", "max_output_tokens", "max_tokens", "maxOutputTokens", "num_predict")
	if most := s.provider.trial.MaxOutputTokens; most > 0 {
		s.note("an answer that is cut off at %d tokens fails here, where promptfoo grades what there is of it", most)
	}
	if err := s.extraBody(); err != nil {
		return err
	}
	s.tryNumber("top_p", func(d *loop.Definition, value float64) { d.TopP = &value }, "top_p", "topP")
	s.tryNumber("seed", func(d *loop.Definition, value float64) { d.Seed = new(int64(value)) }, "seed")
	s.tryNumber("temperature", func(d *loop.Definition, value float64) { d.Temperature = &value }, "temperature")
	p := s.provider
	sendsZero := !s.take("omitDefaults").isTrue() && p.vendor.sendsZero && s.config.get("temperature") == nil &&
		!reasoningModel().MatchString(p.trial.Model.ID)
	if sendsZero && p.accept(func(d *loop.Definition) { d.Temperature = new(0.0) }) {
		s.fields.set("temperature", "0 # promptfoo's default")
	}
	return nil
}

func (s *providerSettings) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *providerSettings) tryNumber(field string, set func(*loop.Definition, float64), keys ...string) {
	given := s.take(keys...)
	if value, ok := given.number(); ok {
		s.try(field, newNumber(value), func(d *loop.Definition) { set(d, value) })
	} else if given != nil {
		s.note("%s is left out, since it is not a number", field)
	}
}

func (s *providerSettings) try(field string, value *node, set func(*loop.Definition)) {
	if s.provider.accept(set) {
		s.fields.set(field, value.hcl())
	} else {
		s.note("%s is left out, since the model does not take it as it is given", field)
	}
}

// accept makes a change if the model is known neither to refuse nor to ignore it.
func (p *provider) accept(set func(*loop.Definition)) bool {
	changed := p.trial
	set(&changed)
	if changed.Validate() != nil && changed.Model.Provider == "anthropic" {
		changed.Model.APIVersion = "2023-06-01" // which still takes temperature
	}
	if changed.Validate() != nil || len(changed.Caveats(false)) > len(p.trial.Caveats(false)) {
		return false
	}
	p.trial = changed
	return true
}

// extraBody carries over the settings that go into a request as they are.
func (s *providerSettings) extraBody() error {
	p := s.provider
	passed := map[string]string{
		"openai":           "presence_penalty frequency_penalty stop response_format verbosity user store",
		"openai-responses": "user store truncation",
		"anthropic":        "thinking top_k stop_sequences",
	}[p.trial.Model.Provider]
	format, err := s.responseFormat()
	if err != nil {
		return err
	}
	body := newMap()
	for _, key := range strings.Fields(passed) {
		if value := s.take(key); value != nil {
			body.put(key, value)
		}
	}
	if format != nil && p.trial.Model.Provider == "openai-responses" {
		flat := merged(newMap().put("type", format.get("type")), cmp.Or(format.get("json_schema"), format))
		body.put("text", newMap().put("format", flat))
	} else if format != nil && body.get("response_format") == nil {
		return errors.New("its config has response_format, without which it would answer differently")
	}
	p.givesJSON = format.get("type").String() == "json_schema"
	if verbosity := s.take("verbosity"); verbosity != nil && p.trial.Model.Provider == "openai-responses" {
		body.put("text", merged(body.get("text")).put("verbosity", verbosity))
	}
	passthrough := s.take("passthrough")
	if body = merged(body, passthrough); len(body.names()) == 0 {
		return nil
	}
	text := body.json()
	switch {
	case holdsCredential(passthrough) || WithoutKeys(text) != text:
		return fmt.Errorf("its config: %w", errHoldsKey)
	case nunjucksTag().MatchString(text):
		return errors.New("its config has a template, which is filled in as promptfoo runs")
	case !p.accept(func(d *loop.Definition) { d.ExtraBody = json.RawMessage(text) }):
		return fmt.Errorf("the model does not take one of %s as it is given", strings.Join(body.names(), ", "))
	case format != nil:
		s.fields.set("extra_body", quote(text)+" # as text, which keeps the order of the schema's keys")
	default:
		s.fields.set("extra_body", body.hcl())
	}
	return nil
}

func (s *providerSettings) responseFormat() (*node, error) {
	given := s.take("response_format")
	if given == nil {
		return nil, nil
	}
	format, err := given.mapped(s.c.load)
	if err == nil {
		format, err = format.mapped(s.c.load) // a file may name its schema's file
	}
	s.config.put("response_format", format)
	return format, err
}

// holdsCredential reports whether a value has a text under a credential's name, at any depth.
func holdsCredential(n *node) bool {
	return n.is(listNode) && slices.ContainsFunc(n.items, holdsCredential) ||
		slices.ContainsFunc(n.names(), func(key string) bool {
			value := n.get(key)
			return value.is(textNode) && loop.NamesCredential(key) && !isPlain(value.text) || holdsCredential(value)
		})
}
