FROM gradefleet/sandbox-base:latest

RUN install-packages gcc g++ libc6-dev
