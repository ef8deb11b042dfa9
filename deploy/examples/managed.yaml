# A Gateway that gets its own proxy. Under the chart's class, the Gateway and the route are enough.
# It needs a Service `hello` with a port 80.
apiVersion: troupe.dev/v1alpha1
kind: DataPlane
metadata: {name: production, namespace: default}
spec:
  engine: Envoy
  managed:
    autoscaling: {minReplicas: 2, maxReplicas: 10}
    disruptionBudget: {maxUnavailable: 1}
    resources:
      requests: {cpu: 500m, memory: 256Mi}
    service: {externalTrafficPolicy: Local}
    accessLogs: true
    metrics: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: production}
spec:
  controllerName: apisix.apache.org/apisix-ingress-controller
  parametersRef: {group: troupe.dev, kind: DataPlane, namespace: default, name: production}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: shop, namespace: default}
spec:
  gatewayClassName: production
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: default}
spec:
  parentRefs: [{name: shop}]
  rules:
    - backendRefs: [{name: hello, port: 80}]
