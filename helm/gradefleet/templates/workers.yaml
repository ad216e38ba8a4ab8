{{- $settings := .Values.settings | default dict }}
{{- $cacheDir := ($settings.assets).disk_cache_dir | default "/var/cache/gradefleet" }}
{{- range $own := include "gradefleet.pools" . | fromJsonArray }}
{{- $selector := include "gradefleet.poolSelector" (list $ $own) }}
{{- $logins := include "gradefleet.docker.logins" (list $ $own) }}
{{- $needsCache := true }}
{{- range $own.extraVolumeMounts }}
  {{- if hasPrefix (print (clean .mountPath) "/") (print $cacheDir "/") }}{{ $needsCache = false }}{{ end }}
{{- end }}
{{- /* These variables yield to the pool's extraEnv. */}}
{{- $defaults := dict "GRADEFLEET_ASSETS__DISK_CACHE_DIR" $cacheDir }}
{{- if $logins }}
  {{- $_ := set $defaults "DOCKER_CONFIG" "/etc/docker-credentials" }}
{{- end }}
{{- if and (not $own.docker.host) (kindIs "invalid" ($settings.sandbox).image_cache_mb) }}
  {{- /* The other half is for the languages' images, and for a pull that is under way. */}}
  {{- $_ := set $defaults "GRADEFLEET_SANDBOX__IMAGE_CACHE_MB" (div (include "gradefleet.docker.storageMb" $own) 2) }}
{{- end }}
{{- $_ := set $own "resources" (include "gradefleet.docker.workerResources" (list $ $own) | fromJson) }}
{{- range $own.extraEnv }}{{ $_ := unset $defaults .name }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gradefleet.metadata" (list $ "worker" $own.name) | nindent 2 }}
spec:
  {{- if not $own.keda.enabled }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  # A new pod may have to build its sandbox images.
  progressDeadlineSeconds: 1800
  {{- with $own.strategy }}
  strategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "gradefleet.podMetadata" (list $own $selector (include "gradefleet.settings" $)) | nindent 6 }}
    spec:
      {{- include "gradefleet.pod" (list $ $own) | nindent 6 }}
      serviceAccountName: {{ include "gradefleet.serviceAccountName" $ }}
      terminationGracePeriodSeconds: {{ int $own.terminationGracePeriodSeconds }}
      {{- with $own.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- if not $own.hostUsers }}
      hostUsers: false
      {{- end }}
      {{- if not (or $own.docker.host $own.onNode) }}
      initContainers:
        {{- include "gradefleet.docker.container" (list $ $own) | nindent 8 }}
      {{- end }}
      containers:
        - name: worker
          {{- include "gradefleet.image" $ | nindent 10 }}
          args: [worker]
          {{- include "gradefleet.container" $own | nindent 10 }}
          env:
            {{- include "gradefleet.variables" $ | nindent 12 }}
            - name: GRADEFLEET_WORKER__SLOTS
              value: {{ int $own.slots | quote }}
            - name: GRADEFLEET_WORKER__LANES
              value: {{ join "," $own.lanes }}
            {{- include "gradefleet.docker.variables" $own | nindent 12 }}
            {{- range $name, $value := $defaults }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- include "gradefleet.proxy" (list $ $own) | nindent 12 }}
            {{- include "gradefleet.items" $own.extraEnv | nindent 12 }}
          ports:
            - {name: telemetry, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /ready, port: telemetry}
            periodSeconds: 5
            timeoutSeconds: 5
          # This route also answers while the worker builds images or waits for a server.
          livenessProbe:
            httpGet: {path: /health, port: telemetry}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            {{- include "gradefleet.mounts" $ | nindent 12 }}
            {{- include "gradefleet.docker.mount" $own | nindent 12 }}
            {{- if $logins }}
            - {name: docker-credentials, mountPath: /etc/docker-credentials, readOnly: true}
            {{- end }}
            {{- include "gradefleet.assets.mount" (list $ true) | nindent 12 }}
            {{- if $needsCache }}
            - {name: asset-disk-cache, mountPath: {{ quote $cacheDir }}}
            {{- end }}
            {{- include "gradefleet.items" $own.extraVolumeMounts | nindent 12 }}
      volumes:
        {{- include "gradefleet.volumes" $ | nindent 8 }}
        {{- include "gradefleet.docker.volumes" (list $ $own) | nindent 8 }}
        {{- with $logins }}
        - name: docker-credentials
          projected:
            sources:
              {{- trim . | nindent 14 }}
        {{- end }}
        {{- if $needsCache }}
        - name: asset-disk-cache
          emptyDir: {sizeLimit: {{ include "gradefleet.assets.cacheMb" (list $ $own) }}Mi}
        {{- end }}
        {{- include "gradefleet.items" $own.extraVolumes | nindent 8 }}
{{- end }}
