// Package mcpservers holds MCP servers for tests. They are written by hand, so
// that they can misbehave, and they refuse what the protocol forbids a client.
//
// Call [Main] first in TestMain; [Command] then gives the command line of a
// server over stdio. A [Server] is also an http.Handler, as is [Tasks].
package mcpservers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
)

// Modern is the protocol revision that has no handshake.
const Modern = "2026-07-28"

const (
	invalidParams  = -32602
	methodNotFound = -32601
)

// A Server lists and runs tools.
type Server struct {
	Tools    []Tool
	Version  string // the one revision that it speaks; "" is Modern
	PageSize int    // 0 lists all at once
	// Intercept, if set, sees each request first. A non-empty return is the
	// body of the response: `"result":{...}` or `"error":{...}`.
	Intercept func(*Call) string
}

// A Tool's Run returns the JSON of its result.
type Tool struct {
	Name        string
	Description string
	Schema      string // "" is any object
	Run         func(*Call) string
}

// A Call is one request.
type Call struct {
	Context context.Context // ends when the client cancels
	Method  string
	Params  Params
	// Ask sends a request to the client and returns its result. It is nil where the transport cannot.
	Ask func(method, params string) json.RawMessage
	// Notify sends a notification, and is nil likewise.
	Notify func(method string)
}

// Params holds the parameters of every method.
type Params struct {
	Name            string                     `json:"name"`
	Arguments       json.RawMessage            `json:"arguments"`
	Cursor          *string                    `json:"cursor"`
	TaskID          string                     `json:"taskId"`
	RequestID       json.RawMessage            `json:"requestId"`
	RequestState    json.RawMessage            `json:"requestState"`
	InputResponses  map[string]json.RawMessage `json:"inputResponses"`
	ProtocolVersion string                     `json:"protocolVersion"`
	Meta            struct {
		Version      string `json:"io.modelcontextprotocol/protocolVersion"`
		Capabilities *struct {
			Elicitation json.RawMessage            `json:"elicitation"`
			Extensions  map[string]json.RawMessage `json:"extensions"`
		} `json:"io.modelcontextprotocol/clientCapabilities"`
	} `json:"_meta"`
}

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params Params          `json:"params"`
	Result json.RawMessage `json:"result"`
}

// Arg returns an argument: a string as it is, anything else as JSON, and "" if it is absent.
func (c *Call) Arg(name string) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(c.Params.Arguments, &arguments)
	var text string
	if json.Unmarshal(arguments[name], &text) == nil {
		return text
	}
	return string(arguments[name])
}

// Text returns the JSON of a result that is one text.
func Text(text string) string {
	return `{"content":[{"type":"text","text":` + quote(text) + `}]}`
}

// Failure returns the JSON of a tool error.
func Failure(text string) string {
	return `{"isError":true,` + Text(text)[1:]
}

// Refusal returns the body of a JSON-RPC error, for Intercept.
func Refusal(code int, text string) string {
	return fmt.Sprintf(`"error":{"code":%d,"message":%s}`, code, quote(text))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (s *Server) version() string { return cmp.Or(s.Version, Modern) }

func (s *Server) respond(id json.RawMessage, call *Call) string {
	return `{"jsonrpc":"2.0","id":` + string(id) + `,` + s.answer(call) + `}`
}

func (s *Server) answer(call *Call) string {
	const identity = `{"name":"test-server","version":"1.2.3"}`
	modern := s.version() == Modern
	if meta := call.Params.Meta; modern && (meta.Version != Modern || meta.Capabilities == nil) {
		return Refusal(invalidParams, "every request needs the protocol version and the client's capabilities")
	}
	if s.Intercept != nil {
		if body := s.Intercept(call); body != "" {
			return body
		}
	}
	switch {
	case call.Method == "server/discover" && modern:
		return `"result":{"supportedVersions":["` + Modern + `"],"capabilities":{"tools":{}},"_meta":{"io.modelcontextprotocol/serverInfo":` + identity + `}}`
	case call.Method == "initialize" && !modern:
		return `"result":{"protocolVersion":"` + s.Version + `","capabilities":{"tools":{}},"serverInfo":` + identity + `}`
	case call.Method == "tools/list":
		return `"result":` + s.page(call.Params.Cursor)
	case call.Method == "tools/call":
		for _, tool := range s.Tools {
			if tool.Name == call.Params.Name {
				return `"result":` + tool.Run(call)
			}
		}
		return Refusal(invalidParams, "unknown tool "+call.Params.Name)
	}
	return Refusal(methodNotFound, "method not found")
}

func (s *Server) page(cursor *string) string {
	first, last, more := 0, len(s.Tools), ""
	if cursor != nil {
		first, _ = strconv.Atoi(*cursor)
	}
	if s.PageSize > 0 && first+s.PageSize < last {
		last = first + s.PageSize
		more = fmt.Sprintf(`,"nextCursor":"%d"`, last)
	}
	var list []byte
	for i, tool := range s.Tools[first:last] {
		if i > 0 {
			list = append(list, ',')
		}
		list = fmt.Appendf(list, `{"name":%s,"description":%s,"inputSchema":%s}`,
			quote(tool.Name), quote(tool.Description), cmp.Or(tool.Schema, `{"type":"object"}`))
	}
	return `{"tools":[` + string(list) + `]` + more + `}`
}
