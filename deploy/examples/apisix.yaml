# A Gateway and an Ingress on an APISIX that is already running. It needs a Service `hello` with a port 80, a TLS Secret
# `hello-tls`, APISIX's Services `apisix-admin` and `apisix-gateway`, and its admin key in the Secret `apisix-admin`.
apiVersion: apisix.apache.org/v1alpha1
kind: GatewayProxy
metadata: {name: apisix, namespace: default}
spec:
  provider:
    type: ControlPlane
    controlPlane:
      service: {name: apisix-admin, port: 9180}
      auth:
        type: AdminKey
        adminKey:
          valueFrom:
            secretKeyRef: {name: apisix-admin, key: key}
  publishService: default/apisix-gateway
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: apisix}
spec:
  controllerName: apisix.apache.org/apisix-ingress-controller
  parametersRef: {group: apisix.apache.org, kind: GatewayProxy, namespace: default, name: apisix}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: apisix, namespace: default}
spec:
  gatewayClassName: apisix
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - name: https
      protocol: HTTPS
      port: 443
      hostname: hello.example.com
      tls:
        certificateRefs: [{name: hello-tls}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: to-https, namespace: default}
spec:
  parentRefs: [{name: apisix, sectionName: http}]
  hostnames: [hello.example.com]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hello-tls, namespace: default}
spec:
  parentRefs: [{name: apisix, sectionName: https}]
  rules:
    - backendRefs: [{name: hello, port: 80}]
      timeouts: {request: 10s}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: apisix}
spec:
  controller: apisix.apache.org/apisix-ingress-controller
  parameters: {apiGroup: apisix.apache.org, kind: GatewayProxy, scope: Namespace, namespace: default, name: apisix}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: hello, namespace: default}
spec:
  ingressClassName: apisix
  rules:
    - host: old.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: hello, port: {number: 80}}}}
