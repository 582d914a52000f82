package archive

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
)

// Prices are today's models and servers. One that is no longer there keeps the prices that it had.
type Prices struct {
	Models  []loop.Model
	Servers []loop.Server
}

// Reprice gives each model and server today's prices, and reports whether any variant's have changed.
func (p Prices) Reprice(m *trial.Manifest) (changed bool) {
	for i := range m.Judges {
		p.priceModel(&m.Judges[i], func(today *loop.Price) *loop.Price { return today })
	}
	for i := range m.Users {
		p.priceModel(&m.Users[i], func(today *loop.Price) *loop.Price { return today })
	}
	for i := range m.Variants {
		changed = p.Apply(&m.Variants[i].Definition) || changed
	}
	return changed
}

// Apply prices a definition, without writing through what it held, and reports whether that changed it.
func (p Prices) Apply(d *loop.Definition) (changed bool) {
	narrowed := func(today *loop.Price) *loop.Price { return price.Narrowed(today, d.ExtraBody) }
	agentfield.EditModels(d, func(model *loop.Model) { changed = p.priceModel(model, narrowed) || changed })
	d.Servers = slices.Clone(d.Servers)
	for i := range d.Servers {
		stored := &d.Servers[i]
		named := func(today loop.Server) bool { return today.Name == stored.Name }
		same := func(today loop.Server) bool {
			return named(today) || stored.Tools == nil && today.URL == stored.URL && slices.Equal(today.Command, stored.Command)
		}
		if today := match(p.Servers, same, named); today != nil {
			changed = changed || !maps.Equal(stored.ToolPrices, today.ToolPrices)
			stored.ToolPrices = today.ToolPrices
		}
	}
	return changed
}

func (p Prices) priceModel(stored *loop.Model, fit func(*loop.Price) *loop.Price) (changed bool) {
	same := func(today loop.Model) bool {
		return today.Provider == stored.Provider && today.ID == stored.ID && today.BaseURL == stored.BaseURL &&
			today.Platform == stored.Platform && today.Region == stored.Region && today.Project == stored.Project
	}
	today := match(p.Models, same, func(today loop.Model) bool { return today.Name == stored.Name })
	if today == nil {
		return false
	}
	// As JSON, where an empty list of tiers is the same as none.
	before, _ := json.Marshal(price.Undated(stored.Price))
	stored.Price = fit(today.Price)
	after, _ := json.Marshal(price.Undated(stored.Price))
	return !bytes.Equal(before, after)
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
