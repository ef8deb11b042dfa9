# Valid manifests that use every field of Gateway API, and the usual fields of the other kinds.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: edge}
spec:
  controllerName: example.com/edge
  description: The edge
  parametersRef: {group: troupe.dev, kind: DataPlane, name: edge, namespace: default}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: default, labels: {app: edge}, annotations: {example.com/note: any text}}
spec:
  gatewayClassName: edge
  addresses: [{value: 10.0.0.1}, {type: Hostname, value: edge.example.com}]
  allowedListeners: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}
  infrastructure:
    labels: {team: shop}
    annotations: {example.com/note: any text}
    parametersRef: {group: troupe.dev, kind: DataPlane, name: edge}
  tls:
    backend: {clientCertificateRef: {name: client}}
    frontend:
      default: {validation: {mode: AllowValidOnly, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca, namespace: pki}]}}
      perPort: [{port: 8443, tls: {}}]
  listeners:
  - name: https
    protocol: HTTPS
    port: 443
    hostname: "*.example.com"
    tls: {mode: Terminate, certificateRefs: [{group: "", kind: Secret, name: tls, namespace: pki}]}
    allowedRoutes:
      kinds: [{group: gateway.networking.k8s.io, kind: HTTPRoute}]
      namespaces: {from: Selector, selector: {matchExpressions: [{key: team, operator: In, values: [shop]}]}}
  - {name: passthrough, protocol: TLS, port: 8443, tls: {mode: Passthrough}}
  - {name: vault, protocol: HTTPS, port: 443, tls: {options: {example.com/vault: main}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: shop, namespace: default}
spec:
  parentRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: default}
  listeners: [{name: tcp, protocol: TCP, port: 5432}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: default}
spec:
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, namespace: default, name: edge, sectionName: https, port: 443}
  - {namespace: default, name: edge, sectionName: vault, port: 443}
  hostnames: [shop.example.com]
  rules:
  - name: cart
    timeouts: {request: 1m30s, backendRequest: 500ms}
    matches:
    - path: {type: PathPrefix, value: /cart%20a}
      method: GET
      headers: [{type: Exact, name: X-Team, value: shop}]
      queryParams: [{type: RegularExpression, name: page, value: "[0-9]+"}]
    filters:
    - type: URLRewrite
      urlRewrite: {hostname: cart.internal, path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}
    - type: RequestHeaderModifier
      requestHeaderModifier: {set: [{name: X-A, value: a}], add: [{name: X-B, value: b}], remove: [X-C]}
    - type: RequestMirror
      requestMirror: {backendRef: {name: copy, port: 80}, fraction: {numerator: 150, denominator: 200}}
    - type: CORS
      cors:
        allowOrigins: ["https://*.example.com:8443"]
        allowCredentials: true
        allowMethods: ["*"]
        allowHeaders: [X-A]
        exposeHeaders: [X-B]
        maxAge: 60
    backendRefs:
    - group: ""
      kind: Service
      namespace: default
      name: cart
      port: 80
      weight: 0
      filters: [{type: ExtensionRef, extensionRef: {group: apisix.apache.org, kind: PluginConfig, name: limits}}]
  - matches: [{path: {type: RegularExpression, value: "^/old/[a-z]+"}}]
    filters:
    - type: RequestRedirect
      requestRedirect:
        {scheme: https, hostname: example.com, port: 443, statusCode: 308, path: {type: ReplaceFullPath, replaceFullPath: /new}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: shop, namespace: default}
spec:
  parentRefs: [{name: edge}]
  hostnames: [grpc.example.com]
  rules:
  - name: cart
    matches: [{method: {type: Exact, service: shop.v1.Cart, method: Add}, headers: [{name: team, value: shop}]}]
    filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {remove: [server]}}]
    backendRefs:
    - {name: cart, port: 80, filters: [{type: RequestMirror, requestMirror: {percent: 5, backendRef: {name: copy, port: 80}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: shop, namespace: default}
spec: {parentRefs: [{name: edge}], rules: [{name: all, backendRefs: [{name: db, port: 5432, weight: 1}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: shop, namespace: default}
spec: {rules: [{backendRefs: [{group: example.com, kind: Pool, name: dns}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: shop, namespace: default}
spec: {hostnames: [db.example.com], rules: [{backendRefs: [{name: db, port: 5432}]}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: shop, namespace: default}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: cart}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: shop, namespace: default}
spec:
  targetRefs: [{group: "", kind: Service, name: cart, sectionName: https}]
  options: {example.com/version: "1.3"}
  validation:
    hostname: cart.internal
    caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]
    subjectAltNames: [{type: Hostname, hostname: cart.internal}, {type: URI, uri: "spiffe://example.com/cart"}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: public, namespace: default}
spec:
  targetRefs: [{group: "", kind: Service, name: bucket}]
  validation: {hostname: example.com, wellKnownCACertificates: System}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: default}
spec:
  ingressClassName: edge
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}
  tls: [{hosts: [shop.example.com], secretName: tls}]
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
      - {path: /(a|b), pathType: ImplementationSpecific, backend: {service: {name: cart, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec:
  controller: example.com/edge
  parameters: {apiGroup: troupe.dev, kind: DataPlane, name: edge, scope: Namespace, namespace: default}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: default}
spec:
  type: NodePort
  selector: {app: cart}
  sessionAffinity: ClientIP
  externalTrafficPolicy: Local
  ports:
  - {name: http, port: 80, targetPort: web, protocol: TCP, appProtocol: kubernetes.io/h2c}
  - {name: admin, port: 81, targetPort: 8081}
---
apiVersion: v1
kind: Service
metadata: {name: bucket, namespace: default}
spec: {type: ExternalName, externalName: bucket.example.com}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: cart, namespace: default}
addressType: IPv4
ports: [{name: http, port: 8080, protocol: TCP}]
endpoints: [{addresses: [10.0.0.1], conditions: {ready: true}, hostname: cart-0, zone: a}]
---
apiVersion: v1
kind: Secret
metadata: {name: tls, namespace: default}
type: kubernetes.io/tls
data: {tls.crt: "YQ==\n"}
stringData: {tls.key: any text}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ca, namespace: default}
data: {ca.crt: any text}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {creationTimestamp: null, labels: {app: cart}}
    spec:
      containers:
      - name: app
        image: cart
        ports: [{containerPort: 8080}]
        env: [{name: MODE, value: "1"}]
        resources: {limits: {cpu: 0.5, memory: 1Gi}}
---
apiVersion: troupe.dev/v1alpha1
kind: DataPlane
metadata: {name: edge, namespace: default}
spec: {engine: Traefik, external: {endpoints: ["http://127.0.0.1:8080"], addresses: [127.0.0.1]}}
---
apiVersion: apisix.apache.org/v2
kind: ApisixRoute
metadata: {name: shop, namespace: default}
spec:
  http:
  - name: cart
    match: {paths: [/cart], exprs: [{subject: {scope: Header, name: X-Team}, op: Equal, value: shop}]}
    backends: [{serviceName: cart, servicePort: 80}]
    plugins: [{name: cors, enable: true, config: {max_age: 5}}]
---
apiVersion: cloudsql.cloud.google.com/v1
kind: AuthProxyWorkload
metadata: {name: orders, namespace: default}
spec:
  workloadSelector: {kind: Deployment, name: cart}
  instances: [{connectionString: "p:r:i", port: 5432}]
---
apiVersion: approuting.kubernetes.azure.com/v1alpha1
kind: NginxIngressController
metadata: {name: internal}
spec:
  ingressClassName: internal
  scaling: {minReplicas: 3, maxReplicas: 5}
  defaultSSLCertificate: {keyVaultURI: "https://main.vault.azure.net/certificates/shop", forceSSLRedirect: true}
