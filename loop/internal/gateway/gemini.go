package gateway

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

var gemini = &format{
	provider:     "gemini",
	title:        "Gemini",
	conversation: "contents",
	route:        routeGemini,
	path:         geminiPath,
	system:       geminiSystem,
	setSystem:    setGeminiSystem,
	bound:        boundGemini,
	results:      geminiResults,
	failure:      geminiFailure,
	fromChat:     geminiFromChat,
}

const (
	geminiModels = "models/"
	generation   = "generationConfig"
	// countedRequest wraps a whole request whose tokens are to be counted.
	countedRequest = "generateContentRequest"
)

func routeGemini(r *Request, path string) bool {
	_, call, _ := strings.Cut(path, "/"+geminiModels)
	colon := strings.LastIndexByte(call, ':')
	if colon < 0 {
		return false
	}
	method := call[colon+1:]
	r.Model = call[:colon]
	r.stream = method == "streamGenerateContent"
	r.Counting = method == "countTokens"
	return r.stream || r.Counting || method == "generateContent"
}

func geminiPath(r *Request, path string) string {
	asked := strings.TrimSuffix(r.from.URL.Path, "/")
	return path[:strings.LastIndexByte(path, ':')] + asked[strings.LastIndexByte(asked, ':'):]
}

// readGemini gives the fields that the gateway reads one spelling, since the provider takes two.
func (r *Request) readGemini() error {
	if r.stream && r.from.URL.Query().Get("alt") != "sse" {
		return errors.New("a stream must be of server-sent events; add ?alt=sse")
	}
	var err error
	if r.body, err = inCamelCase(r.body.JSON()); err != nil {
		return fmt.Errorf("its body %w", err)
	}
	if raw := r.body.Get(generation); wire.Present(raw) {
		config, err := inCamelCase(raw)
		if err != nil {
			return fmt.Errorf("its %s %w", generation, err)
		}
		r.body.Set(generation, config.JSON())
	}
	return nil
}

// inCamelCase respells an object's own keys.
func inCamelCase(raw []byte) (wire.Object, error) {
	fields, err := parseOnce(raw)
	respelled := false
	for i := range fields {
		words := strings.Split(fields[i].Key, "_")
		for j, word := range words[1:] {
			words[j+1] = strings.ToUpper(word[:min(len(word), 1)]) + word[min(len(word), 1):]
			respelled = true
		}
		fields[i].Key = strings.Join(words, "")
	}
	if respelled {
		return parseOnce(fields.JSON())
	}
	return fields, err
}

// geminiParts takes a lone part for a list of one, as the provider does.
func geminiParts(content wire.Object) []byte {
	parts := content.Get("parts")
	if wire.Present(parts) && !isList(parts) {
		return fmt.Appendf(nil, "[%s]", parts)
	}
	return parts
}

func geminiSystem(body wire.Object) []string {
	return []string{textOf(geminiParts(object(body.Get("systemInstruction"))))}
}

func setGeminiSystem(body *wire.Object, text string, replace bool) {
	if replace {
		body.Take("systemInstruction")
	}
	content := object(body.Get("systemInstruction"))
	parts := append(wire.Elements(geminiParts(content)), with("text", wire.String(text)).JSON())
	content.Set("parts", wire.Array(parts))
	body.Set("systemInstruction", content.JSON())
}

func boundGemini(t *Target, body *wire.Object, o *Outgoing) error {
	config := object(body.Get(generation))
	if limit := o.limit(count(config.Get("maxOutputTokens"))); limit > 0 {
		config.Set("maxOutputTokens", wire.Int(limit))
	}
	o.MaxOutput *= max(count(config.Get("candidateCount")), 1)
	if t.options.Settings.ReasoningEffort != "" { // the provider refuses a level beside a budget
		thinking := object(config.Get("thinkingConfig"))
		for _, key := range []string{"thinkingBudget", "thinking_budget", "thinking_level"} {
			thinking.Take(key)
		}
		config.Set("thinkingConfig", thinking.JSON())
	}
	body.Set(generation, config.JSON())
	if wire.Present(body.Get("cachedContent")) {
		o.Unseen++
	}
	o.Unseen += mentions(body.Get("tools"), `"googleSearch"`, `"google_search"`, `"urlContext"`, `"url_context"`,
		`"codeExecution"`, `"code_execution"`)
	return nil
}

func geminiResults(content wire.Object) []provider.Result {
	var results []provider.Result
	for _, raw := range wire.Elements(geminiParts(content)) {
		part, _ := inCamelCase(raw)
		fields := object(part.Get("functionResponse"))
		if fields == nil {
			continue
		}
		result := provider.Result{
			CallID: wire.Text(fields.Get("id")), Name: wire.Text(fields.Get("name")), Text: string(fields.Get("response")),
		}
		// The SDKs wrap a plain result in an object of one field.
		if response := object(fields.Get("response")); len(response) == 1 {
			result.IsError = response[0].Key == "error"
			if response[0].Value[0] == '"' {
				result.Text = wire.Text(response[0].Value)
			}
		}
		results = append(results, result)
	}
	return results
}

func geminiFailure(status int, message string) []byte {
	return fmt.Appendf(nil, `{"error":{"code":%d,"status":"FAILED_PRECONDITION","message":%s}}`,
		status, wire.String(message))
}

func geminiFromChat(c chatOptions) wire.Object {
	var extra, config wire.Object
	if c.toolChoice != "" {
		calling := with("mode", wire.String(map[string]string{"none": "NONE", "required": "ANY"}[c.toolChoice]))
		if c.tool != "" {
			calling.Set("allowedFunctionNames", fmt.Appendf(nil, "[%s]", wire.String(c.tool)))
		}
		extra.Set("toolConfig", with("functionCallingConfig", calling.JSON()).JSON())
	}
	if c.wantsJSON {
		config.Set("responseMimeType", wire.String("application/json"))
	}
	if schema := c.schema.Get("schema"); schema != nil {
		config.Set("responseJsonSchema", schema)
	}
	if c.stop != nil {
		config.Set("stopSequences", c.stop)
	}
	if config != nil {
		extra.Set(generation, config.JSON())
	}
	return extra
}
