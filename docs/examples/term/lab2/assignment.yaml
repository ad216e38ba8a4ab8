# The program reads a line of integers, and prints their mean with one decimal.
external_assignment_id: lab2
course: cs101
template_name: input_output, static_analysis
languages: [python]

schedule:
  time_zone: America/Sao_Paulo
  due_at: 2099-03-06 23:59
  closes_at: 2099-03-09 23:59
  max_attempts: 3
  late_penalties:
    - {after_hours: 0, percent: 10}
    - {after_hours: 24, percent: 30}
  hidden_results: on_release

setup_config:
  python: {required_files: [main.py]}

criteria_config:
  base:
    weight: 100
    tests:
      - {name: Mean, type: expect_output, program_command: CMD, inputs: ["2 4 6"], expected_output: "4.0"}
      - {name: Fraction, type: expect_output, program_command: CMD, inputs: ["1 2"], expected_output: "1.5"}
      - {name: No eval, type: forbidden_keyword, forbidden_keywords: [eval_call]}
      # The tutorial corrects this test's answer.
      - {name: No numbers, type: expect_output, program_command: CMD, inputs: [""], expected_output: "0", hidden: true}
  manual:
    - {name: Design, points: 20, description: Names and structure are clear.}
