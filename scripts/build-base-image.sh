#!/bin/sh
# Makes a stand-in for the Dockerfile's base from Debian's packages, so that no image registry is
# needed. It trusts what this host trusts, and downloads with this shell's settings.
# Usage, as root: [DEBIAN_MIRROR=URL] build-base-image.sh FOLDER NAME
set -eu
files=$1
name=$2
certificates=/etc/ssl/certs/ca-certificates.crt

if [ ! -d "$files" ]; then
    rm -rf "$files.partial"
    debootstrap --variant=minbase --include=ca-certificates,python3-venv,python-is-python3 \
        bookworm "$files.partial" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >&2
    rm -rf "$files.partial"/var/cache/apt/archives/*.deb "$files.partial"/var/lib/apt/lists/*
    mv "$files.partial" "$files"
fi
cp "${SSL_CERT_FILE:-$certificates}" "$files$certificates"

container=$(buildah from scratch)
cp -a "$files/." "$(buildah mount "$container")"
buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    --env SSL_CERT_FILE=$certificates --env PIP_CERT=$certificates "$container"
env | grep -E '^(PIP_INDEX_URL|PIP_DEFAULT_TIMEOUT|HF_ENDPOINT|HF_HUB_(DISABLE_XET|.*_TIMEOUT))=' |
    while read -r setting; do buildah config --env "$setting" "$container"; done
buildah commit --quiet --rm "$container" "$name" >&2
