package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/sweep/sweep/loop/internal/simulated"
	"github.com/sweep/sweep/loop/internal/toolbox"
)

var (
	patterns memo[*regexp.Regexp]
	fixtures memo[struct{}]
)

// Validate reports every problem that can be found offline, as [Definition.Validate] does.
func (m Model) Validate() error {
	var p problems
	if m.Provider == "" {
		p.add("provider", "is required: one of %s", strings.Join(providerNames(), ", "))
	}
	p.oneOf("provider", m.Provider, providerNames()...)
	if m.ID == "" && m.Provider != providerSimulated {
		p.add("id", "is required: the provider's name for the model")
	}
	p.address("base_url", m.BaseURL)
	p.headers(m.Headers)
	m.validateAccess(&p)
	p.notNegative("concurrency", float64(m.Concurrency))
	p.notNegative("requests_per_minute", float64(m.RequestsPerMinute))
	p.notNegative("tokens_per_minute", float64(m.TokensPerMinute))
	if m.Price != nil {
		m.Price.validate(&p)
	}
	if m.Simulation != nil && m.Provider != providerSimulated {
		p.add("simulation", "needs provider = %q", providerSimulated)
	}
	_, err := m.Simulation.compile()
	return append(p, unjoin(err)...).err()
}

func (m Model) label() string { return "model " + cmp.Or(m.Name, m.ID, m.Provider) }

func (price *Price) validate(p *problems) {
	check := func(field string, r Rates) {
		for _, rate := range []float64{r.Input, r.Output, rateOr(r.CacheRead, 0), rateOr(r.CacheWrite, 0),
			rateOr(r.CacheWriteLong, 0)} {
			p.notNegative(field, rate)
		}
	}
	check("price", price.Rates)
	for _, kind := range extraKinds {
		p.notNegative("price", price.Extras[kind.name])
	}
	for _, id := range slices.Sorted(maps.Keys(price.OtherModels)) {
		new(price.OtherModels[id]).validate(p)
	}
	for _, name := range slices.Sorted(maps.Keys(price.ServiceTiers)) {
		if name == "" || name != tierName(name) {
			p.add("price_service_tiers", `%q is not a tier with rates of its own; write one such as "flex" or "priority"`, name)
		}
		new(price.ServiceTiers[name]).validate(p)
	}
	for i, tier := range price.Tiers {
		check("price_tiers", tier.Rates)
		p.notNegative("price_tiers", float64(tier.Above))
		if slices.ContainsFunc(price.Tiers[:i], func(t Tier) bool { return t.Above == tier.Above }) {
			p.add("price_tiers", "two tiers start above %d tokens; keep one", tier.Above)
		}
	}
}

// compile returns the behaviour that s declares. A nil s declares no rules.
func (s *Simulation) compile() (simulated.Behaviour, error) {
	if s == nil {
		return simulated.Behaviour{}, nil
	}
	var p problems
	pattern := func(field, source string) *regexp.Regexp {
		compiled, err := patterns.get(source, regexp.Compile)
		if err != nil {
			p.add(field, "%v", err)
		}
		return compiled
	}
	if !(s.Accuracy >= 0 && s.Accuracy <= 1) {
		p.add("accuracy", "must be from 0 to 1, not %v", s.Accuracy)
	}
	p.notNegative("reasoning_tokens", float64(s.ReasoningTokens))
	p.notNegative("latency", time.Duration(s.Latency).Seconds())
	b := simulated.Behaviour{
		Seed:            s.Seed,
		Accuracy:        s.Accuracy,
		ReasoningTokens: s.ReasoningTokens,
		Latency:         time.Duration(s.Latency),
		Fallback:        s.Fallback,
	}
	for _, effect := range s.Effects {
		if !(effect.Accuracy >= -1 && effect.Accuracy <= 1) {
			p.add("effect", "accuracy must be from -1 to 1, not %v", effect.Accuracy)
		}
		b.Effects = append(b.Effects, simulated.Effect{Match: pattern("effect", effect.Match),
			Accuracy: effect.Accuracy, ReasoningTokens: effect.ReasoningTokens})
	}
	for _, declared := range s.Rules {
		rule := simulated.Rule{Match: pattern("rule", declared.Match), Answer: declared.Answer}
		if declared.System != "" {
			rule.System = pattern("rule", declared.System)
		}
		for _, call := range declared.Calls {
			rule.Calls = append(rule.Calls, simulated.Call{Name: call.Name, Tool: pattern("rule", call.Tool),
				Arguments: call.Arguments})
		}
		if rule.Match != nil {
			p.within("rule", fmt.Sprintf("%q", declared.Match), rule.Check())
		}
		b.Rules = append(b.Rules, rule)
	}
	return b, p.err()
}

// Validate reports every problem that can be found offline, as [Definition.Validate] does.
func (s Server) Validate() error {
	var p problems
	if s.Name == "" || strings.Contains(s.Name, "/") {
		p.add("name", "a server needs a name without a slash, not %q", s.Name)
	}
	s.validateKind(&p)
	p.address("url", s.URL)
	p.headers(s.Headers)
	s.validateOAuth(&p)
	p.variables("env", s.Env)
	p.globs("watch", s.Watch)
	p.oneOf("isolation", s.Isolation, "shared", "trial")
	p.notNegative("timeout", time.Duration(s.Timeout).Seconds())
	if len(s.Setup) > 0 && s.Setup[0] == "" {
		p.add("setup", "names no program")
	}
	for _, tool := range slices.Sorted(maps.Keys(s.ToolPrices)) {
		if !isAmount(s.ToolPrices[tool]) {
			p.add("tool_prices", "the price of %s must be zero or more", tool)
		}
	}
	if s.Sandbox != nil {
		p.oneOf("sandbox", s.Sandbox.Engine, "auto", "bubblewrap", "docker", "podman")
	}
	if len(s.Data) > 0 && !json.Valid(s.Data) {
		p.add("data", "is not JSON")
	}
	p.state(s.State)
	state, _ := toolbox.DecodeState(s.State) // nil if there is none
	named := map[string]bool{}
	for _, tool := range s.fixture() {
		key := fmt.Sprintf("%q %q", tool, slices.Sorted(maps.Keys(state)))
		_, err := fixtures.get(key, func(string) (struct{}, error) {
			return struct{}{}, toolbox.CheckFixture(tool, state)
		})
		for _, problem := range unjoin(err) {
			p.add("tool", "%v", problem)
		}
		if named[tool.Name] {
			p.add("tool", "two tools are named %q; rename one", tool.Name)
		}
		named[tool.Name] = true
	}
	return p.err()
}

func (s *Server) validateKind(p *problems) {
	if s.Builtin != "" {
		s.validateBuiltin(p)
		return
	}
	program, remote, fixture := len(s.Command) > 0, s.URL != "", len(s.Tools) > 0
	switch {
	case !program && !remote && !fixture:
		p.add("command", "a server needs a command, a url or tool blocks")
	case program && remote, program && fixture, remote && fixture:
		p.add("command", "a server takes only one of command, url and tool blocks")
	case program && s.Command[0] == "":
		p.add("command", "names no program")
	}
	if len(s.Headers) > 0 && !remote {
		p.add("headers", "are sent only to a url; a command takes env")
	}
	if len(s.Env) > 0 && !program && len(s.Setup) == 0 {
		p.add("env", "reaches only a command; a url takes headers")
	}
	if s.Workdir != "" && !program {
		p.add("workdir", "applies only to a command")
	}
	if s.Sandbox != nil && !program {
		p.add("sandbox", "applies only to a command")
	}
	if len(s.Data) > 0 && !fixture {
		p.add("data", "is read only by tool blocks")
	}
	if s.keepsState() && !fixture {
		p.add("state", "is kept only for tool blocks")
	}
}

// address checks a URL, unless a secret hides part of it. The text is not echoed: it may hold a password.
func (p *problems) address(field, address string) {
	if address == "" || strings.Contains(address, secretPrefix) {
		return
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		p.add(field, "is not a web address; write it like \"http://127.0.0.1:8080/path\"")
	}
}

func (p *problems) headers(headers map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			p.add("headers", "%q is not a header's name", name)
		} else if !httpguts.ValidHeaderFieldValue(headers[name]) {
			p.add("headers", "the value of %s holds a line break or a control character; remove it", name)
		}
	}
}

func (p *problems) variables(field string, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			p.add(field, "%q is not a variable's name", name)
		}
	}
}

func (p *problems) globs(field string, globs []string) {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) {
			p.add(field, "%q is not a valid glob; check its brackets", glob)
		}
	}
}
