package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

type toolsFlags struct {
	common
	exact bool
}

func (c *console) toolsCommand() *cobra.Command {
	var f toolsFlags
	command := &cobra.Command{
		Use: "tools [PATH]", Short: "List each server's tools, and what they cost on every request",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.tools(command.Context(), pathIn(args, 0), &f)
		},
	}
	f.register(command)
	command.Flags().BoolVar(&f.exact, "exact", false, "have each provider count the tokens, where it can; this needs its key")
	return command
}

func (c *console) tools(ctx context.Context, path string, f *toolsFlags) error {
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".json") {
		return fmt.Errorf("%s is not an experiment file; measure an mcpServers list with `sweep audit`", path)
	}
	project, err := c.loadAgents(path, &f.common)
	if err != nil {
		return err
	}
	servers, models, err := usedBy(project, f.experiment)
	if err != nil {
		return err
	}
	if len(servers) == 0 {
		return errors.New("there are no servers, and so no tools; add a server block")
	}
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	host := loop.NewHost(loop.HostOptions{Dir: project.Dir, Secret: project.Secret})
	defer host.Close()
	listing, listErr := catalogue.List(interrupt.ctx, host, servers, models, f.exact)
	if err := interrupt.ctx.Err(); err != nil {
		return err
	}
	c.warn(project.Warnings)
	return errors.Join(listErr, printResult(c, f.json, listing, func(w io.Writer) error {
		return listing.WriteText(w, c.look(c.stdout))
	}))
}

// usedBy returns the servers and models of one experiment, or all that the files declare.
func usedBy(project *spec.Project, experiment string) ([]loop.Server, []loop.Model, error) {
	if experiment == "" {
		return project.Servers, project.Models, nil
	}
	chosen, err := project.Select(experiment)
	if err != nil {
		return nil, nil, err
	}
	servers, models := map[string]bool{}, map[string]bool{}
	for _, variant := range chosen[0].Variants {
		models[variant.Definition.Model.Name] = true
		for _, server := range variant.Definition.Servers {
			servers[server.Name] = true
		}
	}
	return slices.DeleteFunc(project.Servers, func(s loop.Server) bool { return !servers[s.Name] }),
		slices.DeleteFunc(project.Models, func(m loop.Model) bool { return !models[m.Name] }), nil
}
