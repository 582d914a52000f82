package sweep

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sweep/sweep/sweep/internal/execute"
	"github.com/sweep/sweep/sweep/internal/execute/cluster"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/result"
)

// A Cluster is where an apply and the workers that run its trials meet. Set one
// of Listen and NATS. They all read the secret SWEEP_CLUSTER_TOKEN.
type Cluster struct {
	// Listen is the HOST:PORT on which the apply takes workers.
	Listen string
	// NATS lists the URLs of an existing NATS cluster with JetStream, with commas between.
	NATS string
	// NATSCredentials is a credentials file for that cluster.
	NATSCredentials string
	// TLSCert and TLSKey are this process's PEM files. TLSCA is that of the authority which signed the other end's.
	TLSCert, TLSKey, TLSCA string
	// Insecure waives TLS off loopback.
	Insecure bool
	// Notify, if set, is told of workers that come and go, or of what a worker is doing, from any goroutine.
	Notify func(text string)
}

func (c *Cluster) network() cluster.Network {
	return cluster.Network{
		Address: c.Listen, NATS: c.NATS, Credentials: c.NATSCredentials,
		TLSCert: c.TLSCert, TLSKey: c.TLSKey, TLSCA: c.TLSCA, Insecure: c.Insecure,
	}
}

func (c *Cluster) notify(text string) {
	if c.Notify != nil {
		c.Notify(text)
	}
}

// WorkOptions say whom to work for, and how.
type WorkOptions struct {
	Cluster Cluster
	// Environ is the environment, as from [os.Environ], which is the default.
	Environ []string
	// Concurrency is how many trials may be in flight on this worker. The default is 8.
	Concurrency int
	// Stay waits for another apply when one is done.
	Stay bool
	// Stop and Wire are as in [ApplyOptions].
	Stop <-chan struct{}
	Wire io.Writer
}

// Work runs trials for an apply on another machine: whatever that sends, with this user's rights and secrets.
// path is the folder that relative paths, watched files and .env are resolved in.
func Work(ctx context.Context, path string, options WorkOptions) error {
	return cluster.Work(ctx, cluster.WorkerOptions{
		Network: options.Cluster.network(), Notify: options.Cluster.notify, Path: path,
		Environ: Options{Environ: options.Environ}.environ(), Concurrency: concurrencyOr(options.Concurrency),
		Stay: options.Stay, Stop: options.Stop, Wire: options.Wire,
	})
}

// maxInFlight bounds what workers may ask for between them.
const maxInFlight = 100_000

func (a *apply) onWorkers(ctx context.Context) (report result.Report, err error) {
	coordinator, err := a.coordinate()
	if err != nil {
		return report, err
	}
	// After an interrupt or an error, workers wait for the apply to be run again.
	defer func() { coordinator.Close(err == nil) }()
	planned, err := a.plan(ctx, a.PlanOptions)
	if err == nil {
		err = a.approve(ctx, planned)
	}
	if err != nil {
		return report, err
	}
	runners, err := a.remoteRunners(coordinator, planned)
	if err != nil {
		return report, err
	}
	pace := execute.Options{Concurrency: cmp.Or(max(a.Concurrency, 0), maxInFlight), Places: coordinator.Places}
	return a.runAll(ctx, planned, runners, pace)
}

// coordinate listens or connects. It comes before the plan, so that a mistake shows at once.
func (a *apply) coordinate() (*cluster.Coordinator, error) {
	if a.Against != "" && !plan.AgainstIsFile(a.Against) {
		return nil, errors.New("--against a git ref cannot run on workers, since they do not have the files at that ref\n" +
			"Apply at that ref, export its trials, and pass that file to --against; or run without workers")
	}
	return cluster.Open(cluster.CoordinatorOptions{
		Network: a.Cluster.network(), Secret: a.files.Secret, Scratch: a.storePath() + ".nats", Notify: a.Cluster.notify,
	})
}

func (a *apply) remoteRunners(coordinator *cluster.Coordinator, planned result.Plan) ([]runner.Runner, error) {
	var experiments []cluster.Experiment
	for i, experiment := range a.planned {
		experiments = append(experiments, cluster.Experiment{
			Resolved: experiment.Resolved, Planned: planned.Experiments[i],
			Metered: a.Budget != nil || experiment.Spec.Budget != nil, Traced: a.exporter != nil,
		})
	}
	return coordinator.Serve(experiments)
}
