#!/bin/sh
# Installs the project in the current folder under PREFIX, with shipped models prepared.
# Usage: [MODELS="base small"] [PRECISION=fp32] [NO_REWRITER=1] install.sh PREFIX cpu|cuda
set -eu
prefix=$1
device=$2

install() { "$prefix/venv/bin/pip" install --no-cache-dir --quiet "$@"; }

python3 -m venv "$prefix/venv"
if [ "$device" = cuda ]; then
    install '.[gpu]'
else
    # The project asks for ONNX Runtime's GPU build, which is many times the size.
    python3 - >"$prefix/requirements.txt" <<'END'
import tomllib
with open("pyproject.toml", "rb") as file:
    for needed in tomllib.load(file)["project"]["dependencies"]:
        print(needed.replace("onnxruntime-gpu", "onnxruntime"))
END
    install --requirement "$prefix/requirements.txt"
    install --no-deps .
fi
for model in ${MODELS:-base small}; do
    DIALCOREF_PRECISION=${PRECISION:-} DIALCOREF_NO_REWRITER=${NO_REWRITER:-} \
        "$prefix/venv/bin/dialcoref" prepare \
        --model "$model" --device "$device" --cache-dir "$prefix/models"
done
chmod -R a+rX "$prefix"
