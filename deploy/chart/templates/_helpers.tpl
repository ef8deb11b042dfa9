{{/* Namespaced objects, the Lease among them, have this name. */}}
{{- define "troupe.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{/* Cluster-scoped objects have this one. */}}
{{- define "troupe.id" -}}
{{ include "troupe.name" $ }}.{{ .Release.Namespace }}
{{- end }}

{{- define "troupe.selector" -}}
app.kubernetes.io/name: troupe
app.kubernetes.io/instance: {{ include "troupe.name" . | quote }}
{{- end }}

{{- define "troupe.labels" -}}
{{ include "troupe.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{- define "troupe.metadata" -}}
name: {{ include "troupe.name" $ | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "troupe.labels" . | nindent 2 }}
{{- end }}

{{- define "troupe.clusterMetadata" -}}
name: {{ include "troupe.id" . | quote }}
labels:
  {{- include "troupe.labels" . | nindent 2 }}
{{- end }}

{{/* The modules that are on, separated by commas. */}}
{{- define "troupe.modules" -}}
{{- $on := list }}
{{- range $name, $enabled := .Values.modules }}
{{- if $enabled }}{{ $on = append $on $name }}{{ end }}
{{- end }}
{{- required "at least one of `modules` must be true" (join "," $on) }}
{{- end }}

{{/* Not empty if Gateways can have proxies of their own. */}}
{{- define "troupe.runsProxies" -}}
{{- if and .Values.modules.gateway (not (dig "gateway" "disableManagedProxies" false .Values.settings)) }}true{{ end }}
{{- end }}

{{/* What those modules declare in generated/: clusterRules, rules, webhooks, mutatingWebhooks and crds. */}}
{{- define "troupe.declared" -}}
{{- $all := dict }}
{{- $proxies := ternary (list "proxies") list (include "troupe.runsProxies" . | empty | not) }}
{{- range $module := concat (list "core") (include "troupe.modules" . | splitList ",") $proxies (list "webhooks") }}
{{- if or (ne $module "webhooks") $all.webhooks }}
{{- $text := $.Files.Get (printf "generated/%s.yaml" $module) }}
{{- range $part, $items := $text | replace "{name}" (include "troupe.name" $) | replace "{namespace}" $.Release.Namespace | fromYaml }}
{{- $_ := set $all $part (concat (get $all $part | default list) $items) }}
{{- end }}
{{- end }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* Not empty if any of those modules has a webhook. */}}
{{- define "troupe.hasWebhooks" -}}
{{- if (include "troupe.declared" . | fromYaml).webhooks }}true{{ end }}
{{- end }}

{{/* The annotation that asks the chosen CA's injector for caBundle, which the chart itself never sets. */}}
{{- define "troupe.injector" -}}
{{- if eq .Values.webhooks.ca "cert-manager" -}}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "troupe.name" $ }}-cert
{{- else if eq .Values.webhooks.ca "openshift" -}}
service.beta.openshift.io/inject-cabundle: "true"
{{- end }}
{{- end }}

{{- define "troupe.config" -}}
{{- $settings := deepCopy .Values.settings }}
{{- range .Values.ingressNginx }}
{{- $class := merge (omit . "serviceAnnotations") (dict "gateway" (dict "namespace" $.Release.Namespace "name" .className)) }}
{{- $gateway := $settings.gateway | default dict }}
{{- $_ := set $settings "gateway" (set $gateway "ingressNginx" (append ($gateway.ingressNginx | default list) $class)) }}
{{- end -}}
apiVersion: troupe.dev/v1
kind: OperatorConfig
spec:
  {{- toYaml $settings | nindent 2 }}
{{- end }}

{{/* Takes the root and what `lookup` found. Not empty if there is no such object, or if it is this release's. */}}
{{- define "troupe.mayHave" -}}
{{- $annotation := dig "metadata" "annotations" dict (last .) }}
{{- $release := printf "%s.%s" (get $annotation "meta.helm.sh/release-name") (get $annotation "meta.helm.sh/release-namespace") }}
{{- if or (not (last .)) (eq $release (printf "%s.%s" (first .).Release.Name (first .).Release.Namespace)) }}true{{ end }}
{{- end }}

{{/* Takes the root, a namespace, the end of a name and rules. Gives troupe those rules there. */}}
{{- define "troupe.roleIn" }}
{{- $root := first . }}
{{- $name := printf "%s.%s" (include "troupe.id" $root) (index . 2) }}
{{- $metadata := dict "name" $name "namespace" (index . 1) "labels" (include "troupe.labels" $root | fromYaml) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml (last .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "troupe.name" $root | quote }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
