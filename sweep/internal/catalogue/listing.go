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
	"github.com/sweep/sweep/sweep/internal/render"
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
}

// List starts each server. Its error joins those of the servers that would
// not start and the providers that would not count; the listing holds the rest.
func List(ctx context.Context, host *loop.Host, servers []loop.Server, models []loop.Model, exact bool) (Listing, error) {
	const atOnce = 8
	listing, errs := Listing{result.Format, make([]Server, len(servers))}, make([]error, len(servers))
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
	if err != nil {
		listed.Error = err.Error()
		return listed, err
	}
	listed.Tools, listed.CatalogueTokens = tools, new(Total(tools))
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
		s.Costs = append(s.Costs, cost)
	}
	return failure
}

// WriteText writes a table for each server.
func (l Listing) WriteText(w io.Writer, look render.Options) error {
	var text strings.Builder
	var remarks []string
	for _, s := range l.Servers {
		if s.Error != "" {
			continue
		}
		text.WriteString(render.Paragraph("Server "+s.Name, look))
		headers, rows := s.table()
		_ = render.Grid(&text, headers, rows, look) // a Builder cannot fail
		for _, tool := range s.Tools {
			for _, problem := range tool.Problems {
				text.WriteString(render.Paragraph(strings.Join(strings.Fields("- "+tool.Name+": "+problem.String()), " "), look))
			}
		}
		text.WriteString("\n")
		for _, cost := range s.Costs {
			if remark := cost.remark(); remark != "" && !slices.Contains(remarks, remark) {
				remarks = append(remarks, remark)
			}
		}
	}
	if text.Len() > 0 {
		legend := "Tokens are added to every request; ~ marks an estimate (" + Encoding + "), and --exact asks the providers. Prices are for 1,000 requests, uncached."
		text.WriteString(render.Paragraph(strings.Join(append([]string{legend}, remarks...), "\n"), look))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (c Cost) remark() string {
	switch {
	case c.Note != "":
		return fmt.Sprintf("%s is an estimate: %s.", c.Model, c.Note)
	case c.Basis == Counted:
		return c.Model + " was counted by its provider. A tool's tokens are what leaving it out saves; the total includes the provider's own preamble."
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
		rows = append(rows, []string{s.Tools[i].Name, "~" + render.Count(s.Tools[i].Tokens)})
	}
	rows = append(rows, []string{fmt.Sprintf("all %d", len(s.Tools)), "~" + render.Count(*s.CatalogueTokens)})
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
	return headers, rows
}

func (c Cost) cells(amount Amount) []string {
	price := render.USD(result.Known(1000 * amount.CostUSD.Float()))
	if c.Basis == Counted {
		return []string{render.Count(amount.Tokens), price}
	}
	return []string{price}
}
