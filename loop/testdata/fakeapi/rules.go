package fakeapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	plainName  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	imageTypes = []string{"image/png", "image/jpeg", "image/webp", "image/gif"}
)

func (f format) read(r *Request, counting bool) error {
	if !utf8.Valid(r.Body) {
		return errors.New("the body is not UTF-8")
	}
	if err := f.parse(r, counting); err != nil {
		return err
	}
	for i, tool := range r.Tools {
		if slices.ContainsFunc(r.Tools[:i], func(other Tool) bool { return other.Name == tool.Name }) {
			return fmt.Errorf("tool names must be unique: %q", tool.Name)
		}
	}
	return cmp.Or(r.checkFamily(), r.checkAttachments(), checkConversation(r.Messages))
}

// strict decodes JSON, and refuses fields that the target does not have.
func strict(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// known decodes a JSON object whose keys are all among the names, and none repeated.
func known(raw []byte, names string, into any) error {
	if err := json.Unmarshal(raw, into); err != nil {
		return err
	}
	allowed := strings.Fields(names)
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return errors.New("an object is expected")
	}
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		i := slices.Index(allowed, key)
		if i < 0 {
			return fmt.Errorf("unknown or repeated field %q", key)
		}
		allowed = slices.Delete(allowed, i, i+1)
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}

// stringOrList reads content that is a string, or a list of parts.
func stringOrList[T any](raw json.RawMessage) (text string, list []T, err error) {
	switch {
	case len(raw) == 0 || string(raw) == "null":
	case raw[0] == '"':
		err = json.Unmarshal(raw, &text)
	default:
		if err = strict(raw, &list); err == nil && len(list) == 0 {
			err = errors.New("a list of content must not be empty")
		}
	}
	return text, list, err
}

func refuseIf(broken bool, format string, args ...any) error {
	if broken {
		return fmt.Errorf(format, args...)
	}
	return nil
}

func inRange(name string, value *float64, most float64) error {
	return refuseIf(value != nil && (*value < 0 || *value > most), "%s must be from 0 to %v", name, most)
}

func oneOf(name, value, allowed string) error {
	return refuseIf(value != "" && !slices.Contains(strings.Fields(allowed), value), "%s must be one of: %s", name, allowed)
}

func isObject(raw []byte) bool { return json.Valid(raw) && bytes.TrimSpace(raw)[0] == '{' }

func sign(text string) string {
	sum := sha256.Sum256([]byte("fakeapi " + text))
	return base64.StdEncoding.EncodeToString(sum[:18])
}

func checkImage(image Image) error {
	data, err := base64.StdEncoding.DecodeString(image.Base64)
	if err != nil || len(data) == 0 {
		return errors.New("an image is not base64")
	}
	if http.DetectContentType(data) != image.MIMEType {
		return fmt.Errorf("the image does not match the media type %s", image.MIMEType)
	}
	return refuseIf(!slices.Contains(imageTypes, image.MIMEType), "unsupported image type %q", image.MIMEType)
}

func readDataURL(url string) (Image, error) {
	kind, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	return Image{kind, data}, checkImage(Image{kind, data})
}

// turn returns the last message if it has the role, or else starts one.
func (r *Request) turn(role string) *Message {
	if len(r.Messages) == 0 || r.Last().Role != role {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	return &r.Messages[len(r.Messages)-1]
}

// checkConversation pairs each call with one result in the very next message, and names the results.
func checkConversation(messages []Message) error {
	if len(messages) == 0 {
		return errors.New("at least one message is required")
	}
	var open []Call
	ids := map[string]bool{}
	for n, m := range messages {
		for j := range m.Results {
			result := &m.Results[j]
			i := slices.IndexFunc(open, func(call Call) bool { return call.ID == result.CallID })
			if i < 0 || result.Name != "" && result.Name != open[i].Name {
				return fmt.Errorf("message %d: the result %q answers no call of the message before", n, result.CallID)
			}
			result.Name, open = open[i].Name, slices.Delete(open, i, i+1)
		}
		if len(open) > 0 {
			return fmt.Errorf("message %d: the call %q has no result", n, open[0].ID)
		}
		for _, call := range m.Calls {
			switch {
			case call.ID != "" && ids[call.ID]:
				return fmt.Errorf("message %d: call ids must be unique: %q", n, call.ID)
			case !plainName.MatchString(call.Name):
				return fmt.Errorf("message %d: invalid name in a call: %q", n, call.Name)
			case !isObject([]byte(call.Arguments)):
				return fmt.Errorf("message %d: the arguments of %q are not a JSON object", n, call.Name)
			case strings.HasSuffix(call.ID, signedCall) && m.Reasoning == "":
				return fmt.Errorf("message %d: the call %q came back without its reasoning", n, call.ID)
			}
			ids[call.ID] = true
		}
		open = slices.Clone(m.Calls)
	}
	return refuseIf(len(open) > 0, "the last message has calls without results")
}

// addTool checks a tool. If explicit, the root needs properties and each array items.
func (r *Request) addTool(tool Tool, name *regexp.Regexp, explicit bool) error {
	r.Tools = append(r.Tools, tool)
	if !name.MatchString(tool.Name) {
		return fmt.Errorf("the tool name %q does not match %s", tool.Name, name)
	}
	var root object
	if json.Unmarshal(tool.Schema, &root) != nil || root["type"] != "object" {
		return fmt.Errorf("tool %s: the schema must have type object", tool.Name)
	}
	for _, key := range []string{"anyOf", "oneOf", "allOf", "not", "enum"} {
		if root[key] != nil {
			return fmt.Errorf("tool %s: the schema must not have %s at the top level", tool.Name, key)
		}
	}
	if explicit && root["properties"] == nil {
		return fmt.Errorf("tool %s: object schema missing properties", tool.Name)
	}
	if err := checkSchema(root, root, explicit); err != nil {
		return fmt.Errorf("tool %s: %w", tool.Name, err)
	}
	return nil
}

func checkSchema(root object, value any, explicit bool) error {
	schema, ok := value.(object)
	if !ok {
		_, ok = value.(bool)
		return refuseIf(!ok, "%v is not a schema", value)
	}
	if explicit && schema["items"] == nil && strings.Contains(fmt.Sprint(schema["type"]), "array") {
		return errors.New("array schema missing items")
	}
	var errs []error
	for key, value := range schema {
		list, isList := value.([]any)
		var inner []any
		switch key {
		case "$ref":
			errs = append(errs, checkRef(root, fmt.Sprint(value)))
		case "required":
			errs = append(errs, refuseIf(!isList, "required must be a list"))
		case "exclusiveMinimum", "exclusiveMaximum":
			_, isNumber := value.(float64)
			errs = append(errs, refuseIf(!isNumber, "%s must be a number", key))
		case "items", "additionalProperties", "not":
			inner = []any{value}
		case "anyOf", "oneOf", "allOf", "prefixItems":
			inner = list
		case "properties", "$defs", "definitions":
			named, isObject := value.(object)
			errs = append(errs, refuseIf(!isObject, "%s must be an object", key))
			for _, property := range named {
				inner = append(inner, property)
			}
		}
		for _, child := range inner {
			errs = append(errs, checkSchema(root, child, explicit))
		}
	}
	return errors.Join(errs...)
}

func checkRef(root object, ref string) error {
	steps := strings.Split(ref, "/")
	var node any = root
	for _, step := range steps[1:] {
		parent, ok := node.(object)
		if !ok {
			break
		}
		node = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	return refuseIf(steps[0] != "#" || node == nil, "the reference %q cannot be resolved", ref)
}
