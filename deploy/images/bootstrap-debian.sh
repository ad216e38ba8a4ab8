#!/bin/sh
# Writes a minimal Debian root file system to standard output as a tar archive, for machines
# that reach Debian's packages but no image registry. The gradefleet binary embeds this script.
set -eu

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

if ! command -v mmdebstrap >/dev/null; then
    if ! command -v apt-get >/dev/null; then
        echo "No image registry answers and mmdebstrap is missing: install it, or load debian:bookworm-slim with 'docker load'." >&2
        exit 1
    fi
    echo "Installing mmdebstrap with apt-get, to make a base image without a registry" >&2
    # An unrelated package source that is out of reach must not stop the installation.
    as_root apt-get update -qq >/dev/null 2>&1 || true
    as_root apt-get install -qq -y --no-install-recommends mmdebstrap debian-archive-keyring >/dev/null
fi

as_root mmdebstrap --quiet --variant=apt \
    --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    bookworm -
