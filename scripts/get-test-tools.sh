#!/bin/sh
# Gets the programs that some tests need: from conda-forge into .tools/, or, as root, from apt.
set -u
PATH=$PATH:$PWD/.tools/bin

has() { command -v "$1" >/dev/null; }

from_conda() {
    for conda in micromamba mamba conda; do
        has "$conda" || continue
        [ -d .tools ] && verb=install || verb=create
        "$conda" "$verb" --yes --quiet --prefix "$PWD/.tools" --override-channels -c conda-forge "$1"
        return
    done
    return 1
}

from_apt() {
    has apt-get && [ "$(id -u)" = 0 ] && apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1" >/dev/null
}

missing() { echo "Could not install $1, so the $2 tests will be skipped. Install it to run them." >&2; }

has redis-server || from_conda redis-server || from_apt redis-server || missing redis-server job
has docker-compose || from_conda docker-compose || missing docker-compose deployment
has chromium || has chromium-browser || has google-chrome || from_apt chromium ||
    missing chromium browser
# The deployment test builds with the system's Python when it runs as root.
[ "$(id -u)" != 0 ] || /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || from_apt python3-venv ||
    echo "Could not install python3-venv, which the deployment test needs as root." >&2
