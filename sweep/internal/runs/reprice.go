package runs

import (
	"slices"

	"github.com/sweep/sweep/loop"
)

// Reprice gives each model and server the prices that today's files give it.
// One that is no longer there keeps those that it ran with.
func (m *Manifest) Reprice(models []loop.Model, servers []loop.Server) {
	m.eachModel(func(stored *loop.Model) {
		same := func(today loop.Model) bool {
			return today.Provider == stored.Provider && today.ID == stored.ID && today.BaseURL == stored.BaseURL
		}
		if today := match(models, same, func(today loop.Model) bool { return today.Name == stored.Name }); today != nil {
			stored.Price = today.Price
		}
	})
	for _, variant := range m.Variants {
		for i := range variant.Definition.Servers {
			stored := &variant.Definition.Servers[i]
			named := func(today loop.Server) bool { return today.Name == stored.Name }
			same := func(today loop.Server) bool {
				return named(today) || stored.Tools == nil && today.URL == stored.URL && slices.Equal(today.Command, stored.Command)
			}
			if today := match(servers, same, named); today != nil {
				stored.ToolPrices = today.ToolPrices
			}
		}
	}
}

// match finds the block that is the same thing under the same name or, after a renaming, the only one that is the same thing.
func match[T any](blocks []T, same, named func(T) bool) *T {
	var found []*T
	for i, block := range blocks {
		if same(block) && named(block) {
			return &blocks[i]
		}
		if same(block) {
			found = append(found, &blocks[i])
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}
