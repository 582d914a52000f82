#!/usr/bin/env bash
# Installs what the local model's integration test needs into $SWEEP_TEST_TOOLS:
#   llama/                llama.cpp, for the CPU
#   model/smollm2.gguf    SmolLM2-360M-Instruct in 8 bits (390 MB, from a download of 720 MB)
# If the model cannot be downloaded, model/unavailable says why, and the test skips.
set -euo pipefail

tools=${SWEEP_TEST_TOOLS:?name the folder for test tools}
llama=9222
repository=HuggingFaceTB/SmolLM2-360M-Instruct
quantization=Q8_0
packages=(gguf==0.19.0 numpy==2.4.6 huggingface_hub==2.8.0)
not_downloaded=3
model=$tools/model
mkdir -p "$model"

if ! compgen -G "$tools/llama/conda-meta/llama.cpp-$llama-cpu*.json" >/dev/null; then
	micromamba create --yes --quiet --prefix "$tools/llama" -c conda-forge "llama.cpp=$llama=cpu*"
fi

if [[ -f $model/smollm2.gguf && $(cat "$model/.installed" 2>/dev/null) == "$repository $quantization" ]]; then
	exit 0
fi
rm -f "$model/smollm2.gguf" "$model/unavailable"

scratch=$(mktemp -d "$model/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch/python"
"$scratch/python/bin/pip" install --quiet --no-compile --disable-pip-version-check "${packages[@]}"

status=0
HF_HUB_DISABLE_PROGRESS_BARS=1 HF_HUB_DISABLE_TELEMETRY=1 "$scratch/python/bin/python" \
	"$(dirname "$0")/model_convert.py" "$repository" "$scratch/full.gguf" 2>"$scratch/log" || status=$?
cat "$scratch/log" >&2
if ((status == not_downloaded)); then
	mv "$scratch/log" "$model/unavailable"
	echo "WARNING: without $repository, the test of a real model will be skipped" >&2
	exit 0
elif ((status != 0)); then
	exit "$status"
fi

if ! "$tools/llama/bin/llama-quantize" "$scratch/full.gguf" "$scratch/small.gguf" "$quantization" >"$scratch/log" 2>&1; then
	tail "$scratch/log" >&2
	exit 1
fi
mv "$scratch/small.gguf" "$model/smollm2.gguf"
echo "$repository $quantization" >"$model/.installed"
