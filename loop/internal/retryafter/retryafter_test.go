package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	const noon, later = "Mon, 05 Jan 2026 12:00:00 GMT", "Mon, 05 Jan 2026 12:00:07 GMT"
	for _, test := range []struct {
		header http.Header
		wait   time.Duration
		asked  bool
	}{
		{http.Header{"Retry-After": {"1.5"}}, 1500 * time.Millisecond, true},
		{http.Header{"Retry-After": {"0"}}, 0, true},
		{http.Header{"Retry-After": {"9"}, "Retry-After-Ms": {"20"}}, 20 * time.Millisecond, true},
		{http.Header{"Retry-After": {later}, "Date": {noon}}, 7 * time.Second, true},
		{http.Header{"Retry-After": {noon}, "Date": {later}}, 0, true},
		{http.Header{"Retry-After": {"NaN"}}, 0, false},
		{http.Header{"Retry-After": {"-1"}}, 0, false},
		{nil, 0, false},
	} {
		if wait, asked := Parse(test.header); wait != test.wait || asked != test.asked {
			t.Errorf("%v: got %v, %v", test.header, wait, asked)
		}
	}
}
