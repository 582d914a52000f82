// Package archive reads results back: a stored run at given prices, or a file of trials.
package archive

import (
	"encoding/json"
	"fmt"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// LoadManifest reads a run's manifest.
func LoadManifest(st *store.Store, run store.Run) (*trial.Manifest, error) {
	data, err := st.Document(run.Number, store.Manifest)
	if err != nil {
		return nil, err
	}
	var m trial.Manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("the manifest of run %s cannot be read: %w", run.ID, err)
	}
	return &m, nil
}
