package sweep

import (
	"cmp"
	"context"
	"errors"

	"github.com/sweep/sweep/sweep/internal/checkout"
	"github.com/sweep/sweep/sweep/internal/cluster"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/schedule"
	"github.com/sweep/sweep/sweep/result"
)

// A Cluster has workers (`sweep worker`) run an apply's trials. Set one of Listen and
// NATS. The apply and its workers all read the secret SWEEP_CLUSTER_TOKEN.
type Cluster struct {
	// Listen is the HOST:PORT on which to take workers.
	Listen string
	// NATS lists the URLs of an existing NATS cluster with JetStream, with commas between.
	NATS string
	// NATSCredentials is a credentials file for that cluster.
	NATSCredentials string
	// TLSCert and TLSKey are this process's PEM files. TLSCA is that of the authority which signed the other end's.
	TLSCert, TLSKey, TLSCA string
	// Insecure waives TLS off loopback.
	Insecure bool
	// Notify, if set, is told of workers that come and go, from any goroutine.
	Notify func(text string)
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
		err = a.approve(planned)
	}
	if err != nil {
		return report, err
	}
	runners, err := a.remoteRunners(coordinator, planned)
	if err != nil {
		return report, err
	}
	pace := schedule.Options{Concurrency: cmp.Or(max(a.Concurrency, 0), maxInFlight), Places: coordinator.Places}
	return a.runAll(ctx, runners, pace)
}

// coordinate listens or connects. It comes before the plan, so that a mistake shows at once.
func (a *apply) coordinate() (*cluster.Coordinator, error) {
	if a.Against != "" && !checkout.IsFile(a.Against) {
		return nil, errors.New("--against a git ref cannot run on workers, since they do not have the files at that ref\n" +
			"Apply at that ref, export its trials, and pass that file to --against; or run without workers")
	}
	c := a.Cluster
	notify := c.Notify
	if notify == nil {
		notify = func(string) {}
	}
	return cluster.Open(cluster.CoordinatorOptions{
		Network: cluster.Network{
			Address: c.Listen, NATS: c.NATS, Credentials: c.NATSCredentials,
			TLSCert: c.TLSCert, TLSKey: c.TLSKey, TLSCA: c.TLSCA, Insecure: c.Insecure,
		},
		Secret: a.files.Secret, Scratch: a.storePath() + ".nats", Notify: notify,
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
