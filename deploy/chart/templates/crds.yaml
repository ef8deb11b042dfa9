{{- /* Templates, not files in crds/: those are never upgraded, and could not name this release's Service. */}}
{{- if .Values.crds.install }}
{{- range $crd := (include "troupe.declared" . | fromYaml).crds }}
{{- $isWanted := or (dig "apisix" true $.Values.crds) (ne $crd.spec.group "apisix.apache.org") }}
{{- if and $isWanted (include "troupe.mayHave" (list $ (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name))) }}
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
