#!/bin/sh
# Makes the Java image's archives for class-data sharing. A JVM maps such an archive into memory, in
# place of reading and checking each of its classes at every start.
set -eu
cd "$(dirname "$0")"
java=$(realpath /usr/bin/java)
lists=$(mktemp -d)
junit=$(printf '%s:' /opt/junit/*.jar)
junit=${junit%:}

# Arguments: the archive's name, its class path, and the lists of the classes that it holds.
archive() {
    name=$1 class_path=$2
    shift 2
    # Each list numbers its classes anew, and only other class loaders need those numbers.
    sed 's/ id: [0-9]*$//' "${java%/bin/java}/lib/classlist" "$@" | awk '!seen[$0]++' >"$lists/all"
    # The JDK's own archive is made with this heap, whose objects only G1 can store.
    "$java" -Xshare:dump -XX:+UseG1GC -Xms128m -Xmx128m -XX:SharedClassListFile="$lists/all" \
        -XX:SharedArchiveFile="$name.jsa" ${class_path:+-cp "$class_path"} >/dev/null
}

javac -J-XX:DumpLoadedClassList="$lists/javac" -cp "$junit" -d "$lists/classes" ./*.java
"$java" -XX:DumpLoadedClassList="$lists/java" -cp "$lists/classes" Training </dev/null >/dev/null
"$java" -XX:DumpLoadedClassList="$lists/junit" -cp "$junit:$lists/classes" \
    TrainingTest "$lists/classes"

archive javac '' "$lists/javac"
archive java '' "$lists/java"
archive junit "$junit" "$lists/java" "$lists/junit"

# An archive fits only the JVM that made it, which the wrappers recognise by this link.
ln -s "$java" made-by
rm -r "$lists" /tmp/hsperfdata_*
