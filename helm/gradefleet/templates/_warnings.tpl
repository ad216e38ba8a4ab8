{{/* Renders a line for each value that is likely to cause trouble. They are not refused, because fleets run with them. */}}
{{- define "gradefleet.warnings" -}}
{{- $settings := .Values.settings | default dict }}
{{- $deadline := ($settings.limits).submission_s | default 600 | int }}
{{- $job := ($settings.limits).job_s | default (mul 20 $deadline | min 540 | max 120 | add $deadline) | int }}
{{- range include "gradefleet.pools" . | fromJsonArray }}
{{- if le (int .terminationGracePeriodSeconds) $job }}
A job may take {{ $job }} seconds, but the terminationGracePeriodSeconds of {{ .name }} is {{ int .terminationGracePeriodSeconds }}. A job that is cut off starts again elsewhere.
{{- end }}
{{- end }}
{{- /* The pod first sleeps for 5 seconds. */}}
{{- if lt (int .Values.dispatcher.terminationGracePeriodSeconds) 95 }}
dispatcher.terminationGracePeriodSeconds is below 95, so a stopping dispatcher may cut off requests.
{{- end }}
{{- $needed := include "gradefleet.dispatcherMebibytes" . | int }}
{{- with ((.Values.dispatcher.resources).limits).memory }}
{{- if lt (include "gradefleet.mebibytes" . | int) $needed }}
A dispatcher can use {{ $needed }} MiB, twice settings.http.memory_mb, but dispatcher.resources.limits.memory is {{ . }}.
{{- end }}
{{- end }}
{{- /* Redis's log grows to twice its data, and is then written anew beside the old one. */}}
{{- range $server, $percent := dict "redis" (mul 3 .Values.redis.maxmemoryPercent) "rabbitmq" 100 }}
{{- $own := get $.Values $server }}
{{- $needed := div (include "gradefleet.mebibytes" ((($own.resources).limits).memory | default 0) | mul $percent) 100 }}
{{- if and $own.enabled (lt (include "gradefleet.mebibytes" $own.storage.size | int) $needed) }}
With its memory, {{ $server }} may write {{ $needed }} MiB, but {{ $server }}.storage.size is {{ $own.storage.size }}.
{{- end }}
{{- end }}
{{- end }}
