// Command sweep runs parameter sweeps and experiments on LLM agents that use MCP tools.
package main

import (
	"os"

	"github.com/sweep/sweep/sweep/cli"
)

func main() { os.Exit(cli.Main()) }
