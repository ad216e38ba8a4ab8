{{- /* A Docker on each node outlives the workers' pods, so a new pod finds its images ready. */}}
{{- range $own := include "gradefleet.pools" . | fromJsonArray }}
{{- if $own.onNode }}
{{- $selector := printf "%s\ngradefleet/pool: %q" (include "gradefleet.selector" (list $ "docker")) $own.pool }}
{{- /* It must be on every node that may get a worker, so only the rules about nodes apply to it. */}}
{{- $placing := pick $own "priorityClassName" "nodeSelector" "tolerations" }}
{{- $_ := set $placing "affinity" (pick ($own.affinity | default dict) "nodeAffinity") }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "gradefleet.metadata" (list $ "docker" (trimPrefix "worker" $own.name | print "docker")) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "gradefleet.podMetadata" (list (pick $own "podAnnotations") $selector "") | nindent 6 }}
    spec:
      {{- include "gradefleet.pod" (list $ $placing) | nindent 6 }}
      containers:
        {{- include "gradefleet.docker.container" (list $ $own) | nindent 8 }}
      volumes:
        {{- include "gradefleet.docker.nodeVolume" (list $ $own "docker-socket") | nindent 8 }}
        {{- include "gradefleet.docker.nodeVolume" (list $ $own "docker-data") | nindent 8 }}
        {{- range $volume := $own.extraVolumes }}
        {{- if $own.docker.sidecar.extraVolumeMounts | toJson | contains (printf "\"name\":%q" $volume.name) }}
        {{- list $volume | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
{{- end }}
{{- end }}
