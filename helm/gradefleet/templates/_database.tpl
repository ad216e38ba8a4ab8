{{/* What the ConfigMap of record.yaml says in the cluster, as `MODE` or `MODE.NAMESPACE`. It is empty if there is none to see. */}}
{{- define "gradefleet.database.pinned" -}}
{{- $live := lookup "v1" "ConfigMap" .Release.Namespace (include "gradefleet.name" (list . "record")) }}
{{- keys ($live.data | default dict) | join "" }}
{{- end }}

{{/*
Gives bundled, external or none. `auto` starts a database only for what is surely a new
installation, because the move from Redis cannot be undone.
Under `helm upgrade --reuse-values` from the first release, there are no postgresql values at all.
*/}}
{{- define "gradefleet.database.mode" -}}
{{- $mode := (.Values.postgresql).mode | default "auto" }}
{{- if eq $mode "auto" }}
  {{- $mode = include "gradefleet.database.pinned" . | splitList "." | first }}
{{- end }}
{{- /* A Redis of the operator's own may already hold data, and its cluster may have no volumes. */}}
{{- if and (not $mode) .Values.redis.enabled }}
  {{- $namespace := .Release.Namespace }}
  {{- $prefix := include "gradefleet.fullname" . }}
  {{- $hasRun := or .Release.IsUpgrade (lookup "apps/v1" "Deployment" $namespace (print $prefix "-dispatcher")) (lookup "v1" "Secret" $namespace (print $prefix "-redis")) }}
  {{- $isNew := and (not $hasRun) (include "gradefleet.seesCluster" .) }}
  {{- if or $isNew (lookup "apps/v1" "StatefulSet" $namespace (print $prefix "-postgresql")) }}
    {{- $mode = "bundled" }}
  {{- end }}
{{- end }}
{{- $mode | default "none" }}
{{- end }}

{{/* Where these values keep the record, in the form of gradefleet.database.pinned. Each namespace has a schema of its own. */}}
{{- define "gradefleet.database.place" -}}
{{- $mode := include "gradefleet.database.mode" . }}
{{- $mode }}{{ if ne $mode "none" }}.{{ (.Values.settings).namespace | default "gradefleet" }}{{ end }}
{{- end }}

{{/* Renders the dispatchers' variables for the database. */}}
{{- define "gradefleet.database.variables" -}}
{{- $mode := include "gradefleet.database.mode" . -}}
# Nothing reads this. It keeps a pod from starting if the record is in another place.
- name: RECORD
  valueFrom:
    configMapKeyRef:
      name: {{ include "gradefleet.name" (list . "record") }}
      key: {{ include "gradefleet.database.place" . | quote }}
{{- if eq $mode "bundled" }}
{{ include "gradefleet.secretVariable" (list . "POSTGRES_PASSWORD" "postgresql" "password") }}
- name: GRADEFLEET_DATABASE__URL
  value: postgres://gradefleet:$(POSTGRES_PASSWORD)@{{ include "gradefleet.name" (list . "postgresql") }}:5432/gradefleet
{{- else if eq $mode "external" }}
{{ include "gradefleet.secretVariable" (list . "GRADEFLEET_DATABASE__URL" "postgresql" "url") }}
{{- if .Values.postgresql.caSecret }}
- {name: PGSSLMODE, value: verify-full}
- {name: PGSSLROOTCERT, value: /etc/gradefleet-database/ca.crt}
{{- end }}
{{- end }}
{{- end }}
