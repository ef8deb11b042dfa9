apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: edge
  tls:
    frontend:
      default: {}
      perPort: [{port: 9443, tls: {validation: {caCertificateRefs: [{group: "", kind: Secret, name: clients}]}}}]
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
    - {name: isolated, protocol: HTTP, port: 80, hostname: "*.internal.example.com"}
    - {name: https, protocol: HTTPS, port: 443, hostname: "*.example.com", tls: {certificateRefs: [{name: wildcard}]}}
    - {name: staff, protocol: HTTPS, port: 9443, hostname: staff.example.com, tls: {certificateRefs: [{name: staff}]}}
    - {name: tcp, protocol: TCP, port: 5432}
    - {name: udp, protocol: UDP, port: 53}
    - {name: tls, protocol: TLS, port: 853, hostname: db.example.com, tls: {certificateRefs: [{name: wildcard}]}}
    - {name: passthrough, protocol: TLS, port: 854, tls: {mode: Passthrough}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com, www.example.com]
  rules:
    - matches:
        - {path: {type: Exact, value: /cart}, method: POST, headers: [{name: X-Tier, value: gold}]}
        - {path: {type: RegularExpression, value: "^/item/[0-9]+$"}, queryParams: [{name: v, value: "2"}]}
      backendRefs: [{name: web, port: 80, weight: 9}, {name: canary, port: 80}, {name: missing, port: 80}]
      timeouts: {request: 1m30s}
    - matches: [{path: {value: /api}}]
      filters:
        - {type: URLRewrite, urlRewrite: {hostname: api.test, path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}}
        - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-A, value: $a}], remove: [X-B]}}
        - {type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: X-C, value: c}]}}
        - {type: RequestMirror, requestMirror: {backendRef: {name: copies, port: 80}, percent: 10}}
      backendRefs: [{name: rpc, port: 80}]
    - matches: [{path: {value: /old}}]
      filters: [{type: RequestRedirect, requestRedirect: {scheme: https, path: {type: ReplaceFullPath, replaceFullPath: /new}}}]
    - matches: [{path: {value: /cors}, method: PUT}]
      filters: [{type: CORS, cors: {allowOrigins: ["https://*.example.com"], allowMethods: [PUT]}}]
      backendRefs: [{name: web, port: 80}, {name: canary, port: 80}]
    - matches: [{path: {value: /vault}}]
      backendRefs: [{name: vault, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop-shadowed, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [www.example.com]
  rules:
    - matches: [{path: {value: /vault}}]
      backendRefs: [{name: web, port: 80}, {name: canary, port: 80}]
    - matches: [{path: {value: /filtered}}]
      backendRefs:
        - {name: web, port: 80, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: X-D, value: d}]}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: any-host, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: blog, namespace: blog}
spec:
  parentRefs: [{name: edge, namespace: shop}]
  hostnames: [blog.example.com]
  rules: [{backendRefs: [{name: web, port: 80}, {name: web, namespace: shop, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{method: {service: shop.Cart}}, {method: {method: Ping}}]
      backendRefs: [{name: web, port: 80}, {name: canary, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: db, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: tcp}]
  rules: [{backendRefs: [{name: web, port: 80, weight: 3}, {name: canary, port: 80}, {name: missing, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: db-shadowed, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: tcp}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: udp}]
  rules: [{backendRefs: [{name: dns, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: db, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [db.example.com]
  rules: [{backendRefs: [{name: vault, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: vault, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: vault}]
  validation: {hostname: vault.internal, caCertificateRefs: [{group: "", kind: Secret, name: clients}]}
