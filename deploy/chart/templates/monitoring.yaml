{{- $monitoring := .Values.monitoring | default dict }}
{{- $metadata := include "troupe.metadata" . | fromYaml }}
{{- $_ := merge $metadata.labels ($monitoring.labels | default dict) }}
{{- if $monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {app.kubernetes.io/name: troupe-proxy}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
      relabelings:
        # A proxy has one of these labels.
        - sourceLabels: [__meta_kubernetes_pod_label_gateway_networking_k8s_io_gateway_name, __meta_kubernetes_pod_label_troupe_dev_ingress_proxy]
          regex: ;?([^;]+);?
          targetLabel: gateway
{{- end }}
{{- if $monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "generated/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboards }}
{{- $_ := set $metadata.labels "grafana_dashboard" "1" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- set $metadata "name" (printf "%s-dashboards" $metadata.name) | toYaml | nindent 2 }}
data:
  troupe.json: {{ .Files.Get "generated/dashboard.json" | fromJson | toJson | quote }}
  troupe-traffic.json: {{ .Files.Get "generated/traffic.json" | fromJson | toJson | quote }}
{{- end }}
