{{/* These templates connect dispatchers and workers to the asset store. Each takes the root, unless it says otherwise. */}}

{{- define "gradefleet.assets.variables" -}}
{{- if (.Values.assetStore).existingClaim -}}
- name: GRADEFLEET_ASSETS__DIR
  value: /var/lib/gradefleet/assets
{{- else if (.Values.assetStore).existingSecret -}}
{{ include "gradefleet.secretVariable" (list . "GRADEFLEET_ASSETS__S3__ACCESS_KEY_ID" "assetStore" "access-key-id") }}
{{ include "gradefleet.secretVariable" (list . "GRADEFLEET_ASSETS__S3__SECRET_ACCESS_KEY" "assetStore" "secret-access-key") }}
{{- end }}
{{- end }}

{{/* Takes a list of the root and whether the mount is read-only. */}}
{{- define "gradefleet.assets.mount" -}}
{{- if ((first .).Values.assetStore).existingClaim -}}
- {name: asset-store, mountPath: /var/lib/gradefleet/assets, readOnly: {{ last . }}}
{{- end }}
{{- end }}

{{- define "gradefleet.assets.volume" -}}
{{- with (.Values.assetStore).existingClaim -}}
- name: asset-store
  persistentVolumeClaim:
    claimName: {{ quote . }}
{{- end }}
{{- end }}

{{/*
The size of a worker's disk cache in MiB. Kubernetes evicts a pod that passes it, and a worker's slots
may all download at once, so each may add the largest asset. Takes a list of the root and a pool.
*/}}
{{- define "gradefleet.assets.cacheMb" -}}
{{- $assets := ((first .).Values.settings).assets | default dict }}
{{- $largest := $assets.max_mb | default 2048 }}
{{- add (max ($assets.disk_cache_mb | default 4096) $largest) (mul (last .).slots $largest) }}
{{- end }}
