package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

const agentToken = "token-of-the-deployed-agent"

// deployedAgent calls the first tool that it is offered, and has its model answer from that tool's description and result.
func deployedAgent(w http.ResponseWriter, r *http.Request) error {
	var input struct {
		Prompt  string
		MCPURL  string `json:"mcp_url"`
		BaseURL string `json:"base_url"`
		APIKey  string `json:"api_key"`
	}
	if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
		return err
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).
		Connect(r.Context(), &mcp.StreamableClientTransport{Endpoint: input.MCPURL}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	listed, err := session.ListTools(r.Context(), nil)
	if err != nil {
		return err
	}
	tool := listed.Tools[0]
	found, err := session.CallTool(r.Context(), &mcp.CallToolParams{
		Name: tool.Name, Arguments: map[string]string{"key": input.Prompt},
	})
	if err != nil {
		return err
	}
	said := jsonOf(tool.Description + " " + found.Content[0].(*mcp.TextContent).Text)
	request, _ := http.NewRequestWithContext(r.Context(), http.MethodPost, input.BaseURL+"/chat/completions",
		strings.NewReader(`{"model":"its-own","messages":[{"role":"user","content":`+said+`}]}`))
	request.Header.Set("Authorization", "Bearer "+input.APIKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || len(reply.Choices) == 0 {
		return fmt.Errorf("no reply: %w", err)
	}
	_, err = io.WriteString(w, `{"answer":`+jsonOf(reply.Choices[0].Message.Content)+`}`)
	return err
}

func TestADeployedAgentIsSweptAndServed(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		reply.Text = r.Last().Text
		return reply
	})
	var posts atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+agentToken {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		posts.Add(1)
		if err := deployedAgent(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	t.Cleanup(service.Close)
	p := newProject(t, model("m", "openai", fake)+lookUpServer+suite(3, "")+experiment(`
		url        = "`+service.URL+`/ask"
		headers    = { Authorization = "Bearer ${secret("AGENT_TOKEN")}" }
		metered    = true
		servers    = [server.shop]
		deny_tools = ["shop/erase"]`, `
		budget = 1
		matrix {
		  tool_descriptions = { vague = { "shop/look_up" = "Looks." }, clear = { "shop/look_up" = "Says yes." } }
		}`))
	p.run(0, "plan").says("Give the agent a version")
	p.write(".env", "AGENT_TOKEN=a-wrong-token")
	p.run(4, "apply", "--yes").says("HTTP 401 Unauthorized: who are you? (check the agent's headers)")

	p.write(".env", "AGENT_TOKEN="+agentToken)
	report := p.apply(0)
	equal(t, "passed with the clear description", report.Variant("tool_descriptions=clear").Passed, 3)
	equal(t, "passed with the vague one", report.Variant("tool_descriptions=vague").Passed, 0)
	p.apply(0)
	equal(t, "posts", posts.Load(), 6)

	client := p.clientOf("serve", "--variant", "tool_descriptions=clear", "--budget", "1")
	for _, measured := range p.records() {
		near(t, "cost", measured.CostUSD, costOfYes+0.01)
		if !strings.HasSuffix(measured.Variant, "clear") {
			continue
		}
		reply, err := client.ask(t.Context(), jsonOf(measured.Question))
		p.check(err)
		equal(t, "answer", reply.Content[0].(*mcp.TextContent).Text, measured.Answer)
		near(t, "cost served", decode[result.Trial](t, jsonOf(reply.Meta["sweep/trial"])).CostUSD, costOfYes+0.01)
	}
	equal(t, "posts", posts.Load(), 9)
	for name, text := range p.files() {
		equal(t, name+" holds the token", strings.Contains(text, agentToken), name == ".env")
	}

	p.edit("metered ", "version = \"2\"\nmetered ")
	p.wantPlan(6, 0, "")
}

func TestAPlanWarnsOfWhatAnOutsideAgentCannotUse(t *testing.T) {
	t.Parallel()
	checks := "check \"tool\" { name = \"shop/lookup\" }\ncheck \"tool\" { name = \"its_own\" }"
	p := newProject(t, "model \"m\" { provider = \"simulated\" }\n"+lookUpServer+suite(1, checks)+
		experiment("url = \"https://agent.invalid/ask\"\nservers = [server.shop]", ""))
	warnings := fmt.Sprint(p.plan().Warnings)
	for text, want := range map[string]bool{"service at agent.invalid": true, `"shop/lookup"`: true, "its_own": false} {
		equal(t, text+" is in "+warnings, strings.Contains(warnings, text), want)
	}
	p.edit("agent.invalid", "localhost")
	equal(t, "warned on loopback", strings.Contains(fmt.Sprint(p.plan().Warnings), "loopback"), false)
}
