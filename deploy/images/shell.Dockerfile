FROM gradefleet/sandbox-base:latest

RUN install-packages bc file gawk jq procps
