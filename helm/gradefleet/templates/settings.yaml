apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gradefleet.metadata" (list . "settings" "settings") | nindent 2 }}
data:
  settings.toml: |
    {{- include "gradefleet.settings" . | trim | nindent 4 }}
