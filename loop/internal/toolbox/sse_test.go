package toolbox

import (
	"slices"
	"testing"
)

func scanEvents(pieces ...[]byte) (events []string) {
	scanner := eventScanner{found: func(data []byte) { events = append(events, string(data)) }}
	for _, piece := range pieces {
		_, _ = scanner.Write(piece)
	}
	return events
}

const eventStream = ": comment\r\nevent: message\r\ndata:{\r\ndata:}\r\n\r\n\ndata: 2\n\ndata: unfinished"

func TestEventsAreFound(t *testing.T) {
	if got := scanEvents([]byte(eventStream)); !slices.Equal(got, []string{"{\n}", "2"}) {
		t.Errorf("found %q", got)
	}
}

func FuzzEventsDoNotDependOnHowTheStreamIsCut(f *testing.F) {
	for cut := uint(0); cut < uint(len(eventStream)); cut += 5 {
		f.Add([]byte(eventStream), cut)
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint) {
		cut %= uint(len(stream) + 1)
		if whole, parts := scanEvents(stream), scanEvents(stream[:cut], stream[cut:]); !slices.Equal(whole, parts) {
			t.Errorf("found %q whole, and %q in parts", whole, parts)
		}
	})
}
