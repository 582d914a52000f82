package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A bare client sends the requests that sweep does, decodes the replies and keeps nothing.
type bare struct {
	url    string
	client *http.Client
	server *toolClient // nil for one-turn trials
}

func runBare(args []string) error {
	flags := flag.NewFlagSet("bare", flag.ExitOnError)
	url := flags.String("url", "", "the endpoint's base URL")
	questions := flags.Int("questions", 1, "for each variant and repetition")
	concurrency := flags.Int("concurrency", 1, "trials in flight")
	_ = flags.Parse(args) // it exits on an error
	b := &bare{url: *url + "/chat/completions", client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *concurrency}}}
	if flags.NArg() > 0 { // the server's command
		var err error
		if b.server, err = startTool(flags.Args()); err != nil {
			return err
		}
		defer b.server.stop()
	}
	var (
		next    atomic.Int64
		workers errgroup.Group
	)
	for range *concurrency {
		workers.Go(func() error {
			for n := int(next.Add(1)) - 1; n < *questions*trialsPerQuestion; n = int(next.Add(1)) - 1 {
				if err := b.trial(systems[n%len(systems)], prompt(n/trialsPerQuestion)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func (b *bare) trial(system, question string) error {
	messages := `{"role":"system","content":"` + system + `"},{"role":"user","content":"` + question + `"}`
	calls, err := b.ask(messages)
	if err != nil || b.server == nil {
		return err
	}
	result, err := b.server.request("tools/call", `{"name":"`+toolName+`","arguments":{"item":"kettle"}}`)
	if err != nil {
		return err
	}
	_, err = b.ask(messages + `,{"role":"assistant","tool_calls":` + string(calls) + `},{"role":"tool","tool_call_id":"call_1","content":` + string(result) + `}`)
	return err
}

func (b *bare) ask(messages string) (calls json.RawMessage, err error) {
	tools := ""
	if b.server != nil {
		tools = `,"tools":[{"type":"function","function":{"name":"` + toolName + `","description":"` + toolDescription + `","parameters":` + toolSchema + `}}]`
	}
	body := `{"model":"bench","max_completion_tokens":8192,"messages":[` + messages + `]` + tools + `}`
	request, err := http.NewRequest(http.MethodPost, b.url, bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("Content-Type", "application/json")
	response, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	var reply struct {
		Choices []struct {
			Message struct {
				Content string          `json:"content"`
				Calls   json.RawMessage `json:"tool_calls"`
			} `json:"message"`
		} `json:"choices"`
	}
	if err != nil || json.Unmarshal(data, &reply) != nil || len(reply.Choices) == 0 {
		return nil, errors.Join(fmt.Errorf("the endpoint answered %s: %s", response.Status, data), err)
	}
	return reply.Choices[0].Message.Calls, nil
}

// A toolClient keeps many requests in flight to a server that answers them in order.
type toolClient struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	mu      sync.Mutex
	sent    int
	waiting chan chan []byte
}

func startTool(args []string) (*toolClient, error) {
	c := &toolClient{command: exec.Command(args[0], args[1:]...), waiting: make(chan chan []byte, 1024)}
	c.command.Stderr = os.Stderr
	stdin, errIn := c.command.StdinPipe()
	stdout, errOut := c.command.StdoutPipe()
	if err := errors.Join(errIn, errOut, c.command.Start()); err != nil {
		return nil, err
	}
	c.stdin = stdin
	go func() {
		lines := bufio.NewReader(stdout)
		for reply := range c.waiting {
			line, _ := lines.ReadBytes('\n') // a cut line fails to decode
			reply <- line
		}
	}()
	_, err := c.request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}`)
	return c, err
}

// request returns the result's first text, still as JSON.
func (c *toolClient) request(method, params string) (json.RawMessage, error) {
	line := make(chan []byte, 1)
	c.mu.Lock()
	c.sent++
	_, err := fmt.Fprintf(c.stdin, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`+"\n", c.sent, method, params)
	c.waiting <- line
	c.mu.Unlock()
	var reply struct {
		Result struct {
			Content [1]struct {
				Text json.RawMessage `json:"text"`
			} `json:"content"`
		} `json:"result"`
	}
	err = errors.Join(err, json.Unmarshal(<-line, &reply))
	return reply.Result.Content[0].Text, err
}

func (c *toolClient) stop() {
	close(c.waiting)
	_ = c.stdin.Close()
	_ = c.command.Wait()
}
