package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// A worldEndpoint plays a world's agent and proposer for one run of one optimiser, and keeps its bill.
type worldEndpoint struct {
	*world

	mu        sync.Mutex
	usd       float64
	proposals int
	paid      map[string]bool // GEPA's trials, which like sweep's are paid for once
}

func (e *worldEndpoint) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", serveJSON(e.complete))
	mux.HandleFunc("POST /trials", serveJSON(e.runTrials))
	return mux
}

func serveJSON[Request any](answer func(Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(answer(request)))
	}
}

// charge returns the bill so far.
func (e *worldEndpoint) charge(input, output int, price float64) float64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.usd += price * float64(input*inputPrice+output*outputPrice) / 1e6
	return e.usd
}

type chatRequest struct {
	Model    string
	Messages []struct{ Role, Content string }
	Tools    []struct {
		Function struct{ Name, Description string }
	}
}

func chatReply(message string, input, output int) string {
	return fmt.Sprintf(`{"choices":[{"message":{"role":"assistant",%s}}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, message, input, output)
}

func (e *worldEndpoint) complete(r chatRequest) string {
	if r.Model == "proposer" {
		return e.propose(r.Messages[0].Content, r.Messages[1].Content)
	}
	texts := wording{r.Messages[0].Content}
	for _, tool := range r.Tools {
		texts = append(texts, tool.Function.Description)
	}
	var q int
	_, _ = fmt.Sscanf(r.Messages[1].Content, "Please settle case %d", &q) // the world wrote it
	input, output := e.requestTokens(texts, q)
	e.charge(input, output, 1)
	if r.Messages[len(r.Messages)-1].Role == "tool" {
		return chatReply(`"content":`+quoted(e.answer(texts, q)), input, output)
	}
	call := `"tool_calls":[{"id":"call_1","type":"function","function":{"name":%q,"arguments":"{}"}}]`
	return chatReply(fmt.Sprintf(call, r.Tools[e.cases[q].tool].Function.Name), input, output)
}

func (e *worldEndpoint) propose(instructions, prompt string) string {
	const reasoningTokens = 150
	var request struct {
		Field, Current string
		Examples       []struct{ Answer string }
	}
	_ = json.Unmarshal([]byte(prompt), &request) // a request that it cannot read teaches it nothing
	var answers []string
	for _, example := range request.Examples {
		answers = append(answers, example.Answer)
	}
	e.mu.Lock()
	e.proposals++
	random := e.random("proposal", strconv.Itoa(e.proposals))
	e.mu.Unlock()
	text := e.rewrite(request.Field, request.Current, answers, random)
	reply := `{"reasoning":"It may help.","text":` + quoted(text) + "}"
	input := (len(instructions) + len(prompt)) / 4
	output := len(reply)/4 + reasoningTokens
	e.charge(input, output, e.proposerPrice)
	return chatReply(`"content":`+quoted(reply), input, output)
}

type trialsRequest struct {
	Texts     wording
	Questions []int
}

// runTrials is for GEPA's adapter: the same answers at the same price, many to a request.
func (e *worldEndpoint) runTrials(r trialsRequest) string {
	type outcome struct {
		Question string `json:"question"`
		Answer   string `json:"answer"`
		Passed   bool   `json:"passed"`
	}
	var reply struct {
		Trials []outcome `json:"trials"`
		USD    float64   `json:"usd"`
	}
	for _, q := range r.Questions {
		if key := strconv.Itoa(q) + " " + strings.Join(r.Texts, "|"); !e.paid[key] {
			e.paid[key] = true
			input, output := e.requestTokens(r.Texts, q)
			e.charge(2*input, 2*output, 1)
		}
		answer := e.answer(r.Texts, q)
		reply.Trials = append(reply.Trials, outcome{e.question(q), answer, answer == passingAnswer})
	}
	reply.USD = e.charge(0, 0, 0)
	return quoted(reply)
}
