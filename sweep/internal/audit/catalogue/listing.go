package catalogue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

// A Listing is the catalogues of some servers.
type Listing struct {
	Format  int      `json:"format"`
	Servers []Server `json:"servers"`
}

// A Server is one catalogue, with its cost on each model.
type Server struct {
	Name            string `json:"name"`
	Error           string `json:"error,omitempty"`
	CatalogueTokens *int   `json:"catalogue_tokens"` // an estimate; nil if the tools could not be listed
	Tools           []Tool `json:"tools"`
	Costs           []Cost `json:"costs"`
	// Instructions are the server's own, which an agent with server_instructions is sent on top of the tools.
	Instructions       string `json:"instructions,omitempty"`
	InstructionsTokens int    `json:"instructions_tokens,omitempty"` // an estimate
}

// List starts each server. Its error joins those of the servers that would
// not start and the providers that would not count; the listing holds the rest.
func List(ctx context.Context, host *loop.Host, servers []loop.Server, models []loop.Model, exact bool) (Listing, error) {
	const atOnce = 8
	listing := Listing{result.Format, make([]Server, len(servers))}
	errs := make([]error, len(servers))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, server := range servers {
		group.Go(func() error {
			listing.Servers[i], errs[i] = listOne(ctx, host, server)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	for _, model := range models {
		errs = append(errs, listing.price(ctx, host, model, exact))
	}
	return listing, errors.Join(errs...)
}

func listOne(ctx context.Context, host *loop.Host, server loop.Server) (Server, error) {
	listed := Server{Name: server.Name, Tools: []Tool{}, Costs: []Cost{}}
	info, err := host.Inspect(ctx, server)
	var tools []Tool
	if err == nil {
		tools, err = Measure(ctx, info.Tools)
	}
	if err == nil && info.Instructions != "" {
		listed.Instructions = info.Instructions
		listed.InstructionsTokens, err = estimateText(ctx, host, info.Instructions)
	}
	if err != nil {
		listed.Error = err.Error()
		return listed, err
	}
	listed.Tools = tools
	listed.CatalogueTokens = new(Total(tools))
	return listed, nil
}

// price adds one model's costs. Once its provider has failed, the rest are estimates.
func (l *Listing) price(ctx context.Context, host *loop.Host, model loop.Model, exact bool) (failure error) {
	for i := range l.Servers {
		s := &l.Servers[i]
		if s.Error != "" {
			continue
		}
		cost := Estimate(model, s.Tools)
		if exact && failure == nil {
			if counted, err := Count(ctx, host, model, s.Tools); err != nil {
				failure = fmt.Errorf("model %q could not count tokens: %w", model.Name, err)
			} else {
				cost = counted
			}
		}
		if failure != nil {
			cost.Note = "counting failed"
		}
		if s.Instructions != "" {
			cost.Instructions = new(amountOf(model, s.InstructionsTokens))
		}
		s.Costs = append(s.Costs, cost)
	}
	return failure
}

// WriteText writes a table for each server.
func (l Listing) WriteText(w io.Writer, look text.Options) error {
	var out strings.Builder
	var remarks []string
	for _, s := range l.Servers {
		if s.Error != "" {
			continue
		}
		out.WriteString(text.Paragraph("Server "+s.Name, look))
		headers, rows := s.table()
		_ = text.Grid(&out, headers, rows, look) // a Builder cannot fail
		if s.Instructions != "" {
			out.WriteString(text.Paragraph("- Its instructions are sent only with server_instructions = true.", look))
		}
		for _, tool := range s.Tools {
			for _, problem := range tool.Problems {
				out.WriteString(text.Paragraph(format.OneLine("- "+tool.Name+": "+problem.String()), look))
			}
		}
		out.WriteString("\n")
		for _, cost := range s.Costs {
			if remark := cost.remark(); remark != "" && !slices.Contains(remarks, remark) {
				remarks = append(remarks, remark)
			}
		}
	}
	if out.Len() > 0 {
		legend := "Tokens are added to every request; ~ marks an estimate (" + Encoding +
			"), and --exact asks the providers. Prices are for 1,000 requests, uncached."
		out.WriteString(text.Paragraph(strings.Join(append([]string{legend}, remarks...), "\n"), look))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (c Cost) remark() string {
	switch {
	case c.Note != "":
		return fmt.Sprintf("%s is an estimate: %s.", c.Model, c.Note)
	case c.Basis == Counted:
		return c.Model + " was counted by its provider. A tool's tokens are what leaving it out saves; " +
			"the total includes the provider's own preamble."
	}
	return ""
}

// table has a row for each tool, largest first, and a last for them all.
func (s Server) table() (headers []string, rows [][]string) {
	headers = []string{"tool", "tokens"}
	order := make([]int, len(s.Tools))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return s.Tools[b].Tokens - s.Tools[a].Tokens })
	for _, i := range order {
		rows = append(rows, []string{s.Tools[i].Name, "~" + format.Count(s.Tools[i].Tokens)})
	}
	rows = append(rows, []string{fmt.Sprintf("all %d", len(s.Tools)), "~" + format.Count(*s.CatalogueTokens)})
	for _, cost := range s.Costs {
		header := cost.Model
		if cost.Basis == Counted {
			headers = append(headers, header+" tokens")
		} else if cost.Simulated {
			header += " (simulated)"
		}
		headers = append(headers, header)
		for row, i := range order {
			rows[row] = append(rows[row], cost.cells(cost.Tools[i])...)
		}
		rows[len(order)] = append(rows[len(order)], cost.cells(cost.Amount)...)
	}
	if s.Instructions != "" {
		rows = append(rows, s.instructionsRow())
	}
	return headers, rows
}

func (s Server) instructionsRow() []string {
	tokens := "~" + format.Count(s.InstructionsTokens)
	row := []string{"+ instructions", tokens}
	for _, cost := range s.Costs {
		cells := cost.cells(*cost.Instructions)
		if cost.Basis == Counted {
			cells[0] = tokens
		}
		row = append(row, cells...)
	}
	return row
}

func (c Cost) cells(amount Amount) []string {
	price := format.USD(1000 * amount.CostUSD.Float())
	if c.Basis == Counted {
		return []string{format.Count(amount.Tokens), price}
	}
	return []string{price}
}
