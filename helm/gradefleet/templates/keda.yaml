{{- if .Values.autoscaling.keda.enabled }}
{{- $rabbitmq := include "gradefleet.name" (list . "rabbitmq") }}
{{- $namespace := (.Values.settings).namespace | default "gradefleet" | toString }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "gradefleet.metadata" (list . "worker" "rabbitmq") | nindent 2 }}
spec:
  secretTargetRef:
    - parameter: host
      name: {{ include "gradefleet.secretName" (list . "rabbitmq") }}
      key: management-url
{{- $pools := include "gradefleet.pools" . | fromJsonArray }}
{{- $sharers := dict }}
{{- range $pools }}{{ range .lanes }}{{ $_ := set $sharers . (get $sharers . | default 0 | add1) }}{{ end }}{{ end }}
{{- range $own := $pools }}
{{- /* Pools that serve the same lane each take an equal part of it, so that no job is counted twice. */}}
{{- $lanesBySharers := dict }}
{{- range .lanes }}
  {{- $count := get $sharers . | toString }}
  {{- $_ := set $lanesBySharers $count (append (get $lanesBySharers $count | default list) .) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "gradefleet.metadata" (list $ "worker" .name) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "gradefleet.name" (list $ .name) }}
  minReplicaCount: {{ int .keda.minReplicas }}
  maxReplicaCount: {{ int .keda.maxReplicas }}
  {{- if not .keda.minReplicas }}
  pollingInterval: {{ int .keda.pollingInterval }}
  cooldownPeriod: {{ int .keda.cooldownPeriod }}
  {{- end }}
  {{- with .keda.fallback }}
  fallback:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  advanced:
    horizontalPodAutoscalerConfig:
      # The name that KEDA would choose could be too long.
      name: {{ include "gradefleet.name" (list $ .name) }}
      {{- with .keda.behavior }}
      behavior:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  triggers:
    {{- range $count, $lanes := $lanesBySharers }}
    - type: rabbitmq
      authenticationRef:
        name: {{ $rabbitmq }}
      metadata:
        # A running job is an unacknowledged message, and only the management API counts those.
        protocol: http
        excludeUnacknowledged: "false"
        # With a trigger for each lane, the longer queue would count and not their sum.
        useRegex: "true"
        operation: sum
        queueName: {{ printf "^%s\\.(%s)$" (regexQuoteMeta $namespace) (join "|" $lanes) | quote }}
        mode: QueueLength
        value: {{ mul $own.slots $own.keda.jobsPerSlot $count | quote }}
    {{- end }}
{{- end }}
{{- end }}
