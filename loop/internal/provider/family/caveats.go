package family

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
)

// A Caveat is a setting that a model refuses or ignores, with the fix.
type Caveat struct {
	Text    string // it reads on from the model's name
	Refused bool
}

// Caveats checks settings, extra_body included, against the table. format is the provider's name.
func Caveats(format string, s provider.Settings, withTools bool) []Caveat {
	r := review{family: Of(s.Model), format: format, asked: askedBy(s)}
	r.sampling()
	if r.family.Routed {
		return r.caveats // a gateway picks the nearest effort, and the format that works
	}
	r.effort()
	switch format {
	case "openai":
		r.chat(withTools)
	case "anthropic":
		r.messages()
	}
	if most := r.family.MaxOutput; most > 0 && s.MaxOutputTokens > most {
		r.refuse("refuses max_output_tokens = %d; set it to %d or less", s.MaxOutputTokens, most)
	}
	return r.caveats
}

// asked is what a request asks for, whether by a field of its own or through extra_body.
type asked struct {
	temperature, topP, topK *float64
	effort, thinking        string
	forcesTool              bool
}

func askedBy(s provider.Settings) asked {
	type sampling struct {
		Temperature, TopP, TopK *float64
		SnakeP                  *float64 `json:"top_p"`
		SnakeK                  *float64 `json:"top_k"`
	}
	var extra struct {
		sampling
		GenerationConfig sampling
		SnakeConfig      sampling                `json:"generation_config"`
		Effort           string                  `json:"reasoning_effort"`
		Output           struct{ Effort string } `json:"output_config"`
		ToolChoice       struct{ Type string }   `json:"tool_choice"`
		Reasoning        struct{ Effort string }
		Thinking         struct{ Type string }
	}
	_ = json.Unmarshal(s.ExtraBody, &extra) // a member of another shape is left out, and the rest are read
	a := asked{
		temperature: s.Temperature, topP: s.TopP, thinking: extra.Thinking.Type,
		effort:     cmp.Or(s.ReasoningEffort, extra.Effort, extra.Reasoning.Effort, extra.Output.Effort),
		forcesTool: extra.ToolChoice.Type == "any" || extra.ToolChoice.Type == "tool",
	}
	for _, given := range []sampling{extra.sampling, extra.GenerationConfig, extra.SnakeConfig} {
		a.temperature = cmp.Or(a.temperature, given.Temperature)
		a.topP = cmp.Or(a.topP, given.TopP, given.SnakeP)
		a.topK = cmp.Or(a.topK, given.TopK, given.SnakeK)
	}
	return a
}

type review struct {
	family  Family
	format  string
	asked   asked
	caveats []Caveat
}

func (r *review) refuse(format string, args ...any) {
	r.caveats = append(r.caveats, Caveat{Text: fmt.Sprintf(format, args...), Refused: true})
}

func (r *review) sampling() {
	r.sample("temperature", r.asked.temperature)
	r.sample("top_p", r.asked.topP)
	r.sample("top_k", r.asked.topK)
	if r.family.Sampling == OneOfTwo && r.asked.temperature != nil && r.asked.topP != nil && !r.family.Routed {
		r.refuse("refuses temperature and top_p together; remove one of them")
	}
}

func (r *review) sample(field string, value *float64) {
	fix := "remove it, or add it to the model's unsupported list"
	if field == "top_k" {
		fix = "remove it from extra_body"
	}
	switch f := r.family; {
	case value == nil:
	case f.Sampling == Ignored:
		text := fmt.Sprintf("ignores %s, so variants that differ only in it are equal; %s", field, fix)
		r.caveats = append(r.caveats, Caveat{Text: text})
	case *value == 1 && field != "top_k":
	case f.Sampling == Refused:
		r.refuse("refuses %s; %s", field, fix)
	case f.Sampling == RefusedWhileReasoning && f.ReasonsAt(r.asked.effort):
		r.refuse("refuses %s while it reasons; %s%s", field, fix, r.orNoReasoning())
	case r.format == "anthropic" && f.MaxOutput > 0 && (field != "top_p" || *value < 0.95) &&
		(r.asked.thinking == "enabled" || r.asked.thinking == "adaptive"):
		r.refuse("refuses this %s while it thinks; %s", field, fix)
	}
}

func (r *review) orNoReasoning() string {
	if r.family.Efforts != "" && r.family.TakesEffort("none") {
		return `, or set reasoning_effort = "none"`
	}
	return ""
}

func (r *review) effort() {
	switch f, effort := r.family, r.asked.effort; {
	case f.TakesEffort(effort):
	case r.format == "openai" && !f.isOpenAI(): // other vendors map these efforts to their own
	case f.Efforts == NoEffort:
		r.refuse("has no reasoning_effort; remove it, or add it to the model's unsupported list")
	default:
		r.refuse("refuses reasoning_effort = %q; use one of %s", effort, strings.ReplaceAll(f.Efforts, " ", ", "))
	}
}

func (r *review) chat(withTools bool) {
	const fix = `use provider = "openai-responses"`
	switch f, effort := r.family, r.asked.effort; {
	case f.Chat == NotServed:
		r.refuse("is not served by Chat Completions; %s", fix)
	case f.Cache == ByTTL && effort == "max":
		r.refuse(`refuses reasoning_effort = "max" on Chat Completions; %s`, fix)
	case withTools && f.ReasonsAt(effort) &&
		(f.Chat == ToolsWithoutReasoning || f.Chat == ToolsWithoutEffort && effort != ""):
		r.refuse("refuses tools on Chat Completions while it reasons; %s%s", fix, r.orNoReasoning())
	}
}

func (r *review) messages() {
	if f := r.family; !f.TakesThinking(r.asked.thinking) {
		r.refuse("refuses thinking.type = %q; in extra_body, use %s",
			r.asked.thinking, strings.ReplaceAll(f.Thinking, " ", " or "))
	}
	if r.family.NoForcedTool && r.asked.forcesTool {
		r.refuse("refuses a tool_choice that forces a call; remove it from extra_body")
	}
}
