# The query gives the sum of each pair of integers in a table.
external_assignment_id: {id}
template_name: sql
languages: [sql]

setup_config:
  sql:
    required_files: [main.sql]
  limits: {cpu_s: 2}

criteria_config:
  base:
    weight: 100
    tests:
      - name: shown
        type: expect_rows
        database: CREATE TABLE pairs (a, b); INSERT INTO pairs VALUES (2, 3), (4, 0);
        expected_rows: [[5], [4]]
      - name: hidden
        type: expect_rows
        hidden: true
        database: CREATE TABLE pairs (a, b); INSERT INTO pairs VALUES (1073741824, 0), (NULL, 7);
        expected_query: SELECT a + b FROM pairs

# `gradefleet check` holds each of these to its score.
solutions:
  solutions/right: 100
  solutions/subtracts: 50
