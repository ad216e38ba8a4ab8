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

COPY archive-classes.sh Training.java TrainingTest.java /opt/class-archives/
RUN /opt/class-archives/archive-classes.sh

COPY java.sh /usr/local/bin/java
COPY javac.sh /usr/local/bin/javac
