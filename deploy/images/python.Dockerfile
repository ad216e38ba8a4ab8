FROM gradefleet/sandbox-base:latest

RUN install-packages python3 python-is-python3 python3-pytest
