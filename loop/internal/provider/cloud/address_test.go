package cloud

import (
	"net/http"
	"strings"
	"testing"
)

func TestAnAddressMayBeWrittenAsPeopleFindIt(t *testing.T) {
	const (
		chatPath   = "/v1/chat/completions"
		azureHost  = "https://a.example"
		deployment = azureHost + "/openai/deployments/d/chat/completions?api-version=2024-10-21"
	)
	for _, c := range []struct{ platform, vendor, model, baseURL, path, want string }{
		{Azure, "openai", "m", azureHost + "/", chatPath, azureHost + "/openai/v1/chat/completions"},
		{Azure, "openai", "m", azureHost + "/openai", chatPath, azureHost + "/openai/v1/chat/completions"},
		{Azure, "openai", "m", azureHost + "/openai/v1/", chatPath, azureHost + "/openai/v1/chat/completions"},
		{Azure, "openai", "m", deployment, chatPath, deployment},
		{
			Azure, "openai", "m", azureHost + "/openai/responses?api-version=2025-04-01-preview", "/v1/responses",
			azureHost + "/openai/responses?api-version=2025-04-01-preview",
		},
		{Azure, anthropic, "m", azureHost + "/anthropic/", "/v1/messages", azureHost + "/anthropic/v1/messages"},
		{Azure, anthropic, "m", azureHost + "/anthropic/v1/messages", "/v1/messages", azureHost + "/anthropic/v1/messages"},
		{Bedrock, "openai", "qwen.q", "https://b.example/v1", chatPath, "https://b.example/v1/chat/completions"},
		{
			Bedrock, anthropic, "anthropic.c", "https://vpce.bedrock-runtime.example", "/v1/messages",
			"https://vpce.bedrock-runtime.example/model/anthropic.c/invoke",
		},
		{
			Vertex, gemini, "endpoints/12", "https://v.example/v1beta1", "/v1beta/endpoints/12:countTokens",
			"https://v.example/v1beta1/projects/p/locations/r/endpoints/12:countTokens",
		},
		{
			Vertex, "openai", "meta/llama", "https://v.example", chatPath,
			"https://v.example/v1/projects/p/locations/r/endpoints/openapi/chat/completions",
		},
	} {
		spec, _ := Named(c.platform)
		platform, err := spec.New(Config{
			Vendor: c.vendor, Model: c.model, BaseURL: c.baseURL, Region: "r", Project: "p",
			Variable: func(string) string { return "" },
		})
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://provider.example"+c.path, strings.NewReader("{}"))
		if err := platform.Rewrite(request); err != nil || request.URL.String() != c.want || request.Host != request.URL.Host {
			t.Errorf("%s: got %s at %s and %v, want %s", c.baseURL, request.URL, request.Host, err, c.want)
		}
	}
}
