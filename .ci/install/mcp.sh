#!/usr/bin/env bash
# Installs what the MCP integration tests need into $SWEEP_TEST_TOOLS:
#   node/        Node, new enough for the conformance suite
#   mcp/         the official npm servers and the conformance suite
#   mcp-python/  a virtual environment with the official Python SDK
set -euo pipefail

tools=${SWEEP_TEST_TOOLS:?name the folder for test tools}
node=26.10.0
python_sdk=2.4.1
packages=(
	@modelcontextprotocol/server-filesystem@2026.8.31
	@modelcontextprotocol/server-memory@2026.8.31
	@modelcontextprotocol/server-everything@2026.8.31
	@modelcontextprotocol/conformance@0.2.0-alpha.12
)
mkdir -p "$tools/mcp"

if [[ $("$tools/node/bin/node" --version 2>/dev/null) != "v$node" ]]; then
	micromamba create --yes --quiet --prefix "$tools/node" -c conda-forge "nodejs=$node"
fi
export PATH=$tools/node/bin:$PATH

if [[ $(cat "$tools/mcp/.installed" 2>/dev/null) != "${packages[*]}" ]]; then
	npm install --prefix "$tools/mcp" --save-exact --ignore-scripts --no-audit --no-fund "${packages[@]}"
	echo "${packages[*]}" >"$tools/mcp/.installed"
fi

if [[ $(cat "$tools/mcp-python/.installed" 2>/dev/null) != "$python_sdk" ]]; then
	python3 -m venv "$tools/mcp-python"
	"$tools/mcp-python/bin/pip" install --quiet --disable-pip-version-check "mcp==$python_sdk"
	echo "$python_sdk" >"$tools/mcp-python/.installed"
fi

if [[ $(uname) == Linux ]] && ! command -v bwrap >/dev/null; then
	apt-get update -qq
	apt-get install -y -qq bubblewrap
fi
