package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

var tomlServers = patterns.Lazy(`(?m)^\s*\[?\s*mcp_servers\s*[].=]`)

// tomlAsJSON rewrites Codex's config.toml, with its servers in their order.
func tomlAsJSON(text string) ([]byte, error) {
	const mostMarks = 10_000 // the parser's work grows with the square of the depth
	if strings.Count(text, "[")+strings.Count(text, "{")+strings.Count(text, ".") > mostMarks {
		return nil, fmt.Errorf("it has more than %d brackets and dots; copy the servers to a file of their own",
			mostMarks)
	}
	var top map[string]any
	read, err := toml.Decode(text, &top)
	if mistake, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser's own message may quote a secret.
		return nil, fmt.Errorf(`line %d: this is not valid TOML; look for a missing quote or bracket, `+
			`or a name that comes twice, and write \ as \\`, mistake.Position.Line)
	}
	if err != nil {
		return nil, err
	}
	if servers, isTable := top["mcp_servers"].(map[string]any); isTable {
		var names, members []string
		for _, key := range read.Keys() {
			if len(key) < 2 || key[0] != "mcp_servers" || slices.Contains(names, key[1]) {
				continue
			}
			names = append(names, key[1])
			one, err := json.Marshal(map[string]any{key[1]: servers[key[1]]})
			if err != nil {
				return nil, fmt.Errorf("server %q: %w", key[1], err)
			}
			members = append(members, string(one[1:len(one)-1]))
		}
		top["mcp_servers"] = json.RawMessage("{" + strings.Join(members, ",") + "}")
	}
	return json.Marshal(top)
}
