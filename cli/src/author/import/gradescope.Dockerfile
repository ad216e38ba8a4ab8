# This builds the autograder as Gradescope does. If setup.sh needs Ubuntu, start from
# gradescope/autograder-base instead.
FROM gradefleet/sandbox-gradescope:latest

COPY autograder /autograder/source
WORKDIR /autograder
RUN sed -i '1s/^\xef\xbb\xbf//; s/\r$//' source/setup.sh source/run_autograder \
    && cp source/run_autograder run_autograder \
    && chmod -R 755 /autograder \
    && apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive bash source/setup.sh \
    && rm -rf /var/lib/apt/lists/*

# A sandbox is read-only and has no root, so each submission gets a copy of the folder in /tmp.
WORKDIR /
RUN cp -a /autograder /opt/autograder \
    && rm -rf /autograder \
    && ln -s /tmp/autograder /autograder \
    && chmod -R a+rX /opt/autograder /root
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
