{{/* The full name is cut so that it still fits a label with the longest suffix. */}}
{{- define "gradefleet.fullname" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-gradefleet") (contains "gradefleet" .Release.Name) }}
{{- .Values.fullnameOverride | default $name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* This and the next three take a list of the root and a component. */}}
{{- define "gradefleet.name" -}}
{{ include "gradefleet.fullname" (first .) }}-{{ last . }}
{{- end }}

{{- define "gradefleet.selector" -}}
app.kubernetes.io/name: gradefleet
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "gradefleet.labels" -}}
{{- $root := first . -}}
{{ include "gradefleet.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "gradefleet.secretName" -}}
{{ (get (first .).Values (last .) | default dict).existingSecret | default (include "gradefleet.name" .) }}
{{- end }}

{{/* Takes a list of the root, a component and the object's name after the full name. */}}
{{- define "gradefleet.metadata" -}}
name: {{ include "gradefleet.name" (list (first .) (last .)) }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "gradefleet.labels" (slice . 0 2) | nindent 2 }}
{{- end }}

{{- define "gradefleet.serviceAccountName" -}}
{{- $usual := ternary (include "gradefleet.fullname" .) "default" .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default $usual }}
{{- end }}

{{/* This is empty under `helm template`. A cluster answers with a list even if that has no items. */}}
{{- define "gradefleet.seesCluster" -}}
{{ if lookup "apps/v1" "StatefulSet" .Release.Namespace "" }}true{{ end }}
{{- end }}

{{/* The values of each worker Deployment, as a JSON list, with its `pool`, `name` and `onNode` added. */}}
{{- define "gradefleet.pools" -}}
{{- $pools := list }}
{{- $usual := include "gradefleet.docker.usualPlacement" . }}
{{- range $pool, $own := .Values.workerPools | default (dict "default" dict) }}
  {{- $shared := set (deepCopy $.Values.worker) "keda" (deepCopy $.Values.autoscaling.keda) }}
  {{- $name := ternary "worker" (print "worker-" $pool) (eq $pool "default") }}
  {{- $own = mergeOverwrite $shared $own (dict "pool" $pool "name" $name) }}
  {{- $_ := set $own.docker "nodeFolder" ($own.docker.nodeFolder | default "/var/lib/gradefleet") }}
  {{- $placement := $own.docker.placement | default "auto" }}
  {{- if eq $placement "auto" }}
    {{- $running := lookup "apps/v1" "Deployment" $.Release.Namespace (include "gradefleet.name" (list $ $name)) }}
    {{- $hasSidecar := dig "spec" "template" "spec" "initContainers" list $running }}
    {{- $placement = or $hasSidecar $own.docker.host $own.runtimeClassName (not $own.hostUsers) | empty | ternary $usual "" }}
  {{- end }}
  {{- $pools = append $pools (set $own "onNode" (eq $placement "node")) }}
{{- end }}
{{- toJson $pools }}
{{- end }}

{{/* Takes a list of the root and a pool. */}}
{{- define "gradefleet.poolSelector" -}}
{{ include "gradefleet.selector" (list (first .) "worker") }}
gradefleet/pool: {{ (last .).pool | quote }}
{{- end }}
