{{- if eq (include "gradefleet.database.mode" .) "bundled" }}
{{- $own := .Values.postgresql }}
{{- $selector := include "gradefleet.selector" (list . "postgresql") }}
{{- $storage := deepCopy ($own.storage | default dict) }}
{{- $_ := set $storage "className" ($storage.className | default (.Values.redis.storage).className) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "gradefleet.metadata" (list . "postgresql" "postgresql") | nindent 2 }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432, targetPort: postgresql}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "gradefleet.metadata" (list . "postgresql" "postgresql") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "gradefleet.name" (list . "postgresql") }}
  # Otherwise a pod that cannot start is not replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "gradefleet.podMetadata" (list $own $selector "") | nindent 6 }}
    spec:
      {{- include "gradefleet.pod" (list . $own) | nindent 6 }}
      terminationGracePeriodSeconds: 120
      containers:
        - name: postgresql
          image: {{ $own.image | quote }}
          command:
            - sh
            - -ec
            - |
              {{- .Files.Get "files/start-postgresql.sh" | trim | nindent 14 }}
            - start-postgresql
          {{- with $own.extraArgs }}
          args:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- include "gradefleet.container" $own | nindent 10 }}
          env:
            {{- include "gradefleet.secretVariable" (list . "POSTGRES_PASSWORD" "postgresql" "password") | nindent 12 }}
            # With these, psql and pg_dump need no arguments.
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: gradefleet}
            {{- include "gradefleet.items" $own.extraEnv | nindent 12 }}
          ports:
            - {name: postgresql, containerPort: 5432}
          # At SIGTERM, which is the default stop signal, PostgreSQL waits for the dispatchers to hang up.
          lifecycle:
            preStop:
              exec: {command: [sh, -c, kill -INT 1]}
          # There is no liveness probe, because a restart only lengthens a long recovery.
          readinessProbe:
            exec: {command: [pg_isready, --quiet]}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
            {{- include "gradefleet.items" $own.extraVolumeMounts | nindent 12 }}
      volumes:
        {{- include "gradefleet.tmp" . | nindent 8 }}
        # Parallel queries can need more than the 64 MiB that a container gets.
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
        {{- include "gradefleet.items" $own.extraVolumes | nindent 8 }}
  volumeClaimTemplates:
    {{- include "gradefleet.claim" $storage | nindent 4 }}
{{- end }}
