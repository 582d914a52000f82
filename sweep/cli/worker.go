package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/cluster"
)

func (c *console) workerCommand() *cobra.Command {
	var (
		options = cluster.WorkerOptions{Concurrency: 8, Environ: c.environ, Notify: c.notice}
		wire    string
	)
	command := &cobra.Command{
		Use: "worker [PATH]", Short: "Run trials for an apply on another machine", Args: cobra.MaximumNArgs(1),
		Long: "Run trials for an `apply --listen` or an `apply --nats`. Both read " + cluster.TokenVariable + ".\n" +
			"PATH is the folder that relative paths, watched files and .env are resolved in.\n\n" +
			"A worker runs whatever its coordinator sends, with this user's rights and secrets.",
		RunE: func(command *cobra.Command, args []string) error {
			options.Path = pathIn(args, 0)
			return c.work(command.Context(), options, wire)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Address, "join", "", "the `HOST:PORT` that the apply listens on")
	networkFlags(command, &options.Network)
	countFlag(command, &options.Concurrency, "concurrency", 1, maxConcurrency, "trials in flight at once on this worker")
	flags.BoolVar(&options.Stay, "stay", false, "wait for another apply when one is done")
	wireFlag(command, &wire)
	command.MarkFlagsOneRequired("join", "nats")
	command.MarkFlagsMutuallyExclusive("join", "nats")
	return command
}

// networkFlags are those that apply and worker share.
func networkFlags(command *cobra.Command, n *cluster.Network) {
	flags := command.Flags()
	flags.StringVar(&n.NATS, "nats", "", "the `URL` of an existing NATS cluster, where an apply and its workers meet")
	flags.StringVar(&n.Credentials, "nats-creds", "", "a credentials `FILE` for that cluster")
	flags.StringVar(&n.TLSCert, "tls-cert", "", "the PEM `FILE` of this process's certificate")
	flags.StringVar(&n.TLSKey, "tls-key", "", "the PEM `FILE` of that certificate's key")
	flags.StringVar(&n.TLSCA, "tls-ca", "", "the PEM `FILE` of the authority that signed the other end's certificate")
	flags.BoolVar(&n.Insecure, "insecure", false, "allow a connection without TLS off loopback")
}

func (c *console) work(ctx context.Context, options cluster.WorkerOptions, wireFile string) error {
	wire, closeWire, err := c.openWire(wireFile)
	if err != nil {
		return err
	}
	defer closeWire()
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	interrupt.working.Store(true)
	options.Wire, options.Stop = wire, interrupt.stop
	return cluster.Work(interrupt.ctx, options)
}

// notice writes a line over any progress that is being redrawn.
func (c *console) notice(text string) {
	if c.meter().live {
		fmt.Fprint(c.stderr, "\r\x1b[K")
	}
	c.tell("%s", text)
}
