name: style
description: The course's rules for tidy code.
setup_config:
  python:
    required_files: [main.py]
    setup_commands: [{name: Syntax check, command: python3 -m py_compile main.py}]
tests:
  - name: line_length
    description: Scores the share of changed lines that are short enough.
    parameters: [{name: most, required: true, description: The longest line allowed.}]
    script: {from_file: line_length.py}
