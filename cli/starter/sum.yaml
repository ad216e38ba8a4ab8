# The program reads two integers and prints their sum.
external_assignment_id: {id}
template_name: input_output
languages: [{language}]

setup_config:
  {language}:
    required_files: [{source}]
    setup_commands: [{compile}]
  limits: {cpu_s: 2}

criteria_config:
  base:
    weight: 100
    tests:
      # Each NAME.in with its NAME.out is one test.
      - {pairs: tests/shown}
      - {pairs: tests/hidden, hidden: true}

# `gradefleet check` holds each of these to its score.
solutions:
  solutions/right: 100
  solutions/subtracts: 50
