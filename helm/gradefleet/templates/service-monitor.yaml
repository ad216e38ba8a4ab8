{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
{{- range $service := list "dispatcher" "worker" }}
---
# Its name becomes the metrics' job label. The API's Service may be public, so it lacks this port.
apiVersion: v1
kind: Service
metadata:
  {{- include "gradefleet.metadata" (list $ "metrics" (print $service "-metrics")) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "gradefleet.selector" (list $ $service) | nindent 4 }}
  ports:
    - {name: telemetry, port: 9090, targetPort: telemetry}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "gradefleet.metadata" (list $ "metrics" "metrics") | nindent 2 }}
    {{- include "gradefleet.items" .labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gradefleet.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - port: telemetry
      path: /metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}
