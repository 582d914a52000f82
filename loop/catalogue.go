package loop

import (
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/toolbox"
)

// A route leads from the name that a model uses to a server's tool.
type route struct {
	server        int
	tool          string
	price         float64
	allowed       bool
	needsApproval bool
}

func (d *Definition) policy() toolbox.Policy {
	return toolbox.Policy{Allow: d.AllowTools, Deny: d.DenyTools, Approve: d.ApproveTools}
}

func nameTools(tools []Tool) {
	refs := make([]toolbox.Ref, len(tools))
	for i, tool := range tools {
		refs[i] = toolbox.Ref{Server: tool.Server, Tool: tool.Name}
	}
	for i, shown := range toolbox.ShownNames(refs) {
		tools[i].Shown = shown
	}
}

// chooseTools applies the policy. Names are given first, so that denying one tool renames no other.
func (a *Agent) chooseTools() error {
	d, policy := &a.definition, a.definition.policy()
	var all []Tool
	for _, c := range a.servers {
		all = append(all, c.info.Tools...)
	}
	nameTools(all)
	a.routes = make(map[string]route, len(all))
	for _, tool := range all {
		way := route{
			server:        d.serverIndex(tool.Server),
			tool:          tool.Name,
			price:         d.toolPrice(tool.Server, tool.Name),
			allowed:       policy.Allows(tool.Server, tool.Name),
			needsApproval: policy.NeedsApproval(tool.Server, tool.Name),
		}
		a.routes[tool.Shown] = way
		if description, ok := d.ToolDescriptions[tool.Server+"/"+tool.Name]; ok {
			tool.Description = description
		}
		if way.allowed {
			a.tools = append(a.tools, tool)
		}
	}
	return a.checkToolNames()
}

func (d *Definition) serverIndex(name string) int {
	return slices.IndexFunc(d.Servers, func(s Server) bool { return s.Name == name })
}

// checkToolNames finds misspelt names, which would otherwise change nothing and go unseen.
// Names on servers that are not attached are let be, since the server set may be an axis.
func (a *Agent) checkToolNames() error {
	d := &a.definition
	var p problems
	check := func(field, entry string) {
		server, tool, _ := strings.Cut(entry, "/")
		at := d.serverIndex(server)
		if at < 0 {
			return
		}
		var names []string
		for _, offered := range a.servers[at].info.Tools {
			names = append(names, offered.Name)
		}
		if !slices.Contains(names, tool) {
			p.add(field, "server %q has no tool %q%s", server, tool, suggest(tool, names))
		}
	}
	for _, list := range d.policyLists() {
		for _, entry := range list.globs {
			if !strings.ContainsAny(entry, `*?[{\`) {
				check(list.field, entry)
			}
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(d.ToolDescriptions)) {
		check("tool_descriptions", entry)
	}
	for _, s := range d.Servers {
		for _, tool := range slices.Sorted(maps.Keys(s.ToolPrices)) {
			check("tool_prices", s.Name+"/"+tool)
		}
	}
	return p.err()
}

// UnmatchedGlobs returns the globs of the tool policy that match no tool of the agent's servers.
func (a *Agent) UnmatchedGlobs() []string {
	var unmatched []string
	for _, list := range a.definition.policyLists() {
		for _, glob := range list.globs {
			only, matched := toolbox.Policy{Allow: []string{glob}}, false
			for _, way := range a.routes {
				matched = matched || only.Allows(a.definition.Servers[way.server].Name, way.tool)
			}
			if !matched {
				unmatched = append(unmatched, glob)
			}
		}
	}
	return unmatched
}

type policyList struct {
	field string
	globs []string
}

func (d *Definition) policyLists() []policyList {
	return []policyList{{"allow_tools", d.AllowTools}, {"deny_tools", d.DenyTools}, {"approve_tools", d.ApproveTools}}
}
