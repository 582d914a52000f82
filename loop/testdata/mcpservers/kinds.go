package mcpservers

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Form is the schema that asking servers want filled in.
const Form = `{"type":"object","properties":{"name":{"type":"string"},"colour":{"type":"string","default":"green"}},"required":["name"]}`

const (
	formParams  = `{"mode":"form","message":"Who is asking?","requestedSchema":` + Form + `}`
	formRequest = `{"method":"elicitation/create","params":` + formParams + `}`
)

var echoTool = Tool{Name: "echo", Description: "Returns its text.", Schema: stringsSchema("text"),
	Run: func(c *Call) string { return Text(c.Arg("text")) }}

// New returns a server of a kind. Each kind but "named" and "paged" also has the tool echo(text).
//
//	echo              nothing more
//	named             a tool for each of args, which returns its own name
//	paged             tool1 to tool5, likewise, two a page
//	counter           bump() counts up from 1
//	shapes            reply(result) returns the JSON given as its whole result; big(bytes) returns that many; fail(text) is a tool error
//	hang              hang() never replies; cancelled() counts the hangs that the client cancelled
//	files-in-workdir  read(path), write(path, text), cwd()
//	secret-echo       env(name) returns a variable, or "unset", and writes it to stderr; environ() returns all
//	asking            ask(after) wants [Form] filled in, and returns the answer as JSON; after is a delay such as "1s"
//	crash             crash() exits with status 3; pid()
//
// [Command] has more kinds, which need a process of their own.
func New(kind string, args ...string) *Server {
	switch kind {
	case "named":
		return &Server{Tools: namedTools(args...)}
	case "paged":
		return &Server{Tools: namedTools("tool1", "tool2", "tool3", "tool4", "tool5"), PageSize: 2}
	}
	tools, known := map[string]func() []Tool{
		"echo": func() []Tool { return nil }, "counter": counterTools, "shapes": shapeTools, "hang": hangTools,
		"files-in-workdir": fileTools, "secret-echo": environmentTools, "asking": askingTools, "crash": crashTools,
	}[kind]
	if !known {
		panic("mcpservers: unknown kind " + kind)
	}
	return &Server{Tools: append(tools(), echoTool)}
}

func stringsSchema(names ...string) string {
	for i, name := range names {
		names[i] = quote(name) + `:{"type":"string"}`
	}
	return `{"type":"object","properties":{` + strings.Join(names, ",") + `}}`
}

func namedTools(names ...string) []Tool {
	var tools []Tool
	for _, name := range names {
		tools = append(tools, Tool{Name: name, Description: "Returns its name.", Run: func(*Call) string { return Text(name) }})
	}
	return tools
}

func counterTools() []Tool {
	var count atomic.Int64
	return []Tool{{Name: "bump", Description: "Counts up.", Run: func(*Call) string { return Text(fmt.Sprint(count.Add(1))) }}}
}

func shapeTools() []Tool {
	return []Tool{
		{Name: "reply", Run: func(c *Call) string { return c.Arg("result") }},
		{Name: "fail", Run: func(c *Call) string { return Failure(c.Arg("text")) }},
		{Name: "big", Run: func(c *Call) string {
			size, _ := strconv.Atoi(c.Arg("bytes"))
			return `{"content":[{"type":"text","text":"` + strings.Repeat("é", size/2) + `"}]}`
		}},
	}
}

func hangTools() []Tool {
	var cancelled atomic.Int64
	return []Tool{
		{Name: "hang", Run: func(c *Call) string {
			<-c.Context.Done()
			cancelled.Add(1)
			return Text("too late")
		}},
		{Name: "cancelled", Run: func(*Call) string { return Text(fmt.Sprint(cancelled.Load())) }},
	}
}

func fileTools() []Tool {
	outcome := func(text string, err error) string {
		if err != nil {
			return Failure(err.Error())
		}
		return Text(text)
	}
	return []Tool{
		{Name: "read", Schema: stringsSchema("path"), Run: func(c *Call) string {
			content, err := os.ReadFile(c.Arg("path"))
			return outcome(string(content), err)
		}},
		{Name: "write", Schema: stringsSchema("path", "text"), Run: func(c *Call) string {
			return outcome("written", os.WriteFile(c.Arg("path"), []byte(c.Arg("text")), 0o600))
		}},
		{Name: "cwd", Run: func(*Call) string { return outcome(os.Getwd()) }},
	}
}

func environmentTools() []Tool {
	return []Tool{
		{Name: "env", Schema: stringsSchema("name"), Run: func(c *Call) string {
			value := cmp.Or(os.Getenv(c.Arg("name")), "unset")
			fmt.Fprintln(os.Stderr, "asked for", value)
			return Text(value)
		}},
		{Name: "environ", Run: func(*Call) string { return Text(strings.Join(os.Environ(), "\n")) }},
	}
}

func askingTools() []Tool {
	const state = `"opaque \u00e9 state"`
	return []Tool{{Name: "ask", Description: "Asks who is asking.", Run: func(c *Call) string {
		delay, _ := time.ParseDuration(c.Arg("after"))
		time.Sleep(delay)
		switch {
		case c.Params.Meta.Version != Modern:
			return Text(string(c.Ask("elicitation/create", formParams)))
		case c.Params.InputResponses == nil:
			return `{"resultType":"input_required","inputRequests":{"who":` + formRequest + `},"requestState":` + state + `}`
		case string(c.Params.RequestState) != state:
			return Failure("the request state came back changed")
		}
		return Text(string(c.Params.InputResponses["who"]))
	}}}
}

var pidTool = Tool{Name: "pid", Run: func(*Call) string { return Text(strconv.Itoa(os.Getpid())) }}

func crashTools() []Tool {
	return []Tool{pidTool, {Name: "crash", Run: func(*Call) string {
		fmt.Fprintln(os.Stderr, "fatal: crashing as asked")
		os.Exit(3)
		return ""
	}}}
}
