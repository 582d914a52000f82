package html

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
	"github.com/sweep/sweep/sweep/result"
)

// definitions hold each text once, since variants share most of theirs.
type definitions struct {
	Texts []string `json:"texts"`
	// Fields has, for each variant, pairs of indexes into Texts: a field's name and its value.
	Fields [][][2]int `json:"fields"`
}

func newDefinitions(set *trial.Set, report *result.Experiment, room int) (definitions, error) {
	d := definitions{Texts: []string{}, Fields: make([][][2]int, len(report.Variants))}
	if set == nil {
		return d, nil
	}
	byName := map[string]*loop.Definition{}
	for _, v := range set.Variants {
		byName[v.Name] = v.Definition
	}
	// Texts are told apart whole, so two that differ never look equal for having been cut.
	indexes := map[[sha256.Size]byte]int{}
	intern := func(text string) int {
		sum := sha256.Sum256([]byte(text))
		if _, seen := indexes[sum]; !seen {
			indexes[sum] = len(d.Texts)
			d.Texts = append(d.Texts, cut(text, max(room/20, shortestCut)))
			room -= encodedSize(d.Texts[len(d.Texts)-1])
		}
		return indexes[sum]
	}
	for _, i := range byImportance(report) {
		definition := byName[report.Variants[i].Name]
		if definition == nil || room < 0 {
			continue
		}
		fields, err := fieldsOf(definition)
		if err != nil {
			return d, fmt.Errorf("reading the definition of %q: %w", report.Variants[i].Name, err)
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			d.Fields[i] = append(d.Fields[i], [2]int{intern(name), intern(fields[name])})
		}
		room -= encodedSize(d.Fields[i])
	}
	return d, nil
}

// fieldsOf spells out a definition, with a field for each part of its model and for each server.
func fieldsOf(definition *loop.Definition) (map[string]string, error) {
	d := withoutCredentials(*definition)
	fields := map[string]string{}
	var names []string
	for _, server := range d.Servers {
		names = append(names, server.Name)
		fields["servers"] = strings.Join(names, ", ")
		if err := analysis.Flatten(fields, "server."+server.Name+".", server, readable); err != nil {
			return nil, err
		}
		delete(fields, "server."+server.Name+".name")
	}
	if err := analysis.Flatten(fields, "model.", d.Model, readable); err != nil {
		return nil, err
	}
	d.Servers = nil
	err := analysis.Flatten(fields, "", d, readable)
	delete(fields, "model")
	return fields, err
}

// withoutCredentials hides what may be a secret that was written out in place of a reference: the page gets passed around.
func withoutCredentials(d loop.Definition) loop.Definition {
	return agentfield.Edited(d, func(f agentfield.Field, value reflect.Value) {
		if !f.Private {
			return
		}
		if values, ok := value.Interface().(map[string]string); ok {
			value.Set(reflect.ValueOf(hidden(values)))
		} else {
			value.SetZero()
		}
	})
}

func hidden(values map[string]string) map[string]string {
	values = maps.Clone(values)
	reference := strings.TrimSuffix(loop.Secret(""), "}")
	for name, value := range values {
		if loop.MayNameCredential(name) && !strings.Contains(value, reference) {
			values[name] = "(hidden)"
		}
	}
	return values
}
