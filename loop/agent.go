package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/window"
)

// An Agent is a definition made ready to run on a [Host], for one principal.
// It is safe for concurrent use.
type Agent struct {
	host        *Host
	definition  Definition
	credentials map[string]string
	secretNames []string // those that credentials can replace

	servers []*connection // in the order of the definition
	tools   []Tool
	routes  map[string]route // by shown name, denied tools included

	goalTools []GoalTool // like attached, only in the agent that forGoal makes
	attached  []provider.Attachment

	model      requestKind
	modelID    string
	summariser requestKind        // if the context is compacted
	probe      func() requestKind // a request that costs next to nothing
	endpoint   *provider.Endpoint
	unready    error
	models     map[string]*meteredModel // a metered agent's, by key
	// upgrade is a tier above the standard one that has served the agent unasked, as an account's settings can cause.
	upgrade *atomic.Pointer[Price]

	stopWhen *Condition
	contract *jsonschema.Schema
}

// Prepare connects to a definition's servers and fixes the tools that its model
// is shown. credentials are those of the goals to be run: see [Goal].
// It needs no API key; [Agent.Ready] says whether there is one.
func (h *Host) Prepare(ctx context.Context, d Definition, credentials map[string]string) (*Agent, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	d = d.Normalize()
	a := &Agent{host: h, definition: d, credentials: maps.Clone(credentials), modelID: d.Model.Provider + " " + d.Model.ID}
	a.upgrade = new(atomic.Pointer[Price])
	// Validate has compiled these.
	if d.StopWhen != "" {
		a.stopWhen, _ = CompileCondition(d.StopWhen)
	}
	if len(d.OutputSchema) > 0 {
		a.contract, _ = compileSchema(d.OutputSchema)
	}
	if d.Command != nil {
		a.secretNames = secretNames(append([]string{d.Command.URL}, d.Command.Args...), d.Command.Env, d.Command.Headers)
		_, _, a.unready = a.resolveCommand()
		if err := a.prepareMetered(); err != nil {
			return nil, err
		}
		if err := a.prepareOffer(ctx); err != nil {
			return nil, err
		}
		return a, nil
	}
	if d.Model.Provider != providerSimulated {
		a.endpoint, a.unready = h.endpoint(d.Model)
	}
	if err := a.connect(ctx); err != nil {
		return nil, err
	}
	if err := a.chooseTools(); err != nil {
		return nil, h.secrets.Error(err)
	}
	if err := a.encode(); err != nil {
		return nil, h.secrets.Error(err)
	}
	return a, nil
}

func (a *Agent) connect(ctx context.Context) error {
	servers := a.definition.Servers
	a.servers = make([]*connection, len(servers))
	errs := make([]error, len(servers))
	var group sync.WaitGroup
	for i, s := range servers {
		a.secretNames = append(a.secretNames, s.secretNames()...)
		group.Go(func() { a.servers[i], errs[i] = a.host.share(ctx, s, a.credentials) })
	}
	group.Wait()
	return cmp.Or(ctx.Err(), errors.Join(errs...))
}

// resolvedSettings have the model's address, if its secrets are set.
func (a *Agent) resolvedSettings(d *Definition) provider.Settings {
	settings := d.settings()
	if secrets := a.host.resolver(nil); d.Model.codecAddress() != "" {
		if address := secrets.text(d.Model.BaseURL); secrets.err == nil {
			settings.BaseURL = address
		}
	}
	return settings
}

// encode builds the parts of a request that never change.
func (a *Agent) encode() error {
	d := a.definition
	if d.ServerInstructions {
		d.Instructions = append(slices.Clip(d.Instructions), a.ServerInstructions())
	}
	settings := a.resolvedSettings(&d)
	for _, tool := range a.tools {
		settings.Tools = append(settings.Tools, provider.Tool{Name: tool.Shown, Description: tool.Description, Schema: tool.InputSchema})
	}
	var err error
	if a.model, err = newRequestKind(d.Model, settings); err != nil {
		return err
	}
	for i, sent := range a.model.codec.Tools() {
		a.tools[i].Description, a.tools[i].InputSchema, a.tools[i].Changes = sent.Description, sent.Schema, sent.Changes
	}
	a.probe = sync.OnceValue(func() requestKind { return a.newProbe(settings.BaseURL) })
	if d.Context != "compact" {
		return nil
	}
	settings.System, settings.Tools, settings.PromptCache = window.SummarySystem, nil, ""
	settings.ExtraBody = withoutToolFields(settings.ExtraBody)
	if a.summariser, err = newRequestKind(d.Model, settings); err == nil && a.model.simulated != nil {
		a.summariser.simulated = a.model.simulated.Summariser()
	}
	return err
}

// Tools returns the tools as the model is shown them.
func (a *Agent) Tools() []Tool { return slices.Clone(a.tools) }

// ServerInstructions returns those of the agent's servers, which the model is sent if the definition says so.
func (a *Agent) ServerInstructions() string {
	var parts []string
	for _, server := range a.servers {
		if text := server.info.Instructions; text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n\n")
}

// Ready is [Agent.ReadyContext] with no way to give up.
func (a *Agent) Ready() error { return a.ReadyContext(context.Background()) }

// ReadyContext reports whether the secrets that reach the model are set.
// It gets the first credentials of a model that has short-lived ones.
func (a *Agent) ReadyContext(ctx context.Context) error {
	if a.unready != nil {
		return a.unready
	}
	for _, key := range slices.Sorted(maps.Keys(a.models)) {
		if err := a.models[key].agent.ReadyContext(ctx); err != nil {
			return err
		}
	}
	if a.endpoint == nil {
		return nil
	}
	return a.host.authenticate(ctx, &a.definition.Model, a.endpoint)
}

// checkPrincipal refuses a goal that the servers would take for someone else's.
func (a *Agent) checkPrincipal(g *Goal) error {
	for _, name := range a.secretNames {
		if want := g.Credentials[name]; want != "" && want != cmp.Or(a.credentials[name], name) {
			return fmt.Errorf("the goal replaces %s with %s; pass its credentials to Prepare", name, want)
		}
	}
	return nil
}

// systemPrompt joins the system context with what the model must know of the contract.
func (d *Definition) systemPrompt() string {
	parts := slices.Concat([]string{d.System}, systemTexts(d.History), d.Instructions)
	if len(d.OutputSchema) > 0 {
		parts = append(parts, "Give your final answer as JSON, and nothing else, that fits this JSON Schema:\n"+compactJSON(d.OutputSchema))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
