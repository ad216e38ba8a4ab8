# The query lists every shelf with its number of books, the fullest first.
external_assignment_id: shelves
template_name: sql
languages: [sql]

criteria_config:
  base:
    weight: 100
    tests:
      - name: Full shelves
        type: expect_rows
        database: {from_file: library.sql}
        expected_rows: [[Poetry, 2], [Maps, 1]]
        ordered: true
      - name: An empty shelf
        type: expect_rows
        database: {from_file: after-loans.sql}
        expected_query: {from_file: solutions/right/main.sql}
        ordered: true

solutions:
  solutions/right: 100
  solutions/inner-join: 50
