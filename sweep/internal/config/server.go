package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
)

type server struct {
	loop.Server
	failed bool
}

func (l *loader) decodeServer(b *block) {
	s := &server{Server: loop.Server{
		Name:       b.label(),
		Command:    b.get("command").connectionArguments(),
		Env:        b.get("env").connectionMap(),
		URL:        b.get("url").connection(""),
		Headers:    b.get("headers").connectionMap(),
		OAuth:      decodeOAuth(b.get("oauth")),
		ToolPrices: convertMap(b.get("tool_prices"), func(e entry) float64 { return orZero(e.amount()) }),
		Timeout:    b.get("timeout").duration(time.Nanosecond),
		Isolation:  b.get("isolation").oneOf("shared", "trial"),
		Workdir:    b.get("workdir").text(),
		Setup:      b.get("setup").connectionArguments(),
		Watch:      b.get("watch").texts(),
		Version:    b.get("version").text(),
		Sandbox:    decodeSandbox(b.get("sandbox")),
		Builtin:    b.get("builtin").oneOf("shell"),
	}}
	if s.Builtin != "" {
		s.Isolation = cmp.Or(s.Isolation, "trial")
		if sandbox := b.get("sandbox"); sandbox.isSet() && s.Sandbox == nil && !b.failed {
			sandbox.invalid("The shell is always sandboxed. Remove this line, or give it what it needs, " +
				"as in { network = true }.")
		}
	}
	if data := b.get("data"); data.isSet() {
		s.Data = data.json()
	}
	s.State = b.get("state").document()
	named := map[string]bool{}
	for _, tool := range b.inner("tool", 1) {
		if named[tool.label()] {
			tool.fail("Duplicate tool", fmt.Sprintf("There is already a tool %q. Rename one.", tool.label()))
		}
		named[tool.label()] = true
		s.Tools = append(s.Tools, decodeTool(tool, s.State))
	}
	b.close()
	ignore := []string{"tool"}
	if b.failed && s.Command == nil && s.URL == "" && s.Tools == nil {
		// which of them apply depends on the kind
		ignore = append(ignore, "env", "headers", "oauth", "workdir", "sandbox", "data", "state")
	}
	b.blame(s.Validate(), ignore...)
	s.failed = b.failed
	l.servers[s.Name] = s
	l.project.Servers = append(l.project.Servers, s.Server)
}

// servers gives the servers that v refers to.
func (v value) servers() []loop.Server {
	seen := map[string]bool{}
	return convertAll(v.oneOrMore(), func(item value) loop.Server {
		s := v.b.l.servers[item.refersTo("server")]
		switch {
		case s == nil:
			return loop.Server{}
		case s.failed:
			item.spoil()
		case seen[s.Name]:
			item.invalid("server.%s is listed twice. Remove one.", s.Name)
		}
		seen[s.Name] = true
		return s.Server
	})
}

func decodeSandbox(v value) *loop.Sandbox {
	if !v.isMap() {
		if v.boolean() {
			return &loop.Sandbox{}
		}
		return nil
	}
	field := v.record(nil, "engine", "image", "network", "read", "write")
	return &loop.Sandbox{
		Engine: field("engine").oneOf("auto", "bubblewrap", "docker", "podman"), Image: field("image").text(),
		Network: field("network").boolean(), Read: field("read").texts(), Write: field("write").texts(),
	}
}

func decodeTool(b *block, state json.RawMessage) loop.FixtureTool {
	tool := loop.FixtureTool{
		Name: b.label(), Description: b.get("description").text(),
		InputSchema: b.get("input_schema").document(), Expr: b.need("expr").text(),
	}
	if short := b.get("parameters"); short.isSet() {
		if tool.InputSchema != nil {
			short.invalid("parameters is the short form of input_schema. Give only one of them.")
		}
		tool.InputSchema = schemaOf(short)
	}
	b.close()
	if !b.parent.faulty["state"] { // or each use of the state would be a mistake too
		b.blame(loop.Server{Name: b.parent.label(), State: state, Tools: []loop.FixtureTool{tool}}.Validate(), "state")
	}
	return tool
}

// schemaOf expands name = "type", where a final ? makes a parameter optional,
// and name = { ... }, which is the parameter's own schema.
func schemaOf(parameters value) json.RawMessage {
	var properties, required []string
	for _, e := range parameters.entries() {
		var schema string
		name := string(quote(e.key))
		optional := false
		if e.isMap() {
			schema = string(e.json())
		} else {
			var kind string
			kind, optional = strings.CutSuffix(e.text(), "?")
			kind = e.part(cty.StringVal(kind)).oneOf("string", "number", "integer", "boolean", "array", "object")
			schema = fmt.Sprintf(`{"type":%q}`, kind)
		}
		properties = append(properties, name+":"+schema)
		if !optional {
			required = append(required, name)
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if len(required) > 0 {
		schema += `,"required":[` + strings.Join(required, ",") + "]"
	}
	return json.RawMessage(schema + "}")
}
