FROM gradefleet/sandbox-base:latest

RUN install-packages nodejs

# By itself Node takes half of the memory limit and ignores the stack limit.
RUN printf '%s\n' '#!/bin/sh' \
        'for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do' \
        '    [ -r $file ] && read -r bytes < $file' \
        'done' \
        'case $bytes in "" | max | ?????????????*) bytes=0 ;; esac' \
        'exec /usr/bin/node --stack-size=60000 --max-old-space-size=$((bytes / 1048576 * 7 / 8)) "$@"' \
        > /usr/local/bin/node \
    && chmod +x /usr/local/bin/node
