package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// A toolPlace is how Responses spells a tool that a [Request] names as NAMESPACE__NAME.
type toolPlace struct {
	namespace, name string
	custom          bool // it takes text, which a [Call] holds as {"input": TEXT}
}

func flatName(namespace, name string) string {
	if namespace == "" || namespace == "functions" { // the one that plain tools are in
		return name
	}
	return namespace + "__" + name
}

func (r *Request) addResponsesTools(namespace string, tools []json.RawMessage) error {
	var errs []error
	for _, raw := range tools {
		errs = append(errs, r.addResponsesTool(namespace, raw))
	}
	return errors.Join(errs...)
}

func (r *Request) addResponsesTool(namespace string, raw json.RawMessage) error {
	var tool struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
		Tools                   []json.RawMessage
	}
	if err := json.Unmarshal(raw, &tool); err != nil {
		return err
	}
	var err error
	switch {
	case tool.Type == "namespace" && namespace == "":
		return errors.Join(known(raw, "type name description tools", &tool), r.addResponsesTools(tool.Name, tool.Tools))
	case tool.Type == "custom":
		err = known(raw, "type name description format", &tool)
		tool.Parameters = []byte(`{"type":"object","properties":{"input":{"type":"string"}}}`)
	case tool.Type == "function" && tool.Strict != nil:
		err = known(raw, "type name description parameters strict output_schema", &tool)
	default:
		return fmt.Errorf("a tool needs the type function, and strict; it has the type %q", tool.Type)
	}
	name := flatName(namespace, tool.Name)
	if r.places == nil {
		r.places = map[string]toolPlace{}
	}
	r.places[name] = toolPlace{namespace, tool.Name, tool.Type == "custom"}
	return errors.Join(err, r.addTool(Tool{name, tool.Description, tool.Parameters}, plainName, true))
}

func (r Request) responsesCall(call Call) object {
	place := r.places[call.Name]
	item := object{
		"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "status": "completed",
		"name": cmp.Or(place.name, call.Name), "arguments": call.Arguments,
	}
	if place.namespace != "" {
		item["namespace"] = place.namespace
	}
	if place.custom {
		var arguments struct{ Input string }
		_ = json.Unmarshal([]byte(call.Arguments), &arguments) // a malformed call has no input
		item["type"], item["input"] = "custom_tool_call", arguments.Input
		delete(item, "arguments")
	}
	return item
}
