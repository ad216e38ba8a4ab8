{{- define "gradefleet.rabbitmq.files" -}}
enabled_plugins: |
  [rabbitmq_management].
rabbitmq.conf: |
  consumer_timeout = {{ mul .consumerTimeoutSeconds 1000 }}
  # The default log of quorum queues needs more memory than the default limit.
  raft.wal_max_size_bytes = 64000000
  load_definitions = /tmp/users.json
  {{- .extraConfig | nindent 2 }}
{{- end }}

{{- if .Values.rabbitmq.enabled }}
{{- $own := .Values.rabbitmq }}
{{- $name := include "gradefleet.name" (list . "rabbitmq") }}
{{- $selector := include "gradefleet.selector" (list . "rabbitmq") }}
{{- $files := include "gradefleet.rabbitmq.files" $own }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gradefleet.metadata" (list . "rabbitmq" "rabbitmq") | nindent 2 }}
data:
  {{- $files | trim | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gradefleet.metadata" (list . "rabbitmq" "rabbitmq") | nindent 2 }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: amqp, port: 5672, targetPort: amqp}
    - {name: management, port: 15672, targetPort: management}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "gradefleet.metadata" (list . "rabbitmq" "rabbitmq") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Otherwise a pod that cannot start is not replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "gradefleet.podMetadata" (list $own $selector $files) | nindent 6 }}
    spec:
      {{- include "gradefleet.pod" (list . $own) | nindent 6 }}
      terminationGracePeriodSeconds: 120
      containers:
        - name: rabbitmq
          image: {{ $own.image | quote }}
          command:
            - sh
            - -c
            - |
              {{- .Files.Get "files/start-rabbitmq.sh" | trim | nindent 14 }}
          {{- include "gradefleet.container" $own | nindent 10 }}
          env:
            - {name: HOME, value: /var/lib/rabbitmq}
            - {name: RABBITMQ_MNESIA_BASE, value: /var/lib/rabbitmq/mnesia}
            - {name: RABBITMQ_CONFIG_FILE, value: /etc/rabbitmq/rabbitmq.conf}
            - {name: RABBITMQ_ENABLED_PLUGINS_FILE, value: /etc/rabbitmq/enabled_plugins}
            - {name: RABBITMQ_NODENAME, value: rabbit@localhost}
            - {name: RABBITMQ_LOGS, value: "-"}
            - {name: RABBITMQ_LOG_BASE, value: /tmp}
            {{- include "gradefleet.secretVariable" (list . "FLEET_USERNAME" "rabbitmq" "username") | nindent 12 }}
            {{- include "gradefleet.secretVariable" (list . "FLEET_PASSWORD" "rabbitmq" "password") | nindent 12 }}
            {{- include "gradefleet.secretVariable" (list . "KEDA_PASSWORD" "rabbitmq" "keda-password") | nindent 12 }}
                  optional: true
            # By itself RabbitMQ would take the node's memory for its own.
            - name: MEMORY_BYTES
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
            - name: RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS
              value: -rabbit total_memory_available_override_value $(MEMORY_BYTES)
            {{- include "gradefleet.items" $own.extraEnv | nindent 12 }}
          ports:
            - {name: amqp, containerPort: 5672}
            - {name: management, containerPort: 15672}
          # There is no liveness probe, because a restart only lengthens a long recovery.
          readinessProbe:
            tcpSocket: {port: amqp}
            periodSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/rabbitmq}
            # This hides the image's own settings, one of which stops the counts that KEDA reads.
            - {name: config, mountPath: /etc/rabbitmq, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- include "gradefleet.items" $own.extraVolumeMounts | nindent 12 }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        {{- include "gradefleet.tmp" . | nindent 8 }}
        {{- include "gradefleet.items" $own.extraVolumes | nindent 8 }}
  volumeClaimTemplates:
    {{- include "gradefleet.claim" $own.storage | nindent 4 }}
{{- end }}
