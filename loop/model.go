package loop

// A Model is a language model and the way to reach it.
type Model struct {
	Name       string `json:"name,omitempty"` // a label; it never reaches the provider
	Provider   string `json:"provider"`       // the name of one of [Providers]
	ID         string `json:"id"`
	BaseURL    string `json:"base_url,omitempty"`
	APIVersion string `json:"api_version,omitempty"`
	// APIKey is a secret reference. With no BaseURL, it defaults to the provider's usual variable.
	APIKey  string            `json:"api_key,omitempty"`
	Headers map[string]string `json:"headers,omitempty"` // may hold secret references
	// APIKeyCommand, in place of APIKey, is a program that prints the key. It runs again when a key is refused.
	APIKeyCommand []string `json:"api_key_command,omitempty"`
	// Platform is "bedrock", "vertex" or "azure": the provider's format, at that cloud's address.
	// With no key, the cloud's own library finds the credentials.
	Platform string `json:"platform,omitempty"`
	Region   string `json:"region,omitempty"`
	Project  string `json:"project,omitempty"` // Google Cloud's project, or Azure's resource
	// Version is any text that changes when what is served under ID does. It never reaches the provider.
	Version string `json:"version,omitempty"`

	Price *Price `json:"price,omitempty"` // nil is unknown, never free

	// Limits are shared by every agent of a [Host] that uses this model.
	Concurrency       int `json:"concurrency,omitempty"`
	RequestsPerMinute int `json:"requests_per_minute,omitempty"`
	TokensPerMinute   int `json:"tokens_per_minute,omitempty"`

	Simulation *Simulation `json:"simulation,omitempty"`
}

// A Simulation declares how a simulated model behaves. It is seeded and sees
// only the request, so it gets its answers from tools.
type Simulation struct {
	Seed            int64    `json:"seed,omitempty"`
	Accuracy        float64  `json:"accuracy"`                   // on a question of middling difficulty
	ReasoningTokens int      `json:"reasoning_tokens,omitempty"` // billed with each reply, on average
	Latency         Duration `json:"latency,omitempty"`          // of each reply
	Effects         []Effect `json:"effects,omitempty"`
	Rules           []Rule   `json:"rules,omitempty"`
	Fallback        string   `json:"fallback,omitempty"` // the answer when no rule can be followed
}

// An Effect shifts a simulated model's behaviour when its pattern matches the
// system prompt or a description of a tool that the request offers.
type Effect struct {
	Match           string  `json:"match"`
	Accuracy        float64 `json:"accuracy,omitempty"`
	ReasoningTokens int     `json:"reasoning_tokens,omitempty"`
}

// A Rule is how a simulated model handles the messages that match a pattern:
// it makes each call in turn, then answers. In Arguments and Answer, {{1}} is
// the pattern's first group, and {{NAME}} or {{NAME.field}} the result of the
// earlier call of that name, as long as the request still holds it.
type Rule struct {
	Match string `json:"match"`
	// System, if set, must match the system prompt too. Its groups are numbered after those of Match.
	System string     `json:"system,omitempty"`
	Calls  []RuleCall `json:"calls,omitempty"`
	Answer string     `json:"answer"`
}

// A RuleCall is one tool call of a [Rule].
type RuleCall struct {
	Name      string            `json:"name"`
	Tool      string            `json:"tool"` // a pattern over each offered tool's name and description
	Arguments map[string]string `json:"arguments,omitempty"`
}
