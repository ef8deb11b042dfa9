{{- $declared := include "troupe.declared" . | fromYaml }}
{{- $guarded := ternary (dig "guard" "crds" list .Values.settings) list .Values.modules.guard }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
---
{{- if .Values.modules.guard }}
# It grants nothing. It owns the policy bindings that the guard makes, so that they go when the guard does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s.guard" (include "troupe.id" .) | quote }}
  labels:
    {{- include "troupe.labels" . | nindent 4 }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "troupe.clusterMetadata" . | nindent 2 }}
rules:
  {{- toYaml $declared.clusterRules | nindent 2 }}
  {{- range $guarded }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [{{ .name | quote }}]
    verbs: [list, watch{{ if .conversion }}, patch{{ end }}]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "troupe.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "troupe.id" . | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
rules:
  {{- toYaml $declared.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- range $guarded }}
{{- if .conversion }}
{{- $name := printf "%s.%s" (include "troupe.id" $) .name }}
{{- $source := .conversion.certificate | default (printf "%s-cert" .conversion.service) }}
{{- $ca := .conversion.ca | default (get (dict "self" "Secret" "cert-manager" "CertManager" "openshift" "OpenShift") $.Values.webhooks.ca) }}
{{- if ne $ca "OpenShift" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name | quote }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "troupe.labels" $ | nindent 4 }}
rules:
  {{- if ne $ca "CertManager" }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $source | quote }}], verbs: [list, watch]}
  {{- end }}
  {{- if has $ca (list "" "CertManager") }}
  - {apiGroups: [cert-manager.io], resources: [certificates], resourceNames: [{{ $source | quote }}], verbs: [list, watch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name | quote }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "troupe.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
{{- end }}
