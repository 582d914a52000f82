package loop_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestMeteredInEveryFormat(t *testing.T) {
	for _, format := range fakeapi.Formats {
		for _, fields := range []string{"", streamed} {
			t.Run(format+fields, func(t *testing.T) {
				t.Parallel()
				model, fake := fakeModel(t, format, findsThenSays)
				d := metered(t, model, func(c *client) string {
					omits(t, c.env, fakeapi.Key)
					mentions(t, c.ask(format, conversationIn(format, fields, false)), "find")
					mentions(t, c.ask(format, conversationIn(format, fields, true)), "K")
					return "the answer"
				})
				d.Instructions = []string{"Be brief."}
				d.MaxOutputTokens = 500
				d.Temperature = new(0.5)
				if format == "anthropic" {
					d.Model.APIVersion = "2023-06-01"
				}
				in := runOnce(t, d)

				same(t, kindsOf(in), "user model tool model program")
				same(t, in.Answer, "the answer")
				same(t, in.Warnings, []string(nil))
				same(t, callsOf(in), []loop.Call{{Tool: "find", Arguments: []byte(`{"q":"x"}`), Result: "found", Attempts: 1}})
				same(t, measuredAs(d, in, "cost_usd"), 2*replyCost)
				same(t, measuredAs(d, in, "iterations"), 2.0)
				for _, sent := range fake.Requests() {
					same(t, []any{sent.Model, sent.MaxOutputTokens, sent.Stream}, []any{"the-model", 500, fields != ""})
					same(t, strings.ReplaceAll(sent.System, "\n", ""), "Own.Be brief.")
					mentions(t, string(sent.Body), `"temperature":0.5`)
				}
			})
		}
	}
}

func TestMeteredSystemTakesThePlaceOfThePrograms(t *testing.T) {
	for _, format := range fakeapi.Formats {
		for _, c := range []struct {
			io, system, want string
			warnings         int
		}{{"text", "Own", "Own", 0}, {"json", "New.", "New.", 0}, {"json", "Own.", "Own.", 0}, {"json", "Own", "Own.", 1}} {
			model, fake := fakeModel(t, format, sayingOK)
			d := metered(t, model, func(c *client) string {
				c.ask(format, conversationIn(format, "", false))
				return `{"answer": ""}`
			})
			d.System = c.system
			d.Command.IO = c.io
			same(t, len(runOnce(t, d).Warnings), c.warnings)
			same(t, fake.Requests()[0].System, c.want)
		}
	}
}

func TestMeteredSystemKeepsToolsThatComeAsInput(t *testing.T) {
	model, fake := fakeModel(t, "openai-responses", sayingOK)
	d := metered(t, model, func(c *client) string {
		return c.ask("openai-responses", `{"model":"its-own","input":[
			{"type":"additional_tools","role":"developer","tools":[{"type":"custom","name":"exec"}]},
			{"role":"developer","content":"Own."},{"role":"user","content":"hi"}]}`)
	})
	d.System = "New."
	runOnce(t, d)
	same(t, fake.Requests()[0].System, "New.")
	same(t, len(fake.Requests()[0].Tools), 1)
}

func TestChatIsServedByAnyProvider(t *testing.T) {
	for _, format := range fakeapi.Formats[1:] {
		for _, fields := range []string{"", streamed} {
			model, fake := fakeModel(t, format, func(r fakeapi.Request) fakeapi.Reply {
				reply := findsThenSays(r)
				if reply.Calls != nil {
					reply.Reasoning = "I should look."
				}
				return reply
			})
			in := runOnce(t, metered(t, model, func(c *client) string {
				first := c.ask("openai", conversationIn("openai", fields+`"tool_choice":"required","logprobs":true,`, false))
				mentions(t, first, `"name":"find"`, `"finish_reason":"tool_calls"`)
				_, id, _ := strings.Cut(first, `"tool_calls":[{"id":`)
				id, _, _ = strings.Cut(id, ",")
				return c.ask("openai", strings.ReplaceAll(conversationIn("openai", fields, true), `"c1"`, id))
			}))
			same(t, kindsOf(in), "user model tool model program")
			mentions(t, in.Answer, `"content":"OK"`)
			mentions(t, in.Warnings, "logprobs")
			sent := fake.Requests()
			same(t, sent[1].System, "Own.")
			same(t, sent[1].Messages[1].Reasoning, "I should look.")
			mentions(t, string(sent[0].Body), map[string]string{
				"openai-responses": `"tool_choice":"required"`, "anthropic": `{"type":"any"}`, "gemini": `"mode":"ANY"`,
			}[format])
		}
	}
}

func TestChatIsServedByTheSimulatedModel(t *testing.T) {
	model := loop.Model{Provider: "simulated", Simulation: &loop.Simulation{Accuracy: 1, Rules: []loop.Rule{{
		Match: "hi", Answer: "It is {{look}}.",
		Calls: []loop.RuleCall{{Name: "look", Tool: "find", Arguments: map[string]string{"q": "x"}}},
	}}}}
	in := runOnce(t, metered(t, model, func(c *client) string {
		mentions(t, c.ask("openai", conversationIn("openai", "", false)), "call_0_1")
		return c.ask("openai", strings.ReplaceAll(conversationIn("openai", "", true), "c1", "call_0_1"))
	}))
	mentions(t, in.Answer, "It is found.")
	same(t, resultsOf(in), []string{"found"})
}

func TestOtherFormatsCannotBeJoined(t *testing.T) {
	model, fake := fakeModel(t, "openai", sayingOK)
	d := metered(t, model, func(c *client) string {
		c.post("openai-responses", conversationIn("openai-responses", "", false))
		return "an answer all the same"
	})
	err := prepare(t, d).Run(t.Context(), asked("q"), loop.RunOptions{})
	mentions(t, err, "speaks Responses", `provider = "openai-responses"`)
	same(t, len(fake.Requests()), 0)
}

func TestMeteredModelsAnswerByName(t *testing.T) {
	small, _ := fakeModel(t, "openai", sayingOK)
	large, fake := fakeModel(t, "anthropic", sayingOK)
	large.Price = &loop.Price{Rates: loop.Rates{Input: 20, Output: 80}}
	d := metered(t, small, func(c *client) string {
		c.ask("openai", hello(""))
		return c.ask("openai", strings.Replace(hello(""), "its-own", "planner", 1))
	})
	d.Command.Models = map[string]loop.Model{"planner": large}
	in := runOnce(t, d)
	same(t, len(fake.Requests()), 1)
	same(t, measuredAs(d, in, "cost_usd"), 11*replyCost)

	large.Price = nil
	d.Command.Models["planner"] = large
	same(t, math.IsNaN(measuredAs(d, in, "cost_usd")), true)
}

func TestGatewayIsNoOpenProxy(t *testing.T) {
	model, fake := fakeModel(t, "openai-responses", sayingOK)
	var after *client
	d := metered(t, model, func(c *client) string {
		after = c
		for path, body := range map[string]string{"/v1/images/generations": "{}", "/v1/batches": "{}", "/v1/files": ""} {
			status, reply := c.post(path, body)
			same(t, status, http.StatusNotFound)
			mentions(t, reply, "cannot meter")
		}
		for _, body := range []string{"", "[]", `{"max_output_tokens":16,"max_output_tokens":99999}`} {
			status, _ := c.post("openai-responses", body)
			same(t, status, http.StatusBadRequest)
		}
		stranger := client{env: map[string]string{"OPENAI_BASE_URL": c.env["OPENAI_BASE_URL"], "OPENAI_API_KEY": "other"}}
		status, _ := stranger.post("openai", hello(""))
		same(t, status, http.StatusUnauthorized)
		return "done"
	})
	in := runOnce(t, d)
	same(t, len(fake.Requests()), 0)
	mentions(t, in.Warnings, "/v1/batches", "twice", "without its trial's key", "no request came through the gateway")
	same(t, math.IsNaN(measuredAs(d, in, "cost_usd")), true)

	// A later trial's gateway refuses the key of one that has ended.
	runOnce(t, metered(t, model, func(c *client) string {
		c.env["OPENAI_API_KEY"] = after.env["OPENAI_API_KEY"]
		status, _ := c.post("openai", hello(""))
		same(t, status, http.StatusUnauthorized)
		return ""
	}))
}

func TestGatewayPassesOnWhatItDoesNotKnow(t *testing.T) {
	const reply = `{"choices":[{"message":{"content":"x"},"finish_reason":"stop"}], "novel": [1, 2],` +
		`"usage":{"prompt_tokens":1,"completion_tokens":1},"echo":"%s"}`
	s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Request-Id", "r1")
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		fmt.Fprintf(w, reply, fakeapi.Key)
	})
	model := s.agent().Model
	model.APIKey = fakeapi.Key
	runOnce(t, metered(t, model, func(c *client) string {
		response, err := c.open("openai", hello(`"novel":{"a": 1.50},`))
		must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		same(t, string(body), fmt.Sprintf(reply, "[redacted]"))
		same(t, response.Header.Get("X-Request-Id"), "r1")
		omits(t, response.Header, fakeapi.Key)
		return ""
	}))
	mentions(t, s.sent()[0], `"novel":{"a": 1.50}`, `"max_tokens":8192`)
}

func TestGatewayCountsTokensAndKeepsTheClientsVersion(t *testing.T) {
	model, fake := fakeModel(t, "anthropic", sayingOK)
	in := runOnce(t, metered(t, model, func(c *client) string {
		mentions(t, c.ask("/v1/messages/count_tokens?beta=true", hello("")), "input_tokens")
		return c.ask("anthropic", hello(`"max_tokens":50,"temperature":0.5,`))
	}))
	same(t, kindsOf(in), "user model program")
	header := fake.Requests()[0].Header
	same(t, header.Get("Anthropic-Version")+" "+header.Get("Anthropic-Beta"), "2023-06-01 something-new")
}

func TestStreamIsPassedOnAsItComesAndEndsOnceRecorded(t *testing.T) {
	heard := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"one"}}]}`+"\n\n")
		w.(http.Flusher).Flush()
		<-heard
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\n",
			`data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(upstream.Close)
	var saves atomic.Int32
	d := metered(t, loop.Model{Provider: "openai", ID: "m", BaseURL: upstream.URL}, func(c *client) string {
		response, err := c.open("openai", hello(streamed))
		must(t, err)
		defer response.Body.Close()
		lines := bufio.NewScanner(response.Body)
		lines.Scan()
		mentions(t, lines.Text(), "one")
		close(heard)
		for lines.Scan() && lines.Text() != "data: [DONE]" {
			omits(t, lines.Text(), "usage") // it was not asked for
		}
		return fmt.Sprint(lines.Text(), " after ", saves.Load())
	})
	in := asked("q")
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Checkpoint: func(*loop.Instance) error {
		saves.Add(1)
		return nil
	}}))
	same(t, in.Answer, "data: [DONE] after 1")
	same(t, measuredAs(d, in, "input_tokens"), 100.0)
}

func TestMeteredLimits(t *testing.T) {
	for stop, limit := range map[loop.StopReason]func(*loop.Definition){
		loop.StopMaxIterations:  func(d *loop.Definition) { d.MaxIterations = 12 },
		loop.StopMaxTotalTokens: func(d *loop.Definition) { d.MaxTotalTokens = 12 * 110 },
		loop.StopMaxCost:        func(d *loop.Definition) { d.MaxCost = 12 * replyCost },
	} {
		model, fake := fakeModel(t, "openai", sayingOK)
		d := metered(t, model, func(c *client) string {
			for status := http.StatusOK; status == http.StatusOK; {
				status, _ = c.post("openai", hello(""))
			}
			return "an answer all the same"
		})
		limit(&d)
		in := runOnce(t, d)
		same(t, []any{in.Stop, len(fake.Requests()), in.Answer}, []any{stop, 12, ""})
	}
}

func TestMeteredReservesEachRequestsWorstCase(t *testing.T) {
	model, fake := fakeModel(t, "openai", sayingOK)
	model.Price = &loop.Price{Rates: loop.Rates{Output: 1e6}}
	refusal := errors.New("no money")
	d := metered(t, model, func(c *client) string {
		for _, fields := range []string{"", `"max_tokens":50,"n":3,`, `"max_completion_tokens":20000,`} {
			c.post("openai", hello(fields))
		}
		return "an answer all the same"
	})
	var reserved []float64
	in, agent := asked("q"), prepare(t, d)
	err := agent.Run(t.Context(), in, loop.RunOptions{Reserve: func(_ context.Context, usd float64) (func(float64), error) {
		if reserved = append(reserved, usd); usd > 10000 {
			return nil, refusal
		}
		return nil, nil
	}})
	same(t, reserved, []float64{0, 8192, 150, 20000})
	same(t, []any{errors.Is(err, refusal), in.Stop, len(fake.Requests())}, []any{true, loop.StopReason(""), 2})
	err = agent.Run(t.Context(), restored(t, saved(t, in)), loop.RunOptions{})
	same(t, errors.Is(err, loop.ErrCannotResume), true)
}

func TestProvidersFaultsAreNotTheMeteredAgents(t *testing.T) {
	failsOnce := func(first fakeapi.Reply) loop.Model {
		var calls atomic.Int32
		model, _ := fakeModel(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
			if calls.Add(1) == 1 {
				return first
			}
			return sayingOK(r)
		})
		return model
	}
	run := func(model loop.Model, tries int) (*loop.Instance, error) {
		in := asked("q")
		return in, prepare(t, metered(t, model, func(c *client) (statuses string) {
			for range tries {
				status, _ := c.post("openai", hello(streamed))
				statuses += fmt.Sprint(status, " ")
			}
			return statuses
		})).Run(t.Context(), in, loop.RunOptions{})
	}
	cut := fakeapi.Reply{Text: strings.Repeat("long ", 100), Cut: true}

	in, err := run(failsOnce(fakeapi.Reply{Status: 429, Header: http.Header{"Retry-After-Ms": {"1"}}}), 1)
	must(t, err)
	same(t, []string{in.Answer, kindsOf(in)}, []string{"200", "user failed model program"})

	in, err = run(failsOnce(cut), 2)
	must(t, err)
	same(t, in.Answer, "0 200")
	_, err = run(failsOnce(cut), 1)
	mentions(t, err, "stream broke off")

	in, err = run(failsOnce(fakeapi.Reply{Status: 400}), 2)
	must(t, err)
	same(t, in.Answer, "400 200")
	_, err = run(failsOnce(fakeapi.Reply{Status: 400, Text: "no such setting"}), 1)
	mentions(t, err, "no such setting")
}

func TestCrashAtTheModelsEndingIsAFailure(t *testing.T) {
	for finish, stop := range map[string]loop.StopReason{
		fakeapi.Length: loop.StopMaxOutputTokens, fakeapi.Overflow: loop.StopContextOverflow, "": "",
	} {
		model, _ := fakeModel(t, "openai", func(fakeapi.Request) fakeapi.Reply {
			return fakeapi.Reply{Text: "half", Finish: finish}
		})
		in := asked("q")
		err := prepare(t, metered(t, model, func(c *client) string {
			c.post("openai", hello(""))
			return crash
		})).Run(t.Context(), in, loop.RunOptions{})
		same(t, []any{in.Stop, err != nil}, []any{stop, stop == ""})
	}
}

func TestRequestThatOutlivesItsProgramIsBilled(t *testing.T) {
	arrived, ended := make(chan struct{}), make(chan struct{})
	model, _ := fakeModel(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		close(arrived)
		<-ended
		return sayingOK(r)
	})
	d := metered(t, model, func(c *client) string {
		go func() {
			c.post("openai", hello("")) // until the gateway drops it
			close(ended)
		}()
		<-arrived
		return "early"
	})
	same(t, measuredAs(d, runOnce(t, d), "cost_usd"), replyCost)
}

func TestMeteredTimeout(t *testing.T) {
	model, _ := fakeModel(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.Last().Text == "hi" {
			<-r.Context.Done()
		}
		return sayingOK(r)
	})
	d := metered(t, model, func(c *client) string {
		c.post("openai", hello(""))
		<-c.killed
		return ""
	})
	d.Timeout = loop.Duration(500 * time.Millisecond)
	in := runOnce(t, d)
	same(t, []any{in.Stop, in.Elapsed >= 500*time.Millisecond}, []any{loop.StopTimeout, true})
}

func TestMeteredTimeLeavesOutWaitsAndCountsOverlapsOnce(t *testing.T) {
	const requests = 4
	var together sync.WaitGroup
	together.Add(requests)
	model, _ := fakeModel(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		together.Done()
		together.Wait()
		return sayingOK(r)
	})
	d := metered(t, model, func(c *client) string {
		var group sync.WaitGroup
		for range requests {
			group.Go(func() { c.ask("openai", hello("")) })
		}
		group.Wait()
		return ""
	})
	const saving = 50 * time.Millisecond
	in, began := asked("q"), time.Now()
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Checkpoint: func(*loop.Instance) error {
		<-time.After(saving)
		return nil
	}}))
	if whole := time.Since(began); in.Elapsed > whole-saving || in.Elapsed < in.Steps[len(in.Steps)-1].Duration {
		t.Errorf("%v of %v is the agent's, with the steps %s", in.Elapsed, whole, saved(t, in))
	}
}

func TestPauseLetsAMeteredProgramFinish(t *testing.T) {
	model, _ := fakeModel(t, "openai", sayingOK)
	pause := make(chan struct{})
	in := asked("q")
	must(t, prepare(t, metered(t, model, func(c *client) string {
		close(pause)
		c.ask("openai", hello(""))
		return "whole"
	})).Run(t.Context(), in, loop.RunOptions{Pause: pause}))
	same(t, in.Answer, "whole")
}

func TestMeteredDefinitions(t *testing.T) {
	d := loop.Definition{Command: &loop.Command{Args: []string{"x"}}, Temperature: new(0.5), Seed: new(int64(1))}
	mentions(t, d.Validate(), "temperature: cannot be applied", "add metered = true")
	d.Command.Metered = true
	mentions(t, d.Validate(), "model: is required")
	d.Model = loop.Model{Provider: "openai", ID: "m"}
	must(t, d.Validate())
	d.Command.Models = map[string]loop.Model{"planner": {Provider: "anthropic", ID: "m"}}
	d.Context = "window"
	mentions(t, d.Validate(), "anthropic has no seed", "context: cannot be applied")
}

func TestAThreadThatAnthropicKeepsIsReservedWholeAndKeepsItsPrompt(t *testing.T) {
	model, fake := fakeModel(t, "anthropic", func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "OK"} })
	d := metered(t, model, func(c *client) string {
		c.beta = "message-threads-2026-08-12"
		long := strings.Replace(hello(`"thread":{"type":"create"},`), `"hi"`, quoted(strings.Repeat("long ", 40_000)), 1)
		mentions(t, c.ask("anthropic", long), `"id":"msg_1"`)
		return c.ask("anthropic", hello(`"thread":{"type":"continue","previous_message_id":"msg_1"},`))
	})
	d.Instructions = []string{"Be brief."}
	d.MaxOutputTokens = 16
	var l ledger
	must(t, prepare(t, d).Run(t.Context(), asked("q"), loop.RunOptions{Reserve: l.reserve}))
	same(t, fake.Requests()[1].System, "Be brief.")
	same(t, l.settled[2] > 0.1 && l.settled[2] <= l.reserved[2], true)
}

func TestEmbeddingsAreMeteredByTheirOwnModel(t *testing.T) {
	s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
		same(t, strings.HasSuffix(r.URL.Path, "/embeddings"), true)
		fmt.Fprint(w, `{"data":[{"embedding":[0.5]}],"model":"e","usage":{"prompt_tokens":7,"total_tokens":7}}`)
	})
	embed := s.agent().Model
	embed.Price = &loop.Price{Rates: loop.Rates{Input: 1e6}}
	model, _ := fakeModel(t, "anthropic", sayingOK)
	d := metered(t, model, func(c *client) string {
		status, _ := c.post("/v1/embeddings", `{"model":"unlisted","input":"x"}`)
		same(t, status, http.StatusNotFound)
		c.ask("openai", hello(""))
		return c.ask("/v1/embeddings", `{"model":"listed","input":"x"}`)
	})
	d.Command.Models = map[string]loop.Model{"listed": embed}
	d.MaxIterations = 1
	in := runOnce(t, d)
	same(t, kindsOf(in), "user model embedding program")
	mentions(t, in.Answer, "[0.5]")
	mentions(t, in.Warnings, `models = { "unlisted" = model.NAME }`)
	same(t, []float64{measuredAs(d, in, "cost_usd"), measuredAs(d, in, "iterations")}, []float64{7 + replyCost, 1})
}

func TestAnImageIsReservedAsAnImageAndTranslated(t *testing.T) {
	image := "iVBOR" + strings.Repeat("A", 999_995)
	for _, format := range fakeapi.Formats {
		s := newScript(t, refuses(http.StatusBadRequest, "", "seen"))
		model := s.agent().Model
		model.Provider = format
		model.Price = &loop.Price{Rates: loop.Rates{Input: 1e6}}
		d := metered(t, model, func(c *client) string {
			c.post("openai", `{"messages":[{"role":"user","content":[{"type":"text","text":"What is it?"},`+
				`{"type":"image_url","image_url":{"url":"data:image/png;base64,`+image+`"}}]}]}`)
			return ""
		})
		var tokens float64
		err := prepare(t, d).Run(t.Context(), asked("q"), loop.RunOptions{
			Reserve: func(_ context.Context, usd float64) (func(float64), error) {
				tokens = usd
				return nil, nil
			},
		})
		mentions(t, err, "seen")
		mentions(t, s.sent()[0], image+`"`, "image/png", "What is it?")
		if tokens < 50_000 || tokens > 52_000 {
			t.Errorf("%s: %v tokens were reserved", format, tokens)
		}
	}
}

func TestMeteredCallsCountOnceHoweverTheyAreHeardOf(t *testing.T) {
	model, _ := fakeModel(t, "openai-responses", func(r fakeapi.Request) fakeapi.Reply {
		if r.Last().Role == "user" {
			return findsThenSays(r)
		}
		return fakeapi.Reply{RawBody: `{"status":"completed","usage":{"input_tokens":1,"output_tokens":1},
			"output":[{"type":"custom_tool_call","call_id":"c2","name":"patch","input":"+x"}]}`}
	})
	d := metered(t, model, func(c *client) string {
		mentions(t, c.env["STDIN"], c.env["OPENAI_API_KEY"], c.env["OPENAI_BASE_URL"])
		mentions(t, c.env["NO_PROXY"], "127.0.0.1")
		c.ask("openai-responses", conversationIn("openai-responses", "", false))
		c.ask("openai-responses", conversationIn("openai-responses", "", true))
		return `{"answer": "x", "tool_calls": ["find", "by_code"], "usage": {"input_tokens": 9999, "output_tokens": 1}}`
	})
	d.Command.IO = "json"
	in := runOnce(t, d)
	same(t, callsOf(in), []loop.Call{
		{Tool: "find", Arguments: []byte(`{"q":"x"}`), Result: "found", Attempts: 1},
		{Tool: "patch", Arguments: []byte(`{"input":"+x"}`)},
		{Tool: "by_code", Attempts: 1},
	})
	same(t, measuredAs(d, in, "input_tokens"), 101.0)
}
