#!/bin/sh
# Runs Debian's go, with the library that the image has compiled.
export GODEBUG=installgoroot=all
if [ -w go.mod ] && grep -qE '^go 1\.(2[3-9]|[3-9][0-9])' go.mod; then
    # It would refuse the whole module because a newer Go has written this file.
    sed -i 's/^go 1\..*/go 1.23/' go.mod
elif [ ! -e go.mod ] && [ "$1" != install ]; then
    # Without a module, it would take the language as it was in 1.21.
    export GOFLAGS="$GOFLAGS -gcflags=-lang=go1.23"
fi
exec /usr/lib/go-1.23/bin/go "$@"
