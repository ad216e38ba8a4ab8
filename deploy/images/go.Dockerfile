FROM gradefleet/sandbox-base:latest

# Go would start a process and a thread for each of the host's cores, which can pass a sandbox's
# limit on processes. With GO111MODULE=auto, a folder without go.mod builds too.
ENV GOMAXPROCS=2 GO111MODULE=auto GOPROXY=off GOFLAGS=-buildvcs=false GOTOOLCHAIN=local GOWORK=off

# Debian's own Go is older than what students install. A later one comes with its library as source,
# which is compiled here so that no job has to.
RUN apt-get indextargets --no-release-info --format 'deb $(REPO_URI) bookworm-backports main' \
        'Release: bookworm' 'Component: main' 'Created-By: Packages' "Architecture: $(dpkg --print-architecture)" \
        > /etc/apt/sources.list.d/backports.list \
    && install-packages golang-1.23-go \
    && ln -s /usr/lib/go-1.23/bin/gofmt /usr/local/bin/gofmt
COPY go.sh /usr/local/bin/go
# hadolint ignore=DL3062
RUN GOCACHE=/tmp/cache go install std && rm -rf /tmp/cache
