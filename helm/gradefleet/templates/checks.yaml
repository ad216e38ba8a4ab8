{{- /* Refuses what the schema cannot: values that do not fit each other. It renders nothing. */}}
{{- $settings := .Values.settings | default dict }}

{{- $secret := "is a secret, so give it as a variable from a Secret, in extraEnv or extraEnvFrom" }}
{{- $refused := dict
  "amqp.url" "comes from the rabbitmq values"
  "redis.url" "comes from the redis values"
  "database.url" "comes from the postgresql values"
  "auth.staff_tokens" "comes from auth.existingSecret"
  "auth.submit_tokens" "comes from auth.existingSecret"
  "auth.signing_secrets" "comes from auth.existingSecret"
  "http.listen" "comes from listenAddress"
  "telemetry.listen" "comes from listenAddress"
  "worker.slots" "comes from the value worker.slots"
  "worker.lanes" "comes from the value worker.lanes"
  "worker.name" "is each pod's own name"
  "ai.api_key" $secret
  "assets.s3.secret_access_key" $secret
}}
{{- range $name, $webhook := $settings.webhooks }}
  {{- $_ := set $refused (printf "webhooks.%s.secrets" $name) $secret }}
{{- end }}
{{- $names := .Files.Get "files/setting-names.txt" | trim | replace "." "\\." | replace "*" ".+" | replace "\n" "|" }}
{{- range $line := include "gradefleet.settings" . | splitList "\n" | compact }}
  {{- $key := splitList " = " $line | first | replace "\"" "" }}
  {{- if not (regexMatch (printf "(?i)^(%s)$" $names) $key) }}
    {{- fail (printf "settings.%s is not a setting: docs/operator/settings.md lists them" $key) }}
  {{- end }}
  {{- with get $refused $key }}
    {{- fail (printf "settings.%s %s" $key .) }}
  {{- end }}
{{- end }}

{{- range $own := append (include "gradefleet.pools" . | fromJsonArray) .Values.dispatcher }}
  {{- range $own.extraEnv }}
    {{- if eq (toString .name) "GRADEFLEET_DATABASE__URL" }}
      {{- fail "GRADEFLEET_DATABASE__URL comes from the postgresql values, so take it out of extraEnv" }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $server := list "rabbitmq" "redis" }}
  {{- $own := get $.Values $server }}
  {{- if not (or $own.enabled $own.existingSecret) }}
    {{- fail (printf "%s.enabled is false, so %s.existingSecret must name a Secret with the server's url" $server $server) }}
  {{- end }}
{{- end }}
{{- if and .Values.redis.enabled (not (dig "limits" "memory" "" (.Values.redis.resources | default dict))) }}
  {{- fail "redis.resources.limits.memory is needed, because maxmemory is a share of it" }}
{{- end }}

{{- $store := .Values.assetStore | default dict }}
{{- if and $store.existingClaim (or $store.existingSecret ($settings.assets).dir ($settings.assets).s3) }}
  {{- fail "assetStore.existingClaim is the asset store, so leave out assetStore.existingSecret, settings.assets.dir and settings.assets.s3" }}
{{- end }}

{{- $deadline := dig "limits" "submission_s" 600 $settings | int }}
{{- $job := dig "limits" "job_s" 0 $settings | int }}
{{- $timeout := int .Values.rabbitmq.consumerTimeoutSeconds }}
{{- $served := list }}
{{- range include "gradefleet.pools" . | fromJsonArray }}
  {{- $served = concat $served .lanes }}
  {{- $at := ternary "worker" (print "workerPools." .pool) (empty $.Values.workerPools) }}
  {{- $grace := int .terminationGracePeriodSeconds }}
  {{- if lt $grace (add $deadline 60) }}
    {{- fail (printf "%s.terminationGracePeriodSeconds (%d) must be at least 60 more than settings.limits.submission_s (%d), or a stopping worker is killed in mid-job" $at $grace $deadline) }}
  {{- end }}
  {{- if le $grace $job }}
    {{- fail (printf "%s.terminationGracePeriodSeconds (%d) must be more than settings.limits.job_s (%d), or a stopping worker is killed in mid-job" $at $grace $job) }}
  {{- end }}
  {{- if ge $grace $timeout }}
    {{- fail (printf "rabbitmq.consumerTimeoutSeconds (%d) must be more than %s.terminationGracePeriodSeconds (%d), or RabbitMQ takes back jobs that still run" $timeout $at $grace) }}
  {{- end }}
  {{- if ne (empty .docker.host) (empty .docker.tlsSecret) }}
    {{- fail (printf "%s.docker.host and tlsSecret need each other: a Docker without TLS makes anyone who reaches it root" $at) }}
  {{- end }}
  {{- if and .onNode (or .docker.host .runtimeClassName (not .hostUsers)) }}
    {{- fail (printf "%s.docker.placement is node, which excludes docker.host, runtimeClassName and hostUsers: false" $at) }}
  {{- end }}
  {{- if and (not .docker.host) (not .runtimeClassName) (eq (toString .docker.sidecar.privileged) "false") }}
    {{- fail (printf "%s.docker.sidecar.privileged is false, so Docker needs a runtimeClassName such as sysbox-runc" $at) }}
  {{- end }}
  {{- if and (not .docker.host) (ge (int ($settings.sandbox).image_cache_mb) (include "gradefleet.docker.storageMb" . | int | max 1)) }}
    {{- fail (printf "%s.docker.sidecar.storageLimit must be more than settings.sandbox.image_cache_mb, or the pod is evicted before any image is" $at) }}
  {{- end }}
  {{- if and .keda.enabled (gt (int .keda.minReplicas) (int .keda.maxReplicas)) }}
    {{- fail (printf "KEDA's minReplicas for %s is more than its maxReplicas" $at) }}
  {{- end }}
{{- end }}
{{- range $lane := list "interactive" "bulk" }}
  {{- if not (has $lane $served) }}
    {{- fail (printf "no worker has %s among its lanes, so that lane's submissions would wait for ever" $lane) }}
  {{- end }}
{{- end }}

{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}
  {{- fail "ingress.enabled needs ingress.host" }}
{{- end }}
{{- if and .Values.monitoring.alerts.enabled (not .Values.monitoring.serviceMonitor.enabled) }}
  {{- fail "monitoring.alerts.enabled needs monitoring.serviceMonitor.enabled, whose labels the alerts select" }}
{{- end }}
