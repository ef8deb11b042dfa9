# APISIX's plugins, three ways, and a consumer. The Gateway and the IngressClass are those of apisix.yaml.
apiVersion: apisix.apache.org/v1alpha1
kind: PluginConfig
metadata: {name: rate-limit, namespace: default}
spec:
  plugins:
    - name: limit-count
      config: {count: 100, time_window: 60, rejected_code: 429}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: search, namespace: default}
spec:
  parentRefs: [{name: apisix, sectionName: https}]
  rules:
    - matches: [{path: {value: /search}}]
      filters: [{type: ExtensionRef, extensionRef: {group: apisix.apache.org, kind: PluginConfig, name: rate-limit}}]
      backendRefs: [{name: hello, port: 80}]
---
# kubectl create secret generic csrf --from-literal=key=...
apiVersion: apisix.apache.org/v2
kind: ApisixPluginConfig
metadata: {name: forms, namespace: default}
spec:
  ingressClassName: apisix
  plugins:
    - {name: csrf, enable: true, secretRef: csrf}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: forms
  namespace: default
  annotations:
    k8s.apisix.apache.org/plugin-config-name: forms
    k8s.apisix.apache.org/allowlist-source-range: 10.0.0.0/8
spec:
  ingressClassName: apisix
  rules:
    - host: forms.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: hello, port: {number: 80}}}}
---
apiVersion: apisix.apache.org/v2
kind: ApisixGlobalRule
metadata: {name: request-id, namespace: default}
spec:
  ingressClassName: apisix
  plugins:
    - {name: request-id, enable: true}
---
# kubectl create secret generic reports-key --from-literal=key=...
apiVersion: apisix.apache.org/v2
kind: ApisixConsumer
metadata: {name: reports, namespace: default}
spec:
  ingressClassName: apisix
  authParameter:
    keyAuth: {secretRef: {name: reports-key}}
