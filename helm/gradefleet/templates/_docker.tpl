{{/* These templates connect a worker to Docker. Each takes a pool, unless it says otherwise. */}}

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

{{- define "gradefleet.docker.volumes" -}}
{{- if .docker.host -}}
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
{{- with include "gradefleet.docker.pullSecret" . }}
- name: docker-credentials
  secret:
    secretName: {{ quote . }}
    items:
      - {key: .dockerconfigjson, path: config.json}
{{- end }}
{{- end }}

{{/* Earlier values name the Secret under the sidecar, where it has no effect on another host. */}}
{{- define "gradefleet.docker.pullSecret" -}}
{{ .docker.pullSecret | default (empty .docker.host | ternary .docker.sidecar.pullSecret "") | default "" }}
{{- end }}

{{/* The sidecar's storageLimit in MiB. */}}
{{- define "gradefleet.docker.storageMb" -}}
{{- $limit := .docker.sidecar.storageLimit | default "20Gi" }}
{{- $bytes := regexFind "^[0-9.]+" $limit | float64 }}
{{- range regexFind "[KMGT]" (upper $limit) | get (dict "K" 1 "M" 2 "G" 3 "T" 4) | until }}
  {{- $bytes = hasSuffix "i" $limit | ternary 1024 1000 | mulf $bytes }}
{{- end }}
{{- div (int64 $bytes) 1048576 }}
{{- end }}

{{/* As a native sidecar, Docker is up before the worker starts and stays until it has drained. */}}
{{- define "gradefleet.docker.sidecar" -}}
{{- $own := .docker.sidecar }}
{{- $privileged := kindIs "bool" $own.privileged | ternary $own.privileged (empty .runtimeClassName) }}
{{- $requests := dict
  "cpu" (printf "%dm" (mul .slots $own.requestsPerSlot.milliCpu))
  "memory" (printf "%dMi" (mul .slots $own.requestsPerSlot.memoryMi))
-}}
- name: docker
  image: {{ $own.image | quote }}
  restartPolicy: Always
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
