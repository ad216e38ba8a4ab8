{{- /* The rules use `max`, because every dispatcher reports the whole fleet's gauges. */}}
{{- define "gradefleet.alerts" -}}
{{- $scope := printf "namespace=%q, job=\"%s-%%s-metrics\"" .Release.Namespace (include "gradefleet.fullname" .) }}
{{- $dispatchers := printf $scope "dispatcher" }}
{{- $workers := printf $scope "worker" -}}
- alert: GradefleetNoDispatcher
  expr: absent(up{ {{- $dispatchers -}} } == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No dispatcher answers, so no submission is accepted.
- alert: GradefleetServerDown
  expr: max by (namespace, job, server) (gradefleet_server_up{ {{- $dispatchers -}} }) == 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No dispatcher reaches {{ "{{ $labels.server }}" }}, so nothing is graded.
- alert: GradefleetRabbitmqAlarm
  expr: max by (namespace, job) (gradefleet_rabbitmq_alarm{ {{- $dispatchers -}} }) == 1
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: RabbitMQ is low on memory or disk and takes no messages, so new submissions wait.
- alert: GradefleetNoWorker
  expr: >-
    max by (namespace, job) (gradefleet_queue_depth{ {{- $dispatchers -}} }) > 0 unless
    max by (namespace, job) (gradefleet_workers{ {{- $dispatchers }}, state="working"}) > 0
  for: 15m
  labels: {severity: critical}
  annotations:
    summary: Submissions wait, and no worker takes work. See the workers' logs and events.
- alert: GradefleetWorkerPaused
  expr: max by (namespace, job) (gradefleet_workers{ {{- $dispatchers }}, state="paused"}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: A worker takes no work. `gradefleet status` gives its reason.
{{- range $lane, $seconds := .Values.monitoring.alerts.maxWaitSeconds }}
- alert: GradefleetLongWait
  expr: max by (namespace, job, lane) (gradefleet_queue_oldest_age_seconds{ {{- $dispatchers }}, lane="{{ $lane }}"}) > {{ int $seconds }}
  for: 5m
  labels: {severity: warning, lane: {{ $lane }}}
  annotations:
    summary: A submission in the {{ $lane }} lane has waited over {{ int $seconds }} seconds. Add workers.
{{- end }}
- alert: GradefleetManyRetries
  expr: >-
    sum by (namespace, job) (rate(gradefleet_retries_total{ {{- $workers -}} }[10m])) >
    sum by (namespace, job) (rate(gradefleet_results_total{ {{- $workers -}} }[10m])) / 10
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: There is more than one retry for ten results. Docker, the assets or the model may be failing.
- alert: GradefleetDeadLetters
  expr: max by (namespace, job) (gradefleet_dead_letters{ {{- $dispatchers -}} }) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: Requests were given up and have no score. See `gradefleet dead-letters list`.
- alert: GradefleetRedisNearlyFull
  expr: max by (namespace, job) (gradefleet_redis_memory_used_ratio{ {{- $dispatchers -}} }) > 0.75
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: Redis has used 75% of its maxmemory. Workers pause at 98%, and a fleet without a database refuses new work at 90%. Add memory or shorten retention.
{{- $volumes := printf "namespace=%q, persistentvolumeclaim=~\"data-%s-(postgresql|rabbitmq|redis)-0\"" .Release.Namespace (include "gradefleet.fullname" .) }}
- alert: GradefleetVolumeNearlyFull
  expr: >-
    min by (namespace, persistentvolumeclaim) (kubelet_volume_stats_available_bytes{ {{- $volumes -}} } /
    kubelet_volume_stats_capacity_bytes{ {{- $volumes -}} }) < 0.2
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The volume {{ "{{ $labels.persistentvolumeclaim }}" }} is 80% full, and new work is refused once it is full. Enlarge its claim, or shorten retention.
- alert: GradefleetWebhookFailing
  expr: >-
    max by (namespace, job, webhook) (gradefleet_webhook_backlog{ {{- $dispatchers }}, state="given_up"}) > 0 or
    max by (namespace, job, webhook) (gradefleet_webhook_disabled{ {{- $dispatchers -}} }) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: Results do not reach the webhook {{ "{{ $labels.webhook }}" }}. See `gradefleet webhooks`.
- alert: GradefleetApiErrors
  expr: >-
    sum by (namespace, job) (rate(gradefleet_http_requests_total{ {{- $dispatchers }}, status=~"5.."}[5m])) >
    sum by (namespace, job) (rate(gradefleet_http_requests_total{ {{- $dispatchers }}, route!="/api/v1/health"}[5m])) / 20
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: More than 5% of the API's replies are server errors.
{{- end }}

{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
{{- $rules := list }}
{{- $unknown := .disabled | default list }}
{{- range $rule := include "gradefleet.alerts" $ | fromYamlArray }}
  {{- $unknown = without $unknown $rule.alert }}
  {{- if not (has $rule.alert $.Values.monitoring.alerts.disabled) }}
    {{- $rules = append $rules $rule }}
  {{- end }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "monitoring.alerts.disabled: there is no alert called %s" (first .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "gradefleet.metadata" (list $ "metrics" "alerts") | nindent 2 }}
    {{- include "gradefleet.items" .labels | nindent 4 }}
spec:
  groups:
    - name: gradefleet
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
