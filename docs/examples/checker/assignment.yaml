# The program reads a number and prints any two factors of it that are above 1.
external_assignment_id: factors
template_name: input_output
languages: [python]

setup_config:
  checkers:
    factors:
      language: python
      files: {from_folder: checker}
      command: python3 factors.py

criteria_config:
  base:
    weight: 100
    tests:
      - {name: Square, type: expect_output, program_command: CMD, inputs: 49, checker: factors}
      - {name: Many ways, type: expect_output, program_command: CMD, inputs: 60, checker: factors}

solutions:
  solutions/right: 100
  solutions/halves: 50
