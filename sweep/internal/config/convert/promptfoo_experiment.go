package convert

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (c *promptfooConversion) writeAgent(d *document, prompts []string) {
	d.open("agent", "assistant")
	if len(c.providers) == 1 {
		d.WriteString(c.providers[0].fields.String())
	}
	if len(prompts) == 1 {
		d.WriteString(prompts[0])
	}
	d.close()
}

func (c *promptfooConversion) writeExperiment(d *document, prompts []string) {
	description := WithoutKeys(c.config.get("description").String())
	d.open("experiment", names{}.of(cmp.Or(strings.ToLower(description), "converted")))
	d.line("agent = agent.assistant\nsuite = suite.tests")
	if repeat, ok := c.config.get("evaluateOptions").get("repeat").number(); ok && repeat >= 2 {
		d.set("repetitions", strconv.Itoa(int(repeat)))
	}
	if len(c.providers) > 1 || len(prompts) > 1 {
		d.line("\nmatrix {")
		if len(c.providers) > 1 {
			d.line(`axis "provider" {`)
			for _, p := range c.providers {
				d.line("level %s {\n%s}", quote(p.label), p.fields.String())
			}
			d.close()
		}
		if len(prompts) > 1 {
			d.line(`axis "prompt" {`)
			for i, fields := range prompts {
				d.line("level %s {\n%s}", quote(c.prompts[i].label), fields)
			}
			d.close()
		}
		d.close()
		if excluded := c.exclusions(); excluded != nil {
			d.set("exclude", listOf(excluded, quote))
		}
	}
	d.close()
}

// exclusions are the pairs that providers' lists of prompts rule out.
func (c *promptfooConversion) exclusions() (excluded []string) {
	for _, p := range c.providers {
		if !slices.ContainsFunc(c.prompts, p.takes) {
			c.warn("the provider %q: none of its prompts is found, so it is asked them all", p.label)
			continue
		}
		for _, asked := range c.prompts {
			condition := "axis.prompt == " + exprText(asked.label)
			if len(c.providers) > 1 {
				condition = "axis.provider == " + exprText(p.label) + " && " + condition
			}
			if !p.takes(asked) {
				excluded = append(excluded, condition)
			}
		}
	}
	return excluded
}
