# Rules for a change to code that already breaks them.
external_assignment_id: change
template_name: static_analysis
languages: [python]
criteria_config:
  base:
    weight: 100
    tests:
      - name: No new eval
        type: forbidden_keyword
        forbidden_keywords: [eval_call]
        changed_lines_only: true
      - name: No new pickle
        type: forbidden_import
        forbidden_imports: [pickle]
        changed_lines_only: true
      - name: Changed functions are documented
        type: changed_functions_documented
      - name: A small change
        type: max_changed_lines
        limit: 20
