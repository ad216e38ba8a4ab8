# The program finds a number from 1 to 100 in seven guesses. Each gets "higher", "lower" or "right".
external_assignment_id: guess
template_name: input_output
languages: [python]

setup_config:
  checkers:
    host:
      language: python
      files: {from_folder: interactor}
      command: python3 host.py

criteria_config:
  base:
    weight: 100
    tests:
      - &game {name: Low, type: expect_output, program_command: CMD, checker: host, interactive: true, inputs: 3}
      - {<<: *game, name: High, inputs: 99}

solutions:
  solutions/halving: 100
  solutions/counting: 50
