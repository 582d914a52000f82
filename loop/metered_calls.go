package loop

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/sweep/sweep/loop/internal/gateway"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// await notes the calls of a reply. The caller holds run.mu, as for all in this file.
func (m *meteredTurn) await(calls []provider.Call) {
	m.awaited = append(m.awaited, calls...)
	m.lastReply = time.Now()
}

// recordResults records the calls whose results a request carries. They ran between the last reply and it.
func (m *meteredTurn) recordResults(request *gateway.Request, arrived time.Time) {
	if len(m.awaited) == 0 {
		return
	}
	results := request.Results(len(m.awaited))
	var left []provider.Call
	found := make([]*provider.Result, len(m.awaited))
	for i, call := range slices.Backward(m.awaited) { // where names must do, the newest go together
		for j, result := range slices.Backward(results) {
			if answers(result, call) {
				found[i] = &result
				results = slices.Delete(results, j, j+1)
				break
			}
		}
	}
	for i, call := range m.awaited {
		if found[i] == nil {
			left = append(left, call)
			continue
		}
		m.recordCall(call, found[i], Step{Started: m.lastReply, Duration: max(arrived.Sub(m.lastReply), 0)})
	}
	m.awaited = left
}

func answers(result provider.Result, call provider.Call) bool {
	if result.CallID == call.ID {
		return true
	}
	// Where the model gave no id, the program may have made one up too.
	return (result.CallID == "" || wire.MadeUp(call.ID)) && (result.Name == call.Name || result.Name == "")
}

// recordAwaited records the calls whose results no model was shown, such as one that gives the final answer.
func (m *meteredTurn) recordAwaited() {
	for _, call := range m.awaited {
		m.recordCall(call, nil, Step{})
	}
	m.awaited = nil
}

func (m *meteredTurn) recordCall(asked provider.Call, result *provider.Result, step Step) {
	if m.claimOffered(asked.Name, asked.Arguments) {
		return
	}
	step.Kind = StepTool
	step.CostUSD = new(0.0)
	step.Call = &Call{Tool: asked.Name, Arguments: asked.Arguments}
	if asked.Malformed != "" {
		step.Call.Arguments, _ = json.Marshal(asked.Malformed) // a string always encodes
	}
	if result != nil {
		step.Call.Attempts = 1
		step.Call.Result = m.host.Redact(result.Text)
		step.Call.IsError = result.IsError
	}
	m.record(step)
}

// recordReported records the calls that a program says it made, less those that are steps already.
func (m *meteredTurn) recordReported(calls []Call) {
	var seen []string
	for _, step := range m.in.Steps[m.firstStep:] {
		if step.Call != nil {
			seen = append(seen, step.Call.Tool)
		}
	}
	for _, call := range calls {
		i := slices.IndexFunc(seen, func(tool string) bool {
			return call.Tool == "unnamed" || endsInName(call.Tool, tool) || endsInName(tool, call.Tool)
		})
		if i < 0 {
			m.recordReportedCall(call)
		} else {
			seen = slices.Delete(seen, i, i+1)
		}
	}
}
