package mcpserver

import (
	"context"
	"io"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

// explainTool asks no model: its caller is one, and can read the examples itself.
func (s *Server) explainTool(run mcp.ToolOption) server.ServerTool {
	return s.tool("explain", reads, s.answerExplain,
		"Say why trials fail: a variant's failures in a few groups by likely cause, largest first, each with its share "+
			"and an example, which show gives whole. It asks no model and spends nothing.",
		mcp.WithArray("variants", mcp.WithStringItems(), mcp.Description(
			"Full names, or parts such as model=small. Two are also compared. Default: a summary of the worst few.")),
		run)
}

func (s *Server) answerExplain(ctx context.Context, c *call, w io.Writer) error {
	return c.withResults(func(results *sweep.Results) error {
		explanation, err := results.Explain(ctx, sweep.ExplainOptions{Variants: c.Variants})
		if err != nil {
			return err
		}
		if c.Format == "json" {
			return compactJSON(w, explanation)
		}
		return text.Explanation(w, explanation, len(c.Variants) > 0, text.Options{Width: resultWidth})
	})
}
