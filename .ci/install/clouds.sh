#!/usr/bin/env bash
# Installs the vendors' own Python SDKs into $SWEEP_TEST_TOOLS/clouds. A test compares their requests with ours.
set -euo pipefail

dir="${SWEEP_TEST_TOOLS:?name the folder for test tools}/clouds"
packages=(
	'anthropic[bedrock,vertex]==2.25.0' openai==3.76.1 google-genai==3.12.0 azure-identity==1.27.1
	boto3==1.45.10 botocore==1.45.10 google-auth==2.63.7
)

if [[ $(cat "$dir/.installed" 2>/dev/null) != "${packages[*]}" ]]; then
	python3 -m venv "$dir"
	"$dir/bin/pip" install --quiet --no-compile --disable-pip-version-check "${packages[@]}"
	echo "${packages[*]}" >"$dir/.installed"
fi
