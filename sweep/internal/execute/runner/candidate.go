package runner

import (
	"context"
	"sync"

	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Candidate is a variant that a search made after the runner was set up.
type Candidate struct {
	Name string `json:"name"`
	// Root is the variant of the manifest that it rewrites, and Texts are the changes, by field.
	Root  int               `json:"root"`
	Texts map[string]string `json:"texts"`
}

// runCandidate hands a job to a runner whose only variant is the job's candidate.
func (l *Local) runCandidate(ctx context.Context, job Job, supervisor Supervisor) error {
	candidate := job.Candidate
	credentials := job.Instance.Goal.Credentials
	key := [2]int{job.Variant, job.Principal}
	prepare, _ := l.candidates.LoadOrStore(key, sync.OnceValue(func() *Local {
		variant := l.Manifest.Variants[candidate.Root]
		variant.Name = candidate.Name
		variant.Definition = trial.Rewritten(variant.Definition, candidate.Texts)
		var prepared plan.Prepared
		prepared.Agent, prepared.Err = l.Host.Prepare(context.WithoutCancel(ctx), variant.Definition, credentials)
		manifest := *l.Manifest
		manifest.Variants = []trial.Variant{variant}
		return &Local{
			Manifest: &manifest, Agents: [][]plan.Prepared{{prepared}}, Host: l.Host, Dir: l.Dir, Environ: l.Environ,
		}
	}))
	job.Candidate = nil
	job.Variant = 0
	job.Principal = 0
	return prepare.(func() *Local)().Run(ctx, job, supervisor)
}
