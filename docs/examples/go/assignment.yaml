# The package counts the words of a text, in any letter case.
external_assignment_id: words
template_name: unit_testing
languages: [go]

setup_config:
  go: {required_files: [words.go]}

criteria_config:
  base:
    weight: 100
    tests:
      - name: Count
        type: unit_tests
        framework: go
        test_files: {from_folder: tests}
        case_timeout_s: 2
        cases: [TestRepeats, TestLetterCase]

solutions:
  solutions/right: 100
  solutions/keeps-case: 50
