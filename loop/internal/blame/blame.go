// Package blame decides whose fault a failed request or tool call is, and waits out outages.
//
// Providers and transports only say what they saw, as a [Fault]. [Watch.Do] gathers more evidence where one
// failure cannot tell, and then tries again, waits, gives an error, or lets the failure stand as the agent's.
package blame

import "time"

// A Fault is what was seen of an attempt that failed.
type Fault int

// The kinds of fault.
const (
	Transient   Fault = iota // a 5xx, a broken connection or a garbled reply
	Throttled                // a rate limit
	Rejected                 // this request will never pass, though others may
	Forbidden                // the key lacks a permission, perhaps for this request alone
	Fatal                    // no request will pass: the key, the credit or the model's id
	Quota                    // a 429 for a quota, which may be a minute's or may be spent
	Unreachable              // no connection was made, or only to a gateway
	Silent                   // no reply came in the time allowed
	Crashed                  // a server broke during a call, which the call may have caused
	Suspended                // this process was not running, so the attempt's time is not known
	Full                     // the flex tier has no capacity to spare
)

// A Failure is one attempt that failed.
type Failure struct {
	Fault Fault
	Err   error
	// Billed is set if the attempt may have cost money. No more is then risked until the peer shows life.
	Billed bool
	Asked  time.Duration // the wait that the peer asks for
	Final  bool          // the peer says not to try again
}

// A rule says what is done about a fault.
type rule struct {
	// attempts is how often one request may meet it while the peer answers others.
	attempts int
	// agents says that it is then the agent's fault. Any other is an error, and is never scored.
	agents bool
	// patience is how long a peer may answer nothing else, and firstPatience how long if it has never answered.
	patience, firstPatience time.Duration
}

const (
	// asToldToWait stands for [Work.Wait].
	asToldToWait time.Duration = -1
	// shortestWait rides out a blip even for those who will not wait for an outage.
	shortestWait = 3 * time.Second
	// overAMinute outlasts a limit that is counted by the minute.
	overAMinute = 65 * time.Second
	// longestAsked is the longest Retry-After that one request sleeps through by itself.
	longestAsked = 5 * time.Minute
	// maxOutages is how many outages one request may meet, since it may be what causes them.
	maxOutages = 10
	// maxSilences is the same for timeouts: a server that takes requests one at a time is silent while it finishes one.
	maxSilences = 2
)

var rules = map[Fault]rule{
	Transient:   {attempts: 5, patience: asToldToWait, firstPatience: 20 * time.Second},
	Throttled:   {attempts: 40, patience: asToldToWait, firstPatience: 100 * time.Second},
	Unreachable: {attempts: 5, patience: asToldToWait, firstPatience: shortestWait},
	Quota:       {attempts: 3, patience: overAMinute, firstPatience: 5 * time.Second},
	Forbidden:   {attempts: 2, patience: 10 * time.Second},
	Fatal:       {attempts: 2, patience: 10 * time.Second},
	Silent:      {attempts: 1, agents: true, patience: asToldToWait, firstPatience: 20 * time.Second},
	Crashed:     {attempts: 5, agents: true, patience: asToldToWait},
}

// patience is how long a peer may go on failing in one way.
func patience(fault Fault, heard bool, wait time.Duration) time.Duration {
	wait = max(wait, shortestWait)
	if fault == Throttled {
		wait = max(wait, overAMinute) // a rate limit is no outage
	}
	switch r := rules[fault]; {
	case !heard:
		return min(r.firstPatience, wait)
	case r.patience == asToldToWait:
		return wait
	default:
		return min(r.patience, wait)
	}
}
