{{- $class := .Values.gatewayClass | default dict }}
{{- if and $class.enabled (include "troupe.runsProxies" .) (.Capabilities.APIVersions.Has "gateway.networking.k8s.io/v1") }}
{{- $name := $class.name | default (include "troupe.name" $) }}
{{- $controller := dig "gateway" "controllerName" "apisix.apache.org/apisix-ingress-controller" .Values.settings }}
{{- $live := lookup "gateway.networking.k8s.io/v1" "GatewayClass" "" $name }}
{{- if include "troupe.mayHave" (list . $live) }}
{{- if ne (dig "spec" "controllerName" $controller $live) $controller }}
{{- fail "a GatewayClass cannot change its controller: delete the release's class first, or set another gatewayClass.name" }}
{{- end }}
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "troupe.labels" . | nindent 4 }}
  annotations:
    troupe.dev/managed: {{ $class.engine | default "Traefik" }}
    {{- if not $class.engine }}
    # troupe gives Envoy to a Gateway with no proxy yet, and leaves every other with the engine that it runs.
    troupe.dev/new-gateways: Envoy
    {{- end }}
spec:
  controllerName: {{ quote $controller }}
{{- end }}
{{- end }}
