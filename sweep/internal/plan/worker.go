package plan

import (
	"context"

	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// ResolveVariants is [Resolve] for a worker, which has variants but no experiment. Each principal
// is a question's credentials. The agents are by variant and principal.
func ResolveVariants(
	ctx context.Context, tree Tree, variants []matrix.Variant, principals []map[string]string,
) ([]trial.Variant, [][]Prepared, error) {
	sources := make([]source, len(variants))
	for v, variant := range variants {
		sources[v] = source{Variant: variant, tree: tree}
	}
	agents, err := prepare(ctx, sources, principals)
	if err != nil {
		return nil, nil, err
	}
	files := newFileHasher(tree)
	identified := make([]trial.Variant, len(sources))
	for v, s := range sources {
		if identified[v], err = identifyVariant(s, agents[v], files); err != nil {
			return nil, nil, err
		}
	}
	return identified, agents, nil
}

// CheckKeys are the identities that checks which read no row have with a tree's files.
func CheckKeys(tree Tree, checks []check.Check) []trial.Key {
	files := newFileHasher(tree)
	keys := make([]trial.Key, len(checks))
	for i, c := range checks {
		ownFiles, _ := files.ofCheck(c) // files that cannot be read give another key
		keys[i] = checkKey(c, nil, ownFiles)
	}
	return keys
}
