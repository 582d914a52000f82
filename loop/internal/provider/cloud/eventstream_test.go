package cloud

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

var (
	ping      = fakeapi.Frame(":event-type", "chunk", `{"bytes":"eyJ0eXBlIjoicGluZyJ9"}`)
	throttled = fakeapi.Frame(":exception-type", "throttlingException", `{"message":"Slow down."}`)
)

func readEvents(frames []byte) (string, error) {
	events, err := io.ReadAll(newEventStream(io.NopCloser(bytes.NewReader(frames))))
	return string(events), err
}

func TestBinaryEventsBecomeServerSentOnes(t *testing.T) {
	got, err := readEvents(slices.Concat(ping, throttled))
	want := "event: ping\ndata: {\"type\":\"ping\"}\n\nevent: error\n" +
		`data: {"type":"error","error":{"type":"throttlingException","code":429,"message":"Slow down."}}` + "\n\n"
	if got != want || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestADamagedEventIsAnError(t *testing.T) {
	flipped := slices.Clone(ping)
	flipped[len(flipped)-9]++
	for name, frames := range map[string][]byte{"flipped": flipped, "huge": {0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0}} {
		if got, err := readEvents(frames); got != "" || err == nil {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}

func FuzzEventStream(f *testing.F) {
	f.Add(slices.Concat(ping, throttled))
	f.Add(ping[:20])
	f.Fuzz(func(t *testing.T, frames []byte) {
		if got, _ := readEvents(frames); got != "" && !strings.HasSuffix(got, "\n\n") {
			t.Errorf("a part of an event came through: %q", got)
		}
	})
}
