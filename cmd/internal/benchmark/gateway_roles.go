package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
)

const (
	timesPattern      = "times-*"
	agentRequestBytes = 4000
)

// runAgent plays a program that makes one request after another, and leaves their times in a file.
func runAgent(args []string) error {
	flags := flag.NewFlagSet("agent", flag.ExitOnError)
	requests := flags.Int("requests", 1, "how many to make")
	stream := flags.Bool("stream", false, "ask for streams, and time their first byte")
	_ = flags.Parse(args) // it exits on an error
	sentence := prompt(0) + " "
	body := fmt.Appendf(nil, `{"model":"any","stream":%t,"messages":[{"role":"system","content":%q},`+
		`{"role":"user","content":%q}]}`, *stream, systems[0], strings.Repeat(sentence, agentRequestBytes/len(sentence)))
	var times bytes.Buffer
	for range *requests {
		took, err := timeRequest(body, *stream)
		if err != nil {
			return err
		}
		fmt.Fprintln(&times, took)
	}
	file, err := os.CreateTemp(".", timesPattern)
	if err != nil {
		return err
	}
	_, err = times.WriteTo(file)
	fmt.Println("done")
	return errors.Join(err, file.Close())
}

func timeRequest(body []byte, stream bool) (time.Duration, error) {
	request, err := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	request.Header.Set("Content-Type", "application/json")
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, firstErr := io.ReadFull(response.Body, make([]byte, 1))
	took := time.Since(began)
	rest, err := io.ReadAll(response.Body)
	if !stream {
		took = time.Since(began)
	}
	if !bytes.Contains(rest, []byte(`"finish_reason":"stop"`)) {
		return 0, fmt.Errorf("the reply is %s: %s", response.Status, rest)
	}
	return took, errors.Join(firstErr, err)
}

// runProxy is the standard library's reverse proxy, with its connections kept. It prints its address.
func runProxy(args []string) error {
	target, err := url.Parse(strings.Join(args, ""))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: usualConcurrency}
	ctx, release := interruptible()
	defer release()
	duplex := func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a stream's first event closes the request's body under the transport, which drops the connection.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}
	go http.Serve(listener, http.HandlerFunc(duplex)) //nolint:errcheck // the agents fail if it does
	fmt.Println("http://" + listener.Addr().String())
	<-ctx.Done()
	return nil
}

// runLibrary meters agents with package loop alone. It takes the endpoint, their number and their command.
func runLibrary(args []string) error {
	if len(args) < 3 {
		return errors.New("library is for the benchmark's own use")
	}
	agents, _ := strconv.Atoi(args[1]) // the tally shows if none ran
	host := loop.NewHost(loop.HostOptions{})
	defer host.Close()
	agent, err := host.Prepare(context.Background(), loop.Definition{
		Model: loop.Model{
			Provider: "openai", ID: "bench", BaseURL: args[0] + "/v1", APIKey: key,
			Price: &loop.Price{Rates: loop.Rates{Input: 1, Output: 5}},
		},
		Command: &loop.Command{Args: args[2:], Metered: true, IO: "text"},
	}, nil)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for range agents {
		group.Go(func() error {
			instance := &loop.Instance{Goal: loop.Goal{Turns: []string{prompt(0)}}}
			return agent.Run(context.Background(), instance, loop.RunOptions{})
		})
	}
	return group.Wait()
}

const (
	streamedTokens = 20
	// firstTokenLead keeps a stream's first event apart from the rest, as a model's pace does.
	firstTokenLead = 2 * time.Millisecond
)

// streamReply writes a chat completion an event at a time.
func streamReply(w http.ResponseWriter, withUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(rest string) {
		_, _ = io.WriteString(w, `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"bench",`+
			rest+"}\n\n")
		_ = http.NewResponseController(w).Flush()
	}
	for token := range streamedTokens {
		send(`"choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}]`)
		if token == 0 {
			time.Sleep(firstTokenLead)
		}
	}
	send(`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]`)
	if withUsage {
		send(`"choices":[],"usage":{"prompt_tokens":1000,"completion_tokens":20,"total_tokens":1020}`)
	}
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}
