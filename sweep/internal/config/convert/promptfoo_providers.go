package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/config/price"
)

// A vendor is the first word of a provider's id.
type vendor struct {
	provider  string
	address   string // unless it is the provider's own
	key       string // the variable that holds it
	addresses string // the variables that may give another address
	// sendsZero is set if promptfoo's temperature is 0 by default.
	sendsZero bool
}

func vendorNamed(name string) (vendor, bool) {
	compatible := func(address, key string) (vendor, bool) {
		return vendor{provider: "openai", address: address, key: key, sendsZero: true}, true
	}
	switch name {
	case "openai":
		return vendor{"openai", "", "OPENAI_API_KEY", "OPENAI_API_BASE_URL OPENAI_BASE_URL", true}, true
	case "anthropic":
		return vendor{"anthropic", "", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", true}, true
	case "google":
		return vendor{"gemini", "", "GEMINI_API_KEY", "GOOGLE_API_BASE_URL", false}, true
	case "ollama":
		return vendor{"openai", "http://localhost:11434", "", "OLLAMA_BASE_URL", false}, true
	case "openrouter":
		return compatible("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")
	case "groq":
		return compatible("https://api.groq.com/openai/v1", "GROQ_API_KEY")
	case "togetherai":
		return compatible("https://api.together.xyz/v1", "TOGETHER_API_KEY")
	case "deepseek":
		return compatible("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY")
	case "mistral":
		return compatible("https://api.mistral.ai/v1", "MISTRAL_API_KEY")
	case "xai":
		return compatible("https://api.x.ai/v1", "XAI_API_KEY")
	case "cerebras":
		return compatible("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY")
	}
	return vendor{}, false
}

// A provider is one of promptfoo's: a model, and the fields of an agent that set it up.
type provider struct {
	label     string // of its model's block
	id        string
	entry     *node
	vendor    vendor
	fields    document
	trial     loop.Definition // the same, to ask whether the model takes them
	givesJSON bool            // promptfoo parses its answers before any assertion sees them
}

var (
	// otherEndpoint matches what is no chat model, within a vendor that has those.
	otherEndpoint = patterns.Lazy(`^(completion|embeddings?|image|video|moderation|realtime|live|assistant|agents|` +
		`agents-api|chatkit|transcription|tts|speech|decisions|voice|` +
		`claude-agent-sdk|claude-code|codex(-sdk|-app-server|-desktop)?)(:|$)`)
	// answersByResponses matches the models that promptfoo asks in that format unless it is told.
	answersByResponses = patterns.Lazy(`^gpt-([6-9]|5\.[6-9])|^(gpt|o\d).*-(pro|codex)`)
	reasoningModel     = patterns.Lazy(`(^|/)(gpt-[5-9]|o\d)`)
	fromEnvironment    = patterns.Lazy(`\{\{\s*env\.(\w+)\s*\}\}`)
)

func (c *promptfooConversion) readProviders() error {
	var entries []*node
	for _, entry := range cmp.Or(c.config.get("providers"), c.config.get("targets")).list() {
		if hasExtension(entry.String(), ".yaml", ".yml", ".json") {
			var err error
			if entry, err = c.load(entry); err != nil {
				return err
			}
		}
		entries = append(entries, entry.list()...)
	}
	shared := c.promptsConfig()
	for _, entry := range entries {
		p, err := c.provider(entry, "", shared)
		if err != nil {
			c.warn("the provider %q is left out: %v", p.shownID(), err)
			continue
		}
		c.providers = append(c.providers, p)
	}
	if len(c.providers) == 0 {
		c.warn("no provider is converted, so the model is a simulated one, whose answers mean nothing; put in your own")
		p := &provider{label: c.labels.of("main")}
		c.models.line("\nmodel %s {\nprovider = \"simulated\"\nprice = { input = 1, output = 5 }\n}", quote(p.label))
		p.fields.set("model", "model."+p.label)
		c.providers = []*provider{p}
	}
	return nil
}

// shownID leaves out the parts of an address that may hold a key.
func (p *provider) shownID() string {
	shown, _, _ := strings.Cut(p.id, "?")
	return userInfo().ReplaceAllString(shown, "://")
}

// provider writes a model's block. With an error it still gives the id.
func (c *promptfooConversion) provider(entry *node, label string, overrides *node) (*provider, error) {
	p := &provider{id: cmp.Or(entry.get("id"), entry).String(), entry: entry}
	if names := entry.names(); p.id == "" && len(names) == 1 {
		p.id = names[0]
		p.entry = entry.get(p.id)
	}
	if err := p.readID(); err != nil {
		return p, err
	}
	config := merged(p.entry.get("config"), overrides)
	if p.entry.get("transform") != nil {
		return p, errors.New("it has a transform; move that to defaultTest.options")
	}
	for _, key := range strings.Fields(`tools functions mcp instructions systemInstruction output_format
		responseSchema prompt previous_response_id`) {
		if config.get(key) != nil {
			return p, fmt.Errorf("its config has %s, without which it would answer differently", key)
		}
	}
	settings := &providerSettings{c: c, provider: p, config: config, used: map[string]bool{}}
	if err := settings.convert(); err != nil {
		return p, err
	}
	p.label = c.labels.of(cmp.Or(label, p.entry.get("label").String(), p.trial.Model.ID))
	c.model(settings)
	for _, key := range config.names() {
		if !settings.used[key] {
			c.warn("the provider %q: %s is not converted", p.label, key)
		}
	}
	for _, note := range settings.notes {
		c.warn("the provider %q: %s", p.label, note)
	}
	for _, key := range p.entry.names() {
		if !slices.Contains([]string{"id", "label", "config", "prompts", "env"}, key) {
			c.warn("the provider %q: %s is not converted", p.label, key)
		}
	}
	p.fields.set("model", "model."+p.label)
	p.fields.WriteString(settings.fields.String())
	return p, nil
}

func (p *provider) readID() error {
	name, rest, _ := strings.Cut(p.id, ":")
	found, known := vendorNamed(name)
	if name == "ollama" {
		rest = strings.TrimPrefix(rest, "completion:")
	}
	if !known || otherEndpoint().MatchString(rest) {
		return errors.New("it is not a chat model that the conversion knows; write a model or agent block for it")
	}
	p.vendor = found
	model := &p.trial.Model
	model.Provider = found.provider
	route, id, _ := strings.Cut(rest, ":")
	if route != "chat" && route != "messages" && route != "responses" {
		route = ""
		id = rest
	}
	model.ID = cmp.Or(id, p.entry.get("config").get("model").String())
	if route == "responses" || name == "openai" && route == "" && answersByResponses().MatchString(id) {
		model.Provider = "openai-responses"
	}
	if model.ID == "" || strings.Contains(model.ID, "{{") {
		return errors.New("it names no model; spell that out in its id")
	}
	return nil
}

// model writes where a provider's model is, and how it is reached.
func (c *promptfooConversion) model(s *providerSettings) {
	p := s.provider
	d := &c.models
	f := field{secretExtractor: &c.secrets, owner: p.label, place: "the provider " + p.label}
	d.open("model", p.label)
	d.set("provider", quote(p.trial.Model.Provider))
	d.set("id", quote(p.trial.Model.ID))
	address := c.address(s)
	if address != "" {
		d.set("base_url", connection(connectionText(f, "", address)))
	}
	if version := p.trial.Model.APIVersion; version != "" {
		d.set("api_version", quote(version))
	}
	variable := cmp.Or(s.take("apiKeyEnvar").String(), p.vendor.key)
	required := s.take("apiKeyRequired").String() != "false"
	switch key := s.take("apiKey").String(); {
	case fromEnvironment().MatchString(key):
		d.set("api_key", connection(connectionText(f, "", key)))
	case key != "" || WithoutKeys(variable) != variable:
		d.set("api_key", connection(f.keep("api key", key, false)))
	case variable != "" && required && (address != "" || variable != p.vendor.key):
		d.set("api_key", connection(f.add(Variable{Name: variable, Place: f.place})))
	}
	headers := map[string]string{}
	for _, name := range s.take("headers").names() {
		f.named = true
		headers[name] = connectionText(f, name, s.config.get("headers").get(name).String())
	}
	if organization := s.take("organization").String(); organization != "" {
		headers["OpenAI-Organization"] = connectionText(f, "", organization)
	}
	d.set("headers", tableOf(headers, connection))
	d.set("price", s.price(address))
	if most, ok := c.config.get("evaluateOptions").get("maxConcurrency").number(); ok && most >= 1 {
		d.set("concurrency", number(float64(int(most))))
	}
	d.close()
}

// connectionText makes secrets of {{ env.NAME }}, and of any that a text spells out.
func connectionText(f field, key, text string) string {
	text = fromEnvironment().ReplaceAllStringFunc(text, func(mark string) string {
		return f.add(Variable{Name: fromEnvironment().FindStringSubmatch(mark)[1], Place: f.place})
	})
	return f.hide(key, text)
}

// address is empty for the provider's own.
func (c *promptfooConversion) address(s *providerSettings) string {
	p := s.provider
	address := s.take("apiBaseUrl").String()
	if host := s.take("apiHost").String(); host != "" {
		address = "https://" + host
		if strings.HasPrefix(p.trial.Model.Provider, "openai") {
			address += "/v1"
		}
	}
	for _, variable := range strings.Fields(p.vendor.addresses) {
		given := cmp.Or(p.entry.get("env").get(variable), c.config.get("env").get(variable)).String()
		if address = cmp.Or(address, given); address == "" && c.getenv(variable) != "" {
			address = "{{ env." + variable + " }}"
		}
	}
	address = strings.TrimSuffix(cmp.Or(address, p.vendor.address), "/")
	switch {
	case address == "https://api.openai.com/v1", address == "https://api.anthropic.com":
		return ""
	case strings.HasPrefix(p.id, "ollama:"):
		return address + "/v1"
	}
	return address
}

// price is the one that promptfoo would use, where sweep would not know it by itself.
func (s *providerSettings) price(address string) string {
	const million = 1e6
	both := s.take("cost")
	input, hasInput := cmp.Or(s.take("inputCost"), both).number()
	output, hasOutput := cmp.Or(s.take("outputCost"), both).number()
	model := s.provider.trial.Model
	listed := price.Lookup(nil, model.Provider, model.ID)
	switch {
	case hasInput && hasOutput:
		input *= million
		output *= million
	case strings.HasPrefix(s.provider.id, "ollama:"):
	case address == "" || listed == nil || s.provider.vendor.address != "":
		return ""
	default:
		input = listed.Input
		output = listed.Output
	}
	return "{ input = " + number(input) + ", output = " + number(output) + " }"
}

// takes reports whether a provider is to be asked a prompt.
func (p *provider) takes(asked *prompt) bool {
	wanted := p.entry.get("prompts")
	return wanted == nil || slices.ContainsFunc(wanted.list(), func(name *node) bool {
		start, isPattern := strings.CutSuffix(name.String(), "*")
		return slices.ContainsFunc(asked.aliases, func(alias string) bool {
			return alias == start || strings.HasPrefix(alias, start+":") || isPattern && strings.HasPrefix(alias, start)
		})
	})
}

// judge returns the label of the model that grades. entry is nil for promptfoo's default.
func (c *promptfooConversion) judge(entry *node) (string, error) {
	entry, err := c.load(cmp.Or(entry.get("text"), entry))
	if err != nil {
		return "", err
	}
	key := entry.json()
	if label, known := c.judges[key]; known {
		return label, nil
	}
	if entry == nil {
		first := c.providers[0]
		switch name, _, _ := strings.Cut(first.id, ":"); {
		case first.entry.get("config").get("apiBaseUrl") != nil || name != "openai" && name != "anthropic":
			c.warn("no grader is named, so the first provider's model, %s, is the judge", first.label)
			c.judges[key] = first.label
			return first.label, nil
		case name == "openai":
			entry = newText("openai:chat:gpt-6-sol")
		default:
			entry = newText("anthropic:messages:claude-sonnet-5")
		}
		c.warn("no grader is named, so promptfoo's default, %s, is the judge", entry.text)
	}
	for _, p := range c.providers {
		if entry.is(textNode) && (entry.text == p.id || entry.text == p.entry.get("label").String()) {
			return p.label, nil
		}
	}
	p, err := c.provider(entry, "judge", nil)
	if err != nil {
		return "", fmt.Errorf("its grader %q: %w", p.shownID(), err)
	}
	for _, setting := range []string{"temperature", "max_tokens", "reasoning_effort", "response_format"} {
		if p.entry.get("config").get(setting) != nil {
			c.warn("the grader %q: %s is not converted", p.id, setting)
		}
	}
	c.judges[key] = p.label
	return p.label, nil
}
