{{/*
Settings as TOML, one dotted key on each line. Helm reads every number as a float, which toToml
writes as 600.0 and print as 1e+06. JSON's way of writing values is also TOML's, and has neither flaw.
Takes a list of the keys so far and a map.
*/}}
{{- define "gradefleet.toml" -}}
{{- $prefix := first . }}
{{- range $key, $value := last . }}
  {{- $path := print $prefix (regexMatch "^[\\w-]+$" $key | ternary $key (toJson $key)) }}
  {{- if kindIs "map" $value }}
    {{- include "gradefleet.toml" (list (print $path ".") $value) }}
  {{- else if not (kindIs "invalid" $value) }}
    {{- printf "%s = %s\n" $path (toRawJson $value) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "gradefleet.settings" -}}
{{ include "gradefleet.toml" (list "" .Values.settings) }}
{{- end }}
