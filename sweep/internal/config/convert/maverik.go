package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maverikIterations = 8

// A maverikConversion writes a config folder as an experiment file.
type maverikConversion struct {
	*maverikConfig
	*Experiment
	document
	converter converter
	labels    map[string]string // by kind and id
	taken     map[string]names  // by kind
	faults    []error
}

func fromMaverik(dir string, getenv func(string) string) (*Experiment, error) {
	config, err := readMaverik(dir)
	if err != nil {
		return nil, err
	}
	c := &maverikConversion{
		maverikConfig: config, Experiment: &Experiment{Files: map[string][]byte{}},
		converter: converter{workspace: dir, getenv: getenv}, labels: map[string]string{}, taken: map[string]names{},
	}
	c.line("# Converted from a MAVERIK config folder. Prices are USD per million tokens.")
	for _, model := range c.Models {
		c.model(model)
	}
	c.servers()
	for _, agent := range c.Agents {
		if err := c.agent(agent); err != nil {
			return nil, err
		}
	}
	c.Warnings = append(c.Warnings, c.notes...)
	converted := 0
	for _, suite := range c.suites {
		if c.suite(suite) {
			converted++
		}
	}
	if converted == 0 {
		c.warn("there is no suite to convert, so the experiment has one sample question")
		c.line("%s", starterSuite)
		c.experiment("starter", nil)
	}
	if len(c.faults) > 0 {
		return nil, fmt.Errorf("%s: %w", c.dir, errors.Join(c.faults...))
	}
	return c.finish(&c.document, c.converter.variables), nil
}

// declare gives a block its label.
func (c *maverikConversion) declare(kind, id string) string {
	if c.taken[kind] == nil {
		c.taken[kind] = names{}
	}
	c.labels[kind+" "+id] = c.taken[kind].of(id)
	return c.labels[kind+" "+id]
}

func (c *maverikConversion) label(kind, id string) string {
	label, declared := c.labels[kind+" "+id]
	if !declared {
		c.faults = append(c.faults,
			fmt.Errorf("the %s %q is used but not declared; add it, or correct its name", kind, id))
	}
	return label
}

func (c *maverikConversion) labelsOf(kind string, ids []string) (labels []string) {
	for _, id := range ids {
		if label := c.label(kind, id); !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels
}

func (c *maverikConversion) model(m maverikModel) {
	label := c.declare("model", m.ID)
	f := field{secretExtractor: &c.converter.secretExtractor, owner: label, place: "llm-models.json: " + m.ID}
	c.open("model", label)
	if m.Provider == "anthropic" {
		c.set("provider", `"anthropic"`)
	} else {
		c.set("provider", `"openai"`)
	}
	c.set("id", quote(cmp.Or(m.Model, m.ID)))
	// Without a base_url, OpenAI's models have their built-in prices.
	if address := strings.TrimSuffix(m.Endpoint, "/"); m.Provider != "anthropic" && address != "" &&
		address != "https://api.openai.com/v1" {
		c.set("base_url", connection(c.converter.text(f, "", address)))
	}
	if substitution().MatchString(m.APIKey) {
		c.set("api_key", connection(c.converter.text(f, "api key", m.APIKey)))
	} else if m.APIKey != "" {
		c.set("api_key", connection(f.keep("api key", m.APIKey, false)))
	}
	c.set("price", priceOf(m))
	c.close()
}

func priceOf(m maverikModel) string {
	if m.InputPricePerMTok == nil || m.OutputPricePerMTok == nil {
		return ""
	}
	rates := "input = " + number(*m.InputPricePerMTok) + ", output = " + number(*m.OutputPricePerMTok)
	multipliers := map[string]*float64{"cache_read": m.CacheReadMultiplier, "cache_write": m.CacheWriteMultiplier,
		"cache_write_long": m.CacheWrite1hMultiplier}
	for _, name := range sortedKeys(multipliers) {
		if multipliers[name] != nil {
			rates += ", " + name + " = " + number(*multipliers[name]**m.InputPricePerMTok)
		}
	}
	return "{ " + rates + " }"
}

func (c *maverikConversion) servers() {
	for _, source := range c.Servers {
		s := c.converter.server(c.declare("server", source.Name),
			&serverJSON{URL: source.Endpoint, Headers: source.Headers})
		s.ToolPrices = map[string]float64{}
		for _, cost := range c.ToolCosts {
			if cost.MCPServer == source.Name {
				s.ToolPrices[cost.Tool] = cost.CostPerInvocation
			}
		}
		if err := s.Validate(); err != nil {
			c.faults = append(c.faults, fmt.Errorf("the server %q: %w", source.Name, err))
		}
		c.server(s)
	}
}

func (c *maverikConversion) agent(a maverikAgent) error {
	prompt, err := c.systemPrompt(a)
	if err != nil {
		return err
	}
	label := c.declare("agent", a.ID)
	modelID := cmp.Or(a.Model, c.DefaultModelID)
	var model maverikModel
	if at := slices.IndexFunc(c.Models, func(m maverikModel) bool { return m.ID == modelID }); at >= 0 {
		model = c.Models[at]
	}
	c.open("agent", label)
	c.set("model", "model."+c.label("model", modelID))
	if prompt != "" {
		file := "prompts/" + c.declare("prompt", strings.ToLower(label)) + ".md"
		c.Files[file] = []byte(prompt)
		c.set("system", "file("+quote(file)+")")
	}
	if len(a.MCPServers) > 0 {
		c.set("servers", references("server", c.labelsOf("server", a.MCPServers)))
		if model.SupportsTools != nil && !*model.SupportsTools {
			c.set("allow_tools", "[] # its model takes no tools")
		}
	}
	c.set("max_iterations", strconv.Itoa(cmp.Or(max(a.MaxIterations, 0), maverikIterations)))
	switch a.LoopType {
	case "parallel-tools":
		c.set("loop", `"parallel"`)
	case "", "manual":
	default:
		c.warn("agent %q: the loop %q is unknown, so its tools are called one at a time", a.ID, a.LoopType)
	}
	if a.PromptCaching && model.Provider == "anthropic" {
		c.set("prompt_cache", cmp.Or(map[string]string{"1h": `"long"`}[a.PromptCachingTTL], `"short"`))
	}
	c.set("tool_descriptions", tableOf(c.descriptionsFor(a), quote))
	c.close()
	return nil
}

func (c *maverikConversion) descriptionsFor(a maverikAgent) map[string]string {
	descriptions := map[string]string{}
	for _, o := range c.Overrides {
		if o.AgentID == a.ID && o.Description != nil && slices.Contains(a.MCPServers, o.MCPServer) {
			descriptions[c.label("server", o.MCPServer)+"/"+o.Tool] = *o.Description
		}
	}
	return descriptions
}

// suite writes a suite and its experiment, if any of its questions can be converted.
func (c *maverikConversion) suite(s maverikSuite) bool {
	var questions document
	seen := map[string]bool{}
	for i, q := range s.Questions {
		q.ID = cmp.Or(q.ID, "question-"+strconv.Itoa(i+1))
		check, err := c.check(q, s)
		if err == nil && (seen[q.ID] || strings.TrimSpace(q.Text) == "") {
			err = errors.New("it has no text, or another question's id")
		}
		if err != nil {
			c.warn("suite %q: question %q is left out: %v", s.ID, q.ID, err)
			continue
		}
		seen[q.ID] = true
		questions.open("question", q.ID)
		questions.line("prompt = %s\n%s\n}", quote(q.Text), check)
	}
	if len(seen) == 0 {
		return false
	}
	label := c.declare("suite", s.ID)
	c.line("\nsuite %s {%s}", quote(label), questions.String())
	c.experiment(label, s.Agents)
	return true
}

func (c *maverikConversion) check(q maverikQuestion, s maverikSuite) (string, error) {
	var d document
	var needed string
	criterion := q.Criterion
	switch kind := strings.ToLower(criterion.Type); kind {
	case "exact", "contains":
		needed = criterion.Expected
		d.open("check", kind)
		d.set("value", quote(needed))
		if criterion.CaseSensitive {
			d.set("case_sensitive", "true")
		}
	case "regex":
		needed = criterion.Pattern
		if _, err := regexp.Compile(needed); err != nil {
			return "", fmt.Errorf("its pattern is not one that Go's regexp reads: %w", err)
		}
		d.open("check", kind)
		d.set("pattern", quote(needed))
	case "llm-judge":
		needed = criterion.Rubric
		d.open("check", "judge")
		d.set("rubric", quote(needed))
		d.set("model", "model."+c.label("model", cmp.Or(criterion.JudgeModel, s.JudgeModel, c.DefaultModelID)))
	default:
		return "", fmt.Errorf("the criterion %q is unknown", criterion.Type)
	}
	if strings.TrimSpace(needed) == "" {
		return "", errors.New("its criterion is empty")
	}
	return strings.TrimSpace(d.String()) + "\n}", nil
}

func (c *maverikConversion) experiment(suite string, agentIDs []string) {
	if len(agentIDs) == 0 {
		agentIDs = []string{cmp.Or(c.DefaultAgent, c.Agents[0].ID)}
	}
	c.open("experiment", suite)
	if agents := c.labelsOf("agent", agentIDs); len(agents) == 1 {
		c.set("agent", "agent."+agents[0])
	} else {
		c.set("agent", references("agent", agents))
	}
	c.set("suite", "suite."+suite)
	c.close()
}
