#!/usr/bin/env bash
# Installs the outside agents that the integration tests meter into $SWEEP_TEST_TOOLS:
#   agents/python/  a virtual environment with openai-agents, pydantic-ai and Anthropic's SDK
#   agents/npm/     Codex CLI and Gemini CLI
set -euo pipefail

dir="${SWEEP_TEST_TOOLS:?name the folder for test tools}/agents"
python_packages=(openai-agents==0.28.0 openai==3.76.1 'pydantic-ai-slim[openai]==2.82.0' anthropic==2.25.0)
npm_packages=(@openai/codex@0.177.3 @google/gemini-cli@0.72.0)

install_python() {
	[[ $(cat "$dir/python/.installed" 2>/dev/null) != "${python_packages[*]}" ]] || return 0
	python3 -m venv "$dir/python"
	# Python compiles the few modules that the tests import when it first needs them.
	"$dir/python/bin/pip" install --quiet --no-compile --disable-pip-version-check "${python_packages[@]}"
	echo "${python_packages[*]}" >"$dir/python/.installed"
}

install_npm() {
	[[ $(cat "$dir/npm/.installed" 2>/dev/null) != "${npm_packages[*]}" ]] || return 0
	mkdir -p "$dir/npm"
	npm install --prefix "$dir/npm" --save-exact --ignore-scripts --no-audit --no-fund "${npm_packages[@]}"
	echo "${npm_packages[*]}" >"$dir/npm/.installed"
}

install_npm &
npm_installer=$!
install_python
wait "$npm_installer"
