# Chromium and its driver, for the tests of the dashboard, which reach them through socat.
FROM gradefleet/sandbox-base:latest

RUN install-packages chromium chromium-driver fonts-dejavu-core socat
