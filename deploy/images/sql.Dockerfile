# `expect_rows` reaches SQLite through Python.
FROM gradefleet/sandbox-python:latest

RUN install-packages sqlite3
