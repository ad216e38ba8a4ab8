FROM gradefleet/sandbox-base:latest

RUN install-packages nodejs
