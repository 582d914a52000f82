package loop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/toolbox"
)

// A route leads from the name that a model uses to a server's tool.
type route struct {
	server        int // -1 for a tool of the goal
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
	var p problems
	for i, c := range a.servers {
		all = append(all, describe(d.Servers[i].Name, c.info.Tools, d.ToolDescriptions, &p)...)
	}
	all = append(all, a.goalCatalogue()...)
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
		if way.isGoals() { // it is part of the question, so every agent is asked alike
			way.allowed = true
			way.needsApproval = false
		}
		a.routes[tool.Shown] = way
		if way.allowed {
			a.tools = append(a.tools, tool)
		}
	}
	a.checkToolNames(&p)
	return p.err()
}

func (d *Definition) serverIndex(name string) int {
	return slices.IndexFunc(d.Servers, func(s Server) bool { return s.Name == name })
}

// checkToolNames finds misspelt names, which would otherwise change nothing and go unseen.
// Names on servers that are not attached are let be, since the server set may be an axis.
func (a *Agent) checkToolNames(p *problems) {
	d := &a.definition
	check := func(field, entry string) {
		server, tool, _ := strings.Cut(entry, "/")
		at := d.serverIndex(server)
		if at < 0 {
			return
		}
		if names := toolNames(a.servers[at].info.Tools); !slices.Contains(names, tool) {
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
	for _, s := range d.Servers {
		for _, tool := range slices.Sorted(maps.Keys(s.ToolPrices)) {
			check("tool_prices", s.Name+"/"+tool)
		}
	}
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

// warnOfChangedTools asks the servers that the instance has called. Their changes are not followed,
// since the tools shown are part of what is being measured.
func (r *run) warnOfChangedTools(ctx context.Context) {
	for i := range r.servers {
		name := r.definition.Servers[i].Name
		if !slices.ContainsFunc(r.in.Steps, func(s Step) bool { return s.Call != nil && s.Call.Server == name }) {
			continue
		}
		if r.connection(i).conn.ToolsChanged(ctx) {
			r.warn(fmt.Sprintf("server %q changed its list of tools (list_changed) during the run; "+
				"the model was shown only those that it listed at the start", name))
		}
	}
}
