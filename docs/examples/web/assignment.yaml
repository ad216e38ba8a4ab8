# A recipe page with its own stylesheet, and a button that adds to a shopping list.
external_assignment_id: recipe
template_name: webdev
languages: [node]

criteria_config:
  base:
    weight: 100
    subjects:
      - subject_name: Page
        weight: 50
        tests:
          - {name: Three ingredients, type: has_tag, tag: li, required_count: 3}
          - {name: Tags are closed, type: check_no_unclosed_tags}
          - {name: Headings in order, type: check_headings_sequential}
          - {name: Stylesheet is linked, type: check_css_linked}
      - subject_name: Style
        weight: 25
        tests:
          - {name: Fits small screens, type: check_media_queries}
          - name: No leftover classes
            type: count_unused_css_classes
            html_file: index.html
            css_file: style.css
      - subject_name: Behaviour
        weight: 25
        tests:
          - {name: Listens for clicks, type: js_uses_feature, feature: addEventListener}
          - {name: No pop-ups, type: uses_forbidden_method, method: alert}
