apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: edge
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules:
    - {name: staff, matches: [{path: {value: /staff}}], backendRefs: [{name: web, port: 80}]}
    - {name: api, matches: [{path: {value: /api}}], backendRefs: [{name: web, port: 80}]}
    - {name: broken, matches: [{path: {value: /broken}}], backendRefs: [{name: web, port: 80}]}
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: v1
kind: Secret
metadata: {name: users, namespace: shop}
stringData: {auth: "ann:{SHA}W8r/fyL/UzygmbNAjq2HbA67qac=", acme: a-key}
---
apiVersion: troupe.dev/v1alpha1
kind: RoutePolicy
metadata: {name: platform, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]
  clients: {allow: [192.0.2.0/24, "2001:db8::/32"], deny: [192.0.2.13]}
---
apiVersion: troupe.dev/v1alpha1
kind: RoutePolicy
metadata: {name: staff, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop, sectionName: staff}]
  basicAuth: {secretRef: {name: users}, userHeader: X-User}
  externalAuth: {backendRef: {name: canary, port: 80}, path: /check, responseHeaders: [X-Team]}
  sessionAffinity: {cookie: {name: route}}
  exceptPaths: [/staff/healthz]
---
apiVersion: troupe.dev/v1alpha1
kind: RoutePolicy
metadata: {name: api, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop, sectionName: api}]
  apiKey: {secretRefs: [{name: users, key: acme}]}
  rateLimit: {requests: 100, per: 1m}
  maxRequestBody: 10Mi
  retry: {attempts: 2, codes: [503]}
  healthCheck: {path: /healthz}
  outlierDetection: {}
---
apiVersion: troupe.dev/v1alpha1
kind: RoutePolicy
metadata: {name: broken, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop, sectionName: broken}]
  basicAuth: {secretRef: {name: missing}}
