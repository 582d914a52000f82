#!/usr/bin/env bash
# The steps of the action that need no service of GitHub's. "name" prints what its cache is keyed by; "apply" runs sweep.
set -euo pipefail

# A push is compared with itself, which gives its trials the identities that a pull request will look for.
ref=HEAD
[[ -z ${GITHUB_BASE_REF:-} ]] || ref=origin/$GITHUB_BASE_REF
if ! base=$(git rev-parse --quiet --verify "$ref^{commit}"); then
	echo "$ref is not in this clone; give actions/checkout the input fetch-depth: 0" >&2
	exit 1
fi
name=sweep-$(printf '%s\n' "$SWEEP_PATH" "$SWEEP_EXPERIMENT" | git hash-object --stdin | cut -c1-12)

if [[ $1 == name ]]; then
	echo "name=$name"
	echo "base=$base"
	exit 0
fi

mkdir -p "$RUNNER_TEMP/$name"
status=0
sweep apply "$SWEEP_PATH" --yes --experiment "$SWEEP_EXPERIMENT" --budget "$SWEEP_BUDGET" --against "$ref" \
	--db "$RUNNER_TEMP/$name/sweep.db" --out-dir "$RUNNER_TEMP/sweep-results" \
	--format markdown >"$RUNNER_TEMP/sweep-report.md" || status=$?

if [[ $ref != HEAD ]]; then
	cat "$RUNNER_TEMP/sweep-report.md" >>"$GITHUB_STEP_SUMMARY"
elif ((status == 3 || status == 5)); then
	status=0 # a gate is about a change, and a push has none to judge
fi
exit "$status"
