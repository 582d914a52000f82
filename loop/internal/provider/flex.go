package provider

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
)

// The values of [Settings.ServiceTier].
const (
	DefaultTier = "default"
	Flex        = "flex" // its requests wait for spare capacity
	Priority    = "priority"
)

// maxFlexSilence outlasts the half hour for which providers queue such a request.
const maxFlexSilence = time.Hour

// silence is how long an attempt with no timeout may hear nothing.
func (x *Exchange) silence() time.Duration {
	if x.Flex {
		return maxFlexSilence
	}
	return maxSilence
}

// noteCapacity tells a refusal of a flex request that is the tier's from a limit of the account's.
func (o *outcome) noteCapacity() {
	refusal, ok := errors.AsType[*Error](o.err)
	if !ok || !o.unbilled {
		return
	}
	busy := o.fault == blame.Throttled && !strings.Contains(strings.ToLower(refusal.Message), "rate limit")
	queued := refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusRequestTimeout
	if busy || queued && o.fault == blame.Transient {
		o.fault = blame.Full
		refusal.Hint = "the flex tier has no capacity to spare"
	}
}
