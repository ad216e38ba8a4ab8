{{- /* The servers have no disruption budget: for a single pod, a budget either does nothing or blocks every drain. */}}
{{- $budgets := list (list "dispatcher" "dispatcher" .Values.dispatcher (include "gradefleet.selector" (list . "dispatcher"))) }}
{{- range include "gradefleet.pools" . | fromJsonArray }}
  {{- $budgets = append $budgets (list "worker" .name . (include "gradefleet.poolSelector" (list $ .))) }}
{{- end }}
{{- range $budget := $budgets }}
{{- with (index $budget 2).maxUnavailable }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gradefleet.metadata" (prepend (slice $budget 0 2) $) | nindent 2 }}
spec:
  maxUnavailable: {{ . }}
  # Otherwise pods that wait for a server would hold up the drain of their nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- last $budget | nindent 6 }}
{{- end }}
{{- end }}
