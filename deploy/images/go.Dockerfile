FROM gradefleet/sandbox-base:latest

RUN install-packages golang-go

# Go would start a process and a thread for each of the host's cores, which can pass a sandbox's
# limit on processes. With GO111MODULE=auto, a folder without go.mod builds too.
ENV GOMAXPROCS=2 GO111MODULE=auto GOPROXY=off GOFLAGS=-buildvcs=false

COPY go.sh /usr/local/bin/go
