#!/bin/sh
# Installs the project in the current folder under PREFIX, with every shipped model prepared.
# Usage: install.sh PREFIX cpu|cuda
set -eu
prefix=$1
device=$2
project=.
[ "$device" = cuda ] && project='.[gpu]'

python3 -m venv "$prefix/venv"
"$prefix/venv/bin/pip" install --no-cache-dir --quiet "$project"
for folder in model/shipped/*/; do
    "$prefix/venv/bin/dialcoref" prepare \
        --model "$(basename "$folder")" --device "$device" --cache-dir "$prefix/models"
done
chmod -R a+rX "$prefix"
