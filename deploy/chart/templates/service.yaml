{{- $webhooks := include "troupe.hasWebhooks" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
  {{- if and $webhooks (eq .Values.webhooks.ca "openshift") }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ include "troupe.name" $ }}-cert
  {{- end }}
spec:
  selector:
    {{- include "troupe.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- if .Values.modules.gateway }}
    - {name: xds, port: 18000, targetPort: xds}
    {{- end }}
    {{- if $webhooks }}
    - {name: webhooks, port: 443, targetPort: webhooks}
    {{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "troupe.name" $ | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "troupe.labels" . | fromYaml) .Values.serviceMonitor.labels ((.Values.monitoring | default dict).labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "troupe.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # The proxies' metrics have an `endpoint` label of their own.
      honorLabels: true
{{- end }}
