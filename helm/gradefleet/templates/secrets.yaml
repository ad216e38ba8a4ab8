{{- /*
Helm fills the Secrets itself where it can see what they hold. Where it cannot, each render would give
other passwords, so it leaves them empty, and a Job fills them in the cluster.

In $wanted, a key without a value is random and is kept. A text may name another key in braces.
*/}}
{{- $broker := printf "%s.%s.svc:15672" (include "gradefleet.name" (list . "rabbitmq")) .Release.Namespace }}
{{- $wanted := dict
  "auth" (dict "staff-tokens" nil "submit-tokens" nil "signing-secrets" nil)
  "rabbitmq" (dict "password" nil "keda-password" nil "management-url" (print "http://keda:{keda-password}@" $broker))
  "redis" (dict "password" nil)
}}
{{- $given := dict "rabbitmq" (dict "username" "gradefleet") }}
{{- $database := include "gradefleet.database.mode" . }}
{{- if eq $database "bundled" }}
  {{- $_ := set $wanted "postgresql" (dict "password" nil) }}
{{- else if eq $database "external" }}
  {{- $_ := set $wanted "postgresql" dict }}
  {{- $_ := set $given "postgresql" (dict "url" (.Values.postgresql.url | default "")) }}
{{- end }}
{{- $seesCluster := include "gradefleet.seesCluster" . }}
{{- $unfilled := dict }}
{{- range $component, $keys := $wanted }}
{{- if not (get $.Values $component | default dict).existingSecret }}
{{- $name := include "gradefleet.name" (list $ $component) }}
{{- $data := get $given $component | default dict }}
{{- if and $keys $seesCluster }}
  {{- range $key, $text := $keys }}{{ $_ := set $data $key (randAlphaNum 64) }}{{ end }}
  {{- range $key, $kept := (lookup "v1" "Secret" $.Release.Namespace $name).data }}
    {{- $_ := set $data $key (b64dec $kept) }}
  {{- end }}
  {{- range $key, $text := $keys }}
    {{- with $text }}{{ $_ := set $data $key (replace "{keda-password}" (get $data "keda-password") .) }}{{ end }}
  {{- end }}
{{- else if $keys }}
  {{- $_ := set $unfilled $name $keys }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "gradefleet.metadata" (list $ $component $component) | nindent 2 }}
  annotations:
    # The data outlives the release, and so must the tokens that clients have for it.
    helm.sh/resource-policy: keep
{{- with $data }}
data:
  {{- range $key, $value := . }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- with $unfilled }}
{{ include "gradefleet.fillSecrets" (list $ .) }}
{{- end }}
