#!/bin/sh
# Runs apt-get or apt for a script that was written for Ubuntu. Where that script asks for a JDK
# that Debian lacks, it gets Debian's own.
for argument; do
    shift
    case $argument in
    openjdk-8-* | openjdk-11-*)
        echo "Installing JDK 17 in place of $argument" >&2
        argument=openjdk-17-${argument#openjdk-*-}
        ;;
    esac
    set -- "$@" "$argument"
done
exec "/usr/bin/${0##*/}" -o APT::Install-Recommends=false "$@"
