package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"
)

// Limits on a server's list of tools.
const (
	maxPages     = 1000
	maxTools     = 10000
	maxListBytes = 64 << 20
)

var anyObject = json.RawMessage(`{"type":"object"}`)

// toolTraits are what calling a tool requires beyond its name.
type toolTraits struct {
	headerMarks *mcp.Tool // set if arguments are to be repeated in HTTP headers
	legacyTask  bool      // it runs only as a task of 2025-11-25
}

type listedTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Execution   struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
}

// listTools reads every page, and fills in known. Of tools with one name, the first counts.
func (s *session) listTools(ctx context.Context, known map[string]*toolTraits) ([]Tool, error) {
	var tools []Tool
	var cursor *string
	followed, size := map[string]bool{}, 0
	for range maxPages {
		// An empty cursor is valid, but many servers mean the end by it. It is
		// followed, and is the end if it leads to a refusal or to nothing new.
		perhapsEnd := cursor != nil && *cursor == ""
		raw, err := s.request(ctx, "tools/list", params{Cursor: cursor})
		if refusal, ok := errors.AsType[*rpcError](err); ok && (perhapsEnd || cursor == nil && refusal.code == mcp.METHOD_NOT_FOUND) {
			return tools, nil
		}
		if err != nil {
			return nil, err
		}
		before := len(tools)
		if tools, cursor, err = s.readPage(tools, raw, known); err != nil {
			return nil, err
		}
		if size += len(raw); size > maxListBytes || len(tools) > maxTools {
			return nil, protocolErrorf("the server lists more than %d tools or %d MiB", maxTools, maxListBytes>>20)
		}
		if cursor == nil || perhapsEnd && len(tools) == before || *cursor == "" && followed[""] {
			return tools, nil
		}
		if followed[*cursor] {
			return nil, protocolErrorf("the server's pages go round in a circle")
		}
		followed[*cursor] = true
	}
	return nil, protocolErrorf("the server's list has more than %d pages", maxPages)
}

func (s *session) readPage(tools []Tool, raw json.RawMessage, known map[string]*toolTraits) ([]Tool, *string, error) {
	var page struct {
		Tools      []listedTool `json:"tools"`
		NextCursor *string      `json:"nextCursor"`
	}
	if err := json.Unmarshal(raw, &page); err != nil {
		return nil, nil, protocolErrorf("the list is malformed: %w", err)
	}
	for _, listed := range page.Tools {
		if listed.Name == "" {
			return nil, nil, protocolErrorf("the server lists a tool with no name")
		}
		if len(listed.InputSchema) == 0 || string(listed.InputSchema) == "null" {
			listed.InputSchema = anyObject
		}
		if traits, valid := s.traitsOf(listed); valid && known[listed.Name] == nil {
			known[listed.Name] = traits
			tools = append(tools, Tool{Name: listed.Name, Description: listed.Description, InputSchema: listed.InputSchema})
		}
	}
	return tools, page.NextCursor, nil
}

// traitsOf also reports whether the protocol lets the tool be used.
func (s *session) traitsOf(listed listedTool) (traits *toolTraits, valid bool) {
	traits = &toolTraits{legacyTask: !s.modern && listed.Execution.TaskSupport == "required"}
	if s.modern && s.overHTTP && bytes.Contains(listed.InputSchema, []byte("x-mcp-header")) {
		traits.headerMarks = &mcp.Tool{Name: listed.Name, RawInputSchema: listed.InputSchema}
		return traits, mcp.ValidateParamHeaderAnnotations(traits.headerMarks) == nil
	}
	return traits, true
}
