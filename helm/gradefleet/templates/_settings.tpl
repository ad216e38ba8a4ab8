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

{{/* The images of languages as JSON: those of the settings, and otherwise the ones that a release has pinned. */}}
{{- define "gradefleet.sandboxImages" -}}
{{- $settings := .Values.settings | default dict }}
{{- $images := ($settings.sandbox).images | default dict | deepCopy }}
{{- range $language, $image := .Files.Get "files/sandbox-images.yaml" | fromYaml }}
  {{- if and $.Values.sandboxRegistry (not (hasKey $images $language)) (not (get ($settings.languages | default dict) $language)) }}
    {{- $_ := set $images $language (print $.Values.sandboxRegistry "/" $image) }}
  {{- end }}
{{- end }}
{{- toJson $images }}
{{- end }}

{{- define "gradefleet.settings" -}}
{{- $images := dict "sandbox" (dict "images" (include "gradefleet.sandboxImages" . | fromJson)) }}
{{- include "gradefleet.toml" (list "" (mergeOverwrite (.Values.settings | default dict | deepCopy) $images)) }}
{{- end }}

{{/* Each content gets a ConfigMap of its own, so that a pod that restarts still finds the one that it began with. */}}
{{- define "gradefleet.settingsName" -}}
settings-{{ include "gradefleet.settings" . | sha256sum | trunc 10 }}
{{- end }}

{{/* The most memory that a dispatcher can use, which is twice its budget. */}}
{{- define "gradefleet.dispatcherMebibytes" -}}
{{ ((.Values.settings).http).memory_mb | default 320 | mul 2 }}
{{- end }}
