package loop

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/toolbox"
)

const maxToolRetries = 100

// Validate reports every problem that can be found offline, each as a [*FieldError], joined by [errors.Join].
func (d Definition) Validate() error {
	var p problems
	if d.Command != nil {
		d.validateCommand(&p)
	} else {
		d.validateModel(&p)
		d.validateTools(&p)
		d.validateLimits(&p)
	}
	d.validateSharedState(&p)
	if d.Timeout < 0 {
		p.add("timeout", "must be positive")
	}
	d.validateTemplate(&p)
	p.history(d.History)
	p.schema("input_schema", d.InputSchema)
	p.schema("output_schema", d.OutputSchema)
	return p.err()
}

func (p *problems) schema(field string, source json.RawMessage) {
	if len(source) > 0 {
		if _, err := compileSchema(source); err != nil {
			p.add(field, "is not a usable JSON Schema: %v", err)
		}
	}
}

func (p *problems) oneOf(field, value string, allowed ...string) bool {
	ok := value == "" || slices.Contains(allowed, value)
	if !ok {
		p.add(field, "cannot be %q%s", value, suggest(value, allowed))
	}
	return ok
}

func (p *problems) notNegative(field string, value float64) {
	if !isAmount(value) {
		p.add(field, "must be zero or more, not %v", value)
	}
}

func isAmount(value float64) bool { return value >= 0 && !math.IsInf(value, 1) }

func (d *Definition) validateModel(p *problems) {
	unusable := d.Model.Validate()
	if d.Model.Provider == "" && d.Model.ID == "" {
		p.add("model", "is required")
	} else {
		p.within("model", d.Model.label(), unusable)
	}
	// What is refused here is kept from the codec, which would say it again.
	settings := d.settings()
	if t := d.Temperature; t != nil && !isAmount(*t) {
		p.notNegative("temperature", *t)
		settings.Temperature = nil
	}
	if t := d.TopP; t != nil && !(*t >= 0 && *t <= 1) {
		p.add("top_p", "must be from 0 to 1, not %v", *t)
		settings.TopP = nil
	}
	if d.MaxOutputTokens < Unlimited {
		p.add("max_output_tokens", "must be positive, or null for no cap")
		settings.MaxOutputTokens = DefaultMaxOutputTokens
	}
	if !p.oneOf("prompt_cache", d.PromptCache, "short", "long") {
		settings.PromptCache = ""
	}
	if !p.oneOf("service_tier", d.ServiceTier, provider.DefaultTier, provider.Flex, provider.Priority) {
		settings.ServiceTier = ""
	}
	if len(d.ExtraBody) > 0 && json.Unmarshal(d.ExtraBody, new(map[string]json.RawMessage)) != nil {
		p.add("extra_body", "must be an object")
		settings.ExtraBody = nil
	}
	if unusable == nil {
		_, err := providerNamed(d.Model.Provider).NewCodec(settings)
		*p = append(*p, unjoin(settingErrors(err))...)
	}
}

func (d *Definition) validateTools(p *problems) {
	for i, s := range d.Servers {
		p.within("servers", "server "+s.Name, s.Validate())
		if d.serverIndex(s.Name) != i {
			p.add("servers", "%q is attached twice; list each server once", s.Name)
		}
	}
	for _, list := range d.policyLists() {
		for _, err := range unjoin(toolbox.Policy{Allow: list.globs}.Check()) {
			p.add(list.field, "%v", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.ToolDescriptions)) {
		if server, tool, _ := strings.Cut(name, "/"); server == "" || tool == "" {
			p.add("tool_descriptions", "%q does not name a tool; write it as \"server/tool\"", name)
		}
	}
	p.oneOf("loop", d.Loop, "sequential", "parallel")
	if d.ToolRetries < 0 || d.ToolRetries > maxToolRetries {
		p.add("tool_retries", "must be from 0 to %d, not %d", maxToolRetries, d.ToolRetries)
	}
}

func (d *Definition) validateLimits(p *problems) {
	p.notNegative("max_iterations", float64(d.MaxIterations))
	p.notNegative("max_total_tokens", float64(d.MaxTotalTokens))
	p.notNegative("max_cost", d.MaxCost)
	p.oneOf("context", d.Context, "full", "window", "compact")
	p.notNegative("context_keep", float64(d.ContextKeep))
	p.notNegative("context_limit", float64(d.ContextLimit))
	p.notNegative("max_tool_result", float64(d.MaxToolResult))
	if d.MaxCost > 0 && d.Model.Price == nil {
		p.add("max_cost", "needs a price, and %s has none; give it one", d.Model.label())
	}
	if d.StopWhen == "" {
		return
	}
	condition, err := CompileCondition(d.StopWhen)
	if err != nil {
		p.add("stop_when", "%v", err)
		return
	}
	if condition.Uses("tags") {
		p.add("stop_when", "cannot read tags, which never change what an agent does; use a column of row")
	}
	if atStart, _ := d.Measure(nil, Consumption{}); condition.firstUnknown(atStart) != "" {
		p.add("stop_when", "uses a cost, and %s has no price; give it one", d.Model.label())
	}
}

// commandAgentFields are those that a command agent may have. Any other is refused, so that none is ignored.
// context_keep and context_limit go with context, whose refusal speaks for them.
var commandAgentFields = []string{
	"command", "model", "system", "instructions", "question_template", "history", "timeout",
	"input_schema", "output_schema", "context_keep", "context_limit",
}

func (d *Definition) validateCommand(p *problems) {
	d.Command.validateProgram(p)
	p.variables("env", d.Command.Env)
	p.globs("watch", d.Command.Watch)
	for _, name := range slices.Sorted(maps.Keys(d.Command.Params)) {
		if !json.Valid(d.Command.Params[name]) {
			p.add("params", "%s is not JSON", name)
		}
	}
	d.validateIO(p)
	d.validateOffer(p)
	d.validateMetered(p)
	if d.Model.Price != nil && !d.IsMetered() {
		d.Model.Price.validate(p)
	}
	for field, value := range reflect.ValueOf(d.Normalize()).Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		isList := value.Kind() == reflect.Slice || value.Kind() == reflect.Map
		unset := value.IsZero() || isList && value.Len() == 0 && options != "omitzero"
		if slices.Contains(meteredFields, name) {
			if !unset && !d.IsMetered() {
				p.add(name, "cannot be applied to a command agent, which runs its own loop; "+
					"pass it in params, or add metered = true")
			}
			continue
		}
		if !unset && !slices.Contains(commandAgentFields, name) && !slices.Contains(offeredToolFields, name) {
			p.add(name, "cannot be applied to a command agent, which runs its own loop; pass it in params")
		}
	}
}
