# The program asks for an age until it gets a number, and then gives next year's.
external_assignment_id: birthday
template_name: dialogue
languages: [python]

criteria_config:
  base:
    weight: 100
    tests:
      - name: A number
        type: dialogue
        ignore_case: true
        steps:
          - {expect: age, type: 19}
          - {expect: 20}
      - name: A slip, and then a number
        type: dialogue
        ignore_case: true
        steps:
          - {expect: age, type: nineteen}
          - {expect: age, type: 19}
          - {expect: 20}

solutions:
  solutions/right: 100
  solutions/asks-once: 50
