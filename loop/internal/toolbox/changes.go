package toolbox

import (
	"context"
	"encoding/json"
	"math/bits"
	"reflect"
	"sync/atomic"
)

// A toolWatch notices that a server's tools are no longer those that it listed at first.
type toolWatch struct {
	asked   atomic.Uint64
	changed atomic.Bool
}

// ToolsChanged reports whether the server has been seen to list other tools than [Conn.Tools]. It lists them
// again when the server says that they have changed. Where that word cannot reach us, it lists
// them the first time that it is asked, then the second, the fourth and so on.
func (c *Conn) ToolsChanged(ctx context.Context) bool {
	s := c.current.Load()
	if c.watch.changed.Load() || !s.usable() || s.suspect.Load() {
		return c.watch.changed.Load()
	}
	unheard := s.info.ToolsMayChange && (s.modern || s.overHTTP)
	due := unheard && bits.OnesCount64(c.watch.asked.Add(1)) == 1
	if s.saidChanged.Swap(false) || due {
		ctx, cancel := context.WithTimeout(ctx, c.stuckAfter)
		defer cancel()
		if tools, err := s.listTools(ctx, map[string]*toolTraits{}); err == nil && !sameTools(tools, c.tools) {
			c.watch.changed.Store(true)
		}
	}
	return c.watch.changed.Load()
}

// sameTools overlooks the order of tools and of their schemas' keys, which some servers do not keep.
func sameTools(a, b []Tool) bool {
	byName := func(tools []Tool) map[string][2]any {
		named := map[string][2]any{}
		for _, tool := range tools {
			var schema any
			_ = json.Unmarshal(tool.InputSchema, &schema) // it came as part of a JSON message
			named[tool.Name] = [2]any{tool.Description, schema}
		}
		return named
	}
	return reflect.DeepEqual(byName(a), byName(b))
}
