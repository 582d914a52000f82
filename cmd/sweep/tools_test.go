package main

import (
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

type toolsListing struct {
	Servers []struct {
		Error           string
		CatalogueTokens int `json:"catalogue_tokens"`
		Tools           []struct{ Tokens int }
		Costs           []struct {
			Basis, Note string
			Tokens      int
			CostUSD     result.Number `json:"cost_usd"`
			Tools       []struct{ Tokens int }
		}
	}
}

const toolsShop = `
server "shop" {
  tool "short" { expr = "1" }
  tool "long" {
    description  = "Finds orders by any of many words, and says where each of them has got to by now."
    input_schema = { type = "object", properties = { ids = { type = "array" } } }
    expr         = "1"
  }
}
`

func TestToolsEstimatesWithoutAKeyAndCountsWithOne(t *testing.T) {
	t.Parallel()
	counting, plain := fakeapi.New(t, "anthropic", yes), fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "anthropic", counting)+model("o", "openai", plain)+toolsShop+
		"model \"unpriced\" { provider = \"simulated\" }")
	exact := decode[toolsListing](t, p.run(0, "tools", "--exact", "--json").stdout.String()).Servers[0]
	equal(t, "bases", exact.Costs[0].Basis+" "+exact.Costs[1].Basis, "exact estimate")
	wantWithin(t, "the note", exact.Costs[1].Note, "cannot count")
	counted := exact.Costs[0]
	if short, long := counted.Tools[0].Tokens, counted.Tools[1].Tokens; short <= 0 || long <= short || counted.Tokens < short+long || counted.Tokens == exact.CatalogueTokens {
		t.Errorf("counted %+v, beside an estimate of %d", counted, exact.CatalogueTokens)
	}
	near(t, "the counted price", counted.CostUSD, float64(counted.Tokens)*2e-6)
	equal(t, "paid requests", len(counting.Requests())+len(plain.Requests()), 0)

	p.env = append(p.env, "KEY=")
	shop := decode[toolsListing](t, p.run(0, "tools", "--json").stdout.String()).Servers[0]
	equal(t, "the total", shop.CatalogueTokens, shop.Tools[0].Tokens+shop.Tools[1].Tokens)
	near(t, "the estimated price", shop.Costs[0].CostUSD, float64(shop.CatalogueTokens)*2e-6)
	equal(t, "a price that is not known", shop.Costs[2].CostUSD.IsKnown(), false)
	p.run(0, "tools").says("~ marks an estimate", "unknown", "long: adapted for openai")
	p.run(1, "tools", "--exact").says("KEY is not set", "~")
}

func TestToolsShowsTheRestWhenAServerWillNotStart(t *testing.T) {
	t.Parallel()
	p := newProject(t, `model "m" { provider = "simulated" }`+toolsShop+server("broken", "exit-at-start", "")+
		suite(1, "")+experiment("servers = [server.shop]", ""))
	p.run(1, "tools").says("Server shop", "fatal: cannot start")
	p.run(0, "tools", "--experiment", "e").says("Server shop")
	p.run(1, "tools", "mcp.json").says("sweep audit")
}
