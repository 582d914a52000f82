package loop_test

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func serving(t *testing.T, name string, run func(*mcpservers.Call) string) loop.Server {
	return remote(t, "s", &mcpservers.Server{Tools: []mcpservers.Tool{{Name: name, Run: run}}})
}

func TestPolicyHoldsEvenIfTheModelNamesTheTool(t *testing.T) {
	tools := prepare(t, newScript(t, says("")).agent(lookup("north"), lookup("south"))).Tools()
	north, south := tools[0].Shown, tools[1].Shown
	both := calls(north+" {}", south+" {}")
	same(t, resultsOf(runOnce(t, newScript(t, both, says("ok")).agent(lookup("north"), lookup("south")))), []string{"north", "south"})

	model := newScript(t, both, says("ok"))
	d := model.agent(lookup("north"), lookup("south"))
	d.DenyTools, d.ToolDescriptions = []string{"south/*"}, map[string]string{"north/lookup": "Reworded."}
	made := callsOf(runOnce(t, d))
	omits(t, model.sent()[0], "south", "Looks in north")
	mentions(t, model.sent()[0], "Reworded.")
	same(t, made[0].Result, "north")
	same(t, made[1].Server == "south" && made[1].IsError && made[1].Attempts == 0, true)

	d.AllowTools = []string{}
	same(t, len(prepare(t, d).Tools()), 0)
}

func TestMisspeltToolsAreRefused(t *testing.T) {
	d := newScript(t, says("")).agent(lookup("north"))
	d.DenyTools, d.ToolDescriptions = []string{"east/gone", "north/drop*"}, map[string]string{"east/gone": "x"}
	host := newHost(t, loop.HostOptions{})
	prepareOn(t, host, d)
	d.ApproveTools, d.ToolDescriptions["north/lookpu"], d.Servers[0].ToolPrices = []string{"north/lokup"}, "x", map[string]float64{"look": 1}
	_, err := host.Prepare(t.Context(), d, nil)
	same(t, fieldsOf(err), []string{"tool_descriptions", "approve_tools", "tool_prices"})
	mentions(t, err, `did you mean "lookup"?`)
}

func TestAwkwardNamesAreRecordedAsTheServerGivesThem(t *testing.T) {
	names := []string{"stock.get", "stock_get", strings.Repeat("n", 69) + "a", strings.Repeat("n", 69) + "b"}
	handler := mcpservers.New("named", names...)
	handler.PageSize = 3
	server := remote(t, "s", handler)
	var list, recorded []string
	for _, tool := range prepare(t, newScript(t, says("")).agent(server)).Tools() {
		list = append(list, tool.Shown+" {}")
	}
	in := runOnce(t, newScript(t, calls(list...), says("ok")).agent(server))
	for _, call := range callsOf(in) {
		recorded = append(recorded, call.Tool)
	}
	same(t, recorded, names)
	same(t, resultsOf(in), names)
}

func TestBadCallsAreToldToTheModel(t *testing.T) {
	model := newScript(t, calls(`lookup {"bin":`, "lookup ", "nothing {}"), says("ok"))
	in := runOnce(t, model.agent(lookup("north")))
	made := callsOf(restored(t, saved(t, in)))
	same(t, []int{made[0].Attempts, made[1].Attempts, made[2].Attempts}, []int{0, 1, 0})
	same(t, made[2].Server, "")
	mentions(t, model.sent()[1], "not a valid JSON object", `"north"`, "no tool named")
}

func TestApproval(t *testing.T) {
	for _, c := range []struct {
		goal     bool
		override func(loop.Call) bool
		attempts int
	}{
		{false, nil, 0}, {true, nil, 1},
		{true, func(loop.Call) bool { return false }, 0},
		{false, func(call loop.Call) bool { return call.Server == "north" }, 1},
	} {
		d, in := newScript(t, calls("lookup {}"), says("ok")).agent(lookup("north")), asked("question")
		d.ApproveTools, in.Goal.Approve = []string{"*/lookup"}, c.goal
		must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Approve: c.override}))
		same(t, callsOf(in)[0].Attempts, c.attempts)
	}
}

func TestRetriesArePaidFor(t *testing.T) {
	for retries, want := range []string{"flaked", "flaked", "fine", "fine"} {
		var count atomic.Int64
		server := serving(t, "flaky", func(*mcpservers.Call) string {
			if count.Add(1) < 3 {
				return mcpservers.Failure("flaked")
			}
			return mcpservers.Text("fine")
		})
		server.ToolPrices = map[string]float64{"flaky": 0.01}
		d := newScript(t, calls("flaky {}"), says("ok")).agent(server)
		d.ToolRetries = retries
		step := runOnce(t, d).Steps[2]
		same(t, step.Call.Result, want)
		same(t, step.Call.Attempts, min(retries+1, 3))
		same(t, *step.CostUSD, 0.01*float64(count.Load()))
	}
}

func TestParallelCallsOverlapAndCountOnce(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	server := serving(t, "meet", func(c *mcpservers.Call) string {
		arrived.Done()
		arrived.Wait()
		return mcpservers.Text(c.Arg("n"))
	})
	d := newScript(t, calls(`meet {"n":1}`, `meet {"n":2}`, `meet {"n":3}`), says("ok")).agent(server)
	d.Loop = "parallel"
	in := asked("question")
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Checkpoint: func(in *loop.Instance) error {
		_, err := json.Marshal(in)
		return err
	}}))
	same(t, resultsOf(in), []string{"1", "2", "3"})
	s := in.Steps
	same(t, in.Elapsed, s[1].Duration+max(s[2].Duration, s[3].Duration, s[4].Duration)+s[5].Duration)
}

func TestLargeResultIsCutAndRecorded(t *testing.T) {
	model := newScript(t, calls(`big {"bytes":"5242880"}`), says("ok"))
	d := model.agent(remote(t, "s", mcpservers.New("shapes")))
	d.MaxToolResult = 1001
	call := callsOf(runOnce(t, d))[0]
	same(t, call.CutFrom, 5<<20)
	same(t, utf8.ValidString(call.Result) && strings.HasPrefix(call.Result, strings.Repeat("é", 500)+"\n"), true)
	same(t, len(model.sent()[1]) < 3000, true)
}

func TestToolTimeoutsAndCrashesAreToolErrors(t *testing.T) {
	hanging := remote(t, "slow", mcpservers.New("hang"))
	hanging.Timeout = loop.Duration(30 * time.Millisecond)
	in := runOnce(t, newScript(t, calls("hang {}", "crash {}", "pid {}"), says("ok")).agent(hanging, program("frail", "crash")))
	made := callsOf(in)
	same(t, []bool{made[0].IsError, made[1].IsError, made[2].IsError}, []bool{true, true, false})
	same(t, in.Stop, loop.StopAnswered)
}

func TestTimeoutEndsAToolCall(t *testing.T) {
	d := loop.Definition{
		Model:   simulation(1, loop.Rule{Calls: []loop.RuleCall{{Name: "h", Tool: "hang"}}, Answer: "ok"}),
		Servers: []loop.Server{remote(t, "slow", mcpservers.New("hang"))},
		Timeout: loop.Duration(100 * time.Millisecond),
	}
	for _, d.Loop = range []string{"sequential", "parallel"} {
		same(t, runOnce(t, d).Stop, loop.StopTimeout)
	}
}

func TestInputRequests(t *testing.T) {
	server := remote(t, "s", mcpservers.New("asking"))
	ask := func(inputs map[string]json.RawMessage, options loop.RunOptions) loop.Call {
		in := asked("question")
		in.Goal.Inputs = inputs
		must(t, prepare(t, newScript(t, calls("ask {}"), says("ok")).agent(server)).Run(t.Context(), in, options))
		return callsOf(in)[0]
	}
	mentions(t, ask(nil, loop.RunOptions{}).Result, "decline")
	mentions(t, ask(map[string]json.RawMessage{"pin": []byte("1234")}, loop.RunOptions{}).Result, "decline")
	call := ask(map[string]json.RawMessage{"name": []byte(`"Ada"`), "pin": []byte("1234")}, loop.RunOptions{})
	mentions(t, call.Result, "accept", "Ada", "green")
	omits(t, call.Result, "1234")
	same(t, len(call.Exchanges), 2)
	mentions(t, ask(nil, loop.RunOptions{Input: func(r loop.InputRequest) (map[string]json.RawMessage, bool) {
		return map[string]json.RawMessage{"name": []byte(quoted(r.Server + ": " + r.Message))}, true
	}}).Result, "s: Who is asking?")
}

func fieldsOf(err error) []string {
	var fields []string
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range joined.Unwrap() {
			fields = append(fields, fieldsOf(inner)...)
		}
	} else if problem, ok := errors.AsType[*loop.FieldError](err); ok {
		fields = append(fields, problem.Field)
	}
	return fields
}
