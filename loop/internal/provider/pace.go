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
	settled  bool    // the limit has been met at this pace, so it is near
	clean    int     // periods in a row without a refusal
}

func (p *pace) interval() time.Duration {
	if p.rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / p.rate)
}

// review sets the rate anew if the period has shown enough. Its latest request went at last.
func (p *pace) review(now, last time.Time) {
	if p.since.IsZero() {
		p.since = now
	}
	elapsed := now.Sub(p.since)
	if elapsed < reviewPeriod || p.sent < cleanSample || p.refused > 0 && p.sent < reviewSample {
		return
	}
	if p.rate == 0 && p.refused > 0 {
		// Time in which every caller was backing off says nothing of the limit.
		elapsed = max(last.Sub(p.since), reviewPeriod)
	}
	accepted := float64(max(p.sent-p.refused, 0)) / elapsed.Seconds()
	// One period can hold two of the server's windows, or none.
	smoothed := (accepted + p.previous) / 2
	switch {
	case p.refused == 0 || p.rate == 0 && p.refused < cleanSample:
		p.clean++
		if p.settled {
			p.rate *= 1 + 0.2*float64(p.clean)
		} else {
			p.rate *= 2
		}
		if p.clean >= cleanReviews {
			p.rate = 0
		}
	case p.rate == 0:
		p.clean, p.settled, p.peak = 0, false, max(accepted, p.previous)
		p.rate = max(headroom*p.peak, minPace)
		if 3*p.refused > 2*p.sent {
			p.peak /= 2 // the limit is plainly real, and what got through may have been a burst
		}
	case smoothed < 0.4*p.peak:
		// Either the limit fell, or the refusals are not about our rate and
		// slowing down only loses work. A period without a pace tells which.
		p.clean, p.rate = 0, 0
	default:
		p.clean, p.settled, p.peak = 0, true, max(p.peak, smoothed)
		p.rate = max(headroom*max(accepted, smoothed), minPace)
	}
	p.since, p.sent, p.refused, p.previous = now, 0, 0, accepted
}
