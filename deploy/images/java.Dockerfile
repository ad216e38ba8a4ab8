FROM gradefleet/sandbox-base:latest

# The JDK's installer fails without the manual's folder, which slim images lack.
RUN mkdir -p /usr/share/man/man1 && install-packages openjdk-17-jdk-headless

# By itself the JVM takes a quarter of the memory limit, lets one array have two thirds of that,
# and ignores the stack limit. JAVA_TOOL_OPTIONS would add a line to every program's stderr.
RUN printf '%s\n' '#!/bin/sh' \
        'exec /usr/bin/java -XX:MaxRAMPercentage=75 -XX:MinRAMPercentage=75 -XX:NewRatio=8 -Xss64m "$@"' \
        > /usr/local/bin/java \
    && chmod +x /usr/local/bin/java
