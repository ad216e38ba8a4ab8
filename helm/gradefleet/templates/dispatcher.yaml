{{- $own := deepCopy .Values.dispatcher }}
{{- /* Without a request of its own, a dispatcher asks for all that it can use, within its limit. */}}
{{- $needed := include "gradefleet.dispatcherMebibytes" . | int }}
{{- with (($own.resources).limits).memory }}{{ $needed = include "gradefleet.mebibytes" . | min $needed }}{{ end }}
{{- $_ := merge $own (dict "resources" (dict "requests" (dict "memory" (printf "%dMi" $needed)))) }}
{{- $selector := include "gradefleet.selector" (list . "dispatcher") }}
{{- $database := .Values.postgresql | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gradefleet.metadata" (list . "dispatcher" "dispatcher") | nindent 2 }}
spec:
  replicas: {{ int $own.replicas }}
  {{- with $own.strategy }}
  strategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "gradefleet.podMetadata" (list $own $selector (print (include "gradefleet.settings" .) ($database.url | default ""))) | nindent 6 }}
    spec:
      {{- include "gradefleet.pod" (list . $own) | nindent 6 }}
      serviceAccountName: {{ include "gradefleet.serviceAccountName" . }}
      terminationGracePeriodSeconds: {{ int $own.terminationGracePeriodSeconds }}
      {{- if not $own.topologySpreadConstraints }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      {{- end }}
      containers:
        - name: dispatcher
          {{- include "gradefleet.image" . | nindent 10 }}
          args: [dispatcher]
          {{- include "gradefleet.container" $own | nindent 10 }}
          env:
            {{- include "gradefleet.variables" . | nindent 12 }}
            {{- include "gradefleet.database.variables" . | nindent 12 }}
            - name: GRADEFLEET_HTTP__LISTEN
              value: {{ printf "%s:8000" .Values.listenAddress | quote }}
            - {name: TMPDIR, value: /var/spool/gradefleet}
            {{- include "gradefleet.secretVariable" (list . "GRADEFLEET_AUTH__STAFF_TOKENS" "auth" "staff-tokens") | nindent 12 }}
            {{- include "gradefleet.secretVariable" (list . "GRADEFLEET_AUTH__SUBMIT_TOKENS" "auth" "submit-tokens") | nindent 12 }}
                  optional: true
            {{- include "gradefleet.secretVariable" (list . "GRADEFLEET_AUTH__SIGNING_SECRETS" "auth" "signing-secrets") | nindent 12 }}
                  optional: true
            {{- include "gradefleet.proxy" (list $ $own) | nindent 12 }}
            {{- include "gradefleet.items" $own.extraEnv | nindent 12 }}
          ports:
            - {name: http, containerPort: 8000}
            - {name: telemetry, containerPort: 9090}
          # A new pod gets traffic once it reaches its store, and then keeps getting it. A full or
          # unreachable store affects all dispatchers, and a 503 helps clients more than silence.
          startupProbe:
            httpGet: {path: /started, port: telemetry}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /api/v1/health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: telemetry}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Proxies go on sending requests for a moment after a pod is told to stop.
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            {{- include "gradefleet.mounts" . | nindent 12 }}
            - {name: uploads, mountPath: /var/spool/gradefleet}
            {{- include "gradefleet.assets.mount" (list . false) | nindent 12 }}
            {{- if $database.caSecret }}
            - {name: database-ca, mountPath: /etc/gradefleet-database, readOnly: true}
            {{- end }}
            {{- include "gradefleet.items" $own.extraVolumeMounts | nindent 12 }}
      volumes:
        {{- include "gradefleet.volumes" . | nindent 8 }}
        # Students' uploads are unpacked here. The small /tmp is memory, which counts against the pod's limit.
        - name: uploads
          emptyDir: {sizeLimit: 2Gi}
        {{- with $database.caSecret }}
        - name: database-ca
          secret:
            secretName: {{ quote . }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- include "gradefleet.items" $own.extraVolumes | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gradefleet.metadata" (list . "dispatcher" "dispatcher") | nindent 2 }}
  {{- with $own.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $own.service.type }}
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: http, port: {{ int $own.service.port }}, targetPort: http}
