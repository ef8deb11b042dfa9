{{- with (include "troupe.declared" . | fromYaml).webhooks }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "troupe.clusterMetadata" $ | nindent 2 }}
  annotations:
    admissions.enforcer/disabled: "true"
    {{- with include "troupe.injector" $ }}
    {{ . }}
    {{- end }}
webhooks:
  {{- toYaml . | nindent 2 }}
{{- end }}
