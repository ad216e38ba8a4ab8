{{- /* A rule without peers admits anyone, so an empty list makes no rule. Takes a list of peers and a port. */}}
{{- define "gradefleet.admit" -}}
{{- with first . -}}
- ports:
    - port: {{ last $ }}
  {{- if kindIs "slice" . }}
  from:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* The ports that a service calls beyond the fleet, as a JSON list. Takes a list of the root and that service. */}}
{{- define "gradefleet.egressPorts" -}}
{{- $root := first . }}
{{- $settings := $root.Values.settings | default dict }}
{{- $addresses := list ($settings.telemetry).otlp_endpoint (($settings.assets).s3).endpoint ($root.Values.proxy).url }}
{{- $variables := list }}
{{- if eq (last .) "dispatcher" }}
  {{- $variables = $root.Values.dispatcher.extraEnv | default list }}
  {{- $addresses = append $addresses (($root.Values.postgresql).url | default "" | splitList "?" | first) }}
  {{- $addresses = append $addresses ($settings.auth).jwks_url }}
  {{- range $settings.webhooks }}
    {{- $addresses = append $addresses (.).url }}
  {{- end }}
{{- else }}
  {{- $addresses = append $addresses ($settings.ai).base_url }}
  {{- /* The patterns may be a list, or one text with commas. */}}
  {{- $images := ($settings.sandbox).allowed_images | join "," | nospace | splitList "," }}
  {{- range include "gradefleet.sandboxImages" $root | fromJson }}{{ $images = append $images . }}{{ end }}
  {{- range $settings.languages }}{{ $images = append $images (.).image }}{{ end }}
  {{- range $images }}
    {{- /* The part before the first slash is the registry. Without a slash, a colon starts the tag. */}}
    {{- $addresses = append $addresses (regexFind "^[^/]+/" (toString .)) }}
  {{- end }}
  {{- range include "gradefleet.pools" $root | fromJsonArray }}
    {{- $addresses = concat $addresses (list .docker.host) (.docker.sidecar.extraArgs | default list) }}
    {{- $variables = concat $variables (.extraEnv | default list) (.docker.sidecar.extraEnv | default list) }}
  {{- end }}
{{- end }}
{{- range $variables }}
  {{- if regexMatch "(?i)^(https?|all)_proxy$" .name }}{{ $addresses = append $addresses .value }}{{ end }}
{{- end }}
{{- $ports := list }}
{{- range $root.Values.networkPolicy.egressPorts }}
  {{- $ports = append $ports (int .) }}
{{- end }}
{{- range compact $addresses }}
  {{- with regexFind "^([^/]*//)?[^/]*:[0-9]+(/|$)" . | trimSuffix "/" | regexFind "[0-9]+$" }}
    {{- $ports = append $ports (atoi .) }}
  {{- end }}
{{- end }}
{{- if not $root.Values.rabbitmq.enabled }}{{ $ports = concat $ports (list 5671 5672) }}{{ end }}
{{- if not $root.Values.redis.enabled }}{{ $ports = concat $ports (list 6379 6380 26379) }}{{ end }}
{{- if and (eq (last .) "dispatcher") (eq (include "gradefleet.database.mode" $root) "external") }}
  {{- $ports = append $ports 5432 }}
{{- end }}
{{- toJson (uniq $ports) }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $own := .Values.networkPolicy }}
{{- $pods := dict }}
{{- range list "dispatcher" "worker" "docker" "test" "rabbitmq" "redis" "postgresql" }}
  {{- $_ := set $pods . (dict "podSelector" (dict "matchLabels" (include "gradefleet.selector" (list $ .) | fromYaml))) }}
{{- end }}
{{- $servers := dict }}
{{- if .Values.rabbitmq.enabled }}{{ $_ := set $servers "rabbitmq" 5672 }}{{ end }}
{{- if .Values.redis.enabled }}{{ $_ := set $servers "redis" 6379 }}{{ end }}
{{- if eq (include "gradefleet.database.mode" .) "bundled" }}{{ $_ := set $servers "postgresql" 5432 }}{{ end }}

{{- $serversOf := dict "dispatcher" $servers "worker" (omit $servers "postgresql") }}
{{- range include "gradefleet.pools" . | fromJsonArray }}{{ if .onNode }}{{ $_ := set $serversOf "docker" dict }}{{ end }}{{ end }}
{{- $callers := $own.apiFrom }}
{{- if and $callers (kindIs "slice" $callers) }}{{ $callers = append $callers $pods.test }}{{ end }}

{{- range $service, $used := $serversOf }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gradefleet.metadata" (list $ $service $service) | nindent 2 }}
spec:
  {{- get $pods $service | toYaml | nindent 2 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- if ne $service "docker" }}
    {{- include "gradefleet.admit" (list $own.metricsFrom 9090) | nindent 4 }}
    {{- end }}
    {{- if eq $service "dispatcher" }}
    {{- include "gradefleet.admit" (list $callers 8000) | nindent 4 }}
    {{- end }}
  egress:
    # DNS is allowed to any address, because a node's own DNS cache is not a pod.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- range $server, $port := $used }}
    - to:
        {{- get $pods $server | list | toYaml | nindent 8 }}
      ports:
        - port: {{ $port }}
    {{- end }}
    {{- $ports := include "gradefleet.egressPorts" (list $ $service) | fromJsonArray }}
    {{- if and $own.egressTo $ports }}
    - to:
        {{- toYaml $own.egressTo | nindent 8 }}
      ports:
        {{- range $ports }}
        - port: {{ int . }}
        {{- end }}
    {{- end }}
    {{- include "gradefleet.items" $own.extraEgress | nindent 4 }}
{{- end }}

{{- range $server, $port := $servers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gradefleet.metadata" (list $ $server $server) | nindent 2 }}
spec:
  {{- get $pods $server | toYaml | nindent 2 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- $clients := concat (list $pods.dispatcher $pods.worker) ($own.serversFrom | default list) }}
    {{- if eq $server "postgresql" }}
      {{- $clients = concat (list $pods.dispatcher) ($own.databaseFrom | default list) }}
    {{- end }}
    {{- include "gradefleet.admit" (list $clients $port) | nindent 4 }}
    {{- if and (eq $server "rabbitmq") $.Values.autoscaling.keda.enabled }}
    {{- include "gradefleet.admit" (list $own.kedaFrom 15672) | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
