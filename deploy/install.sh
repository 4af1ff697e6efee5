#!/bin/sh
# Installs the project in the current folder under PREFIX, with shipped models prepared.
# Usage: [MODELS="base small"] [PRECISION=fp32] install.sh PREFIX cpu|cuda
set -eu
prefix=$1
device=$2
project=.
[ "$device" = cuda ] && project='.[gpu]'

python3 -m venv "$prefix/venv"
"$prefix/venv/bin/pip" install --no-cache-dir --quiet "$project"
for model in ${MODELS:-$(ls model/shipped)}; do
    DIALCOREF_PRECISION=${PRECISION:-} "$prefix/venv/bin/dialcoref" prepare \
        --model "$model" --device "$device" --cache-dir "$prefix/models"
done
chmod -R a+rX "$prefix"
