package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	key      = "benchmark-dummy-key"
	toolName = "lookup"
	// toolMark begins the tool's result, so a request that holds it proves that the tool was called.
	toolMark = "Stock record:"
)

// A tally is what an endpoint has seen.
type tally struct {
	Requests, Answers, ToolResults, Refused int
	Bytes                                   int64
	MostInFlight                            int
	Busy                                    time.Duration // from the first request to the last reply
	MedianHeld                              time.Duration // of delayed replies
}

// An endpoint stands in for a model, in OpenAI's and Anthropic's formats. It searches
// requests rather than decoding them, to leave the cores to the harness.
type endpoint struct {
	delay      time.Duration
	iterations int  // as in a workload
	streams    bool // likewise

	mu       sync.Mutex
	tally    tally
	first    time.Time
	inFlight int
	held     []time.Duration
}

func serveEndpoint(args []string) error {
	e := &endpoint{}
	flags := flag.NewFlagSet("endpoint", flag.ExitOnError)
	port := flags.Int("port", 0, "on 127.0.0.1 (default any)")
	flags.DurationVar(&e.delay, "delay", 0, "before each reply")
	flags.IntVar(&e.iterations, "iterations", 0, "call the tool in every reply before this one")
	flags.BoolVar(&e.streams, "streams", false, "stream chat completions")
	_ = flags.Parse(args) // it exits on an error
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(*port))
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stdout, listener.Addr().(*net.TCPAddr).Port)
	return http.Serve(listener, e)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/tally" {
		_ = json.NewEncoder(w).Encode(e.read())
		return
	}
	arrived, number := e.arrive()
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	size, err := buffer.ReadFrom(r.Body)
	body := buffer.Bytes()
	format, known := formats[r.URL.Path]
	refused := err != nil || !known || bytes.Contains(body, []byte(`"stream":true`)) != e.streams
	hasResult, tool := bytes.Contains(body, []byte(toolMark)), ""
	if !hasResult || number < e.iterations {
		tool = offeredTool(body)
	}
	time.Sleep(e.delay - time.Since(arrived))
	e.leave(arrived, size, refused, tool == "", hasResult)
	if refused {
		http.Error(w, "this endpoint takes only chat completions and messages, unstreamed", http.StatusBadRequest)
		return
	}
	if e.streams {
		streamReply(w, bytes.Contains(body, []byte(`"include_usage":true`)))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(format.reply(tool, int(size)))
}

// offeredTool returns the tool's name with whatever prefix the harness gave it, or "".
func offeredTool(body []byte) string {
	end := bytes.Index(body, []byte(toolName+`"`))
	if end < 0 {
		return ""
	}
	return string(body[bytes.LastIndexByte(body[:end], '"')+1 : end+len(toolName)])
}

func (e *endpoint) arrive() (now time.Time, number int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now = time.Now()
	e.tally.Requests++
	if e.tally.Requests == 1 {
		e.first = now
	}
	e.inFlight++
	e.tally.MostInFlight = max(e.tally.MostInFlight, e.inFlight)
	return now, e.tally.Requests
}

func (e *endpoint) leave(arrived time.Time, size int64, refused, answered, hasResult bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.inFlight--
	e.tally.Bytes += size
	e.tally.Busy = time.Since(e.first)
	if refused {
		e.tally.Refused++
	} else if answered {
		e.tally.Answers++
	}
	if hasResult {
		e.tally.ToolResults++
	}
	if e.delay > 0 {
		e.held = append(e.held, time.Since(arrived))
	}
}

func (e *endpoint) read() tally {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.Sort(e.held); len(e.held) > 0 {
		e.tally.MedianHeld = e.held[len(e.held)/2]
	}
	return e.tally
}

// A format holds a provider's two replies, each of which takes a text and two token counts.
type format struct{ answer, call string }

const (
	chatOpening     = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"bench","choices":[{"index":0,"message":{"role":"assistant",`
	chatUsage       = `}],"usage":{"prompt_tokens":%[2]d,"completion_tokens":%[3]d,"total_tokens":%[4]d}}`
	messagesOpening = `{"id":"msg_1","type":"message","role":"assistant","model":"bench","stop_sequence":null,"content":[`
	messagesUsage   = `,"usage":{"input_tokens":%[2]d,"output_tokens":%[3]d}}`
)

var formats = map[string]format{
	"/v1/chat/completions": {
		chatOpening + `"content":"%[1]s"},"finish_reason":"stop"` + chatUsage,
		chatOpening + `"content":null,"tool_calls":[{"id":"call_1","type":"function","function":{"name":"%[1]s","arguments":"{\"item\":\"kettle\"}"}}]},` +
			`"finish_reason":"tool_calls"` + chatUsage,
	},
	"/v1/messages": {
		messagesOpening + `{"type":"text","text":"%[1]s"}],"stop_reason":"end_turn"` + messagesUsage,
		messagesOpening + `{"type":"tool_use","id":"toolu_1","name":"%[1]s","input":{"item":"kettle"}}],"stop_reason":"tool_use"` + messagesUsage,
	},
}

// reply is wrong one time in five and varies its usage, so that reports have real statistics to do.
func (f format) reply(tool string, requestBytes int) []byte {
	template, text := f.answer, "There are 42 in stock."
	if tool != "" {
		template, text = f.call, tool
	} else if rand.IntN(5) == 0 {
		text = "There are 17 in stock."
	}
	input, output := requestBytes/4, 8+rand.IntN(16)
	return fmt.Appendf(nil, template, text, input, output, input+output)
}
