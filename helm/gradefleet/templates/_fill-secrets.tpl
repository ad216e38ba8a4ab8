{{/* Renders the Job that fills Secrets, with the right to change only those. Takes a list of the root and the keys of each Secret. */}}
{{- define "gradefleet.fillSecrets" -}}
{{- $root := first . }}
{{- $name := include "gradefleet.name" (list $root "secrets") }}
{{- $metadata := include "gradefleet.metadata" (list $root "secrets" "secrets") }}
{{- $selector := include "gradefleet.selector" (list $root "secrets") }}
{{- $own := $root.Values.dispatcher }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ last . | keys | sortAlpha | toJson }}
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $root.Release.Namespace }}}
{{- if $root.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # The address and the port of the API server differ between clusters.
  egress: [{}]
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so other values make another one. */}}
  {{- $hash := list (last .) $own $root.Values.image $root.Values.imagePullSecrets $root.Chart.Version | toJson | sha256sum | trunc 10 }}
  {{- include "gradefleet.metadata" (list $root "secrets" (print "secrets-" $hash)) | nindent 2 }}
  annotations:
    argocd.argoproj.io/hook: Sync
spec:
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
    spec:
      {{- include "gradefleet.pod" (list $root $own) | fromYaml | merge (dict "automountServiceAccountToken" true) | toYaml | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: OnFailure
      containers:
        - name: fill
          {{- include "gradefleet.image" $root | nindent 10 }}
          args: [fill-secrets, {{ last . | toJson | quote }}]
          {{- include "gradefleet.briefContainer" $own | nindent 10 }}
{{- end }}
