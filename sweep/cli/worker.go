package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
)

func (c *console) workerCommand() *cobra.Command {
	var (
		options = sweep.WorkOptions{Concurrency: 8, Environ: c.environ, Cluster: sweep.Cluster{Notify: c.notice}}
		wire    string
	)
	command := &cobra.Command{
		Use: "worker [PATH]", Short: "Run trials for an apply on another machine", Args: cobra.MaximumNArgs(1),
		Long: "Run trials for an `apply --listen` or an `apply --nats`. Both read SWEEP_CLUSTER_TOKEN.\n" +
			"PATH is the folder that relative paths, watched files and .env are resolved in.\n\n" +
			"A worker runs whatever its coordinator sends, with this user's rights and secrets.",
		RunE: func(command *cobra.Command, args []string) error {
			return c.work(command.Context(), pathIn(args, 0), options, wire)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Cluster.Listen, "join", "", "the `HOST:PORT` that the apply listens on")
	networkFlags(command, &options.Cluster)
	countFlag(command, &options.Concurrency, "concurrency", 1, maxConcurrency, "trials in flight at once on this worker")
	flags.BoolVar(&options.Stay, "stay", false, "wait for another apply when one is done")
	wireFlag(command, &wire)
	command.MarkFlagsOneRequired("join", "nats")
	command.MarkFlagsMutuallyExclusive("join", "nats")
	return command
}

// networkFlags are those that apply and worker share.
func networkFlags(command *cobra.Command, n *sweep.Cluster) {
	flags := command.Flags()
	flags.StringVar(&n.NATS, "nats", "", "the `URL` of an existing NATS cluster, where an apply and its workers meet")
	flags.StringVar(&n.NATSCredentials, "nats-creds", "", "a credentials `FILE` for that cluster")
	flags.StringVar(&n.TLSCert, "tls-cert", "", "the PEM `FILE` of this process's certificate")
	flags.StringVar(&n.TLSKey, "tls-key", "", "the PEM `FILE` of that certificate's key")
	flags.StringVar(&n.TLSCA, "tls-ca", "", "the PEM `FILE` of the authority that signed the other end's certificate")
	flags.BoolVar(&n.Insecure, "insecure", false, "allow a connection without TLS off loopback")
}

func (c *console) work(ctx context.Context, path string, options sweep.WorkOptions, wireFile string) error {
	wire, closeWire, err := c.openWire(wireFile)
	if err != nil {
		return err
	}
	defer closeWire()
	if options.Stay {
		outliveTerminal()
	}
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	interrupt.working.Store(true)
	options.Wire, options.Stop = wire, interrupt.stop
	return sweep.Work(interrupt.ctx, path, options)
}

// notice writes a line over any progress that is being redrawn.
func (c *console) notice(text string) {
	c.meter().Clear()
	c.tell("%s", text)
}
