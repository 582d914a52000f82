package blame

import "time"

const (
	// flexPatience is how many times [Work.Wait] a flex tier may serve nothing.
	flexPatience = 4
	// fullForAWhile is when the wait for it becomes worth telling of.
	fullForAWhile = 5 * time.Second
	maxFullGap    = time.Minute
)

// awaitCapacity sends a request again for as long as its tier serves any. The peer is there and refusals
// are free, so nothing is probed, and work at other tiers goes on.
func (j *job) awaitCapacity(f *Failure) (again bool, err error) {
	j.watch.mu.Lock()
	full := min(time.Since(j.began), time.Since(j.watch.lastFlex))
	j.watch.mu.Unlock()

	left := max(flexPatience*j.Wait, shortestWait) - full
	if left <= 0 {
		return false, goneError(f, full)
	}
	var cause error
	if full >= fullForAWhile {
		cause = f.Err
	}
	j.tell(cause)
	j.refusals++
	err = j.sleep(min(Backoff(f, j.refusals), left), nil)
	return err == nil, err
}
