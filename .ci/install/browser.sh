#!/usr/bin/env bash
# Installs what the report page's tests need: Chromium, Playwright's driver and TypeScript.
set -euo pipefail

dir="${SWEEP_TEST_TOOLS:?name the folder for test tools in SWEEP_TEST_TOOLS}/browser"
packages=(playwright-core@1.64.1 typescript@5.9.3 @types/node@22.19.1)

if ! command -v chromium >/dev/null; then
  root=()
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation
fi

if [ "$(cat "$dir/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  mkdir -p "$dir"
  npm install --prefix "$dir" --no-audit --no-fund --ignore-scripts --save-exact "${packages[@]}"
  echo "${packages[*]}" >"$dir/installed"
fi
