package provider

import "time"

const (
	reviewPeriod = time.Second
	reviewSample = 20   // requests needed to measure a rate
	cleanSample  = 3    // requests needed to believe that refusals have ended
	cleanReviews = 5    // in a row, after which the pace is lifted
	headroom     = 1.12 // the pace stays above what got through, so that none of the limit goes unused
	minPace      = 2    // requests a second; below it, each request's own back-off does the slowing
)

// A pace is a rate learned from refusals: a little more than the server has been accepting.
type pace struct {
	rate float64 // requests a second; 0 is unpaced

	since         time.Time // the start of the period being measured
	sent, refused int

	previous float64 // requests a second accepted in the period before
	peak     float64 // the most accepted since pacing began
	clean    int     // periods in a row without a refusal
}

func (p *pace) interval() time.Duration {
	if p.rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / p.rate)
}

// review sets the rate anew if the period has shown enough.
func (p *pace) review(now time.Time) {
	if p.since.IsZero() {
		p.since = now
	}
	elapsed := now.Sub(p.since)
	if elapsed < reviewPeriod || p.sent < cleanSample || p.refused > 0 && p.sent < reviewSample {
		return
	}
	accepted := float64(max(p.sent-p.refused, 0)) / elapsed.Seconds()
	switch {
	case p.refused == 0 || p.rate == 0 && p.refused < cleanSample:
		p.clean++
		p.rate *= 1 + 0.2*float64(p.clean)
		if p.clean >= cleanReviews {
			p.rate = 0
		}
	case p.rate == 0:
		p.clean, p.peak = 0, max(accepted, p.previous)
		p.rate = max(headroom*p.peak, minPace)
	case accepted < 0.4*p.peak:
		// Either the limit fell, or the refusals are not about our rate and
		// slowing down only loses work. A period without a pace tells which.
		p.clean, p.rate = 0, 0
	default:
		p.clean, p.peak = 0, max(p.peak, accepted)
		p.rate = max(headroom*max(accepted, (accepted+p.previous)/2), minPace)
	}
	p.since, p.sent, p.refused, p.previous = now, 0, 0, accepted
}
