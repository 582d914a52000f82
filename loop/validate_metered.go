package loop

import "slices"

func (d *Definition) validateIO(p *problems) {
	p.oneOf("io", d.Command.IO, "json", "text")
	if len(d.Command.Models) > 0 && !d.Command.Metered {
		p.add("models", "can be set only on a metered agent; add metered = true")
	}
	if !d.Command.speaksText() || d.Command.Metered {
		return
	}
	const unseen = `would never reach a program that reads only the prompt; add metered = true, or use io = "json"`
	if d.System != "" {
		p.add("system", unseen)
	}
	if len(d.Instructions) > 0 {
		p.add("instructions", unseen)
	}
}

// meteredFields are those that the gateway applies to a program's requests.
var meteredFields = []string{
	"temperature", "top_p", "seed", "reasoning_effort", "max_output_tokens", "prompt_cache", "extra_body",
	"service_tier", "max_iterations", "max_total_tokens", "max_cost",
}

func (d *Definition) validateMetered(p *problems) {
	if !d.IsMetered() {
		return
	}
	if d.Model.Provider == "" && d.Model.ID == "" {
		p.add("model", "is required: it answers the requests of a metered agent")
		return
	}
	if _, unnamed := d.Command.Models[""]; unnamed {
		p.add("models", "has an empty key; use the name that the program asks for")
	}
	// The agent's settings and limits apply to each of its models.
	var found problems
	for _, key := range d.modelKeys() {
		one := *d.ForModel(key)
		if one.Model.Provider == "" {
			found.add("models", "%q has no model", key)
			continue
		}
		one.StopWhen = "" // it is refused as a whole
		one.validateModel(&found)
		one.validateLimits(&found)
	}
	for i, problem := range found {
		if !slices.ContainsFunc(found[:i], func(earlier error) bool { return earlier.Error() == problem.Error() }) {
			*p = append(*p, problem)
		}
	}
}
