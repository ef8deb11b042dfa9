{{- /* Templates, not files in crds/: those are never upgraded, and could not name this release's Service. */}}
{{- if .Values.crds.install }}
{{- range $crd := (include "troupe.declared" . | fromYaml).crds }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $annotation := dig "metadata" "annotations" dict $live }}
{{- $release := printf "%s.%s" (get $annotation "meta.helm.sh/release-name") (get $annotation "meta.helm.sh/release-namespace") }}
{{- if or (not $live) (eq $release (include "troupe.id" $)) }}
---
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  name: {{ $crd.metadata.name }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    {{- with and $crd.spec.conversion (include "troupe.injector" $) }}
    {{ . }}
    {{- end }}
spec:
  {{- toYaml $crd.spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
