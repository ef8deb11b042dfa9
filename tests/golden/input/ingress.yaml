apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec:
  ingressClassName: edge
  defaultBackend: &web {service: {name: web, port: {name: main}}}
  tls: [{hosts: [shop.example.com], secretName: wildcard}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /cart, pathType: Exact, backend: *web}
          - {path: /static*, pathType: ImplementationSpecific, backend: *web}
    - host: "*.example.com"
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: rpc, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: staff
  namespace: shop
  annotations:
    k8s.apisix.apache.org/auth-type: basicAuth
    k8s.apisix.apache.org/auth-uri: http://sso.shop/auth
    k8s.apisix.apache.org/auth-upstream-headers: X-User, X-Group
    k8s.apisix.apache.org/allowlist-source-range: 10.0.0.0/8, 192.0.2.9, 2001:db8::/32
    k8s.apisix.apache.org/http-allow-methods: GET
    k8s.apisix.apache.org/enable-cors: "true"
    k8s.apisix.apache.org/upstream-read-timeout: 5s
spec:
  ingressClassName: edge
  tls: [{secretName: staff}]
  rules:
    - host: staff.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: vault
  namespace: shop
  annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: shop/clients}
spec:
  ingressClassName: edge
  rules:
    - host: vault.example.com
      http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: vault, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: vault-open, namespace: shop}
spec:
  ingressClassName: edge
  rules:
    - host: vault.example.com
      http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: vault, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: blog, namespace: blog, creationTimestamp: "2030-01-01T00:00:00Z"}
spec:
  ingressClassName: edge
  rules:
    - host: blog.example.com
      http: &posts {paths: [{path: /posts, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
    - host: shop.example.com
      http: *posts
