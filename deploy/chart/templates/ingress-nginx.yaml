{{- $class := .Values.gatewayClass | default dict }}
{{- range .Values.ingressNginx }}
{{- if not .gateway }}
{{- if not (and $class.enabled (include "troupe.runsProxies" $)) }}
{{- fail (printf "ingressNginx: the class %s needs a `gateway`, since the chart has no GatewayClass to make one with" .className) }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: {{ .className | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "troupe.labels" $ | nindent 4 }}
  annotations:
    # DNS points at its address, and converted routes attach to it.
    helm.sh/resource-policy: keep
spec:
  gatewayClassName: {{ $class.name | default (include "troupe.name" $) | quote }}
  {{- with .serviceAnnotations }}
  infrastructure:
    annotations:
      {{- toYaml . | nindent 6 }}
  {{- end }}
  # troupe opens the class's other ports itself.
  listeners:
    - {name: http, protocol: HTTP, port: 80}
{{- end }}
{{- end }}
