package agentfield

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
)

func TestEveryFieldNeedsARowAndAPartInTheIdentity(t *testing.T) {
	for of, rows := range map[reflect.Type][]Field{
		reflect.TypeFor[loop.Definition](): Agent,
		reflect.TypeFor[loop.Model]():      Model,
		reflect.TypeFor[loop.Server]():     Server,
		reflect.TypeFor[loop.Command]():    Command,
	} {
		if err := bind(of, slices.Clone(rows)); err != nil {
			t.Errorf("%v: %v", of, err)
		}
		for i, row := range rows {
			unstated := slices.Clone(rows)
			unstated[i].Identity = 0
			if bind(of, slices.Delete(slices.Clone(rows), i, i+1)) == nil || bind(of, unstated) == nil {
				t.Errorf("%v may leave out %s, or its part in the identity", of, row.Name)
			}
		}
	}
}

// Packages loop and matrix cannot import the table, so they are held to it here.
func TestLoopAndMatrixAgreeWithTheTable(t *testing.T) {
	for _, f := range Agent {
		if f.ModelSetting != slices.Contains(matrix.Collapsible(), f.Name) {
			t.Errorf("%s: ModelSetting is %v, and matrix.Collapsible disagrees", f.Name, f.ModelSetting)
		}
		for _, text := range append([]string{f.Default}, f.Choices...) {
			if text == "" {
				continue
			}
			var d loop.Definition
			encoded := text
			if f.Of(&d).Kind() == reflect.String {
				encoded = strconv.Quote(text)
			}
			if err := json.Unmarshal([]byte(encoded), f.Of(&d).Addr().Interface()); err != nil {
				t.Fatalf("%s: %v", f.Name, err)
			}
			if cleared := f.Of(new(d.Normalize())).IsZero(); cleared != (text == f.Default) {
				t.Errorf("%s = %s: the default is %q, and Normalize disagrees", f.Name, text, f.Default)
			}
		}
	}
}

// A field that a row adds must not change the identity of the agents that leave it unset.
func TestUnsetFieldsAddNothingToTheJSON(t *testing.T) {
	const want = `{"model":{"provider":"","id":""},"servers":[{"name":""}],"command":{"args":null}}`
	got, err := json.Marshal(loop.Definition{Servers: []loop.Server{{}}, Command: &loop.Command{}})
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; give the new field omitempty", got, err)
	}
}
