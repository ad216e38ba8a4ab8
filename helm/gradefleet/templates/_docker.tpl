{{/* These templates connect a worker to Docker. Each takes a pool, unless it says otherwise. */}}

{{/* What the placement `auto` stands for: node for a new release, and otherwise what the release has had. Takes the root. */}}
{{- define "gradefleet.docker.usualPlacement" -}}
{{- $isOnNode := and .Release.IsInstall (include "gradefleet.seesCluster" .) }}
{{- range (lookup "apps/v1" "DaemonSet" .Release.Namespace "").items }}
  {{- if hasPrefix (include "gradefleet.name" (list $ "docker")) .metadata.name }}{{ $isOnNode = true }}{{ end }}
{{- end }}
{{- empty $isOnNode | ternary "sidecar" "node" }}
{{- end }}

{{- define "gradefleet.docker.socket" -}}
unix:///run/sidecar/docker.sock
{{- end }}

{{- define "gradefleet.docker.variables" -}}
- name: DOCKER_HOST
  value: {{ .docker.host | default (include "gradefleet.docker.socket" .) | quote }}
{{- if .docker.host }}
- name: DOCKER_TLS_VERIFY
  value: "1"
- name: DOCKER_CERT_PATH
  value: /etc/docker-tls
{{- end }}
{{- end }}

{{- define "gradefleet.docker.mount" -}}
{{- if .docker.host -}}
- {name: docker-tls, mountPath: /etc/docker-tls, readOnly: true}
{{- else -}}
- {name: docker-socket, mountPath: /run/sidecar}
{{- end }}
{{- end }}

{{/* Renders the volume of that name, in the pool's folder on the node. Takes a list of the root, a pool and the name. */}}
{{- define "gradefleet.docker.nodeVolume" -}}
{{- $own := index . 1 -}}
- name: {{ last . }}
  hostPath:
    path: {{ list $own.docker.nodeFolder (first .).Release.Namespace (include "gradefleet.name" (list (first .) $own.name)) (last .) | join "/" | quote }}
    type: DirectoryOrCreate
{{- end }}

{{/* Renders a worker pod's volumes. Takes a list of the root and a pool. */}}
{{- define "gradefleet.docker.volumes" -}}
{{- with last . }}
{{- if .onNode -}}
{{ include "gradefleet.docker.nodeVolume" (append $ "docker-socket") }}
{{- else if .docker.host -}}
- name: docker-tls
  secret:
    secretName: {{ .docker.tlsSecret | quote }}
    items:
      - {key: ca.crt, path: ca.pem}
      - {key: tls.crt, path: cert.pem}
      - {key: tls.key, path: key.pem}
{{- else -}}
- name: docker-socket
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
- name: docker-data
  emptyDir: {sizeLimit: {{ .docker.sidecar.storageLimit }}}
{{- end }}
{{- end }}
{{- end }}

{{/* Renders the sources of the files with which a worker pulls. Takes a list of the root and a pool. */}}
{{- define "gradefleet.docker.logins" -}}
{{- $docker := (last .).docker }}
{{- /* Earlier values name the Secret under the sidecar, where it has no effect on another host. */}}
{{- with $docker.pullSecret | default (empty $docker.host | ternary $docker.sidecar.pullSecret "") }}
- secret: {name: {{ quote . }}, items: [{key: .dockerconfigjson, path: config.json}]}
{{- end }}
{{- /* A node passes over one of these that is missing or of the older type, and so does the worker. */}}
{{- range $place, $secret := (first .).Values.imagePullSecrets }}
- secret: {name: {{ quote $secret.name }}, optional: true, items: [{key: .dockerconfigjson, path: logins/{{ $place }}.json}]}
{{- end }}
{{- end }}

{{/* The sidecar's storageLimit in MiB. */}}
{{- define "gradefleet.docker.storageMb" -}}
{{ include "gradefleet.mebibytes" (.docker.sidecar.storageLimit | default "20Gi") }}
{{- end }}

{{/* What a pod's sandboxes need, as JSON with milliCpu and memoryMi. Takes a list of the root and a pool. */}}
{{- define "gradefleet.docker.room" -}}
{{- $settings := (first .).Values.settings | default dict }}
{{- /* A slot needs its program's memory, and up to 320 MiB for its files. */}}
{{- $perSlot := dict
  "milliCpu" (($settings.sandbox).cpus | default 1 | mulf 1000 | ceil)
  "memoryMi" (($settings.limits).max_memory_mb | default 512 | add 320)
}}
{{- range $name, $given := (last .).docker.sidecar.requestsPerSlot }}
  {{- if ne (toString $given) "auto" }}{{ $_ := set $perSlot $name $given }}{{ end }}
{{- end }}
{{- dict "milliCpu" (mul (last .).slots $perSlot.milliCpu) "memoryMi" (mul (last .).slots $perSlot.memoryMi) | toJson }}
{{- end }}

{{/* The resources of a worker's container as JSON. Without a sidecar to hold the sandboxes' room on the node, the worker does. Takes a list of the root and a pool. */}}
{{- define "gradefleet.docker.workerResources" -}}
{{- $resources := (last .).resources | default dict | deepCopy }}
{{- if (last .).onNode }}
  {{- $room := include "gradefleet.docker.room" . | fromJson }}
  {{- $_ := set $resources "requests" (merge ($resources.requests | default dict) (dict "cpu" "0" "memory" "0")) }}
  {{- range $amounts := list $resources.requests ($resources.limits | default dict) }}
    {{- with $amounts.cpu }}{{ $_ := set $amounts "cpu" (printf "%dm" (include "gradefleet.millicores" . | add $room.milliCpu)) }}{{ end }}
    {{- with $amounts.memory }}{{ $_ := set $amounts "memory" (printf "%dMi" (include "gradefleet.mebibytes" . | add $room.memoryMi)) }}{{ end }}
  {{- end }}
{{- end }}
{{- toJson $resources }}
{{- end }}

{{/* Renders Docker's container. Takes a list of the root and a pool. */}}
{{- define "gradefleet.docker.container" -}}
{{- $root := first . }}
{{- $room := include "gradefleet.docker.room" . | fromJson }}
{{- with last . }}
{{- $own := .docker.sidecar }}
{{- $privileged := kindIs "bool" $own.privileged | ternary $own.privileged (empty .runtimeClassName) }}
{{- if .onNode }}{{ $room = dict "milliCpu" 100 "memoryMi" 256 }}{{ end }}
{{- /* Kubernetes refuses a request that is above its limit. */}}
{{- $cpu := int $room.milliCpu }}
{{- $memory := int $room.memoryMi }}
{{- with (($own.resources).limits).cpu }}{{ $cpu = include "gradefleet.millicores" . | min $cpu }}{{ end }}
{{- with (($own.resources).limits).memory }}{{ $memory = include "gradefleet.mebibytes" . | min $memory }}{{ end }}
{{- $requests := dict "cpu" (printf "%dm" $cpu) "memory" (printf "%dMi" $memory) }}
- name: docker
  image: {{ $own.image | quote }}
  {{- if not .onNode }}
  # As a native sidecar, Docker is up before the worker starts and stays until it has drained.
  restartPolicy: Always
  {{- end }}
  args:
    # Unless dockerd is named, the image also listens on TCP.
    - dockerd
    - --host={{ include "gradefleet.docker.socket" . }}
    - --group={{ (.securityContext).runAsGroup | default (.podSecurityContext).runAsGroup | default 65532 | int }}
    # Sandboxes have no network and builds use the pod's, so Docker need not set up any.
    - --bridge=none
    - --iptables=false
    - --ip6tables=false
    - --ip-forward=false
    - --ip-masq=false
    {{- include "gradefleet.items" $own.extraArgs | nindent 4 }}
  env:
    {{- include "gradefleet.docker.variables" . | nindent 4 }}
    {{- include "gradefleet.proxy" (list $root $own) | nindent 4 }}
    {{- include "gradefleet.items" $own.extraEnv | nindent 4 }}
  securityContext:
    privileged: {{ $privileged }}
    runAsNonRoot: false
    runAsUser: 0
    runAsGroup: 0
  resources:
    {{- mergeOverwrite (dict "requests" $requests) ($own.resources | default dict) | toYaml | nindent 4 }}
  startupProbe:
    exec: {command: [docker, version]}
    periodSeconds: 2
    timeoutSeconds: 10
    failureThreshold: 90
  livenessProbe:
    exec: {command: [docker, version]}
    periodSeconds: 30
    timeoutSeconds: 20
    failureThreshold: 6
  volumeMounts:
    {{- include "gradefleet.docker.mount" . | nindent 4 }}
    - {name: docker-data, mountPath: /var/lib/docker}
    {{- include "gradefleet.items" $own.extraVolumeMounts | nindent 4 }}
{{- end }}
{{- end }}
