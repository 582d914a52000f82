#!/usr/bin/env bash
# Installs what the benchmark needs to run peers: promptfoo, Inspect AI, the
# MCP package that Inspect AI leaves optional, and GEPA. CI does not need them.
set -euo pipefail

bash "$(dirname "$0")/peers.sh"
"$SWEEP_TEST_TOOLS/inspect/bin/pip" install --quiet --disable-pip-version-check mcp==2.4.1
python3 -m venv "$SWEEP_TEST_TOOLS/gepa"
"$SWEEP_TEST_TOOLS/gepa/bin/pip" install --quiet --disable-pip-version-check gepa==0.1.4
