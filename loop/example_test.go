package loop_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/sweep/sweep/loop"
)

// exported is a definition in the form that "sweep export --definition" writes.
const exported = `{
  "model": {"provider": "simulated", "id": "demo", "simulation": {"accuracy": 1, "rules": [{
    "match": "return a (\\w+)",
    "calls": [{"name": "policy", "tool": "returns", "arguments": {"item": "{{1}}"}}],
    "answer": "You have {{policy.days}} days."
  }]}},
  "system": "You answer questions about the shop.",
  "servers": [{
    "name": "shop",
    "data": {"kettle": {"days": 30}},
    "tools": [{"name": "returns", "description": "The returns policy for an item.", "expr": "data[args.item]"}]
  }]
}`

func Example() {
	var definition loop.Definition
	if err := json.Unmarshal([]byte(exported), &definition); err != nil {
		log.Fatal(err)
	}
	host := loop.NewHost(loop.HostOptions{})
	defer host.Close()

	ctx := context.Background()
	agent, err := host.Prepare(ctx, definition, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	instance := loop.Instance{Goal: loop.Goal{Turns: []string{"How long do I have to return a kettle?"}}}
	if err := agent.Run(ctx, &instance, loop.RunOptions{}); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(instance.Stop, instance.Answer)
	// Output: answered You have 30 days.
}
