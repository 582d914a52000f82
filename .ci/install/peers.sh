#!/usr/bin/env bash
# Installs promptfoo and Inspect AI, for the benchmarks. These versions made the
# fixtures in sweep/internal/archive/trialfile/testdata. CI does not need them.
# Needs Node 22.22 or later, and Python 3.10 or later.
set -euo pipefail

: "${SWEEP_TEST_TOOLS:?set it to the folder that holds the test tools}"

promptfoo=promptfoo@0.126.0
inspect=(inspect-ai==0.3.298 openai==3.76.1)

# installed FOLDER VERSIONS: whether an earlier run finished with these versions.
installed() { [[ -f $1/.installed && $(<"$1/.installed") == "$2" ]]; }

folder=$SWEEP_TEST_TOOLS/promptfoo
if ! installed "$folder" "$promptfoo"; then
  mkdir -p "$folder"
  # Without scripts, no dependency downloads a browser or a runtime.
  npm install --prefix "$folder" --engine-strict --ignore-scripts --no-audit --no-fund "$promptfoo"
  echo "$promptfoo" >"$folder/.installed"
fi

folder=$SWEEP_TEST_TOOLS/inspect
if ! installed "$folder" "${inspect[*]}"; then
  python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check "${inspect[@]}"
  echo "${inspect[*]}" >"$folder/.installed"
fi
