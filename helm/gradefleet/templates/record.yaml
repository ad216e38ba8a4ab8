{{- /*
This ConfigMap's one key says where the fleet's record is. With a database it is immutable, and
dispatchers start only if it has the key that their values lead to. So even a tool that cannot run
the checks below, as Argo CD and `helm rollback` cannot, never starts them away from their data.
*/}}
{{- $own := .Values.postgresql | default dict }}
{{- $name := include "gradefleet.name" (list . "record") }}
{{- $mode := include "gradefleet.database.mode" . }}
{{- $place := include "gradefleet.database.place" . }}
{{- $pinned := include "gradefleet.database.pinned" . | default "none" }}

{{- if and (ne $pinned "none") (ne $pinned $place) }}
  {{- $was := splitn "." 2 $pinned }}
  {{- fail (printf "this fleet's data is in PostgreSQL, with postgresql.mode %s and settings.namespace %s, and other values would leave it behind. Keep those, or move the data and then delete the ConfigMap %s" $was._0 $was._1 $name) }}
{{- end }}
{{- $dispatchers := lookup "apps/v1" "Deployment" .Release.Namespace (include "gradefleet.name" (list . "dispatcher")) }}
{{- if and (eq $pinned "none") (ne $mode "none") ($dispatchers.spec).replicas (int .Values.dispatcher.replicas) }}
  {{- fail "the dispatchers that run now must be gone before the data moves to PostgreSQL: set dispatcher.replicas to 0 in this upgrade, and raise it in the next" }}
{{- end }}

{{- $redis := lookup "apps/v1" "StatefulSet" .Release.Namespace (include "gradefleet.name" (list . "redis")) }}
{{- if and (eq $pinned "none") (ne $mode "none") $redis .Values.redis.enabled }}
  {{- $server := first $redis.spec.template.spec.containers }}
  {{- $live := dig "resources" "limits" "memory" "" $server | toString }}
  {{- $livePercent := regexFind "[0-9]+ / 100" (last $server.command) | trimSuffix " / 100" }}
  {{- $wanted := dig "limits" "memory" "" (.Values.redis.resources | default dict) | toString }}
  {{- if or (ne $live $wanted) (lt (int .Values.redis.maxmemoryPercent) (int $livePercent)) (ne (.Values.redis.appendfsync | default "always") "always") }}
    {{- fail (printf "Redis holds the only copy until the data has moved to PostgreSQL: until then, keep redis.resources.limits.memory at %s, redis.maxmemoryPercent at %s and redis.appendfsync at always" $live $livePercent) }}
  {{- end }}
{{- end }}

{{- if and (eq $mode "external") (eq (empty $own.url) (empty $own.existingSecret)) }}
  {{- fail "this fleet has an external PostgreSQL, so it needs either postgresql.url or postgresql.existingSecret" }}
{{- end }}
{{- if and (or $own.url $own.caSecret) (ne (toString $own.mode) "external") }}
  {{- fail "postgresql.url and postgresql.caSecret need postgresql.mode: external" }}
{{- end }}
{{- if and $own.existingSecret (not (has $own.mode (list "bundled" "external"))) }}
  {{- fail "postgresql.existingSecret needs postgresql.mode: bundled or external" }}
{{- end }}
{{- if and (eq $mode "bundled") (not (and $own.image $own.storage $own.securityContext)) }}
  {{- fail "the defaults of the postgresql values are missing: upgrade with --reset-then-reuse-values in place of --reuse-values" }}
{{- end }}
{{- if and (eq $mode "none") (ne (.Values.redis.appendfsync | default "always") "always") }}
  {{- fail "redis.appendfsync must be always while Redis holds the only copy of the data: see postgresql.mode" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gradefleet.metadata" (list . "record" "record") | nindent 2 }}
  annotations:
    # The data outlives the release.
    helm.sh/resource-policy: keep
    # Argo CD then meets a refusal of this object before it changes any other.
    argocd.argoproj.io/sync-wave: "-1"
{{- if eq $mode "none" }}
data:
  none: Redis holds this fleet's data. postgresql.mode gives it a database.
{{- else }}
immutable: true
data:
  {{ quote $place }}: PostgreSQL holds this fleet's data. Delete this ConfigMap only to move or give up that data.
{{- end }}
