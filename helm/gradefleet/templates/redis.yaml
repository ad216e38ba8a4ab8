{{- if .Values.redis.enabled }}
{{- $own := .Values.redis }}
{{- $selector := include "gradefleet.selector" (list . "redis") }}
apiVersion: v1
kind: Service
metadata:
  {{- include "gradefleet.metadata" (list . "redis" "redis") | nindent 2 }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "gradefleet.metadata" (list . "redis" "redis") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "gradefleet.name" (list . "redis") }}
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
        - name: redis
          image: {{ $own.image | quote }}
          command:
            - sh
            - -c
            - >-
              exec redis-server --dir /data --appendonly yes --appendfsync {{ $own.appendfsync | default "always" }} --save ''
              --maxmemory $((MEMORY_BYTES * {{ int $own.maxmemoryPercent }} / 100)) --maxmemory-policy noeviction
              --requirepass "$REDISCLI_AUTH"
          {{- include "gradefleet.container" $own | nindent 10 }}
          env:
            {{- include "gradefleet.secretVariable" (list . "REDISCLI_AUTH" "redis" "password") | nindent 12 }}
            - name: MEMORY_BYTES
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
            {{- include "gradefleet.items" $own.extraEnv | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          # There is no liveness probe, because a restart only lengthens a long recovery.
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep -q PONG]}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- include "gradefleet.items" $own.extraVolumeMounts | nindent 12 }}
      volumes:
        {{- include "gradefleet.tmp" . | nindent 8 }}
        {{- include "gradefleet.items" $own.extraVolumes | nindent 8 }}
  volumeClaimTemplates:
    {{- include "gradefleet.claim" $own.storage | nindent 4 }}
{{- end }}
