external_assignment_id: median
template_name: unit_testing
languages: [python]

setup_config:
  python: {required_files: [median.py]}

criteria_config:
  base:
    weight: 100
    tests:
      - name: Median
        type: unit_tests
        framework: pytest
        test_files: {from_folder: tests}
        case_timeout_s: 5
        cases:
          - test_odd
          - test_unsorted
          - {name: test_even, weight: 2}

solutions:
  solutions/right: 100
  solutions/odd-only: 50
