FROM gradefleet/sandbox-node:latest

RUN install-packages jest
