package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
)

func (c *console) viewCommand() *cobra.Command {
	var (
		f    common
		port int
	)
	command := &cobra.Command{
		Use: "view [PATH or RESULTS]", Short: "Serve the report to a browser, with every transcript and live progress",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			handler, err := sweep.Viewer(pathIn(args, 0), c.options(&f))
			if err != nil {
				return err
			}
			return c.serve(command.Context(), port, handler)
		},
	}
	f.register(command)
	countFlag(command, &port, "port", 0, 65535, "the port on 127.0.0.1 (default any free one)")
	return command
}

func (c *console) serve(ctx context.Context, port int, handler http.Handler) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w\nChoose another with --port", err)
	}
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(interrupt.ctx, func() { _ = server.Close() })()
	fmt.Fprintf(c.stdout, "http://%s/\n", listener.Addr())
	c.tell("Open that in a browser. Ctrl-C stops it.")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
