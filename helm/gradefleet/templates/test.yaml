{{- /* `helm test` stores a small assignment and has it graded. Tools that apply all they render must not run it. */}}
{{- if include "gradefleet.seesCluster" . }}
{{- $own := .Values.dispatcher }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "gradefleet.metadata" (list . "test" "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "gradefleet.pod" (list . $own) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      {{- include "gradefleet.image" . | nindent 6 }}
      args: [self-test]
      {{- include "gradefleet.briefContainer" $own | nindent 6 }}
      env:
        - name: GRADEFLEET_URL
          value: http://{{ include "gradefleet.name" (list . "dispatcher") }}:{{ int $own.service.port }}
        {{- include "gradefleet.secretVariable" (list . "GRADEFLEET_AUTH__STAFF_TOKENS" "auth" "staff-tokens") | nindent 8 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    {{- include "gradefleet.tmp" . | nindent 4 }}
{{- end }}
