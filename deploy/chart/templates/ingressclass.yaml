{{- $class := .Values.ingressClass | default dict }}
{{- if and $class.enabled (include "troupe.runsProxies" .) }}
{{- $name := $class.name | default (include "troupe.name" $) }}
{{- $controller := dig "gateway" "controllerName" "apisix.apache.org/apisix-ingress-controller" .Values.settings }}
{{- $live := lookup "networking.k8s.io/v1" "IngressClass" "" $name }}
{{- if include "troupe.mayHave" (list . $live) }}
{{- if ne (dig "spec" "controller" $controller $live) $controller }}
{{- fail "an IngressClass cannot change its controller: delete the release's class first, or set another ingressClass.name" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "troupe.labels" . | nindent 4 }}
  # Annotations in place of a DataPlane, which Helm could not create in the same release as its CRD.
  annotations:
    troupe.dev/managed: Envoy
    troupe.dev/proxy-namespace: {{ .Release.Namespace | quote }}
    troupe.dev/redirect-to-https: "true"
spec:
  controller: {{ quote $controller }}
{{- end }}
{{- end }}
