package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestASearchAndAnAdvisorWithNoRatesAreWarnedOf(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"content": [{"type": "text", "text": "yes"}], "stop_reason": "end_turn", "usage": {
			"input_tokens": 1000, "output_tokens": 100, "server_tool_use": {"web_search_requests": 2}, "iterations": [
			{"type": "message", "input_tokens": 1000, "output_tokens": 100},
			{"type": "advisor_message", "model": "claude-big", "input_tokens": 2000, "output_tokens": 10}]}}`)
	}))
	defer server.Close()
	own := "  base_url = \"" + server.URL + "\"\n  price = { input = 2, output = 8 }\n"
	p := newProject(t, "model \"m\" {\n  provider = \"anthropic\"\n  id = \"claude-small\"\n"+own+"}\n"+
		suite(1, "")+experiment("", ""))
	p.run(0, "apply", "--yes").says("web search are left out of the cost", `the tokens of "claude-big" are priced as`)
	near(t, "cost", p.report(0).Variants[0].Metrics["cost_usd"].Mean, 0.00688)
}

func TestStoredSearchesArePricedByALaterTable(t *testing.T) {
	t.Parallel()
	p := newProject(t, "model \"m\" {\n  provider = \"anthropic\"\n  id = \"claude-small\"\n}\n"+
		suite(1, "")+experiment(`command = ["sh", "agent.sh"]`, ""))
	p.write("agent.sh", `echo '{"answer": "yes", "usage": {"input_tokens": 1000, "output_tokens": 100,
		"server_tool_use": {"web_search_requests": 2}}}' | tr -d '\n'`)
	p.env = append(p.env, "SWEEP_PRICES=prices.txt")
	const table = "date 2020-01-01\nanthropic claude-small\nrates - 0 2 8 - - -"
	p.write("prices.txt", table)
	p.run(0, "apply", "--yes").says("web search are left out of the cost")

	p.write("prices.txt", table+" web_searches=10")
	p.wantPlan(0, 0, "")
	near(t, "cost", p.report(0).Variants[0].Metrics["cost_usd"].Mean, 0.0228)
}
