# Read two whole numbers, one on each line, and print their greatest common divisor.
external_assignment_id: gcd
template_name: input_output
languages: [python, c, cpp, java, node]

setup_config:
  limits: {cpu_s: 2}
  python:
    required_files: [main.py]
  node:
    required_files: [index.js]
  c:
    required_files: [main.c]
    setup_commands:
      - {name: Compile, command: gcc -Wall main.c}
  cpp:
    required_files: [main.cpp]
    setup_commands:
      - {name: Compile, command: g++ -Wall main.cpp}
  java:
    required_files: [Main.java]
    setup_commands:
      - {name: Compile, command: javac Main.java}

criteria_config:
  base:
    weight: 100
    subjects:
      - subject_name: Ordinary numbers
        weight: 60
        tests:
          - &run
            name: A shared factor
            type: expect_output
            program_command: CMD
            inputs: [12, 18]
            expected_output: 6
          - {<<: *run, name: No shared factor, inputs: [35, 64], expected_output: 1}
          - {<<: *run, name: Equal numbers, inputs: [7, 7], expected_output: 7}
      - subject_name: Edge cases
        weight: 40
        tests:
          - {<<: *run, name: Zero, inputs: [9, 0], expected_output: 9}
          - <<: *run
            name: Beyond 32 bits
            hidden: true
            inputs: [12000000000, 18000000000]
            expected_output: 6000000000
