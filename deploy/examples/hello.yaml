# One route through a Traefik that is running as docs/guides/engines.md says. It needs a Service `hello` with a port 80.
apiVersion: troupe.dev/v1alpha1
kind: DataPlane
metadata: {name: edge, namespace: default}
spec:
  engine: Traefik
  external:
    endpoints: ["http://127.0.0.1:8080"]
    credentialsRef: {name: traefik-admin}
    addresses: ["127.0.0.1"]
---
apiVersion: v1
kind: Secret
metadata: {name: traefik-admin, namespace: default}
stringData: {username: troupe, password: PASSWORD}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: hello}
spec:
  controllerName: apisix.apache.org/apisix-ingress-controller
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: default}
spec:
  gatewayClassName: hello
  infrastructure:
    parametersRef: {group: troupe.dev, kind: DataPlane, name: edge}
  listeners:
    - {name: http, protocol: HTTP, port: 8000}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hello, namespace: default}
spec:
  parentRefs: [{name: edge}]
  rules:
    - matches: [{path: {type: PathPrefix, value: /hello}}]
      backendRefs: [{name: hello, port: 80}]
