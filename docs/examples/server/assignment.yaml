external_assignment_id: notes
template_name: api
languages: [python]
setup_config:
  python:
    required_files: [main.py]
    service: {command: python3 main.py, port: 8000}
criteria_config:
  base:
    weight: 100
    tests:
      - {name: Answers, type: health_check, endpoint: /notes}
      - name: Says that it sends JSON
        type: validate_headers
        endpoint: /notes
        expected_headers: {Content-Type: application/json}
      - name: Takes a note
        type: check_status_code
        method: POST
        endpoint: /notes
        body: {text: milk}
        expected_status: 201
      - name: Keeps it
        type: check_response_json
        endpoint: /notes
        expected_key: notes
        expected_value: [{text: milk}]
