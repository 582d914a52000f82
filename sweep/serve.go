package sweep

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/execute/serve"
)

// ServeOptions say which agent [Serve] offers, and on what terms.
type ServeOptions struct {
	Options
	// Variant names a variant or an agent. It may be empty where the files have one agent.
	Variant string
	// Description tells a calling model what the agent is for.
	Description string
	// Version is the one that the server gives as its own.
	Version string
	// Budget caps, in USD, what all calls together spend.
	Budget *float64
	// Concurrency is how many calls run at once, up to 100. The default is 8.
	Concurrency int
	// Wait is as in [ApplyOptions].
	Wait *time.Duration
	// Log, if set, gets a line for each call, with its cost.
	Log io.Writer
	// Wire is as in [PlanOptions].
	Wire io.Writer
}

// Serve offers an agent of the files at path as an MCP server with one tool, ask, to the client
// that writes to in and reads out. It returns once in or ctx has ended. It reads no dataset, and stores nothing.
func Serve(ctx context.Context, path string, in io.Reader, out io.Writer, options ServeOptions) error {
	files, err := config.Load(path, config.Options{Vars: options.Vars, Environ: options.environ(), SkipSuites: true})
	if err != nil {
		return err
	}
	name, err := files.AgentOr(options.Variant)
	if err != nil {
		return err
	}
	definition, err := files.Definition(options.Experiment, name)
	if err != nil {
		return err
	}
	host := loop.NewHost(loop.HostOptions{Dir: files.Dir, Secret: files.Secret, Wire: options.Wire})
	err = serve.Run(ctx, host, serve.Options{
		Name:        name,
		Definition:  definition,
		Description: options.Description,
		Version:     cmp.Or(options.Version, "0"),
		Budget:      options.Budget,
		Concurrency: concurrencyOr(options.Concurrency),
		Wait:        *cmp.Or(options.Wait, new(DefaultWait)),
		Log:         cmp.Or(options.Log, io.Discard),
	}, in, out)
	return errors.Join(err, host.Close())
}
