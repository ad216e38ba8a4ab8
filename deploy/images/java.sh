#!/bin/sh
# Stands in for java in the Java image. JAVA_TOOL_OPTIONS would add a line to every program's stderr.

archives=/opt/class-archives archive=java
# shellcheck disable=SC3013 # Debian's sh has -ef.
if [ /usr/bin/java -ef $archives/made-by ]; then
    # JUnit's archive needs its jars in the order in which it was made, and the JVM expands * in any.
    if [ "$1" = -cp ] && [ "${2#'/opt/junit/*:'}" != "$2" ]; then
        jars='' rest=${2#*:} archive=junit
        for jar in /opt/junit/*.jar; do jars=$jars$jar:; done
        shift 2
        set -- -cp "$jars$rest" "$@"
    fi
    # Moving an archive to a random address would copy most of it at every start.
    set -- -XX:SharedArchiveFile=$archives/$archive.jsa \
        -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0 -XX:-UnlockDiagnosticVMOptions "$@"
fi
# By itself the JVM takes a quarter of the memory limit, lets one array have two thirds of that,
# and ignores the stack limit.
exec /usr/bin/java -XX:MaxRAMPercentage=75 -XX:MinRAMPercentage=75 -XX:NewRatio=8 -Xss64m "$@"
