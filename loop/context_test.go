package loop_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func TestWindowKeepsCallsWithTheirResults(t *testing.T) {
	echo := func(text string) string { return `echo {"text":"` + text + `"}` }
	model := newScript(t, calls(echo("old1"), echo("old2")), calls(echo("new1"), echo("new2"), echo("new3")), says("done"))
	d := model.agent(remote(t, "s", mcpservers.New("echo")))
	d.System, d.Context, d.ContextKeep = "The rules.", "window", 1
	runOnce(t, d)
	last := model.sent()[2]
	mentions(t, last, "The rules.", "question")
	omits(t, last, "old")
	same(t, strings.Count(last, "new"), 6)
}

func TestContextLimit(t *testing.T) {
	big := loop.Server{Name: "s", Tools: []loop.FixtureTool{{Name: "big", Expr: `repeat("word ", 800)`}}} // 1,000 tokens
	call := completion(`"content":"notes","tool_calls":[{"id":"a","function":{"name":"big","arguments":"{}"}}]`, "tool_calls", "null")
	for strategy, want := range map[string][]int{"full": {0, 1, 2, 3, 4}, "window": {0, 1, 2, 2, 2}, "compact": {0, 1, 2, 0, 1, 2}} {
		model := newScript(t, call)
		d := model.agent(big)
		d.Context, d.ContextLimit, d.MaxIterations = strategy, 2600, 5
		runOnce(t, d)
		var results []int
		for _, request := range model.sent() {
			results = append(results, strings.Count(request, `"role":"tool"`))
		}
		same(t, results, want)
	}
}

// anyReply draws a turn of a model: text, signed reasoning, and calls both good and bad.
var anyReply = rapid.Custom(func(t *rapid.T) fakeapi.Reply {
	image := `{"result":"{\"content\":[{\"type\":\"image\",\"mimeType\":\"image/png\",\"data\":\"iVBORw0KGgo=\"}]}"}`
	return fakeapi.Reply{
		Text:      rapid.SampledFrom([]string{"", "Let me see.", " \n", "<é & \u2028>"}).Draw(t, "text"),
		Reasoning: rapid.SampledFrom([]string{"", "hmm <&>"}).Draw(t, "reasoning"),
		Calls: rapid.SliceOfN(rapid.SampledFrom([]fakeapi.Call{
			{Name: "work"}, {Name: "lookup"}, {Name: "lookup", Arguments: `{"cut":`}, {Name: "missing"},
			{Name: "fail", Arguments: `{"text":""}`}, {Name: "big", Arguments: `{"bytes":"900"}`}, {Name: "reply", Arguments: image},
		}), 0, 3).Draw(t, "calls"),
	}
})

// An actor plays the replies that it was last given, and writes summaries.
type actor struct {
	mu      sync.Mutex
	replies []fakeapi.Reply
	summary string
	shown   []fakeapi.Request
}

func (a *actor) respond(request fakeapi.Request) fakeapi.Reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(request.Tools) == 0 {
		return fakeapi.Reply{Text: a.summary, Reasoning: "summing up"}
	}
	a.shown = append(a.shown, request)
	if len(a.replies) == 0 {
		return fakeapi.Reply{Text: "done"}
	}
	reply := a.replies[0]
	a.replies = a.replies[1:]
	return reply
}

func TestNoStrategyBreaksAConversationOrLosesAHandle(t *testing.T) {
	tasks := mcpservers.NewTasks()
	servers := []loop.Server{remote(t, "tasks", tasks), lookup("north"), remote(t, "shapes", mcpservers.New("shapes"))}
	host, model, fakes := newHost(t, loop.HostOptions{}), &actor{}, map[string]*fakeapi.Server{}
	for _, format := range fakeapi.Formats {
		fakes[format] = fakeapi.New(t, format, model.respond)
	}
	rapid.Check(t, func(r *rapid.T) {
		format := rapid.SampledFrom(fakeapi.Formats).Draw(r, "format")
		agent := prepareOn(t, host, loop.Definition{
			Model:   loop.Model{Provider: format, ID: "m", BaseURL: fakes[format].URL, APIKey: fakeapi.Key},
			System:  "The rules.",
			Servers: servers,

			Loop:          rapid.SampledFrom([]string{"sequential", "parallel"}).Draw(r, "loop"),
			Context:       rapid.SampledFrom([]string{"window", "compact", "full"}).Draw(r, "context"),
			ContextKeep:   rapid.IntRange(0, 3).Draw(r, "keep"),
			ContextLimit:  rapid.SampledFrom([]int{0, 1, 500}).Draw(r, "limit"),
			MaxToolResult: rapid.SampledFrom([]int{0, 30}).Draw(r, "max_tool_result"),
		})
		replies := rapid.SliceOfN(anyReply, 2, 8).Draw(r, "replies")
		summary := rapid.SampledFrom([]string{"notes", " "}).Draw(r, "summary")
		model.mu.Lock()
		model.replies, model.summary, model.shown = replies, summary, nil
		model.mu.Unlock()
		before := tasks.Count()
		in, err := runPausingAtTasks(t, agent, tasks, asked([]string{"first?", "second?", "third?"}[:rapid.IntRange(1, 3).Draw(r, "turns")]...))
		if refusals := fakes[format].Refusals(); err != nil || len(refusals) > 0 || in.Stop != loop.StopAnswered {
			r.Fatalf("stop %q, error %v, refusals %q", in.Stop, err, refusals)
		}
		model.mu.Lock()
		defer model.mu.Unlock()
		if problem := checkShown(in, model.shown, tasks.Count()-before); problem != "" {
			r.Fatal(problem)
		}
	})
}

// runPausingAtTasks puts the instance away as JSON whenever a task starts, and resumes it once the task is done.
func runPausingAtTasks(t *testing.T, agent *loop.Agent, tasks *mcpservers.Tasks, in *loop.Instance) (*loop.Instance, error) {
	for {
		pause := make(chan struct{})
		stop := sync.OnceFunc(func() { close(pause) })
		err := agent.Run(t.Context(), in, loop.RunOptions{Pause: pause, Checkpoint: func(in *loop.Instance) error {
			if len(tasks.Started) > 0 {
				stop()
			}
			_, err := json.Marshal(in)
			return err
		}})
		if !errors.Is(err, loop.ErrPaused) {
			return in, err
		}
		for len(tasks.Started) > 0 {
			id := <-tasks.Started
			tasks.Finish(id, "result of "+id)
		}
		in = restored(t, saved(t, in))
	}
}

// checkShown looks for what a strategy must never cost: the prompts, and the result of each task.
func checkShown(in *loop.Instance, shown []fakeapi.Request, started int) string {
	var question string
	var results []string
	request := 0
	for _, step := range in.Steps {
		switch step.Kind {
		case loop.StepUser:
			question = step.Text
		case loop.StepTool:
			if step.Call.Tool == "work" {
				results, started = append(results, step.Call.Result), started-1
			}
		case loop.StepModel:
			for _, needed := range slices.Concat(results, []string{"The rules.", "first?", question}) {
				if !strings.Contains(string(shown[request].Body), needed) {
					return fmt.Sprintf("request %d lacks %q", request, needed)
				}
			}
			if slices.ContainsFunc(results, func(result string) bool { return !strings.HasPrefix(result, "result of") }) {
				return fmt.Sprintf("tasks gave %q", results)
			}
			results, request = nil, request+1
		}
	}
	if started != 0 {
		return fmt.Sprintf("%d tasks were lost", started)
	}
	return ""
}

func TestAPausedReplyGoesOn(t *testing.T) {
	for _, format := range []string{"anthropic", "gemini"} {
		model := &actor{replies: []fakeapi.Reply{{Text: "It is", Finish: fakeapi.Paused}, {Text: " Paris."}}}
		fake := fakeapi.New(t, format, model.respond)
		in := runOnce(t, loop.Definition{
			Model:   loop.Model{Provider: format, ID: "m", BaseURL: fake.URL, APIKey: fakeapi.Key},
			Servers: []loop.Server{lookup("north")},
		})
		same(t, in.Answer, "It is Paris.")
	}
}
