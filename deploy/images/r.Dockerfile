FROM gradefleet/sandbox-base:latest

RUN install-packages r-base-core
