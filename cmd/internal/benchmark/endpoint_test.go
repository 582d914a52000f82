package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheTallyCatchesAHarnessThatCutsCorners(t *testing.T) {
	const (
		plain    = `{"messages":[]}`
		offering = `{"tools":[{"name":"stock_lookup"}]}`
		answered = `{"tools":[{"name":"stock_lookup"}],"messages":["` + toolMark + `"]}`
	)
	for name, c := range map[string]struct {
		workload
		bodies []string
		sound  bool
	}{
		"one turn each":        {oneTurn, []string{plain, plain}, true},
		"a call each":          {toolCall, []string{offering, answered, offering, answered}, true},
		"a cached trial":       {oneTurn, []string{plain}, false},
		"a retry":              {oneTurn, []string{plain, plain, plain}, false},
		"a stream":             {oneTurn, []string{plain, `{"stream":true}`}, false},
		"no second round trip": {toolCall, []string{offering, offering}, false},
		"no tool's result":     {toolCall, []string{offering, plain, offering, plain}, false},
		"results cut short":    {workload{tool: true, padding: 1000}, []string{offering, answered, offering, answered}, false},
	} {
		for path := range formats {
			e := &endpoint{}
			for _, body := range c.bodies {
				w := httptest.NewRecorder()
				e.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
				calls := strings.Contains(w.Body.String(), `"name":"stock_lookup"`)
				if w.Code == http.StatusOK && (!json.Valid(w.Body.Bytes()) || calls != (body == offering)) {
					t.Errorf("%s: %s answers %s with %s", name, path, body, w.Body)
				}
			}
			if err := e.read().check(c.workload, 2); (err == nil) != c.sound {
				t.Errorf("%s at %s: got %v", name, path, err)
			}
		}
	}
}
