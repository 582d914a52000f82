package toolbox

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"
)

const methodElicit = "elicitation/create"

type inputRequest struct {
	Method string      `json:"method"`
	Params elicitation `json:"params"`
}

type elicitation struct {
	Mode            string          `json:"mode"`
	Message         string          `json:"message"`
	RequestedSchema json.RawMessage `json:"requestedSchema"`
}

type elicited struct {
	Action  string                     `json:"action"`
	Content map[string]json.RawMessage `json:"content,omitzero"`
}

var declined = elicited{Action: "decline"}

// respond answers a server's input requests in the order of their keys. It returns nil for none.
func (k *call) respond(ctx context.Context, requests map[string]inputRequest) (json.RawMessage, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	responses := map[string]elicited{}
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		if method := requests[key].Method; method != methodElicit {
			return nil, protocolErrorf("the server asked for %s, which this client does not offer", method)
		}
		responses[key] = k.elicit(ctx, requests[key].Params)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return json.Marshal(responses)
}

func (k *call) elicit(ctx context.Context, request elicitation) elicited {
	if k.Input == nil || request.Mode != "" && request.Mode != "form" {
		return declined
	}
	defer k.stopwatch.Hold()()
	values, accept := k.Input(ctx, InputRequest{Message: request.Message, Schema: request.RequestedSchema})
	if !accept {
		return declined
	}
	return fillForm(request.RequestedSchema, values)
}

// fillForm gives the server the fields that it asked for and no others, with
// defaults for the missing. A form that still lacks a required field is declined.
func fillForm(schema json.RawMessage, values map[string]json.RawMessage) elicited {
	var form struct {
		Properties map[string]struct {
			Default json.RawMessage `json:"default"`
		} `json:"properties"`
		Required []string `json:"required"`
	}
	if len(schema) > 0 && json.Unmarshal(schema, &form) != nil {
		return declined
	}
	content := map[string]json.RawMessage{}
	for name, field := range form.Properties {
		for _, value := range []json.RawMessage{field.Default, values[name]} {
			if json.Valid(value) && string(value) != "null" {
				content[name] = value
			}
		}
	}
	if slices.ContainsFunc(form.Required, func(name string) bool { return content[name] == nil }) {
		return declined
	}
	return elicited{Action: "accept", Content: content}
}

// takeTurn keeps inputs apart on a server of the handshake era, whose
// elicitations do not say which call they are for. A call that has inputs runs
// alone; calls that decline everything run together. A call that is made
// again to find whose fault a crash was runs alone too.
func (c *Conn) takeTurn(ctx context.Context, k *call) (release func(), err error) {
	current := c.current.Load()
	if current.inProcess || current.modern && current.child == nil {
		return func() {}, nil
	}
	asks := k.Input != nil && !current.modern
	share := int64(1)
	if asks || k.alone {
		share = everyTurn
	}
	if !c.turns.TryAcquire(share) {
		began := time.Now()
		err := c.turns.Acquire(ctx, share)
		k.addWait(time.Since(began))
		if err != nil {
			return nil, err
		}
	}
	if s := c.current.Load(); asks && s.asker.inDoubt() {
		s.lost.Store(true) // only a new session is sure to be rid of the abandoned call
	}
	return func() { c.turns.Release(share) }, nil
}

// A legacyAsker finds the call that an elicitation is for.
type legacyAsker struct {
	mu        sync.Mutex
	alone     *call // the call with inputs that has the session to itself
	abandoned bool  // a call that nobody waits for may be running still
	hasAsked  bool
}

func (a *legacyAsker) serve(k *call) (done func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.alone = k
	return func() { a.serve(nil) }
}

func (a *legacyAsker) noteAbandoned() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.abandoned = true
}

// inDoubt reports whether the server is one that asks, and might ask for an abandoned call.
func (a *legacyAsker) inDoubt() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.abandoned && a.hasAsked
}

func (a *legacyAsker) owner(ctx context.Context) *call {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hasAsked = true
	if k := callOf(ctx); k != nil { // it came on the call's own HTTP stream
		return k
	}
	if a.abandoned {
		return nil
	}
	return a.alone
}

func (a *legacyAsker) answer(ctx context.Context, decoded any) json.RawMessage {
	response := declined
	var request elicitation
	raw, err := json.Marshal(decoded)
	if k := a.owner(ctx); k != nil && err == nil && json.Unmarshal(raw, &request) == nil {
		began := time.Now()
		response = k.elicit(k.ctx, request)
		k.record(methodElicit, response.Action, began)
	}
	raw, _ = json.Marshal(response) // fillForm let in only valid JSON
	return raw
}
