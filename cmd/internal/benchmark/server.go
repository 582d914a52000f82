package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
)

const (
	toolDescription = "Gives the stock of an item."
	toolSchema      = `{"type":"object","properties":{"item":{"type":"string"}},"required":["item"]}`
)

// serveTool is an MCP server on stdio with one tool. It is written by hand because a
// library's start-up would weigh on a harness that starts a server for each trial.
func serveTool(args []string) error {
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	padding := flags.Int("padding", 0, "bytes of text to add to each result")
	_ = flags.Parse(args) // it exits on an error
	in, out := bufio.NewReader(os.Stdin), bufio.NewWriter(os.Stdout)
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return out.Flush()
		}
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if err := json.Unmarshal(line, &request); err != nil {
			return err
		}
		if request.ID != nil {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, respond(request.Method, *padding))
		}
		if in.Buffered() == 0 {
			_ = out.Flush() // the last Flush reports a failure
		}
	}
}

func respond(method string, padding int) string {
	switch method {
	case "initialize":
		return `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"stock","version":"1"}}`
	case "ping":
		return `"result":{}`
	case "tools/list":
		return `"result":{"tools":[{"name":"` + toolName + `","description":"` + toolDescription + `","inputSchema":` + toolSchema + `}]}`
	case "tools/call":
		return `"result":{"content":[{"type":"text","text":"` + toolMark + ` 42 kettles.` + prose(padding) + `"}]}`
	}
	return `"error":{"code":-32601,"message":"method not found"}`
}

// prose draws from 4,096 made-up words, so that it compresses about as real text does.
func prose(size int) string {
	text := make([]byte, 0, size+16)
	for len(text) < size {
		text = append(text, ' ')
		for word := rand.Uint32N(4096) * 2654435761; word > 0; word /= 26 {
			text = append(text, 'a'+byte(word%26))
		}
	}
	return string(text[:size])
}
