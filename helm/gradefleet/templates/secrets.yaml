{{- $generated := dict
  "auth" (dict "staff-tokens" (randAlphaNum 40) "submit-tokens" (randAlphaNum 40) "signing-secrets" (randAlphaNum 64))
  "rabbitmq" (dict "username" "gradefleet" "password" (randAlphaNum 40))
  "redis" (dict "password" (randAlphaNum 40))
}}
{{- $database := include "gradefleet.database.mode" . }}
{{- if ne $database "none" }}
  {{- $_ := set $generated "postgresql" (dict "password" (randAlphaNum 40)) }}
{{- end }}
{{- range $component, $fresh := $generated }}
{{- if not (get $.Values $component | default dict).existingSecret }}
{{- $name := include "gradefleet.name" (list $ $component) }}
{{- $data := deepCopy $fresh }}
{{- range $key, $kept := (lookup "v1" "Secret" $.Release.Namespace $name).data }}
  {{- $_ := set $data $key (b64dec $kept) }}
{{- end }}
{{- if eq $component "rabbitmq" }}
  {{- $_ := set $data "management-url" (printf "http://%s:%s@%s.%s.svc:15672" $data.username $data.password $name $.Release.Namespace) }}
{{- else if and (eq $component "postgresql") (eq $database "external") }}
  {{- $data = dict "url" ($.Values.postgresql.url | default "") }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "gradefleet.metadata" (list $ $component $component) | nindent 2 }}
  annotations:
    # The volumes outlive the release, and RabbitMQ's remembers its password.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := $data }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
{{- end }}
