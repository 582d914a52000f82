// Package family is the one table of what each family of models accepts, ignores and needs.
package family

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Family is one row. A field at its zero value makes no claim.
type Family struct {
	pattern string

	Efforts    string // the values of reasoning_effort that it takes, a space apart; or NoEffort
	Reasons    bool   // when no effort is set
	BudgetOnly bool   // it takes a thinking budget in place of an effort
	Thinking   string // the values of Anthropic's thinking.type that it takes
	Sampling   Sampling
	Chat       Chat
	Cache      Cache

	MaxOutput     int // the largest cap that it takes
	MaxUnstreamed int // the largest cap without streaming, if that is lower than usual

	NoForcedTool    bool // it refuses a tool_choice that forces a call
	BindsThinking   bool // its signed thinking is valid only after the very messages that it was written after
	NeedsReasoning  bool // with tools, each of its turns must come back with reasoning_content
	NoUserAfterTool bool // a user's message cannot follow a tool's

	// Routed is set for an id such as openai/gpt-5, which names the model at a gateway. Gateways rewrite requests.
	Routed bool
}

// NoEffort is the Efforts of a model that refuses the field.
const NoEffort = "-"

// Sampling says what becomes of temperature, top_p and top_k. A value of 1 changes nothing, and is never refused.
type Sampling int

// The ways.
const (
	Refused Sampling = iota + 1
	RefusedWhileReasoning
	OneOfTwo // temperature or top_p, but not both
	Ignored
)

// Chat says how OpenAI's Chat Completions restricts a model that Responses does not.
type Chat int

// The restrictions.
const (
	NotServed             Chat = iota + 1
	ToolsWithoutReasoning      // tools only while it does not reason
	ToolsWithoutEffort         // tools only if the effort is unset or none
)

// Cache says how OpenAI is asked for a cache lifetime, where prompt_cache_retention does not take both its values.
type Cache int

// The ways.
const (
	DayOnly Cache = iota + 1 // only 24h
	ByTTL                    // prompt_cache_options.ttl
)

var patterns = sync.OnceValue(func() []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(table))
	for i, row := range table {
		compiled[i] = regexp.MustCompile(`^(?:` + row.pattern + `)(?:-|$)`)
	}
	return compiled
})

// Of returns the family of a model's id, however its host spells that.
func Of(id string) Family {
	id = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(id), "ft:"), "models/")
	name := id[strings.LastIndexByte(id, '/')+1:]
	if at := strings.Index(name, "claude-"); at >= 0 { // as in us.anthropic.claude-opus-5-5, or claude-opus-5.5
		name = strings.ReplaceAll(name[at:], ".", "-")
	}
	if _, after, onBedrock := strings.Cut(name, "openai."); onBedrock { // as in global.openai.gpt-6-sol
		name = after
	}
	if end := strings.IndexAny(name, ":@"); end >= 0 {
		name = name[:end]
	}
	var f Family
	if i := slices.IndexFunc(patterns(), func(p *regexp.Regexp) bool { return p.MatchString(name) }); i >= 0 {
		f = table[i]
	}
	f.Routed = strings.Contains(id, "/")
	return f
}

// TakesEffort reports whether the family takes a value of reasoning_effort, or is not known to refuse it.
func (f Family) TakesEffort(effort string) bool { return among(effort, f.Efforts) }

// TakesThinking is likewise for Anthropic's thinking.type.
func (f Family) TakesThinking(kind string) bool { return among(kind, f.Thinking) }

func among(value, known string) bool {
	return value == "" || known == "" || slices.Contains(strings.Fields(known), value)
}

// ReasonsAt reports whether the model reasons at an effort, which may be unset.
func (f Family) ReasonsAt(effort string) bool { return effort != "none" && (effort != "" || f.Reasons) }

func (f Family) isOpenAI() bool {
	return strings.HasPrefix(f.pattern, "gpt-") || strings.HasPrefix(f.pattern, "o[")
}
