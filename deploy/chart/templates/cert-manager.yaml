{{- if and (eq .Values.webhooks.ca "cert-manager") (include "troupe.hasWebhooks" .) }}
{{- $name := (include "troupe.name" $) }}
{{- $namespace := quote .Release.Namespace }}
{{- if not .Values.webhooks.issuerRef }}
# A lasting CA, so that renewing the certificate does not change caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: {{ $name }}-root, namespace: {{ $namespace }}}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: {{ $name }}-ca, namespace: {{ $namespace }}}
spec:
  isCA: true
  commonName: troupe CA
  duration: 87600h0m0s
  secretName: {{ $name }}-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: {{ $name }}-ca, namespace: {{ $namespace }}}
spec:
  ca: {secretName: {{ $name }}-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: {{ $name }}-cert, namespace: {{ $namespace }}}
spec:
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  secretName: {{ $name }}-cert
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.webhooks.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toJson }}
{{- end }}
