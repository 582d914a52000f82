package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceGarbage collects a small heap less often than Go would, which spares CPU, and
// a large one more often, which would otherwise take twice its own size.
func paceGarbage() {
	const headroom, leastPercent, mostPercent = 8 << 20, 30, 400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), leastPercent), mostPercent)))
	// The next collection frees this, and so calls again.
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceGarbage() }, struct{}{})
}
