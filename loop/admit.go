package loop

import (
	"context"

	"github.com/sweep/sweep/loop/internal/provider"
)

// Admit waits until a model's limits let through a request that another host will
// send: see [HostOptions.Admit]. It needs no secret. Call release once, when the request
// has ended, with the tokens that it used: nil if unknown, and zero if it was not billed.
func (h *Host) Admit(ctx context.Context, model Model, requestBytes int) (release func(used *Usage), err error) {
	settle, err := h.sharedEndpoint("admit", model, func(*provider.EndpointOptions) {}).Admit(ctx, requestBytes)
	if err != nil {
		return nil, err
	}
	return func(used *Usage) { settle(used.tokens()) }, nil
}

// delegateLimits hands a model's limits to [HostOptions.Admit], if there are both.
func (h *Host) delegateLimits(m Model, options *provider.EndpointOptions) {
	if h.options.Admit == nil || m.Concurrency == 0 && m.RequestsPerMinute == 0 && m.TokensPerMinute == 0 {
		return
	}
	options.Concurrency, options.RequestsPerMinute, options.TokensPerMinute = 0, 0, 0
	options.Admit = func(ctx context.Context, size int) (func(*provider.Usage), error) {
		release, err := h.options.Admit(ctx, m, size)
		return func(used *provider.Usage) { release(optionalUsage(used)) }, err
	}
}
