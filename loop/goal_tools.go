package loop

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/toolbox"
)

// GoalServer is the server that a goal's own tools belong to, in checks and transcripts.
const GoalServer = "question"

const maxGoalTools = 512

// A GoalTool is offered for one goal, beside the tools of the agent's servers. A call of it runs nothing.
type GoalTool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is a JSON Schema. Its types may have their names in Python or Java, such as "dict" or "float".
	Parameters json.RawMessage `json:"parameters,omitempty"`
	Result     string          `json:"result,omitempty"` // of every call; by default "ok"
}

func (t *GoalTool) result() string { return cmp.Or(t.Result, "ok") }

func (d *Definition) checkGoalTools(tools []GoalTool, p *problems) {
	if len(tools) == 0 {
		return
	}
	if len(tools) > maxGoalTools {
		p.add("tools", "there are more than the limit of %d tools", maxGoalTools)
	}
	if d.serverIndex(GoalServer) >= 0 {
		p.add("tools", "a question's tools go by the server name %q; rename the server that has it", GoalServer)
	}
	named := map[string]bool{}
	for i, tool := range tools {
		switch {
		case strings.TrimSpace(tool.Name) == "":
			p.add("tools", "tool %d has no name; give it one", i+1)
		case named[tool.Name]:
			p.add("tools", "two tools are named %q; rename one", tool.Name)
		case len(tool.Parameters) > maxSchemaBytes:
			p.add("tools", "the parameters of %q are over the limit of 1 MiB", tool.Name)
		default:
			if _, err := wire.FromPublished(tool.Parameters); err != nil {
				p.add("tools", "the parameters of %q %v", tool.Name, err)
			}
		}
		named[tool.Name] = true
	}
}

// goalCatalogue lists the goal's tools as a server would.
func (a *Agent) goalCatalogue() []Tool {
	var tools []Tool
	for _, tool := range a.goalTools {
		schema, _ := wire.FromPublished(tool.Parameters) // CheckGoal has read it
		tools = append(tools, Tool{
			Server: GoalServer, Name: tool.Name, Description: tool.Description, InputSchema: schema,
		})
	}
	return tools
}

func (w route) isGoals() bool { return w.server < 0 }

func (a *Agent) serverOf(way route) string {
	if way.isGoals() {
		return GoalServer
	}
	return a.definition.Servers[way.server].Name
}

// answerFromGoal concludes a call of one of the goal's own tools.
func (c *toolCall) answerFromGoal() error {
	var result string
	for _, tool := range c.goalTools {
		if tool.Name == c.route.tool {
			result = tool.result()
		}
	}
	c.mu.Lock()
	c.open.Attempts = 1
	c.mu.Unlock()
	return c.conclude(toolbox.Result{Text: result})
}

// toolsInInput counts the tools that an outside agent can have without asking for them over MCP.
func (a *Agent) toolsInInput() int {
	if a.definition.Command.speaksText() {
		return 0
	}
	return len(a.goalTools)
}
