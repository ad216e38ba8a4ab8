apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gradefleet.metadata" (list . "settings" (include "gradefleet.settingsName" .)) | nindent 2 }}
  annotations:
    # Earlier pods need theirs until they are replaced, which a failed upgrade never does.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: PruneLast=true
immutable: true
data:
  settings.toml: |
    {{- include "gradefleet.settings" . | trim | nindent 4 }}
