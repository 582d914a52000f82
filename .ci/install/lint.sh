#!/usr/bin/env bash
# Installs the linters into $SWEEP_TEST_TOOLS/lint.
set -euo pipefail

dir="${SWEEP_TEST_TOOLS:?name the folder for test tools}/lint"
packages=(golangci-lint=2.12.2 actionlint=1.7.12)

if [[ $(cat "$dir/.installed" 2>/dev/null) != "${packages[*]}" ]]; then
	micromamba create --yes --quiet --prefix "$dir" -c conda-forge "${packages[@]}"
	echo "${packages[*]}" >"$dir/.installed"
fi
