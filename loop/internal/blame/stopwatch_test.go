package blame

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAStopwatchLeavesOutASuspension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, expired := time.Now(), make(chan struct{})
		s := Start(5*time.Second, func() { close(expired) })
		time.Sleep(time.Second)
		synctest.Wait()
		s.timer.Reset(8 * time.Second) // no tick comes while the process is suspended
		<-expired
		if spent, suspended := s.Stop(); spent != 5*time.Second || suspended != 8*time.Second || time.Since(began) != 13*time.Second {
			t.Errorf("it read %v and left out %v, after %v", spent, suspended, time.Since(began))
		}
	})
}
