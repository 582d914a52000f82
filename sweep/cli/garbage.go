package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceGarbage sets how far the heap may grow between collections. That headroom starts small, so that a short command
// stays small, and grows with the work done, so that a long one spends little CPU on collecting. Go's own rule would
// let a large heap take twice its size.
func paceGarbage() {
	const (
		leastHeadroom, mostHeadroom = 8 << 20, 32 << 20
		allocatedPerHeadroom        = 12
		leastPercent, mostPercent   = 30, 400
	)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	live := samples[0].Value.Uint64()
	allocated := samples[1].Value.Uint64()
	headroom := min(max(allocated/allocatedPerHeadroom, leastHeadroom), mostHeadroom)
	debug.SetGCPercent(int(min(max(100*headroom/(live+1), leastPercent), mostPercent)))
	// The next collection frees this, and so calls again.
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceGarbage() }, struct{}{})
}
