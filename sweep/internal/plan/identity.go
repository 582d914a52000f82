package plan

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
)

// identityVersion is hashed into every key. Changing it, or what is hashed,
// makes users pay for their trials again: golden tests pin the keys.
const identityVersion = "1"

// costNames are the measurements that change with a price.
var costNames = []string{"cost_usd", "token_cost_usd", "tool_cost_usd", "uncached_cost_usd"}

// keyOf hashes a value's JSON, where a field at its default adds nothing.
func keyOf[T any](kind string, value T) store.Key {
	hash := sha256.New()
	hash.Write([]byte("sweep " + identityVersion + " " + kind + "\n"))
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		panic("plan: loading let through a value that is not JSON: " + err.Error())
	}
	return store.Key(hash.Sum(nil))
}

// A shownTool is a tool as the model sees it, and where a call of it goes.
type shownTool struct {
	Shown       string          `json:"shown"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	Server      int             `json:"server"` // its place, since its name may change
	Name        string          `json:"name"`
}

func shownTools(d *loop.Definition, tools []loop.Tool) []shownTool {
	var shown []shownTool
	for _, tool := range tools {
		server := slices.IndexFunc(d.Servers, func(s loop.Server) bool { return s.Name == tool.Server })
		shown = append(shown, shownTool{tool.Shown, tool.Description, tool.InputSchema, server, tool.Name})
	}
	return shown
}

// agentKey is a variant's share of a trial's identity: all that can change what the model sees or does.
// surroundings stands for what lies outside the definition, such as watched files.
func agentKey(d *loop.Definition, tools []loop.Tool, surroundings string) store.Key {
	return keyOf("agent", struct {
		Definition   loop.Definition `json:"definition"`
		Tools        []shownTool     `json:"tools,omitempty"`
		Surroundings string          `json:"surroundings,omitempty"`
	}{essence(*d), shownTools(d, tools), surroundings})
}

// kinKey leaves out wording and sampling too, which move cost far less than the rest.
func kinKey(d *loop.Definition, tools []loop.Tool) store.Key {
	kin := essence(*d)
	kin.System, kin.Instructions, kin.QuestionTemplate = "", nil, ""
	kin.Temperature, kin.TopP, kin.Seed = nil, nil, nil
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Shown)
	}
	for i := range kin.Servers {
		kin.Servers[i].Version, kin.Servers[i].Tools = "", nil
	}
	return agentKey(&kin, nil, strings.Join(names, " "))
}

// essence strips a definition of labels, rate limits and prices, and of the
// policy, whose whole effect is on the tools shown.
func essence(d loop.Definition) loop.Definition {
	d = d.Normalize() // which also copies Servers
	pricesMatter := d.MaxCost > 0 || stopsOn(&d, costNames...)
	price := d.Model.Price
	d.Model = modelEssence(d.Model)
	if pricesMatter {
		d.Model.Price = price
	}
	d.AllowTools, d.DenyTools, d.ToolDescriptions = nil, nil, nil
	for i := range d.Servers {
		s := &d.Servers[i]
		s.Name, s.Watch = "", nil
		if !pricesMatter {
			s.ToolPrices = nil
		}
		s.URL, s.Env, s.Headers = anonymous(s.URL), anonymousValues(s.Env), anonymousValues(s.Headers)
		s.Command, s.Tools = slices.Clone(s.Command), slices.Clone(s.Tools)
		for j := range s.Tools {
			s.Tools[j].Description = "" // it counts if it is shown
		}
		for j, argument := range s.Command {
			s.Command[j] = anonymous(argument)
		}
	}
	if d.Command != nil {
		command := *d.Command
		command.Env, command.Watch = anonymousValues(command.Env), nil
		d.Command = &command
	}
	return d
}

func modelEssence(m loop.Model) loop.Model {
	m.Name, m.APIKey, m.Price = "", "", nil
	m.Concurrency, m.RequestsPerMinute, m.TokensPerMinute = 0, 0, 0
	m.BaseURL, m.Headers = strings.TrimSuffix(anonymous(m.BaseURL), "/"), anonymousValues(m.Headers)
	return m
}

// Secrets that stood in a file as text are named after their block, and block names are no part of an identity.
var literalSecret = regexp.MustCompile(`\$\{secret:` + regexp.QuoteMeta(spec.LiteralSecretPrefix) + `[^}]*\}`)

func anonymous(text string) string {
	return literalSecret.ReplaceAllLiteralString(text, loop.Secret(spec.LiteralSecretPrefix))
}

func anonymousValues(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = anonymous(value)
	}
	return values
}

func stopsOn(d *loop.Definition, names ...string) bool {
	return d.StopWhen != "" && check.Uses(spec.Check{Kind: "expr", Expr: d.StopWhen}, names...)
}

func pricesKey(d *loop.Definition) store.Key {
	prices := struct {
		Model *loop.Price          `json:"model"`
		Tools []map[string]float64 `json:"tools,omitempty"`
	}{Model: d.Model.Price}
	for _, server := range d.Servers {
		prices.Tools = append(prices.Tools, server.ToolPrices)
	}
	return keyOf("prices", prices)
}

// questionKey is a question's share of a trial's identity. copyNumber counts earlier
// questions with the same input, so that no trial stands as evidence twice.
func questionKey(goal loop.Goal, withRow bool, copyNumber int) store.Key {
	if !withRow {
		goal.Row = nil
	}
	return keyOf("question", struct {
		loop.Goal
		Copy int `json:"copy,omitempty"`
	}{goal, copyNumber})
}

// checkKey is a check's share of a grade's identity. script is the hash of a command check's own file.
func checkKey(c spec.Check, row map[string]string, script string) store.Key {
	identity := struct {
		spec.Check
		JudgeSystem string            `json:"judge_system,omitempty"`
		Row         map[string]string `json:"row,omitempty"`
		Script      string            `json:"script,omitempty"`
	}{Check: c, Script: script}
	identity.Name = ""
	if c.Judge != nil {
		judge := *c.Judge
		judge.Model, identity.JudgeSystem = new(modelEssence(*judge.Model)), check.JudgeDefinition(judge.Model).System
		if judge.Votes == 1 {
			judge.Votes = 0
		}
		identity.Judge = &judge
	}
	if check.Uses(c, "row") {
		identity.Row = row
	}
	return keyOf("check", identity)
}
