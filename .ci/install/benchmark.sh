#!/usr/bin/env bash
# Installs what the benchmark needs to run peers: promptfoo, Inspect AI, and the
# MCP package that Inspect AI leaves optional. CI does not need them.
set -euo pipefail

bash "$(dirname "$0")/peers.sh"
"$SWEEP_TEST_TOOLS/inspect/bin/pip" install --quiet --disable-pip-version-check mcp==2.4.1
