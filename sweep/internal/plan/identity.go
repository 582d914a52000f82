package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
)

// identityVersion is hashed into every key. Changing it, or what is hashed,
// makes users pay for their trials again: golden tests pin the keys.
const identityVersion = "1"

// keyOf hashes a value's JSON, where a field at its default adds nothing.
func keyOf[T any](kind string, value T) trial.Key {
	hash := sha256.New()
	hash.Write([]byte("sweep " + identityVersion + " " + kind + "\n"))
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		panic("plan: loading let through a value that is not JSON: " + err.Error())
	}
	return trial.Key(hash.Sum(nil))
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
func agentKey(d *loop.Definition, tools []loop.Tool, surroundings string) trial.Key {
	return keyOf("agent", struct {
		Definition   loop.Definition `json:"definition"`
		Tools        []shownTool     `json:"tools,omitempty"`
		Surroundings string          `json:"surroundings,omitempty"`
	}{identityFields(*d), shownTools(d, tools), surroundings})
}

// costGroupKey leaves out wording and sampling too, which move cost far less than the rest.
func costGroupKey(d *loop.Definition, tools []loop.Tool) trial.Key {
	major := agentfield.Edited(identityFields(*d), func(f agentfield.Field, value reflect.Value) {
		if f.Identity == agentfield.Minor || f.Identity == agentfield.Prompt {
			value.SetZero()
		}
	})
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Shown)
	}
	names = append(names, d.Columns()...) // a cell may be of any length
	return agentKey(&major, nil, strings.Join(names, " "))
}

// identityFields is a definition with only what the table of fields counts in an identity.
func identityFields(d loop.Definition) loop.Definition {
	pricesCount := d.MaxCost > 0 || check.ExprInputs(d.StopWhen).Cost
	agentfield.EditModels(&d, func(m *loop.Model) {
		m.Price = price.ForIdentity(*m)
		m.BaseURL = strings.TrimSuffix(m.BaseURL, "/")
	})
	d = agentfield.Edited(d.Normalize(), keepIdentity(pricesCount))
	for i := range d.Servers {
		tools := slices.Clone(d.Servers[i].Tools)
		for j := range tools {
			tools[j].Description = "" // it counts if it is shown
		}
		d.Servers[i].Tools = tools
	}
	return d
}

func keepIdentity(pricesCount bool) func(agentfield.Field, reflect.Value) {
	return func(f agentfield.Field, value reflect.Value) {
		switch part := f.Identity; {
		case part == agentfield.Never, part == agentfield.ByEffect, part == agentfield.Price && !pricesCount:
			value.SetZero()
		case part == agentfield.Connection:
			dropSecretNames(value.Addr().Interface())
		}
	}
}

// Secrets that stood in a file as text are named after their block, and block names are no part of an identity.
var literalSecret = regexp.MustCompile(`\$\{secret:` + regexp.QuoteMeta(spec.LiteralSecretPrefix) + `[^}]*\}`)

// dropSecretNames takes a pointer to a field, and writes through nothing that the field held.
func dropSecretNames(field any) {
	unnamed := func(text string) string {
		return literalSecret.ReplaceAllLiteralString(text, loop.Secret(spec.LiteralSecretPrefix))
	}
	switch held := field.(type) {
	case *string:
		*held = unnamed(*held)
	case *[]string:
		*held = slices.Clone(*held)
		for i, text := range *held {
			(*held)[i] = unnamed(text)
		}
	case *map[string]string:
		*held = maps.Clone(*held)
		for name, text := range *held {
			(*held)[name] = unnamed(text)
		}
	case **loop.OAuth:
		if o := *held; o != nil { // who asks, and for what, counts; how they prove it does not
			*held = &loop.OAuth{ClientID: unnamed(o.ClientID), Scopes: slices.Sorted(slices.Values(o.Scopes)), Grant: o.Grant}
		}
	default:
		panic(fmt.Sprintf("plan: a connection's field cannot be a %T", field))
	}
}

func pricesKey(d *loop.Definition) trial.Key {
	prices := struct {
		Model  *loop.Price          `json:"model"`
		Tools  []map[string]float64 `json:"tools,omitempty"`
		Models []*loop.Price        `json:"models,omitempty"`
	}{Model: price.Undated(d.Model.Price)}
	for _, other := range trial.ByModel(d)[1:] {
		prices.Models = append(prices.Models, price.Undated(other.Model.Price))
	}
	if prices.Model != nil { // the key is in grades' identities, which are older than these rates
		prices.Model.Extras = nil
		prices.Model.OtherModels = nil
	}
	for _, server := range d.Servers {
		prices.Tools = append(prices.Tools, server.ToolPrices)
	}
	return keyOf("prices", prices)
}

// questionKey is a question's share of a trial's identity. copyNumber counts earlier
// questions with the same input, so that no trial stands as evidence twice.
func questionKey(goal loop.Goal, withRow bool, copyNumber int) trial.Key {
	goal.Cells = nil // each variant reads its own: see addCellKeys
	goal.Attachments = byContent(goal.Attachments)
	if !withRow {
		goal.Row = nil
	}
	return keyOf("question", struct {
		loop.Goal
		Copy int `json:"copy,omitempty"`
		// User hides the goal's, which has names and prices.
		User *userIdentity `json:"user,omitempty"`
	}{goal, copyNumber, identityOfUser(goal.User)})
}

// checkKey is a check's share of a grade's identity. script is the hash of a command check's own files.
func checkKey(c check.Check, row map[string]string, script string) trial.Key {
	identity := struct {
		check.Check
		JudgeSystem string            `json:"judge_system,omitempty"`
		Row         map[string]string `json:"row,omitempty"`
		Script      string            `json:"script,omitempty"`
	}{Check: c, Script: script}
	identity.Name = ""
	if c.Judge != nil {
		judge := *c.Judge
		definition := identityFields(check.JudgeDefinition(c))
		judge.Model = &definition.Model
		identity.JudgeSystem = definition.System
		if judge.Votes == 1 {
			judge.Votes = 0
		}
		identity.Judge = &judge
	}
	if c.Inputs().Row {
		identity.Row = row
	}
	return keyOf("check", identity)
}
