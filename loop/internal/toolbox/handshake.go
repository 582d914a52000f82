package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// errNotModern marks an answer to server/discover after which initialize is worth trying.
var errNotModern = errors.New("the server does not speak MCP " + mcp.ProtocolVersion20260728)

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// A greeting is what a server says of itself in either era.
type greeting struct {
	ServerInfo   implementation  `json:"serverInfo"`
	Instructions json.RawMessage `json:"instructions"`
	Capabilities json.RawMessage `json:"capabilities"`
}

func (g greeting) info(version string) Info {
	info := Info{ProtocolVersion: version, ServerName: g.ServerInfo.Name, ServerVersion: g.ServerInfo.Version}
	// Neither is needed to use the server, so one of another shape is passed over.
	var capabilities struct{ Tools struct{ ListChanged bool } }
	_ = json.Unmarshal(g.Capabilities, &capabilities)
	_ = json.Unmarshal(g.Instructions, &info.Instructions)
	info.ToolsMayChange = capabilities.Tools.ListChanged
	return info
}

// discover asks whether the server speaks the revision without a handshake.
// It changes nothing in the session, so it can run beside initialize.
func (s *session) discover(ctx context.Context) (Info, error) {
	const method = "server/discover"
	ask := func() (json.RawMessage, error) {
		return s.send(ctx, transport.JSONRPCRequest{
			ID: mcp.NewRequestId(s.lastID.Add(1)), Method: method,
			Params: params{Meta: modernMeta}, Header: s.headers(method, params{}),
		})
	}
	raw, err := ask()
	if offersModern(err) {
		raw, err = ask()
	}
	if is[*rpcError](err) {
		return Info{}, fmt.Errorf("%w: %w", errNotModern, err)
	}
	if err != nil {
		return Info{}, err
	}
	var result struct {
		SupportedVersions []string `json:"supportedVersions"`
		greeting
		Meta struct {
			ServerInfo *implementation `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta"`
	}
	if json.Unmarshal(raw, &result) != nil || !slices.Contains(result.SupportedVersions, mcp.ProtocolVersion20260728) {
		return Info{}, fmt.Errorf("%w: it lists %q", errNotModern, result.SupportedVersions)
	}
	if result.Meta.ServerInfo != nil {
		result.ServerInfo = *result.Meta.ServerInfo
	}
	return result.info(mcp.ProtocolVersion20260728), nil
}

// offersModern reports whether err refuses a version, and lists ours as one to try.
func offersModern(err error) bool {
	refusal, ok := errors.AsType[*rpcError](err)
	if !ok || refusal.code != mcp.UNSUPPORTED_PROTOCOL_VERSION {
		return false
	}
	var data struct {
		Supported []string `json:"supported"`
	}
	return json.Unmarshal(refusal.data, &data) == nil && slices.Contains(data.Supported, mcp.ProtocolVersion20260728)
}

// initialize makes the handshake of 2025-11-25 and earlier. Most servers answer
// with the revision that they prefer; for those that refuse instead, each is tried.
func (s *session) initialize(ctx context.Context) error {
	var first error
	for _, version := range mcp.LegacyProtocolVersions() {
		raw, err := s.send(ctx, transport.JSONRPCRequest{
			ID: mcp.NewRequestId(s.lastID.Add(1)), Method: "initialize",
			Params: json.RawMessage(`{"protocolVersion":"` + version + `","capabilities":{"elicitation":{}},"clientInfo":` + clientInfo + `}`),
		})
		if err == nil {
			return s.finishHandshake(ctx, raw)
		}
		if first == nil {
			first = err
		}
		if !is[*rpcError](err) {
			break
		}
	}
	return first
}

func (s *session) finishHandshake(ctx context.Context, raw json.RawMessage) error {
	var result struct {
		ProtocolVersion string `json:"protocolVersion"`
		greeting
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return protocolErrorf("the reply to initialize is malformed: %w", err)
	}
	if !mcp.IsValidProtocolVersion(result.ProtocolVersion) {
		return protocolErrorf("the server speaks MCP %q; sweep speaks %q", result.ProtocolVersion, mcp.ValidProtocolVersions)
	}
	s.info = result.info(result.ProtocolVersion)
	if connection, ok := s.transport.(transport.HTTPConnection); ok {
		connection.SetProtocolVersion(result.ProtocolVersion)
	}
	return s.notify(ctx, "notifications/initialized", nil)
}
