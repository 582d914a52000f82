package toolbox

import (
	"encoding/json"
	"strings"
	"testing"
)

const fixtureData = `{"orders":{"b":{"total":2.5},"a":{"total":10},"c":{"total":1}},"sizes":["S","M"]}`

func fixtureServer(schema, expr string) Config {
	return Config{Name: "shop", Data: json.RawMessage(fixtureData), Fixture: []FixtureTool{
		{Name: "tool", InputSchema: json.RawMessage(schema), Expr: expr},
	}}
}

func TestFixtureResults(t *testing.T) {
	const lookUp = `data.orders[args.id] ?? fail("no order " + args.id)`
	for _, test := range []struct{ expr, arguments, want string }{
		{`"Hello, " + args.name`, `{"name":"<b>{{x}}"}`, "Hello, <b>{{x}}"},
		{lookUp, `{"id":"b"}`, `{"total":2.5}`},
		{`data.sizes[args.n % 2]`, `{"n":3}`, "M"},
		{`args.n`, `{"n":9007199254740993}`, "9007199254740993"},
		{`[args.absent, "<", true]`, ``, `[null,"<",true]`},
		{`keys(data.orders)`, ``, `["a","b","c"]`},
		{`data.orders | values() | map(.total)`, ``, `[10,2.5,1]`},
		{`toPairs({y: 1, x: 2})`, ``, `[["x",2],["y",1]]`},
		{`args.n > 0 ? "fine" : fail("negative")`, `{"n":1}`, "fine"},
	} {
		wantText(t, use(t, connect(t, fixtureServer("", test.expr)), "tool", test.arguments), test.want)
	}
	for _, test := range []struct{ expr, arguments, want string }{
		{lookUp, `{"id":"z"}`, "no order z"},
		{`data.sizes[9]`, ``, "index out of range: 9 (array length is 2)"},
		{`len(1..args.n)`, `{"n":1000000000}`, "memory budget exceeded"},
		{`1 / args.n`, `{"n":0}`, "the result cannot be written as JSON: json: unsupported value: +Inf"},
	} {
		if got := use(t, connect(t, fixtureServer("", test.expr)), "tool", test.arguments); !got.IsError || got.Broke || got.Text != test.want {
			t.Errorf("%s: got %+v, want the tool error %q", test.expr, got, test.want)
		}
	}
}

func TestFixturesHoldArgumentsToTheirSchema(t *testing.T) {
	const schema = `{"type":"object", "required":["n"],"properties":{"n":{"type":"integer"}}}`
	conn := connect(t, fixtureServer(schema, `args.n + 1`))
	if got := string(conn.Tools()[0].InputSchema); got != schema {
		t.Errorf("the schema became %s", got)
	}
	wantText(t, use(t, conn, "tool", `{"n":1}`), "2")
	wantToolError(t, use(t, conn, "tool", `{}`), false, "missing property 'n'")
	wantToolError(t, use(t, conn, "tool", `{"n":"1"}`), false, "want integer")
	wantToolError(t, use(t, conn, "other", `{}`), false, "not found")
}

func TestBadFixturesAreRefused(t *testing.T) {
	for _, test := range []struct{ schema, expr, want string }{
		{"", `arg.id`, "unknown name arg"},
		{"", `1 +`, "unexpected token"},
		{"", `1 + "a"`, "mismatched types"},
		{"", `fail()`, "not enough arguments"},
		{"", `now()`, "unknown name now"},
		{"", ` `, "empty"},
		{`{"type":"text"}`, `1`, "input schema is not valid"},
		{`true`, `1`, "not an object"},
		{`{"$ref":"file:///absent.json"}`, `1`, "never fetched"},
	} {
		config := fixtureServer(test.schema, test.expr)
		if err := CheckFixture(config.Fixture[0], nil); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s with %s: got %v, want %q", test.expr, test.schema, err, test.want)
		}
		failToConnect(t, config, StageStart, `tool "tool"`)
	}
	failToConnect(t, Config{Fixture: []FixtureTool{{Name: "a", Expr: "1"}, {Name: "a", Expr: "2"}}}, StageStart, "two tools")
}

func BenchmarkFixtureCall(b *testing.B) {
	conn := connect(b, fixtureServer(`{"type":"object","properties":{"id":{"type":"string"}}}`, `data.orders[args.id]`))
	request := Request{Tool: "tool", Arguments: json.RawMessage(`{"id":"a"}`)}
	b.ReportAllocs()
	for b.Loop() {
		if result, err := conn.Call(b.Context(), request); err != nil || result.IsError {
			b.Fatal(result, err)
		}
	}
}
