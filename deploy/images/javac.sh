#!/bin/sh
# Stands in for javac in the Java image. java.sh explains the options for the archive.

archives=/opt/class-archives
# shellcheck disable=SC3013 # Debian's sh has -ef.
if [ /usr/bin/java -ef $archives/made-by ]; then
    set -- -J-XX:SharedArchiveFile=$archives/javac.jsa \
        -J-XX:+UnlockDiagnosticVMOptions -J-XX:ArchiveRelocationMode=0 "$@"
fi
# The compiler ends before the JVM's optimising tier pays for itself.
exec /usr/bin/javac -J-XX:TieredStopAtLevel=1 "$@"
