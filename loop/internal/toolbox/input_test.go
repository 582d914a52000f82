package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

const declinedJSON = `{"action":"decline"}`

func TestEachCallIsAnsweredWithItsOwnInputs(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]Config{
		"stdio": program(t, "asking"), "http": address(t, mcpservers.New("asking")),
		"legacy stdio": program(t, "asking", "-speak", legacy), "sse": address(t, speaking(legacy, mcpservers.New("asking")).SSE()),
	} {
		t.Run(name, func(t *testing.T) {
			conn := connect(t, config)
			var calls sync.WaitGroup
			for i := range 24 {
				request, want := Request{Tool: "ask", Arguments: json.RawMessage(`{"after":"2ms"}`)}, declinedJSON
				if i%3 != 0 {
					request.Input, want = answering(fmt.Sprint("user", i)), accepted(fmt.Sprint("user", i))
				}
				calls.Go(func() { wantText(t, send(t, conn, request), want) })
			}
			calls.Wait()
		})
	}
}

func TestAnAbandonedCallIsNotGivenALaterCallsInputs(t *testing.T) {
	t.Parallel()
	arrived, proceed, stray := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	ask := func(c *mcpservers.Call) string {
		return string(c.Ask("elicitation/create", `{"requestedSchema":`+mcpservers.Form+`}`))
	}
	server := speaking(legacy, mcpservers.New("asking"))
	server.Tools = append(server.Tools,
		mcpservers.Tool{Name: "late", Run: func(c *mcpservers.Call) string {
			close(arrived)
			<-proceed
			stray <- ask(c)
			return mcpservers.Text("")
		}},
		mcpservers.Tool{Name: "meanwhile", Run: func(*mcpservers.Call) string {
			close(proceed)
			return mcpservers.Text(<-stray)
		}})
	conn := connect(t, address(t, server.SSE()))

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	if _, err := conn.Call(ctx, Request{Tool: "late", Input: answering("first")}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	wantText(t, send(t, conn, Request{Tool: "meanwhile", Input: answering("second")}), declinedJSON)
	wantText(t, send(t, conn, Request{Tool: "ask", Input: answering("third")}), accepted("third"))
}

func TestInputRoundTripsAreRecordedAndCanBeResumed(t *testing.T) {
	t.Parallel()
	config := address(t, mcpservers.New("asking"))
	var asked InputRequest
	result := send(t, connect(t, config), Request{Tool: "ask", Input: func(_ context.Context, request InputRequest) (map[string]json.RawMessage, bool) {
		asked = request
		return nil, false
	}})
	wantText(t, result, declinedJSON)
	if got := trail(result); got != "tools/call input_required, tools/call complete" || asked.Message != "Who is asking?" || string(asked.Schema) != mcpservers.Form {
		t.Errorf("exchanges: %s; asked: %s", got, asked)
	}

	var saved Pending
	diskFull := errors.New("disk full")
	result, err := connect(t, config).Call(t.Context(), Request{Tool: "ask", Input: answering("ada"), OnPending: func(p Pending) error {
		saved = p
		return diskFull
	}})
	if !errors.Is(err, diskFull) || trail(result) != "tools/call input_required" {
		t.Fatalf("got %v after %s", err, trail(result))
	}
	wantText(t, send(t, connect(t, config), Request{Tool: "ask", Resume: &saved}), accepted("ada"))

	for _, other := range []Config{address(t, mcpservers.New("echo")), program(t, "asking", "-speak", legacy)} {
		if _, err := connect(t, other).Call(t.Context(), Request{Tool: "ask", Resume: &saved}); !errors.Is(err, ErrCannotResume) {
			t.Errorf("resuming elsewhere: %v", err)
		}
	}
}

func TestStateIsSentOnlyInTheRoundAfterItCame(t *testing.T) {
	t.Parallel()
	replies := []string{`{"resultType":"input_required","requestState":"one"}`, `{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}}`}
	var states []string
	conn := connect(t, address(t, &mcpservers.Server{Tools: []mcpservers.Tool{{Name: "rounds", Run: func(c *mcpservers.Call) string {
		if states = append(states, string(c.Params.RequestState)); len(states) <= len(replies) {
			return replies[len(states)-1]
		}
		return mcpservers.Text(fmt.Sprintf("%q", states))
	}}}}))
	wantText(t, use(t, conn, "rounds", ""), `["" "\"one\"" ""]`)
}

func TestFillForm(t *testing.T) {
	for _, test := range []struct{ schema, values, want string }{
		{mcpservers.Form, `{"name":"ada","colour":"red"}`, `{"action":"accept","content":{"colour":"red","name":"ada"}}`},
		{mcpservers.Form, `{"name":"ada","colour":null,"password":"x"}`, accepted("ada")},
		{mcpservers.Form, `{"colour":"red"}`, declinedJSON},
		{`{"properties":{"on":{"default":false},"n":{"default":0}}}`, `{}`, `{"action":"accept","content":{"n":0,"on":false}}`},
		{`{"type":"object"}`, `{"a":1}`, `{"action":"accept","content":{}}`},
		{`[]`, `{}`, declinedJSON},
	} {
		var values map[string]json.RawMessage
		if err := json.Unmarshal([]byte(test.values), &values); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(fillForm(json.RawMessage(test.schema), values)); string(got) != test.want {
			t.Errorf("%s in %s: got %s, want %s", test.values, test.schema, got, test.want)
		}
	}
}

func TestAPersonsTimeIsNotTheCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, expired := time.Now(), make(chan time.Time, 1)
		k := &call{stopwatch: blame.Start(time.Minute, func() { expired <- time.Now() })}
		k.Input = func(context.Context, InputRequest) (map[string]json.RawMessage, bool) {
			time.Sleep(time.Hour)
			return nil, false
		}
		time.Sleep(20 * time.Second)
		k.elicit(t.Context(), elicitation{})
		if got := (<-expired).Sub(began); got.Round(time.Second) != time.Hour+time.Minute {
			t.Errorf("the call timed out after %v", got)
		}
	})
}
