#!/bin/sh
# Runs Debian's go. A newer one writes `go 1.22.1` and `toolchain` into go.mod, and this one would
# refuse the whole module for those lines.
if [ -w go.mod ] && grep -qE '^(go [0-9]+\.[0-9]+[.a-z]|toolchain )' go.mod; then
    sed -i -E 's/^(go [0-9]+\.[0-9]+).*/\1/; /^toolchain /d' go.mod
fi
exec /usr/bin/go "$@"
