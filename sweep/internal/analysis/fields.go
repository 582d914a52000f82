package analysis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
	"github.com/sweep/sweep/sweep/result"
)

// maxFieldLength is the most characters of a field's value that a comparison shows.
const maxFieldLength = 4000

// fieldChanges lists the fields in which two definitions differ. Without both definitions, it lists the axes that do.
func (t *study) fieldChanges(m match) ([]result.FieldChange, error) {
	a := fields(t.set.AxesOf(m.against.Series))
	b := fields(t.set.AxesOf(m.variant.Series))
	if m.against.Definition != nil && m.variant.Definition != nil {
		a, b = fields{}, fields{}
		if err := a.addDefinition(*m.against.Definition, *m.variant.Definition); err != nil {
			return nil, fmt.Errorf("variant %q: %w", m.against.Name, err)
		}
		if err := b.addDefinition(*m.variant.Definition, *m.against.Definition); err != nil {
			return nil, fmt.Errorf("variant %q: %w", m.variant.Name, err)
		}
	} else if len(a) != len(b) {
		return []result.FieldChange{}, nil
	}
	both := maps.Clone(a)
	maps.Copy(both, b)
	changes := []result.FieldChange{}
	for _, name := range slices.Sorted(maps.Keys(both)) {
		before, hadBefore := a[name]
		after, hasAfter := b[name]
		if before == after && hadBefore == hasAfter {
			continue
		}
		before, after = aroundDifference(before, after)
		changes = append(changes, result.FieldChange{
			Field: name, A: showField(name, before, hadBefore), B: showField(name, after, hasAfter),
		})
	}
	return changes, nil
}

// fields are a definition's values as text, by dotted name.
type fields map[string]string

// addDefinition adds d's fields. A model or a server is opened up only if the other definition has one of the same name.
func (f fields) addDefinition(d, other loop.Definition) error {
	d = d.Normalize()
	if err := f.add("", d); err != nil {
		return err
	}
	for _, row := range agentfield.Agent {
		if _, set := f[row.Name]; !set && row.Default != "" && row.Type != agentfield.Text {
			f[row.Name] = row.Default
		}
	}
	if d.IsMetered() && d.MaxIterations == 0 {
		delete(f, "max_iterations") // it has no limit
	}
	if d.MaxOutputTokens == loop.Unlimited {
		f["max_output_tokens"] = "null"
	}
	f["model"], f["model.id"] = d.Model.Name, d.Model.ID
	if d.Model.Name == other.Model.Name {
		if err := f.add("model.", d.Model); err != nil {
			return err
		}
	}
	if d.Command != nil {
		delete(f, "command")
		if err := f.add("command.", d.Command); err != nil {
			return err
		}
	}
	return f.addServers(d.Servers, other.Servers)
}

func (f fields) addServers(servers, others []loop.Server) error {
	var names []string
	for _, s := range servers {
		names = append(names, s.Name)
		if slices.ContainsFunc(others, func(o loop.Server) bool { return o.Name == s.Name }) {
			if err := f.add("server."+s.Name+".", s); err != nil {
				return err
			}
		}
	}
	f["servers"] = strings.Join(names, "+")
	if len(names) == 0 {
		f["servers"] = "none"
	}
	return nil
}

func (f fields) add(prefix string, value any) error {
	return Flatten(f, prefix, value, func(raw []byte) string { return string(raw) })
}

// Flatten adds each member of a struct's JSON to fields: text as it is, and anything else as spell writes it.
func Flatten(fields map[string]string, prefix string, value any, spell func([]byte) string) error {
	var encoded bytes.Buffer
	if err := format.JSONEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(encoded.Bytes(), &members); err != nil {
		return err
	}
	for name, raw := range members {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = spell(raw)
		}
		fields[prefix+name] = text
	}
	return nil
}

// aroundDifference drops most of a long shared beginning, so that the difference survives the cut to length.
func aroundDifference(a, b string) (string, string) {
	x, y := []rune(a), []rune(b)
	shared := 0
	for shared < min(len(x), len(y)) && x[shared] == y[shared] {
		shared++
	}
	if from := shared - maxFieldLength/10; from > 0 && max(len(x), len(y)) > maxFieldLength {
		return "…" + string(x[from:]), "…" + string(y[from:])
	}
	return a, b
}

// showField hides the fields in which people paste keys.
func showField(name, value string, set bool) string {
	if !set {
		return "unset"
	}
	if agentfield.IsPrivate(name) {
		return "(not shown)"
	}
	return format.Clip(value, maxFieldLength)
}
