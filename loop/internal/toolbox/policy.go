package toolbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Policy says which tools an agent may use, by globs over "server/tool".
// A * matches any text, so alone it matches every tool.
type Policy struct {
	Allow   []string // nil allows all; empty allows none
	Deny    []string // wins over Allow
	Approve []string
}

// Check reports globs that are malformed, or that lack the server and so would match nothing.
func (p Policy) Check() error {
	var problems []error
	for _, glob := range slices.Concat(p.Allow, p.Deny, p.Approve) {
		switch {
		case !doublestar.ValidatePattern(withoutSlashes(glob)):
			problems = append(problems, fmt.Errorf("the glob %q is malformed; close its brackets, or escape them with a backslash", glob))
		case !strings.Contains(glob, "/") && !strings.HasPrefix(glob, "*"):
			problems = append(problems, fmt.Errorf("the glob %q is not of the form server/tool; write %q for a tool or %q for a server", glob, "*/"+glob, glob+"/*"))
		}
	}
	return errors.Join(problems...)
}

// Allows reports whether the tool may be shown to the model and run.
func (p Policy) Allows(server, tool string) bool {
	return (p.Allow == nil || matchesAny(p.Allow, server, tool)) && !matchesAny(p.Deny, server, tool)
}

// NeedsApproval reports whether a call must be approved first.
func (p Policy) NeedsApproval(server, tool string) bool {
	return matchesAny(p.Approve, server, tool)
}

func matchesAny(globs []string, server, tool string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, err := doublestar.Match(withoutSlashes(glob), withoutSlashes(server+"/"+tool))
		return matched && err == nil
	})
}

// withoutSlashes lets * cross them: a tool named "repo/delete" must not slip past "git/*".
func withoutSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
