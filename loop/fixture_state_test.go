package loop_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sweep/sweep/loop"
)

func stateful(name, state, expr string) loop.Server {
	return loop.Server{
		Name: name, State: json.RawMessage(state), Data: json.RawMessage(`{"box":{"n":1}}`),
		Tools: []loop.FixtureTool{{Name: name, Expr: expr}},
	}
}

func TestWhatAToolCanDoToTheState(t *testing.T) {
	const start = `{"list":[1,2],"map":{"a":{"n":1}}}`
	for expr, want := range map[string][2]string{
		`set(state.map.a.n, state.map.a.n + 1)`:                     {"2", `{"list":[1,2],"map":{"a":{"n":2}}}`},
		`set(state.map[args.id], 0); keys(state.map)`:               {`["a","b"]`, `{"list":[1,2],"map":{"a":{"n":1},"b":0}}`},
		`append(state.list, 3); set(state.list[0], nil)`:            {"null", `{"list":[null,2,3],"map":{"a":{"n":1}}}`},
		`remove(state.list[-1]); remove(state.list[0])`:             {"1", `{"list":[],"map":{"a":{"n":1}}}`},
		`remove(state.map.a)`:                                       {`{"n":1}`, `{"list":[1,2],"map":{}}`},
		`map([7, 8], append(state.list, #))`:                        {"[7,8]", `{"list":[1,2,7,8],"map":{"a":{"n":1}}}`},
		`set(state.map, data.box); set(state.map.n, 5); data.box.n`: {"1", `{"list":[1,2],"map":{"n":5}}`},

		`append(state.list, 3); fail("no")`: {"no", start},
		`set(state.map[args.id].n, 2)`:      {"there is no map.b", start},
		`set(state.list[2], 0)`:             {"there is no list.2", start},
		`set(state[args.id], 0)`:            {"there is no b", start},
		`append(state.map, 0)`:              {"map is not a list", start},
		`let x = repeat("x", 60000); map(1..20, append(state.list, x)); 1`: {"the state would pass the limit of 1 MiB", start},
	} {
		in := runOnce(t, newScript(t, calls(`do {"id":"b"}`), says("ok")).agent(stateful("do", start, expr)))
		same(t, [2]string{resultsOf(in)[0], string(in.FixtureState)}, want)
	}
}

func TestMistakesAboutTheStateAreFoundOffline(t *testing.T) {
	for expr, want := range map[string]string{
		`state.lsit`:           `no part "lsit"; it has list`,
		`set(data.box.n, 1)`:   "set takes a place",
		`set(state, {})`:       "set takes a place",
		`remove(state.list,1)`: "remove takes a place",
	} {
		mentions(t, stateful("do", `{"list":[]}`, expr).Validate(), want)
	}
	mentions(t, stateful("do", ``, `state.list`).Validate(), "need a state on the server")
	mentions(t, stateful("do", `[]`, `1`).Validate(), "must be an object")
	d := newScript(t, says("ok")).agent(stateful("a", `{"n":1}`, "1"), stateful("b", `{"n":2}`, "1"))
	mentions(t, d.Validate(), "start state.n differently")
}

func TestExprsMayStillHaveVariablesOfThoseNames(t *testing.T) {
	d := newScript(t, calls("do {}"), says("ok")).agent(stateful("do", "", "let state = 1; let set = 2; state + set"))
	in := runOnce(t, d)
	holds(t, &d, in, `let state = calls[0].result; state == "3"`)
	same(t, len(in.FixtureState), 0)
}

func TestServersShareAStateWhichAGoalCanSetAndParallelCallsKeepTheirOrder(t *testing.T) {
	var asks []string
	for n := range 8 {
		asks = append(asks, fmt.Sprintf(`%s {"n":%d}`, []string{"a", "b"}[n%2], n))
	}
	d := newScript(t, calls(asks...), says("ok")).agent(
		stateful("a", `{"log":[],"other":1}`, "append(state.log, args.n)"), stateful("b", `{"log":[]}`, "append(state.log, args.n)"))
	d.Loop = "parallel"
	in := asked("question")
	in.Goal.FixtureState = json.RawMessage(`{"log":["x"]}`)
	finish(t, prepare(t, d), in)
	same(t, string(in.FixtureState), `{"log":["x",0,1,2,3,4,5,6,7],"other":1}`)
	holds(t, &d, in, `len(state.log) == 9 && initial_state.log == ["x"] && state.other == initial_state.other`)

	misspelt, err := loop.CompileCondition("len(state.lgo) == 0")
	must(t, err)
	_, err = misspelt.Holds(&d, in)
	mentions(t, err, `no part "lgo"`)
	omits(t, err, "the answer breaks")
}

// tally is an agent that counts once for each message, and a user that sends it three.
func tally() (loop.Definition, func() *loop.Instance) {
	simulated := func(rules ...loop.Rule) loop.Model {
		return loop.Model{Provider: "simulated", Simulation: &loop.Simulation{Accuracy: 1, Rules: rules}}
	}
	d := loop.Definition{
		Model:   simulated(loop.Rule{Match: ".", Calls: []loop.RuleCall{{Name: "n", Tool: "count"}}, Answer: "{{n}}"}),
		Servers: []loop.Server{stateful("count", `{"n":0,"bulk":"`+strings.Repeat("x", 99)+`"}`, "set(state.n, state.n + 1)")},
	}
	user := simulated(loop.Rule{Match: "^1", Answer: "Again."}, loop.Rule{Match: "^2", Answer: "Once more. ###STOP###"})
	return d, func() *loop.Instance {
		return &loop.Instance{Goal: loop.Goal{User: &loop.User{Model: user, Instructions: "Count."}}}
	}
}

func TestInstancesNeverShareAState(t *testing.T) {
	d, begin := tally()
	agent := prepare(t, d)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { same(t, finish(t, agent, begin()).Answer, "3") })
	}
	group.Wait()
}

func TestAConversationResumesFromEveryCheckpointWithNothingDoneTwice(t *testing.T) {
	d, begin := tally()
	var checkpoints []string
	var stored replica
	whole := begin()
	must(t, prepare(t, d).Run(t.Context(), whole, loop.RunOptions{Checkpoint: func(in *loop.Instance) error {
		checkpoints = append(checkpoints, saved(t, in))
		return stored.follow(t, in)
	}}))
	same(t, dialogueOf(whole), []string{"Count. → 1", "Again. → 2", "Once more. → 3"})
	same(t, len(checkpoints), len(whole.Steps)-3-1) // a message goes with the reply that wrote it; the last answer ends it
	same(t, strings.Count(fmt.Sprintf("%s", stored.changes), `"bulk"`), 3)
	for _, checkpoint := range checkpoints {
		resumed := finish(t, prepare(t, d), restored(t, checkpoint))
		same(t, usageOf(resumed), usageOf(whole))
		same(t, dialogueOf(resumed), dialogueOf(whole))
		holds(t, &d, resumed, "state.n == 3")
	}
}
