{{/* Renders the fields that every pod takes from its section of the values. Takes a list of the root and that section. */}}
{{- define "gradefleet.pod" -}}
{{- $own := last . -}}
automountServiceAccountToken: false
{{- /* The variables that Kubernetes sets for Services could be mistaken for settings, ours or RabbitMQ's. */}}
enableServiceLinks: false
{{- $given := pick $own "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- $_ := set $given "securityContext" $own.podSecurityContext }}
{{- $_ := set $given "imagePullSecrets" (first .).Values.imagePullSecrets }}
{{- range $field, $value := $given }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Renders the fields that every main container takes from its section of the values. */}}
{{- define "gradefleet.container" -}}
{{ toYaml (pick . "resources" "securityContext") }}
{{- with .extraEnvFrom }}
envFrom:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Renders the fields of a container that runs one short command. Takes the section whose confinement it shares. */}}
{{- define "gradefleet.briefContainer" -}}
{{ toYaml (pick . "securityContext") }}
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}
{{- end }}

{{/* Renders items to add to a list, or nothing if there are none. */}}
{{- define "gradefleet.items" -}}
{{ with . }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Renders a variable that is read from a Secret. Takes a list of the root, a variable, a component and a key of that component's Secret. */}}
{{- define "gradefleet.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef:
      name: {{ include "gradefleet.secretName" (list (first .) (index . 2)) }}
      key: {{ last . }}
{{- end }}

{{- define "gradefleet.image" -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Renders the environment variables that dispatchers and workers share. */}}
{{- define "gradefleet.variables" -}}
- name: GRADEFLEET_CONFIG
  value: /etc/gradefleet/settings.toml
- name: GRADEFLEET_TELEMETRY__LISTEN
  value: {{ printf "%s:9090" .Values.listenAddress | quote }}
{{- if .Values.rabbitmq.enabled }}
{{ include "gradefleet.secretVariable" (list . "RABBITMQ_USERNAME" "rabbitmq" "username") }}
{{ include "gradefleet.secretVariable" (list . "RABBITMQ_PASSWORD" "rabbitmq" "password") }}
- name: GRADEFLEET_AMQP__URL
  value: amqp://$(RABBITMQ_USERNAME):$(RABBITMQ_PASSWORD)@{{ include "gradefleet.name" (list . "rabbitmq") }}:5672/%2f
{{- else }}
{{ include "gradefleet.secretVariable" (list . "GRADEFLEET_AMQP__URL" "rabbitmq" "url") }}
{{- end }}
{{- if .Values.redis.enabled }}
{{ include "gradefleet.secretVariable" (list . "REDIS_PASSWORD" "redis" "password") }}
- name: GRADEFLEET_REDIS__URL
  value: redis://:$(REDIS_PASSWORD)@{{ include "gradefleet.name" (list . "redis") }}:6379
{{- else }}
{{ include "gradefleet.secretVariable" (list . "GRADEFLEET_REDIS__URL" "redis" "url") }}
{{- end }}
{{ include "gradefleet.assets.variables" . }}
{{- end }}

{{/* Renders the proxy's variables, in both spellings, since programs differ in which they read. Takes a list of the root and a section, whose extraEnv comes first. */}}
{{- define "gradefleet.proxy" -}}
{{- $proxy := (first .).Values.proxy | default dict }}
{{- $isOwn := false }}
{{- range (last .).extraEnv }}{{ if regexMatch "(?i)^(https?|no)_proxy$" .name }}{{ $isOwn = true }}{{ end }}{{ end }}
{{- if and $proxy.url (not $isOwn) }}
{{- $direct := concat (list "localhost" "127.0.0.1" ".svc" ".cluster.local") ($proxy.except | default list) | join "," }}
{{- range $name, $value := dict "http_proxy" $proxy.url "https_proxy" $proxy.url "no_proxy" $direct }}
- {name: {{ $name }}, value: {{ quote $value }}}
- {name: {{ upper $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "gradefleet.mounts" -}}
- {name: settings, mountPath: /etc/gradefleet, readOnly: true}
- {name: tmp, mountPath: /tmp}
{{- end }}

{{- define "gradefleet.volumes" -}}
- name: settings
  configMap:
    name: {{ include "gradefleet.name" (list . (include "gradefleet.settingsName" .)) }}
{{ include "gradefleet.tmp" . }}
{{ include "gradefleet.assets.volume" . }}
{{- end }}

{{- define "gradefleet.tmp" -}}
- name: tmp
  emptyDir: {medium: Memory, sizeLimit: 64Mi}
{{- end }}

{{/* A StatefulSet's volume. Takes its section's `storage`. */}}
{{- define "gradefleet.claim" -}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
  spec:
    accessModes: [ReadWriteOnce]
    {{- with .className }}
    storageClassName: {{ quote . }}
    {{- end }}
    resources:
      requests:
        storage: {{ .size }}
{{- end }}

{{/*
It has no version labels, so that a new chart alone restarts nothing. Takes a list of a section,
the selector, and the text of the files whose change must replace the pod.
*/}}
{{- define "gradefleet.podMetadata" -}}
{{- $own := first . -}}
labels:
  {{- merge (fromYaml (index . 1)) ($own.podLabels | default dict) | toYaml | nindent 2 }}
annotations:
  {{- merge (dict "checksum/files" (sha256sum (last .))) ($own.podAnnotations | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* Takes a quantity, such as 1.5Gi. */}}
{{- define "gradefleet.mebibytes" -}}
{{- $quantity := toString . }}
{{- $bytes := regexFind "^[0-9.]+(e\\+[0-9]+)?" $quantity | float64 }}
{{- range regexFind "[KMGT]" (upper $quantity) | get (dict "" 0 "K" 1 "M" 2 "G" 3 "T" 4) | until }}
  {{- $bytes = hasSuffix "i" $quantity | ternary 1024 1000 | mulf $bytes }}
{{- end }}
{{- div (int64 $bytes) 1048576 }}
{{- end }}

{{/* Takes a quantity, such as 250m or 1.5. */}}
{{- define "gradefleet.millicores" -}}
{{- $quantity := toString . }}
{{- hasSuffix "m" $quantity | ternary 1 1000 | mulf (trimSuffix "m" $quantity) | ceil | int }}
{{- end }}
