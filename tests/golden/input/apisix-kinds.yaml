apiVersion: apisix.apache.org/v2
kind: ApisixRoute
metadata: {name: shop, namespace: shop, labels: {team: shop}}
spec:
  ingressClassName: edge
  http:
    - name: staff
      priority: 10
      match: {hosts: [staff.example.com, shop.example.com], paths: ["/*"], remoteAddrs: [10.0.0.0/8]}
      authentication: {enable: true, type: keyAuth, keyAuth: {header: X-Key}}
      backends: [{serviceName: web, servicePort: 80}]
    - name: tokens
      match: {hosts: [shop.example.com], paths: [/api/*/orders, /orders], methods: [GET, POST]}
      authentication: {enable: true, type: jwtAuth, jwtAuth: {cookie: token}}
      plugins: [{name: limit-count, enable: true, config: {count: 10, time_window: 60}}]
      backends: [{serviceName: web, servicePort: 80, resolveGranularity: service}]
    - name: everybody
      match:
        hosts: [shop.example.com]
        paths: ["/*"]
        exprs: [{subject: {scope: Header, name: X-Tier}, op: Equal, value: gold}]
      timeout: {read: 1.5s}
      backends: [{serviceName: web, servicePort: 80, weight: 95}, {serviceName: canary, servicePort: main, weight: 5}]
    - name: last
      priority: -5
      match: {hosts: [locked.example.com], paths: ["/*"]}
      backends: [{serviceName: missing, servicePort: 80}]
  stream:
    - {name: raw, protocol: TCP, match: {ingressPort: 9100}, backend: {serviceName: web, servicePort: 80}}
---
apiVersion: apisix.apache.org/v2
kind: ApisixRoute
metadata: {name: blog, namespace: blog}
spec:
  ingressClassName: edge
  http:
    - name: code
      match: {hosts: [blog.example.com], paths: ["/*"]}
      plugins: [{name: serverless-pre-function, enable: true, config: {functions: ["return function() end"]}}]
      backends: [{serviceName: web, servicePort: 80}]
---
apiVersion: apisix.apache.org/v2
kind: ApisixUpstream
metadata: {name: canary, namespace: shop}
spec:
  ingressClassName: edge
  loadbalancer: {type: least_conn}
  retries: 1
---
apiVersion: apisix.apache.org/v2
kind: ApisixTls
metadata: {name: staff, namespace: shop}
spec:
  ingressClassName: edge
  hosts: [staff.example.com]
  secret: {name: staff, namespace: shop}
  client: {caSecret: {name: clients, namespace: shop}, depth: 2}
---
apiVersion: apisix.apache.org/v2
kind: ApisixTls
metadata: {name: locked, namespace: shop}
spec:
  ingressClassName: edge
  hosts: [locked.example.com]
  secret: {name: wildcard, namespace: shop}
  client: {caSecret: {name: missing, namespace: shop}}
---
apiVersion: apisix.apache.org/v2
kind: ApisixGlobalRule
metadata: {name: request-id, namespace: shop}
spec:
  ingressClassName: edge
  plugins: [{name: request-id, enable: true}]
---
apiVersion: apisix.apache.org/v2
kind: ApisixConsumer
metadata: {name: reports, namespace: shop}
spec:
  ingressClassName: edge
  authParameter: {keyAuth: {value: {key: open-sesame}}}
