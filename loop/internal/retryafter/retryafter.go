// Package retryafter reads the wait that an HTTP response asks for.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Parse returns the wait in Retry-After-Ms or Retry-After, and whether there is one.
func Parse(header http.Header) (time.Duration, bool) {
	if wait, ok := parseNumber(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	value := header.Get("Retry-After")
	if wait, ok := parseNumber(value, time.Second); ok {
		return wait, true
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The server's own clock, where it tells it, cancels any skew.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(date.Sub(now), 0), true
}

func parseNumber(value string, unit time.Duration) (time.Duration, bool) {
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || !(n >= 0) {
		return 0, false
	}
	return time.Duration(min(n, 1e9) * float64(unit)), true
}
