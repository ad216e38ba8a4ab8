# The notebook defines three functions on an array of temperatures.
external_assignment_id: weather
template_name: unit_testing,static_analysis
languages: [python]

setup_config:
  python:
    required_files: [weather.ipynb]
    packages: {pip: [numpy==2.2.*]}

criteria_config:
  base:
    weight: 100
    tests:
      - name: Functions
        type: unit_tests
        weight: 75
        framework: pytest
        test_files: {from_folder: tests}
        cases: [test_mean, test_fahrenheit, test_warm_days]
      - name: No loops
        type: forbidden_keyword
        weight: 25
        forbidden_keywords: [for_loop, while_loop]

solutions:
  solutions/right: 100
  solutions/failing-cell: 50
