package trialfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestInspectsOtherReducersAreNoted(t *testing.T) {
	const log = `{"version": 2, "status": "success", "eval": {"task": "t", "model": "m", "config": {"epochs_reducer": %s}},
		"results": {"scores": [{"scorer": "s", "name": "s", "reducer": %s}]}, "samples": [
		{"id": 1, "epoch": 1, "scores": {"s": {"value": "C"}}}, {"id": 1, "epoch": 2, "scores": {"s": {"value": "I"}}}]}`
	for _, c := range []struct {
		configured, scored string
		notes              []string
	}{
		{`null`, `null`, nil},
		{`["mean"]`, `"mean"`, nil},
		{`["max"]`, `"max"`, []string{"the epochs of t by max;"}},
		{`["mean", "pass_at_2"]`, `"mean"`, []string{"by pass_at_2;"}},
		{`null`, `"median"`, []string{"by median;"}},
	} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprintf(w, log, c.configured, c.scored)
		w.Close()
		path := filepath.Join(t.TempDir(), "log.json.gz")
		if err := os.WriteFile(path, packed.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		readPeer(t, path, []string{"m|1|1 pass NaN", "m|1|2 fail NaN"}, c.notes...)
	}
}
