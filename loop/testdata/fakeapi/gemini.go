package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/family"
)

const (
	geminiFields = `model contents systemInstruction tools toolConfig safetySettings generationConfig cachedContent
		continuationToken serviceTier`
	configFields = `temperature topP topK seed maxOutputTokens candidateCount stopSequences presencePenalty frequencyPenalty
		responseMimeType responseSchema responseJsonSchema responseLogprobs logprobs responseModalities mediaResolution thinkingConfig`
	unsigned = "skip_thought_signature_validator"
)

var (
	geminiPath = regexp.MustCompile(`^/v1(?:beta|alpha)?/models/([^/:]+):(generateContent|streamGenerateContent|countTokens)$`)
	geminiName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`)
)

func geminiFormat() format {
	return format{
		route: func(r *http.Request, request *Request) (bool, bool) {
			match := geminiPath.FindStringSubmatch(r.URL.Path)
			if match == nil {
				return false, false
			}
			request.Model, request.Stream = match[1], match[2] == "streamGenerateContent"
			return match[2] == "countTokens", request.Stream == (r.URL.Query().Get("alt") == "sse")
		},
		key:      func(h http.Header) string { return h.Get("X-Goog-Api-Key") },
		parse:    parseGemini,
		whole:    func(_ Request, reply Reply) object { return geminiResponse(reply, geminiParts(reply), true) },
		stream:   geminiStream,
		failure:  geminiFailure,
		overflow: "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
		countKey: "totalTokens",
	}
}

func geminiFailure(status int, _, message string) object {
	name := map[int]string{
		400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE",
	}[status]
	return object{"error": object{"code": status, "message": message, "status": cmp.Or(name, "INTERNAL")}}
}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text             *string
	Thought          bool
	ThoughtSignature string
	InlineData       *struct{ MIMEType, Data string }
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID, Name string
		Response *struct{ Output, Error *string }
	}
}

func parseGemini(r *Request, counting bool) error {
	raw := r.Body
	if counting {
		var wrapper struct{ GenerateContentRequest json.RawMessage }
		if err := strict(raw, &wrapper); err != nil {
			return err
		}
		raw = wrapper.GenerateContentRequest
	}
	var body struct {
		Model, ContinuationToken                             string
		Contents, SystemInstruction, Tools, GenerationConfig json.RawMessage
	}
	if err := known(raw, geminiFields, &body); err != nil {
		return err
	}
	var contents []geminiContent
	errs := []error{
		strict(body.Contents, &contents), r.readGeminiConfig(body.GenerationConfig), r.readGeminiTools(body.Tools),
		refuseIf(counting && body.Model != "models/"+r.Model, "generateContentRequest.model must name the model"),
		refuseIf(body.ContinuationToken != "" && body.ContinuationToken != sign(Paused), "invalid continuationToken"),
	}
	if body.SystemInstruction != nil {
		var system geminiContent
		errs = append(errs, strict(body.SystemInstruction, &system))
		m, err := system.read()
		r.System, errs = m.Text, append(errs, err)
	}
	for i, content := range contents {
		m, err := content.read()
		err = errors.Join(err, refuseIf(content.Role != "user" && content.Role != "model", "please use a valid role: user, model"),
			refuseIf(m.Calls != nil && (i == 0 || contents[i-1].Role != "user"), "a function call turn must come right after a user turn or a function response turn"))
		if err != nil {
			return fmt.Errorf("contents[%d]: %w", i, err)
		}
		if m.Attachments != nil {
			r.addWithMedia(m)
		} else {
			r.Messages = append(r.Messages, m)
		}
	}
	return errors.Join(errs...)
}

func (r *Request) readGeminiConfig(raw json.RawMessage) error {
	if raw == nil {
		return nil
	}
	var config struct {
		Temperature, TopP *float64
		Seed              int32
		MaxOutputTokens   int
		ThinkingConfig    struct {
			ThinkingLevel  string
			ThinkingBudget *int
		}
	}
	err := known(raw, configFields, &config)
	r.MaxOutputTokens = config.MaxOutputTokens
	thinking := config.ThinkingConfig
	return errors.Join(err, inRange("temperature", config.Temperature, 2), inRange("topP", config.TopP, 1),
		checkSettings(family.Of(r.Model), strings.ToLower(thinking.ThinkingLevel), config.Temperature, config.TopP),
		oneOf("thinkingLevel", thinking.ThinkingLevel, "MINIMAL LOW MEDIUM HIGH XHIGH"),
		refuseIf(thinking.ThinkingLevel != "" && thinking.ThinkingBudget != nil, "set only one of thinking budget and thinking level"))
}

func (r *Request) readGeminiTools(raw json.RawMessage) error {
	if raw == nil {
		return nil
	}
	var tools []struct {
		FunctionDeclarations []struct {
			Name, Description    string
			ParametersJSONSchema json.RawMessage
		}
	}
	errs := []error{strict(raw, &tools)}
	for _, tool := range tools {
		errs = append(errs, refuseIf(len(tool.FunctionDeclarations) == 0, "a tool must declare something"))
		for _, d := range tool.FunctionDeclarations {
			errs = append(errs, r.addTool(Tool{d.Name, d.Description, d.ParametersJSONSchema}, geminiName, true))
		}
	}
	return errors.Join(errs...)
}

func (c geminiContent) read() (Message, error) {
	m := Message{Role: strings.Replace(c.Role, "model", "assistant", 1)}
	errs := []error{refuseIf(len(c.Parts) == 0, "parts must not be empty")}
	for _, p := range c.Parts {
		errs = append(errs, m.addPart(p))
	}
	if m.Results != nil {
		m.Role = "tool"
		errs = append(errs, refuseIf(len(m.Results) != len(c.Parts), "function responses cannot be mixed with other parts"))
	}
	return m, errors.Join(append(errs, refuseIf(m.Calls != nil && c.Role != "model", "only the model makes calls"))...)
}

func (m *Message) addPart(p geminiPart) error {
	if signature := p.ThoughtSignature; signature != "" && signature != unsigned && signature != sign(m.Reasoning) {
		return errors.New("corrupted thought signature")
	}
	switch {
	case p.FunctionCall != nil:
		m.Calls = append(m.Calls, Call{p.FunctionCall.ID, p.FunctionCall.Name, cmp.Or(string(p.FunctionCall.Args), "{}")})
		return refuseIf(len(m.Calls) == 1 && p.ThoughtSignature == "", "function call is missing a thought_signature")
	case p.FunctionResponse != nil:
		f := p.FunctionResponse
		if f.Name == "" || f.Response == nil {
			return errors.New("a function response needs a name and a response")
		}
		text := cmp.Or(f.Response.Error, f.Response.Output, new(string))
		m.Results = append(m.Results, Result{CallID: f.ID, Name: f.Name, Text: *text, IsError: f.Response.Error != nil})
	case p.InlineData != nil:
		image := Image{p.InlineData.MIMEType, p.InlineData.Data}
		m.Attachments = append(m.Attachments, image)
		if image.MIMEType == pdfType {
			return checkPDF(image)
		}
		return errors.Join(checkImage(image), refuseIf(image.MIMEType == "image/gif", "unsupported MIME type: image/gif"))
	case p.Text == nil || *p.Text == "" && p.ThoughtSignature == "":
		return errors.New("a part must have data")
	case p.Thought:
		m.Reasoning += *p.Text
	default:
		m.Text += *p.Text
	}
	return nil
}

// geminiParts signs the first call, or else the answer, as Gemini 3 does.
func geminiParts(reply Reply) []object {
	var parts []object
	for _, piece := range pieces(reply.Reasoning) {
		parts = append(parts, object{"text": piece, "thought": true})
	}
	for _, piece := range pieces(reply.Text) {
		parts = append(parts, object{"text": piece})
	}
	for i, call := range reply.Calls {
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": input(call)}}
		if i == 0 {
			part["thoughtSignature"] = sign(reply.Reasoning)
		}
		parts = append(parts, part)
	}
	if len(reply.Calls) == 0 && reply.Finish != Paused && (reply.Reasoning != "" || reply.Text == "") {
		parts = append(parts, object{"text": "", "thoughtSignature": sign(reply.Reasoning)})
	}
	return parts
}

func geminiResponse(reply Reply, parts []object, last bool) object {
	candidate := object{"content": object{"role": "model", "parts": parts}, "index": 0}
	body := object{"candidates": []object{candidate}, "modelVersion": reply.Model}
	if !last {
		return body
	}
	candidate["finishReason"] = cmp.Or(map[string]string{Length: "MAX_TOKENS", Refusal: "SAFETY", Paused: "CONTINUATION"}[reply.Finish], "STOP")
	if reply.Finish == Paused {
		candidate["continuationToken"] = sign(Paused)
	}
	if u := reply.Usage; !reply.NoUsage {
		body["usageMetadata"] = object{
			"promptTokenCount": u.Input, "cachedContentTokenCount": u.CacheRead, "candidatesTokenCount": u.Output - u.Reasoning,
			"thoughtsTokenCount": u.Reasoning, "totalTokenCount": u.Input + u.Output, "serviceTier": u.ServiceTier,
		}
	}
	return body
}

func geminiStream(_ Request, reply Reply) (events []string) {
	for _, part := range geminiParts(reply) {
		events = append(events, event(geminiResponse(reply, []object{part}, false)))
	}
	return append(events, event(geminiResponse(reply, []object{{"text": ""}}, true)))
}
