// Package agentfield is the table of an agent's fields. The file language, exprs, identities and
// reports all go by it. A field of [loop.Definition] or of its parts that has no row stops the program at its start.
package agentfield

import (
	"strconv"

	"github.com/sweep/sweep/loop"
)

// Agent has a row for each field of a definition, in the order in which messages list them.
var Agent = tableOf[loop.Definition]([]Field{
	{Name: "model", Type: ModelRef, Identity: Counts},
	{Name: "temperature", Type: Number, Identity: Minor, ModelSetting: true},
	{Name: "top_p", Type: Number, Identity: Minor, ModelSetting: true},
	{Name: "seed", Type: Seed, Identity: Minor, ModelSetting: true},
	{Name: "reasoning_effort", Type: Word, Identity: Counts, ModelSetting: true},
	{
		Name: "max_output_tokens", Type: OutputCap, Identity: Counts, ModelSetting: true,
		Default: strconv.Itoa(loop.DefaultMaxOutputTokens),
	},
	{Name: "prompt_cache", Type: Switch, Identity: Counts, ModelSetting: true, Choices: []string{"short", "long"}},
	{
		Name: "service_tier", Type: Word, Identity: Counts, ModelSetting: true,
		Choices: []string{"default", "flex", "priority"},
	},
	{Name: "extra_body", Type: Document, Identity: Counts, ModelSetting: true},
	{Name: "system", Type: Prose, Identity: Prompt},
	{Name: "instructions", Type: Paragraphs, Identity: Prompt},
	{Name: "question_template", Type: Text, Identity: Prompt, Default: "{{prompt}}"},
	{Name: "server_instructions", Type: Flag, Identity: Prompt},
	{Name: "history", Type: Messages, Identity: Prompt},
	{Name: "servers", Type: ServerRefs, Identity: Counts},
	{Name: "allow_tools", Type: ToolGlobsOrAll, Identity: ByEffect},
	{Name: "deny_tools", Type: ToolGlobs, Identity: ByEffect},
	{Name: "approve_tools", Type: ToolGlobs, Identity: Counts},
	{Name: "tool_descriptions", Type: TextByTool, Identity: ByEffect},
	{Name: "loop", Type: Word, Identity: Counts, Default: "sequential", Choices: []string{"sequential", "parallel"}},
	{Name: "tool_retries", Type: Count, Identity: Counts},
	{Name: "max_iterations", Type: Limit, Identity: Counts, Default: strconv.Itoa(loop.DefaultMaxIterations)},
	{Name: "max_total_tokens", Type: Limit, Identity: Counts},
	{Name: "max_cost", Type: Dollars, Identity: Counts},
	{Name: "timeout", Type: Duration, Identity: Counts},
	{Name: "stop_when", Type: Text, Identity: Counts},
	{Name: "context", Type: Word, Identity: Counts, Default: "full", Choices: []string{"full", "window", "compact"}},
	{Name: "context_keep", Type: Limit, Identity: Counts},
	{Name: "context_limit", Type: Limit, Identity: Counts},
	{Name: "max_tool_result", Type: Limit, Identity: Counts},
	{Name: "input_schema", Type: Document, Identity: Counts, Contract: true},
	{Name: "output_schema", Type: Document, Identity: Counts, Contract: true},
	{Name: "command", Type: Program, Identity: Counts},
})

// Model has a row for each field of a model.
var Model = tableOf[loop.Model]([]Field{
	{Name: "name", Identity: Never},
	{Name: "provider", Identity: Counts},
	{Name: "id", Identity: Counts},
	{Name: "base_url", Identity: Connection},
	{Name: "api_version", Identity: Counts},
	{Name: "api_key", Identity: Never, Private: true},
	{Name: "api_key_command", Identity: Never, Private: true},
	{Name: "platform", Identity: Counts},
	{Name: "region", Identity: Counts},
	{Name: "project", Identity: Counts},
	{Name: "headers", Identity: Connection, Private: true},
	{Name: "version", Identity: Counts},
	{Name: "price", Identity: Price},
	{Name: "concurrency", Identity: Never},
	{Name: "requests_per_minute", Identity: Never},
	{Name: "tokens_per_minute", Identity: Never},
	{Name: "simulation", Identity: Counts},
})

// Server has a row for each field of a server.
var Server = tableOf[loop.Server]([]Field{
	{Name: "name", Identity: Never},
	{Name: "command", Identity: Connection},
	{Name: "env", Identity: Connection, Private: true},
	{Name: "url", Identity: Connection},
	{Name: "headers", Identity: Connection, Private: true},
	{Name: "oauth", Identity: Connection},
	{Name: "tools", Identity: Minor},
	{Name: "data", Identity: Counts},
	{Name: "state", Identity: Counts},
	{Name: "tool_prices", Identity: Price},
	{Name: "timeout", Identity: Counts},
	{Name: "isolation", Identity: Counts},
	{Name: "dir", Identity: Counts},
	{Name: "workdir", Identity: Counts},
	{Name: "setup", Identity: Counts},
	{Name: "watch", Identity: ByEffect},
	{Name: "version", Identity: Minor},
	{Name: "sandbox", Identity: Counts},
	{Name: "builtin", Identity: Counts},
})

// Command has a row for each field of a command agent's program.
var Command = tableOf[loop.Command]([]Field{
	{Name: "args", Identity: Counts},
	{Name: "dir", Identity: Counts},
	{Name: "env", Identity: Connection, Private: true},
	{Name: "params", Identity: Counts},
	{Name: "watch", Identity: ByEffect},
	{Name: "version", Identity: Counts},
	{Name: "url", Identity: Connection},
	{Name: "headers", Identity: Connection, Private: true},
	{Name: "io", Identity: Counts},
	{Name: "metered", Identity: Counts},
	{Name: "models", Identity: Counts},
})
