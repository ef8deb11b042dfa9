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
  - {kind: ServiceAccount, name: {{ include "troupe.name" $ | quote }}, namespace: {{ .Release.Namespace | quote }}}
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
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "troupe.name" $ | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "troupe.name" $ | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
# To use `troupe explain` on a namespace's objects. Whoever may edit there has it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s.explain" (include "troupe.id" .) | quote }}
  labels:
    {{- include "troupe.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [troupe.dev], resources: [explanations], verbs: [create, get, delete]}
{{- range $module, $old := .Values.replace }}
{{- /* Also while the module is off, so that the pods which still run it can release the Lease. */}}
{{- if $old.enabled }}
{{- $rule := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "resourceNames" (list $old.lease) "verbs" (list "get" "list" "watch" "update") }}
{{- include "troupe.roleIn" (list $ $old.namespace (printf "replace-%s" $module) (list $rule)) }}
{{- end }}
{{- end }}
{{- range $guarded }}
{{- if .conversion }}
{{- $source := .conversion.certificate | default (printf "%s-cert" .conversion.service) }}
{{- $ca := .conversion.ca | default (get (dict "self" "Secret" "cert-manager" "CertManager" "openshift" "OpenShift") $.Values.webhooks.ca) }}
{{- $watch := dict "resourceNames" (list $source) "verbs" (list "list" "watch") }}
{{- $rules := list }}
{{- if ne $ca "CertManager" }}
{{- $rules = append $rules (merge (dict "apiGroups" (list "") "resources" (list "secrets")) $watch) }}
{{- end }}
{{- if has $ca (list "" "CertManager") }}
{{- $rules = append $rules (merge (dict "apiGroups" (list "cert-manager.io") "resources" (list "certificates")) $watch) }}
{{- end }}
{{- if ne $ca "OpenShift" }}
{{- include "troupe.roleIn" (list $ .namespace .name $rules) }}
{{- end }}
{{- end }}
{{- end }}
