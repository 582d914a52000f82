//go:build integration

package main

import (
	"net"
	"testing"

	"github.com/sweep/sweep/loop/testdata/offline"
)

func TestTheGuideToYourOwnAgentWorksWordForWord(t *testing.T) {
	t.Parallel()
	offline.Run(t, func(t *testing.T) {
		projectWithAgents(t).follow(blocksOf(t, "docs/own-agent.md"), "4 of 8 stored", "from the pilot", "PASS: contains")
	})
}

func TestTheGuideToDeployedAgentsWorksWordForWord(t *testing.T) {
	t.Parallel()
	offline.Run(t, func(t *testing.T) {
		p := projectWithAgents(t)
		blocks := blocksOf(t, "docs/deployed-agents.md")
		p.follow(blocks[:1])
		service := p.command("-c", "exec python3 service.py")
		service.Path, service.Args[0] = "/bin/sh", "sh"
		p.check(service.Start())
		defer service.kill()
		eventually(t, "the service listens", func() bool {
			connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:8321")
			return err == nil && connection.Close() == nil
		})
		p.follow(blocks[1:], "PASS: contains", "Cost $0.000283")
	})
}
