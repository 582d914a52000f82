package loop

import (
	"encoding/json"
	"time"
)

// DefaultToolTimeout bounds a tool call when its server sets no Timeout.
const DefaultToolTimeout = Duration(60 * time.Second)

// A Server is an MCP server: a program (Command), an address (URL), tools declared
// in place (Tools), or one of sweep's own (Builtin). Command, Env, URL and Headers may hold secret references.
type Server struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   *OAuth            `json:"oauth,omitempty"` // for a URL that needs a login
	Tools   []FixtureTool     `json:"tools,omitempty"`
	Data    json.RawMessage   `json:"data,omitempty"` // what Tools see as data
	// State is an object that Tools can read and change. Each instance starts with a copy of its own.
	State json.RawMessage `json:"state,omitempty"`

	ToolPrices map[string]float64 `json:"tool_prices,omitempty"` // USD a call
	Timeout    Duration           `json:"timeout,omitempty"`     // for each call
	Isolation  string             `json:"isolation,omitempty"`   // "shared" (default) or "trial"

	Dir     string   `json:"dir,omitempty"`     // where the server was declared, relative to the host's folder
	Workdir string   `json:"workdir,omitempty"` // where it runs, relative to Dir; copied for each isolated instance
	Setup   []string `json:"setup,omitempty"`   // a command run once, in Dir, before the first start
	Watch   []string `json:"watch,omitempty"`   // globs, relative to Dir
	Version string   `json:"version,omitempty"`
	Sandbox *Sandbox `json:"sandbox,omitempty"`

	// Builtin is "shell" for run, read and write tools. They are always sandboxed, and each
	// instance has its own folder: a copy of Workdir, or an empty one.
	Builtin string `json:"builtin,omitempty"`
}

// A FixtureTool is served in process. Its result is the value of an expr over
// args, the call's arguments, and data, the server's data. If the server has a State,
// the expr sees that as state, and changes it with set, append and remove.
type FixtureTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
	Expr        string          `json:"expr"`
}

// A Sandbox confines a server's process to a scratch home, its variables and the paths given.
type Sandbox struct {
	Engine  string   `json:"engine,omitempty"` // "auto" (default), "bubblewrap", "docker" or "podman"
	Image   string   `json:"image,omitempty"`  // for docker and podman
	Network bool     `json:"network,omitempty"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
}

// A Tool is a tool as the model is shown it.
type Tool struct {
	Server      string          `json:"server"`
	Name        string          `json:"name"`  // as the server names it
	Shown       string          `json:"shown"` // as the model names it
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	Changes     []string        `json:"changes,omitempty"` // what was adapted for the provider
}
