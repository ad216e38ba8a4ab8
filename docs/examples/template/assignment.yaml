external_assignment_id: tidy
template_name: style
templates: [style.yaml]
languages: [python]

criteria_config:
  base:
    weight: 100
    tests:
      - {name: Short lines, type: line_length, most: 40}

solutions:
  solutions/one-long-line: 50
