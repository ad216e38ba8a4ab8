FROM gradefleet/sandbox-base:latest

# The JDK's installer fails without the manual's folder, which slim images lack.
RUN mkdir -p /usr/share/man/man1 && install-packages openjdk-17-jdk-headless junit5 libassertj-core-java

# The class path of unit tests.
RUN mkdir /opt/junit \
    && for name in junit-jupiter-api junit-jupiter-engine junit-jupiter-params junit-platform-commons \
        junit-platform-console junit-platform-engine junit-platform-launcher junit-platform-reporting \
        apiguardian-api opentest4j opentest4j-reporting-events opentest4j-reporting-schema picocli \
        univocity-parsers assertj-core byte-buddy; do \
        ln -s "$(realpath -e "/usr/share/java/$name.jar")" "/opt/junit/$name.jar" || exit; \
    done

# By itself the JVM takes a quarter of the memory limit, lets one array have two thirds of that,
# and ignores the stack limit. JAVA_TOOL_OPTIONS would add a line to every program's stderr.
RUN printf '%s\n' '#!/bin/sh' \
        'exec /usr/bin/java -XX:MaxRAMPercentage=75 -XX:MinRAMPercentage=75 -XX:NewRatio=8 -Xss64m "$@"' \
        > /usr/local/bin/java \
    && chmod +x /usr/local/bin/java
