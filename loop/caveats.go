package loop

import (
	"fmt"

	"github.com/sweep/sweep/loop/internal/provider/family"
)

// A Caveat is a setting that a model is known to refuse or to ignore.
type Caveat struct {
	Text string // a sentence, with the fix
	// Fatal is set if every request would be refused. Behind a BaseURL, that cannot be known.
	Fatal bool
}

// Caveats checks a definition against what is known of its model, for requests with or without tools.
// They are no part of [Definition.Validate], since what a model takes can change.
func (d *Definition) Caveats(withTools bool) []Caveat {
	if d.Command != nil && !d.IsMetered() || d.Model.Provider == providerSimulated {
		return nil
	}
	caveats := d.flexCaveats()
	for _, found := range family.Caveats(d.Model.Provider, d.settings(), withTools) {
		caveat := Caveat{Text: fmt.Sprintf("As of %s, %s %s.", family.Checked, d.Model.ID, found.Text)}
		if found.Refused && d.Model.BaseURL != "" {
			caveat.Text += " Every request will fail, unless the server at base_url drops or translates the setting."
		} else {
			caveat.Fatal = found.Refused
		}
		caveats = append(caveats, caveat)
	}
	return caveats
}
