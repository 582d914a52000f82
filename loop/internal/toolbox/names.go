package toolbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// maxShownName is the shortest of the providers' limits.
const maxShownName = 64

// A Ref names a tool of a server.
type Ref struct{ Server, Tool string }

// ShownNames returns a name for each tool that every provider accepts. The
// names are distinct and do not depend on the order of tools. A tool keeps its
// own name where that is safe and unique, and its server's name appears only
// when another server has a tool of the same name.
func ShownNames(tools []Ref) []string {
	offers := map[string]int{}
	for _, ref := range tools {
		offers[ref.Tool]++
	}
	full := make([]string, len(tools))
	claims := map[string]int{}
	for i, ref := range tools {
		full[i] = ref.Tool
		if offers[ref.Tool] > 1 {
			full[i] = ref.Server + "__" + ref.Tool
		}
		claims[safeName(full[i])]++
	}

	names := make([]string, len(tools))
	taken := map[string]bool{}
	var rest []int
	for i, ref := range tools {
		name := safeName(full[i])
		if len(name) <= maxShownName && (name == ref.Tool || claims[name] == 1) {
			names[i], taken[name] = name, true
		} else {
			rest = append(rest, i)
		}
	}
	slices.SortFunc(rest, func(a, b int) int {
		return cmp.Or(cmp.Compare(full[a], full[b]), cmp.Compare(tools[a].Tool, tools[b].Tool))
	})
	for _, i := range rest {
		for attempt := 0; names[i] == "" || taken[names[i]]; attempt++ {
			names[i] = hashedName(full[i], attempt)
		}
		taken[names[i]] = true
	}
	return names
}

// safeName fits name to [A-Za-z_][A-Za-z0-9_-]*.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] == '-' || '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}

func hashedName(full string, attempt int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", attempt, full))
	suffix := fmt.Sprintf("_%x", sum[:3])
	name := safeName(full)
	return name[:min(len(name), maxShownName-len(suffix))] + suffix
}
