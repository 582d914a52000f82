package toolbox

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"
)

const picture = `{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}`

var shapes = []struct {
	name, result, text string
	images             int
}{
	{"texts", `{"content":[{"type":"text","text":"a"},{"type":"text","text":"{{b}}"}]}`, "a\n{{b}}", 0},
	{"nothing", `{}`, "", 0},
	{"image", `{"content":[` + picture + `]}`, "", 1},
	{"image without padding", `{"content":[{"type":"image","mimeType":"image/PNG","data":"iVBORw0KGgo"}]}`, "", 1},
	{"image of a rare type", `{"content":[{"type":"image","mimeType":"image/tiff","data":"aGk="}]}`, "[image/tiff, 2 bytes, not shown]", 0},
	{"broken image", `{"content":[{"type":"image","mimeType":"image/png","data":"!"}]}`, "[image/png, not valid base64]", 0},
	{"audio", `{"content":[{"type":"audio","mimeType":"audio/wav","data":"aGk="}]}`, "[audio/wav, 2 bytes, not shown]", 0},
	{"link", `{"content":[{"type":"resource_link","uri":"a://b","name":"b","description":"The b."}]}`, "[resource link a://b | b | The b.]", 0},
	{"text resource", `{"content":[{"type":"resource","resource":{"uri":"a://b","text":"hi"}}]}`, "[resource a://b]\nhi", 0},
	{"text blob", `{"content":[{"type":"resource","resource":{"uri":"a://b","mimeType":"text/csv","blob":"aGk="}}]}`, "[resource a://b]\nhi", 0},
	{"image blob", `{"content":[{"type":"resource","resource":{"uri":"a://b","mimeType":"image/png","blob":"iVBORw0KGgo="}}]}`, "[resource a://b]", 1},
	{"unknown type", `{"content":[{"type":"chart", "x":1},{"type":"text","text":"a"}]}`, "{\"type\":\"chart\",\"x\":1}\na", 0},
	{"content as a string", `{"content":"hi"}`, "hi", 0},
	{"fields of its own", `{"status":200,"error":"none","content":[{"type":"text","text":"a"}]}`, "a", 0},
	{"structured alone", `{"content":[],"structuredContent":{"z": 9007199254740993, "a": 1}}`, `{"z":9007199254740993,"a":1}`, 0},
	{"structured scalar", `{"structuredContent":false}`, "false", 0},
	{"structured and empty", `{"content":[],"structuredContent":{"result":[]}}`, `{"result":[]}`, 0},
	{"structured repeated", `{"content":[{"type":"text","text":"{ \"b\": 2, \"a\": 1 }"}],"structuredContent":{"a":1,"b":2}}`, `{ "b": 2, "a": 1 }`, 0},
	{"structured wraps the text", `{"content":[{"type":"text","text":"a\nb"}],"structuredContent":{"content":"a\nb"}}`, "a\nb", 0},
	{"structured wraps the blocks", `{"content":[{"type":"text","text":"1"},{"type":"text","text":"2"}],"structuredContent":{"result":[1,2]}}`, "1\n2", 0},
	{"structured wraps the image", `{"content":[` + picture + `],"structuredContent":{"content":[` + picture + `]}}`, "", 1},
	{"structured says more", `{"content":[{"type":"text","text":"at 12:00"}],"structuredContent":{"degrees":12}}`, "at 12:00\n{\"degrees\":12}", 0},
	{"structured matches only a block's type", `{"content":[{"type":"text","text":"ok"}],"structuredContent":{"kind":"text"}}`, "ok\n{\"kind\":\"text\"}", 0},
	{"oldest form", `{"toolResult":[1]}`, "[1]", 0},
	{"silent error", `{"isError":true}`, "the tool failed, and did not say why", 0},
	{"invalid UTF-8", "{\"content\":[{\"type\":\"text\",\"text\":\"a\xff\"}]}", "a\uFFFD", 0},
}

func TestEveryShapeOfResultIsGivenOnce(t *testing.T) {
	for _, shape := range shapes {
		var answer reply
		if err := decodeReply(json.RawMessage(shape.result), &answer); err != nil {
			t.Fatalf("%s: %v", shape.name, err)
		}
		images := slices.Repeat([]Image{{MIMEType: "image/png", Base64: "iVBORw0KGgo="}}, shape.images)
		if got := answer.flatten(); got.Text != shape.text || !slices.Equal(got.Images, images) {
			t.Errorf("%s: got %q and %v, want %q and %v", shape.name, got.Text, got.Images, shape.text, images)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, shape := range shapes {
		f.Add([]byte(shape.result))
	}
	f.Add([]byte(`{"status":"completed","pollIntervalMs":1e300,"result":{},"inputRequests":{"a":{"params":{"requestedSchema":{"properties":{"a":{"default":1}}}}}}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		var answer reply
		if decodeReply(raw, &answer) != nil {
			return
		}
		fromTask, _ := finishedTask(&answer)
		for _, result := range []Result{answer.flatten(), fromTask} {
			if !utf8.ValidString(result.Text) || result.IsError && result.Text == "" {
				t.Errorf("flattened to %+v", result)
			}
		}
		if interval := pollInterval(&answer, defaultPollInterval); interval < minPollInterval || interval > maxPollInterval {
			t.Errorf("polls every %v", interval)
		}
		for _, request := range answer.InputRequests {
			if _, err := json.Marshal(fillForm(request.Params.RequestedSchema, nil)); err != nil {
				t.Error(err)
			}
		}
	})
}
