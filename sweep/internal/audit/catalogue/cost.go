package catalogue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// The bases of a [Cost].
const (
	Estimated = "estimate"
	Counted   = "exact"
)

// An Amount is what something adds to one request, at the uncached input rate.
type Amount struct {
	Tokens  int           `json:"tokens"`
	CostUSD result.Number `json:"cost_usd"`
}

// A Cost is what a catalogue adds to every request to one model.
type Cost struct {
	Model     string `json:"model"`
	Simulated bool   `json:"simulated"`
	Basis     string `json:"basis"`
	Note      string `json:"note,omitempty"` // why it is an estimate, when a count was asked for
	Amount
	Tools []Amount `json:"tools"` // in the catalogue's order
	// Instructions are the server's own, by estimate. They are no part of Amount.
	Instructions *Amount `json:"instructions,omitempty"`
}

func amountOf(model loop.Model, tokens int) Amount {
	amount := Amount{Tokens: tokens}
	if model.Price != nil {
		amount.CostUSD = result.Known(model.Price.Cost(loop.Usage{Input: tokens}).Total())
	}
	return amount
}

// Estimate prices the tools' estimated tokens.
func Estimate(model loop.Model, tools []Tool) Cost {
	cost := Cost{
		Model: model.Name, Simulated: model.Provider == "simulated", Basis: Estimated,
		Amount: amountOf(model, Total(tools)), Tools: []Amount{},
	}
	for _, tool := range tools {
		cost.Tools = append(cost.Tools, amountOf(model, tool.Tokens))
	}
	return cost
}

// Count asks the provider. The whole is a request with the tools less one without, so it
// holds any instructions that the provider adds; a tool's share is what leaving it out saves.
// Where the provider cannot count, the result is an estimate that says why.
func Count(ctx context.Context, host *loop.Host, model loop.Model, tools []Tool) (Cost, error) {
	cost := Estimate(model, tools)
	if at := slices.IndexFunc(tools, func(t Tool) bool { return t.refusedBy(model.Provider) }); at >= 0 {
		cost.Note = fmt.Sprintf("the provider cannot take the tool %q", tools[at].Name)
		return cost, nil
	}
	count := func(ctx context.Context, shown []Tool) (int, error) {
		agent, err := show(ctx, host, model, shown...)
		if err != nil {
			return 0, err
		}
		return agent.CountTokens(ctx, loop.Goal{Turns: []string{"Hello."}})
	}
	none, err := count(ctx, nil)
	if errors.Is(err, loop.ErrNoCounter) {
		cost.Note = err.Error()
		return cost, nil
	} else if err != nil {
		return Cost{}, err
	}
	all, err := count(ctx, tools)
	if err != nil {
		return Cost{}, err
	}
	cost.Basis = Counted
	cost.Amount = amountOf(model, max(all-none, 0))
	const atOnce = 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range tools {
		group.Go(func() error {
			without, err := count(ctx, slices.Concat(tools[:i], tools[i+1:]))
			cost.Tools[i] = amountOf(model, max(all-without, 0))
			return err
		})
	}
	return cost, group.Wait()
}
