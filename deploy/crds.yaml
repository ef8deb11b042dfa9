# Generated from the chart, with its default values, for the namespace troupe-system.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: explanations.troupe.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: troupe.dev
  names:
    kind: Explanation
    plural: explanations
    singular: explanation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.object.kind
      name: Kind
      type: string
    - jsonPath: .spec.object.name
      name: Object
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A question from `troupe explain`. The leader answers it, and deletes
          it after a minute.
        properties:
          spec:
            description: Outside the operator's own namespace, only that namespace's
              objects and URLs can be asked about.
            oneOf:
            - required:
              - object
            - required:
              - request
            properties:
              object:
                description: Why an object is as it is.
                properties:
                  kind:
                    maxLength: 320
                    type: string
                  name:
                    maxLength: 253
                    type: string
                  namespace:
                    maxLength: 63
                    type: string
                required:
                - kind
                - name
                - namespace
                type: object
              request:
                description: Where a request would go.
                properties:
                  headers:
                    default: []
                    description: 'Each as `NAME: VALUE`.'
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 16
                    type: array
                  method:
                    maxLength: 32
                    type: string
                  url:
                    maxLength: 2048
                    type: string
                required:
                - method
                - url
                type: object
            type: object
          status:
            nullable: true
            properties:
              answer:
                description: For the command to print. Its form may change.
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dataplanes.troupe.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: troupe.dev
  names:
    kind: DataPlane
    plural: dataplanes
    singular: dataplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.engine
      name: Engine
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.external.addresses
      name: Addresses
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A proxy that serves the Gateways whose parametersRef names it.
        properties:
          spec:
            description: Which proxy to program, and how to reach it.
            properties:
              engine:
                description: The kind of proxy.
                enum:
                - Envoy
                - Traefik
                - APISIX
                type: string
              external:
                description: A proxy that somebody else runs.
                nullable: true
                properties:
                  accessLogs:
                    description: 'For Envoy: logs each request to standard output.'
                    nullable: true
                    type: boolean
                  addresses:
                    description: The IP addresses or hostnames at which clients reach
                      the proxy. Gateways report them in their status.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 16
                    type: array
                  credentialsRef:
                    description: |-
                      A Secret in this namespace, with `username` and `password`, or with a `token`: a bearer token for Traefik,
                      the admin key for APISIX. For Envoy it is `NAME-xds` by default, and `troupe bootstrap` creates it.
                    nullable: true
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  endpoints:
                    description: 'The admin URL of each instance, such as `http://10.0.0.7:8080`.
                      An Envoy needs none: it connects to troupe.'
                    items:
                      maxLength: 2048
                      pattern: ^https?://
                      type: string
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                  mergeSlashes:
                    description: 'For Envoy: whether `//` in a path is turned into `/`,
                      as it is by default.'
                    nullable: true
                    type: boolean
                  ports:
                    description: Listener ports that reach the proxy on another port,
                      as behind a Service that maps 80 to 8000.
                    items:
                      properties:
                        port:
                          description: The port in a Gateway's listener.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        targetPort:
                          description: The port that the proxy listens on.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                      required:
                      - port
                      - targetPort
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - port
                    x-kubernetes-list-type: map
                  proxyProtocol:
                    description: 'For Envoy: expects the PROXY protocol from `trustedProxies`,
                      on every TCP port.'
                    nullable: true
                    type: boolean
                  service:
                    description: A Service in this namespace whose pods are the instances.
                      Unready pods are configured too, over plain HTTP.
                    nullable: true
                    properties:
                      name:
                        maxLength: 63
                        minLength: 1
                        type: string
                      port:
                        description: The Service's port for the admin API.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    required:
                    - name
                    - port
                    type: object
                  traffic:
                    description: Settings for all of a proxy's traffic. The defaults
                      are Envoy's. An Event names any that another engine cannot honour.
                    nullable: true
                    properties:
                      accessLogFields:
                        additionalProperties:
                          type: string
                        description: The fields of the access log, each with a format
                          string of Envoy's, in place of the default ones.
                        nullable: true
                        type: object
                      compression:
                        description: Compresses text with gzip, for clients that accept
                          it.
                        nullable: true
                        type: boolean
                      idleConnectionTimeout:
                        description: How long a connection may have no request. `1h`
                          by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      idleStreamTimeout:
                        description: How long a request or a WebSocket may pass no byte.
                          `1h` by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      maxRequestHeadersKiB:
                        description: A request whose headers are larger is answered
                          with 431. 60 by default.
                        format: int32
                        maximum: 8192
                        minimum: 1
                        nullable: true
                        type: integer
                      maxTLSVersion:
                        description: The newest version of TLS that clients may use.
                          `1.3` by default.
                        enum:
                        - "1.2"
                        - "1.3"
                        - null
                        nullable: true
                        type: string
                      minTLSVersion:
                        description: The oldest version of TLS that clients may use.
                          `1.2` by default.
                        enum:
                        - "1.2"
                        - "1.3"
                        - null
                        nullable: true
                        type: string
                      requestHeadersTimeout:
                        description: How long a client may take to send a request's
                          headers. `1m` by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      routeMetrics:
                        description: Counts and times the requests of each route and
                          each backend. On by default.
                        nullable: true
                        type: boolean
                      tracing:
                        description: Sends spans of requests to a collector, by OTLP
                          over gRPC without TLS.
                        nullable: true
                        properties:
                          host:
                            description: The collector's DNS name or IPv4 address.
                            type: string
                          percent:
                            description: The share of requests that is traced. 100 by
                              default.
                            format: double
                            maximum: 100
                            minimum: 0
                            nullable: true
                            type: number
                          port:
                            description: The collector's port. 4317 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            nullable: true
                            type: integer
                        required:
                        - host
                        type: object
                    type: object
                  trustedProxies:
                    description: 'For Envoy: the addresses or ranges of load balancers
                      whose word on the client''s address is believed.'
                    items:
                      maxLength: 43
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                type: object
              managed:
                description: How troupe runs a proxy for each Gateway, in that Gateway's
                  namespace.
                nullable: true
                properties:
                  accessLogs:
                    description: Logs each request to standard output.
                    nullable: true
                    type: boolean
                  autoscaling:
                    description: A HorizontalPodAutoscaler.
                    nullable: true
                    properties:
                      maxReplicas:
                        description: The most pods.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      minReplicas:
                        description: The fewest pods. 2 by default, or `maxReplicas`
                          if that is 1.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                      targetCpuPercent:
                        description: The CPU to aim for, in percent of what is requested.
                          80 by default.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                  disruptionBudget:
                    description: The PodDisruptionBudget. By default one pod may be
                      evicted at a time, unless a budget of yours covers the pods.
                    nullable: true
                    properties:
                      maxUnavailable:
                        nullable: true
                        x-kubernetes-int-or-string: true
                      minAvailable:
                        nullable: true
                        x-kubernetes-int-or-string: true
                    type: object
                  drainSeconds:
                    description: How long a stopping pod still takes connections, while
                      load balancers drop it. 10 by default.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    nullable: true
                    type: integer
                  mergeSlashes:
                    description: Whether Envoy and Traefik turn `//` in a path into
                      `/`, as they do by default.
                    nullable: true
                    type: boolean
                  metrics:
                    description: Serves Prometheus metrics on each pod's port `metrics`,
                      with no authentication. On by default for Envoy.
                    nullable: true
                    type: boolean
                  placement:
                    description: Where the pods run. The fields mean what they do in
                      a pod.
                    nullable: true
                    properties:
                      affinity:
                        x-kubernetes-preserve-unknown-fields: true
                      nodeSelector:
                        additionalProperties:
                          type: string
                        nullable: true
                        type: object
                      priorityClassName:
                        nullable: true
                        type: string
                      tolerations:
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: A constraint with no `labelSelector` is for the
                          proxy's own pods. By default they prefer separate nodes and
                          zones.
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                    type: object
                  proxyProtocol:
                    description: Expects the PROXY protocol from `trustedProxies`, on
                      every TCP port.
                    nullable: true
                    type: boolean
                  replicas:
                    description: How many pods run. With neither this nor `autoscaling`
                      there are two, until somebody else scales the Deployment.
                    format: int32
                    maximum: 65535
                    minimum: 0
                    nullable: true
                    type: integer
                  resources:
                    description: The container's resources. By default 100m of CPU and
                      128Mi of memory are requested.
                    nullable: true
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  service:
                    description: The proxy's Service. The fields mean what they do in
                      a Service.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: The Service's annotations. They win over those
                          of the Gateway's `infrastructure`.
                        nullable: true
                        type: object
                      externalTrafficPolicy:
                        enum:
                        - Cluster
                        - Local
                        - null
                        nullable: true
                        type: string
                      ipFamilyPolicy:
                        enum:
                        - SingleStack
                        - PreferDualStack
                        - RequireDualStack
                        - null
                        nullable: true
                        type: string
                      loadBalancerClass:
                        nullable: true
                        type: string
                      loadBalancerSourceRanges:
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 256
                        nullable: true
                        type: array
                      type:
                        description: The Service's type. `LoadBalancer` by default.
                        enum:
                        - LoadBalancer
                        - NodePort
                        - ClusterIP
                        - null
                        nullable: true
                        type: string
                    type: object
                  traffic:
                    description: Settings for all of a proxy's traffic. The defaults
                      are Envoy's. An Event names any that another engine cannot honour.
                    nullable: true
                    properties:
                      accessLogFields:
                        additionalProperties:
                          type: string
                        description: The fields of the access log, each with a format
                          string of Envoy's, in place of the default ones.
                        nullable: true
                        type: object
                      compression:
                        description: Compresses text with gzip, for clients that accept
                          it.
                        nullable: true
                        type: boolean
                      idleConnectionTimeout:
                        description: How long a connection may have no request. `1h`
                          by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      idleStreamTimeout:
                        description: How long a request or a WebSocket may pass no byte.
                          `1h` by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      maxRequestHeadersKiB:
                        description: A request whose headers are larger is answered
                          with 431. 60 by default.
                        format: int32
                        maximum: 8192
                        minimum: 1
                        nullable: true
                        type: integer
                      maxTLSVersion:
                        description: The newest version of TLS that clients may use.
                          `1.3` by default.
                        enum:
                        - "1.2"
                        - "1.3"
                        - null
                        nullable: true
                        type: string
                      minTLSVersion:
                        description: The oldest version of TLS that clients may use.
                          `1.2` by default.
                        enum:
                        - "1.2"
                        - "1.3"
                        - null
                        nullable: true
                        type: string
                      requestHeadersTimeout:
                        description: How long a client may take to send a request's
                          headers. `1m` by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      routeMetrics:
                        description: Counts and times the requests of each route and
                          each backend. On by default.
                        nullable: true
                        type: boolean
                      tracing:
                        description: Sends spans of requests to a collector, by OTLP
                          over gRPC without TLS.
                        nullable: true
                        properties:
                          host:
                            description: The collector's DNS name or IPv4 address.
                            type: string
                          percent:
                            description: The share of requests that is traced. 100 by
                              default.
                            format: double
                            maximum: 100
                            minimum: 0
                            nullable: true
                            type: number
                          port:
                            description: The collector's port. 4317 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            nullable: true
                            type: integer
                        required:
                        - host
                        type: object
                    type: object
                  trustedProxies:
                    description: The addresses or ranges of load balancers whose `X-Forwarded-*`
                      or PROXY headers are believed.
                    items:
                      maxLength: 43
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                type: object
            required:
            - engine
            type: object
            x-kubernetes-validations:
            - message: set either external or managed
              rule: has(self.external) != has(self.managed)
            - fieldPath: .external
              message: set either endpoints or service
              rule: '!has(self.external) || self.engine == ''Envoy'' || has(self.external.endpoints)
                != has(self.external.service)'
          status:
            description: What troupe last saw of the proxy.
            nullable: true
            properties:
              conditions:
                description: '`Accepted`: the spec is usable. `Ready`: every external
                  instance holds the current configuration.'
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              xds:
                description: Where an Envoy finds troupe. `troupe bootstrap` reads this.
                nullable: true
                properties:
                  ca:
                    description: The CA of troupe's certificate, as PEM.
                    type: string
                  url:
                    type: string
                required:
                - ca
                - url
                type: object
            type: object
        required:
        - spec
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routepolicies.troupe.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: troupe.dev
  names:
    categories:
    - gateway-api
    kind: RoutePolicy
    plural: routepolicies
    singular: routepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRefs[0].kind
      name: Kind
      type: string
    - jsonPath: .spec.targetRefs[0].name
      name: Target
      type: string
    - jsonPath: .status.ancestors[0].conditions[?(@.type=="Accepted")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Access control, limits, retries and affinity for Gateways, routes
          and Ingresses.
        properties:
          spec:
            description: The targets, and what their requests must pass.
            properties:
              apiKey:
                description: Demands a key.
                nullable: true
                properties:
                  clientHeader:
                    description: The header that tells the backend the client's name.
                    nullable: true
                    type: string
                  header:
                    description: The header that holds the key. Without `queryParameter`,
                      the default is `X-API-Key`.
                    nullable: true
                    type: string
                  queryParameter:
                    nullable: true
                    type: string
                  secretRefs:
                    description: Each entry of these Secrets is a client's name and
                      its key.
                    items:
                      description: A Secret. One in another namespace needs a ReferenceGrant.
                      properties:
                        key:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                required:
                - secretRefs
                type: object
              basicAuth:
                description: Demands a user name and a password.
                nullable: true
                properties:
                  realm:
                    description: The name that a browser keeps the password under. The
                      default is the policy's name.
                    maxLength: 253
                    nullable: true
                    type: string
                  secretRef:
                    description: An htpasswd file, by default under the key `auth`.
                    properties:
                      key:
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        maxLength: 63
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  userHeader:
                    description: The header that tells the backend the user's name.
                    nullable: true
                    type: string
                required:
                - secretRef
                type: object
              clients:
                description: Admits clients by their address. Others get 403.
                nullable: true
                properties:
                  allow:
                    description: Addresses and ranges. Without this list, all are allowed.
                    items:
                      maxLength: 49
                      type: string
                    maxItems: 1024
                    nullable: true
                    type: array
                  deny:
                    description: Addresses and ranges that are refused even if they
                      are allowed.
                    items:
                      maxLength: 49
                      type: string
                    maxItems: 1024
                    nullable: true
                    type: array
                type: object
              exceptPaths:
                description: Prefixes of whole path segments that this policy leaves
                  alone.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 16
                nullable: true
                type: array
              externalAuth:
                description: Asks a service whether each request may pass.
                nullable: true
                properties:
                  backendRef:
                    description: An object. One in another namespace needs a ReferenceGrant.
                    properties:
                      group:
                        nullable: true
                        type: string
                      kind:
                        nullable: true
                        type: string
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        maxLength: 63
                        minLength: 1
                        nullable: true
                        type: string
                      port:
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                    required:
                    - name
                    type: object
                  clientHeaders:
                    description: For HTTP, the service's headers that an admitted client
                      is sent, such as Set-Cookie.
                    items:
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                  path:
                    description: For HTTP, the path to ask at. The default is `/`.
                    nullable: true
                    type: string
                  protocol:
                    description: '`GRPC` is Envoy''s authorization API. The default
                      is `HTTP`.'
                    enum:
                    - HTTP
                    - GRPC
                    nullable: true
                    type: string
                  requestHeaders:
                    description: The client's headers that the service is sent, besides
                      Authorization and Cookie.
                    items:
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                  responseHeaders:
                    description: The service's headers that the backend is sent. A client
                      cannot supply them.
                    items:
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                  signIn:
                    description: Redirects the requests that the service answers with
                      401.
                    nullable: true
                    properties:
                      returnParameter:
                        description: The query parameter that is given the request's
                          URL. The default is `rd`.
                        nullable: true
                        type: string
                      url:
                        description: A URL, or a path on the request's host.
                        maxLength: 2048
                        type: string
                    required:
                    - url
                    type: object
                  timeout:
                    description: How long the service may take. The default is 10s.
                    nullable: true
                    type: string
                required:
                - backendRef
                type: object
              healthCheck:
                description: Asks each pod for a path, and sends no requests to one
                  that does not answer with 2xx or 3xx.
                nullable: true
                properties:
                  healthyThreshold:
                    description: How many good answers in a row bring it back. The default
                      is 1.
                    format: int32
                    maximum: 100
                    minimum: 1
                    nullable: true
                    type: integer
                  interval:
                    description: The time between checks. The default is 5s.
                    nullable: true
                    type: string
                  path:
                    type: string
                  timeout:
                    description: How long a check may take. The default is 2s.
                    nullable: true
                    type: string
                  unhealthyThreshold:
                    description: How many time-outs or failed connections in a row take
                      a pod out. The default is 2.
                    format: int32
                    maximum: 100
                    minimum: 1
                    nullable: true
                    type: integer
                required:
                - path
                type: object
              jwt:
                description: Demands a bearer token that an issuer has signed.
                nullable: true
                properties:
                  audiences:
                    description: The token's `aud` must have one of these.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 16
                    nullable: true
                    type: array
                  caCertificateRefs:
                    description: ConfigMaps or Secrets with a `ca.crt` for the issuer's
                      certificate. The default is the system's CAs.
                    items:
                      description: An object. One in another namespace needs a ReferenceGrant.
                      properties:
                        group:
                          nullable: true
                          type: string
                        kind:
                          nullable: true
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                      required:
                      - name
                      type: object
                    maxItems: 8
                    nullable: true
                    type: array
                  claimHeaders:
                    items:
                      description: Tells the backend a claim.
                      properties:
                        claim:
                          maxLength: 253
                          minLength: 1
                          type: string
                        header:
                          type: string
                      required:
                      - claim
                      - header
                      type: object
                    maxItems: 16
                    nullable: true
                    type: array
                  issuer:
                    description: The token's `iss`. Without `jwksURI` or `jwks`, the
                      keys are discovered at this URL.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  jwks:
                    description: The public keys, as the JSON of a key set.
                    maxLength: 65536
                    nullable: true
                    type: string
                  jwksURI:
                    maxLength: 2048
                    nullable: true
                    type: string
                  requiredClaims:
                    description: A token that lacks any of these gets 403.
                    items:
                      properties:
                        name:
                          description: Dots lead into nested claims, unless the name
                            has a slash.
                          maxLength: 253
                          minLength: 1
                          type: string
                        values:
                          description: The claim must be one of these, or list one.
                            Without them it only has to be present.
                          items:
                            maxLength: 2048
                            minLength: 1
                            type: string
                          maxItems: 64
                          minItems: 1
                          nullable: true
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 16
                    nullable: true
                    type: array
                required:
                - issuer
                type: object
              maxRequestBody:
                description: The largest body that a request may have, such as `10Mi`.
                  A larger one gets 413.
                nullable: true
                x-kubernetes-int-or-string: true
              oidc:
                description: Signs browsers on with an OpenID provider.
                nullable: true
                properties:
                  allowedEmailDomains:
                    description: The user's e-mail address must be in one of these domains.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                  allowedGroups:
                    description: The user must be in one of these groups.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                  caCertificateRefs:
                    description: ConfigMaps or Secrets with a `ca.crt` for the provider's
                      certificate. The default is the system's CAs.
                    items:
                      description: An object. One in another namespace needs a ReferenceGrant.
                      properties:
                        group:
                          nullable: true
                          type: string
                        kind:
                          nullable: true
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                      required:
                      - name
                      type: object
                    maxItems: 8
                    nullable: true
                    type: array
                  claimHeaders:
                    items:
                      description: Tells the backend a claim.
                      properties:
                        claim:
                          maxLength: 253
                          minLength: 1
                          type: string
                        header:
                          type: string
                      required:
                      - claim
                      - header
                      type: object
                    maxItems: 16
                    nullable: true
                    type: array
                  clientID:
                    maxLength: 2048
                    minLength: 1
                    type: string
                  clientSecretRef:
                    description: The client's secret, by default under the key `client-secret`.
                    properties:
                      key:
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        maxLength: 63
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  groupsClaim:
                    description: The claim that lists the groups. The default is `groups`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  issuer:
                    maxLength: 2048
                    minLength: 1
                    type: string
                  logoutPath:
                    description: The path that ends a session. The default is `/oauth2/logout`.
                    nullable: true
                    type: string
                  redirectPath:
                    description: Where the provider sends the browser back to. The default
                      is `/oauth2/callback`.
                    nullable: true
                    type: string
                  scopes:
                    description: The scopes to ask for. The default is `email` and `profile`.
                      `openid` is always asked for.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 32
                    nullable: true
                    type: array
                required:
                - clientID
                - clientSecretRef
                - issuer
                type: object
              outlierDetection:
                description: Ejects a pod for a while when its requests fail.
                nullable: true
                properties:
                  consecutiveErrors:
                    description: How many 5xx answers or failed connections in a row
                      eject a pod. The default is 5.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    nullable: true
                    type: integer
                  ejectionTime:
                    description: How long the first ejection lasts. The default is 30s.
                    nullable: true
                    type: string
                  maxEjectionPercent:
                    description: The share of a backend's pods that may be ejected at
                      once. The default is 50.
                    format: int32
                    maximum: 100
                    minimum: 1
                    nullable: true
                    type: integer
                type: object
              rateLimit:
                description: Answers 429 to requests beyond a rate. Each replica of
                  the proxy counts on its own.
                nullable: true
                properties:
                  by:
                    description: What has a count of its own. The default is `ClientAddress`,
                      or `Header` if `header` is set.
                    enum:
                    - ClientAddress
                    - Header
                    - Route
                    nullable: true
                    type: string
                  header:
                    nullable: true
                    type: string
                  per:
                    description: The time in which a client regains all of its `requests`,
                      from 1s to 24h.
                    type: string
                  requests:
                    format: int32
                    maximum: 1000000000
                    minimum: 1
                    type: integer
                required:
                - per
                - requests
                type: object
              retry:
                description: Sends a request again when its connection fails, or its
                  answer has one of `codes`.
                nullable: true
                properties:
                  attempts:
                    description: How many times a request may be sent again. The default
                      is 2.
                    format: int32
                    maximum: 10
                    minimum: 0
                    nullable: true
                    type: integer
                  backoff:
                    description: The base of the wait before an attempt, which grows
                      and varies. The default is 25ms.
                    nullable: true
                    type: string
                  budgetPercent:
                    description: How many retries may be under way, as a share of a
                      backend's requests. The default is 20.
                    format: int32
                    maximum: 100
                    minimum: 1
                    nullable: true
                    type: integer
                  codes:
                    items:
                      format: int32
                      maximum: 599
                      minimum: 400
                      type: integer
                    maxItems: 32
                    nullable: true
                    type: array
                type: object
              sessionAffinity:
                description: Keeps a client on one pod. Set one field.
                nullable: true
                properties:
                  clientAddress:
                    description: The client's address picks the pod.
                    nullable: true
                    type: object
                  cookie:
                    description: A cookie that the proxy sets.
                    nullable: true
                    properties:
                      lifetime:
                        description: By default the cookie lasts until the browser closes.
                        nullable: true
                        type: string
                      name:
                        type: string
                    required:
                    - name
                    type: object
                  header:
                    description: A header of the client's own, whose value picks the
                      pod.
                    nullable: true
                    properties:
                      name:
                        type: string
                    required:
                    - name
                    type: object
                type: object
              targetRefs:
                description: Gateways, HTTPRoutes, GRPCRoutes, TCPRoutes, TLSRoutes
                  or Ingresses. A section is a listener or a named rule.
                items:
                  description: An object in this namespace, or a part of it.
                  properties:
                    group:
                      maxLength: 253
                      pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    kind:
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                maxItems: 16
                minItems: 1
                type: array
            required:
            - targetRefs
            type: object
          status:
            nullable: true
            properties:
              ancestors:
                description: The Gateways and IngressClasses through which a target
                  is in use, and the targets that do not exist.
                items:
                  properties:
                    ancestorRef:
                      properties:
                        group:
                          default: gateway.networking.k8s.io
                          maxLength: 253
                          nullable: true
                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        kind:
                          default: Gateway
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                        sectionName:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    conditions:
                      description: '`Accepted` is false for a policy that is `Conflicted`
                        or `Invalid`.'
                      items:
                        properties:
                          lastTransitionTime:
                            format: date-time
                            type: string
                          message:
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            format: int64
                            minimum: 0
                            nullable: true
                            type: integer
                          reason:
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/[A-Za-z0-9\/\-._~%!$&'()*+,;=:]+$
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                nullable: true
                type: array
                x-kubernetes-list-type: atomic
              documents:
                description: What was last fetched from the issuers. It is used until
                  they answer again.
                items:
                  description: A provider's metadata or its public keys.
                  properties:
                    content:
                      type: string
                    url:
                      type: string
                  required:
                  - content
                  - url
                  type: object
                nullable: true
                type: array
            type: object
        required:
        - spec
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewayproxies.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: GatewayProxy
    plural: gatewayproxies
    singular: gatewayproxy
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An APISIX that serves the Gateways and IngressClasses that name
          it.
        properties:
          spec:
            description: How to reach an APISIX that is already running, and what it
              does for every request.
            properties:
              pluginMetadata:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Each plugin's shared settings, by its name.
                nullable: true
                type: object
              plugins:
                description: Plugins that run for every request.
                items:
                  properties:
                    config:
                      x-kubernetes-preserve-unknown-fields: true
                    enabled:
                      description: It is off unless this is true.
                      nullable: true
                      type: boolean
                    name:
                      nullable: true
                      type: string
                  type: object
                nullable: true
                type: array
              provider:
                description: Where the configuration goes.
                properties:
                  controlPlane:
                    description: APISIX's Admin API.
                    nullable: true
                    properties:
                      auth:
                        properties:
                          adminKey:
                            nullable: true
                            properties:
                              value:
                                description: The key itself, which anybody who may read
                                  this object can then see.
                                nullable: true
                                type: string
                              valueFrom:
                                nullable: true
                                properties:
                                  secretKeyRef:
                                    description: One key of a Secret in this namespace.
                                    nullable: true
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                    required:
                                    - key
                                    - name
                                    type: object
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: set either value or valueFrom
                              rule: has(self.value) != has(self.valueFrom)
                          type:
                            enum:
                            - AdminKey
                            type: string
                        required:
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: set adminKey
                          rule: 'self.type == ''AdminKey'' ? has(self.adminKey) : true'
                      endpoints:
                        description: The admin URL of each instance.
                        items:
                          type: string
                        minItems: 1
                        nullable: true
                        type: array
                      mode:
                        description: '`apisix` if the instances share an etcd, so that
                          one of a Service''s pods will do; or `apisix-standalone`.'
                        nullable: true
                        type: string
                      service:
                        description: A Service in this namespace whose pods are the
                          instances, reached over plain HTTP.
                        nullable: true
                        properties:
                          name:
                            type: string
                          port:
                            description: 9180 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            nullable: true
                            type: integer
                        required:
                        - name
                        type: object
                      tlsVerify:
                        description: Whether an `https` endpoint's certificate is checked.
                          It is not unless this is true.
                        nullable: true
                        type: boolean
                    required:
                    - auth
                    type: object
                    x-kubernetes-validations:
                    - message: set either endpoints or service
                      rule: has(self.endpoints) != has(self.service)
                    - message: mode cannot be changed
                      rule: oldSelf == null || (!has(self.mode) && !has(oldSelf.mode))
                        || self.mode == oldSelf.mode
                  type:
                    enum:
                    - ControlPlane
                    type: string
                required:
                - type
                type: object
                x-kubernetes-validations:
                - message: set controlPlane
                  rule: 'self.type == ''ControlPlane'' ? has(self.controlPlane) : true'
              publishService:
                description: |-
                  The proxy's Service, as `namespace/name`. It maps listener ports to the proxy's own, and gives the addresses
                  where `statusAddress` is empty.
                nullable: true
                type: string
              statusAddress:
                description: The IP addresses or hostnames that Gateways and Ingresses
                  report.
                items:
                  type: string
                nullable: true
                type: array
            required:
            - provider
            type: object
        title: Whole
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apisixroutes.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: ApisixRoute
    plural: apisixroutes
    shortNames:
    - ar
    singular: apisixroute
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.http[].match.hosts
      name: Hosts
      type: string
    - jsonPath: .spec.http[].match.paths
      name: URIs
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: Rules for requests and connections, in APISIX's own terms.
        properties:
          spec:
            description: The rules, and the proxy that serves them.
            properties:
              http:
                items:
                  description: A rule for requests.
                  properties:
                    authentication:
                      description: How clients must prove which consumer they are. It
                        replaces a plugin of the same name.
                      nullable: true
                      properties:
                        enable:
                          type: boolean
                        jwtAuth:
                          description: Where the token is.
                          nullable: true
                          properties:
                            cookie:
                              nullable: true
                              type: string
                            header:
                              nullable: true
                              type: string
                            query:
                              nullable: true
                              type: string
                          type: object
                        keyAuth:
                          description: Where the key is.
                          nullable: true
                          properties:
                            header:
                              nullable: true
                              type: string
                          type: object
                        ldapAuth:
                          description: The directory to ask.
                          nullable: true
                          properties:
                            base_dn:
                              nullable: true
                              type: string
                            ldap_uri:
                              nullable: true
                              type: string
                            uid:
                              nullable: true
                              type: string
                            use_tls:
                              nullable: true
                              type: boolean
                          type: object
                        type:
                          description: keyAuth, basicAuth, jwtAuth, hmacAuth, ldapAuth
                            or wolfRBAC.
                          type: string
                      required:
                      - enable
                      - type
                      type: object
                    backends:
                      description: Services in this namespace, which share the requests
                        by weight.
                      items:
                        properties:
                          resolveGranularity:
                            description: '`endpoint`, the default, for the pods'' addresses;
                              or `service` for the cluster IP.'
                            nullable: true
                            type: string
                          serviceName:
                            type: string
                          servicePort:
                            description: The Service's port, by number or by name.
                            x-kubernetes-int-or-string: true
                          subset:
                            description: One of the subsets in the ApisixUpstream that
                              has the Service's name.
                            nullable: true
                            type: string
                          weight:
                            description: 100 by default.
                            format: int64
                            nullable: true
                            type: integer
                        required:
                        - serviceName
                        - servicePort
                        type: object
                      nullable: true
                      type: array
                    match:
                      description: All of its parts must hold.
                      nullable: true
                      properties:
                        exprs:
                          items:
                            description: A test of one part of a request.
                            properties:
                              op:
                                description: |-
                                  Equal, NotEqual, GreaterThan, GreaterThanEqual, LessThan, LessThanEqual, In, NotIn, RegexMatch, RegexNotMatch,
                                  RegexMatchCaseInsensitive or RegexNotMatchCaseInsensitive.
                                type: string
                              set:
                                description: For In and NotIn.
                                items:
                                  type: string
                                nullable: true
                                type: array
                              subject:
                                properties:
                                  name:
                                    nullable: true
                                    type: string
                                  scope:
                                    enum:
                                    - Header
                                    - Query
                                    - Path
                                    - Cookie
                                    - Variable
                                    - Body
                                    type: string
                                required:
                                - scope
                                type: object
                                x-kubernetes-validations:
                                - message: every scope but Path needs a name
                                  rule: self.scope == 'Path' || size(self.name) > 0
                              value:
                                nullable: true
                                type: string
                            required:
                            - op
                            - subject
                            type: object
                          nullable: true
                          type: array
                        filter_func:
                          description: A Lua function of the request's variables.
                          nullable: true
                          type: string
                        hosts:
                          description: Each is exact, unless it begins with `*`.
                          items:
                            type: string
                          nullable: true
                          type: array
                        methods:
                          items:
                            type: string
                          nullable: true
                          type: array
                        paths:
                          description: Any one of them. Each is exact, unless it ends
                            in `*`.
                          items:
                            type: string
                          type: array
                        remoteAddrs:
                          description: The client's address, or its range.
                          items:
                            type: string
                          nullable: true
                          type: array
                      required:
                      - paths
                      type: object
                    name:
                      description: Unique among all the rules of this object.
                      type: string
                    plugin_config_name:
                      description: An ApisixPluginConfig.
                      nullable: true
                      type: string
                    plugin_config_namespace:
                      description: By default this one.
                      nullable: true
                      type: string
                    plugins:
                      description: Each replaces the plugin config's of its name.
                      items:
                        description: One plugin. Of two with one name, the later counts.
                        properties:
                          config:
                            description: Its settings, as APISIX takes them.
                            x-kubernetes-preserve-unknown-fields: true
                          enable:
                            default: true
                            description: It is left out if this is false.
                            type: boolean
                          name:
                            type: string
                          secretRef:
                            description: A Secret in this namespace, whose keys replace
                              settings. A key with dots in it is a path.
                            nullable: true
                            type: string
                        required:
                        - enable
                        - name
                        type: object
                      nullable: true
                      type: array
                    priority:
                      description: Of rules with one host and path, the highest wins.
                        0 by default.
                      format: int64
                      nullable: true
                      type: integer
                    timeout:
                      description: Durations, such as `1.5s`. Each is a minute by default.
                      nullable: true
                      properties:
                        connect:
                          nullable: true
                          type: string
                        read:
                          nullable: true
                          type: string
                        send:
                          nullable: true
                          type: string
                      type: object
                    upstreams:
                      description: ApisixUpstreams in this namespace, which share them
                        too.
                      items:
                        properties:
                          name:
                            nullable: true
                            type: string
                          weight:
                            description: 100 by default.
                            format: int64
                            nullable: true
                            type: integer
                        type: object
                      nullable: true
                      type: array
                    websocket:
                      description: Whether to pass WebSockets on. By default the backend's
                        `appProtocol` decides.
                      nullable: true
                      type: boolean
                  required:
                  - name
                  type: object
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              ingressClassName:
                description: The IngressClass whose proxy serves them. Without one,
                  the default class.
                nullable: true
                type: string
              stream:
                items:
                  description: A rule for TCP or UDP.
                  properties:
                    backend:
                      properties:
                        resolveGranularity:
                          default: endpoint
                          description: The pods' addresses, or the cluster IP.
                          enum:
                          - endpoint
                          - service
                          nullable: true
                          type: string
                        serviceName:
                          type: string
                        servicePort:
                          description: The Service's port, by number or by name.
                          x-kubernetes-int-or-string: true
                        subset:
                          description: One of the subsets in the ApisixUpstream that
                            has the Service's name.
                          nullable: true
                          type: string
                      required:
                      - serviceName
                      - servicePort
                      type: object
                    match:
                      properties:
                        host:
                          description: The server name, on a port where APISIX ends
                            TLS.
                          nullable: true
                          type: string
                        ingressPort:
                          description: The port that APISIX itself listens on.
                          format: int32
                          maximum: 65535
                          minimum: 0
                          type: integer
                      required:
                      - ingressPort
                      type: object
                    name:
                      description: Unique among all the rules of this object.
                      type: string
                    plugins:
                      description: APISIX's stream plugins.
                      items:
                        description: One plugin. Of two with one name, the later counts.
                        properties:
                          config:
                            description: Its settings, as APISIX takes them.
                            x-kubernetes-preserve-unknown-fields: true
                          enable:
                            default: true
                            description: It is left out if this is false.
                            type: boolean
                          name:
                            type: string
                          secretRef:
                            description: A Secret in this namespace, whose keys replace
                              settings. A key with dots in it is a path.
                            nullable: true
                            type: string
                        required:
                        - enable
                        - name
                        type: object
                      nullable: true
                      type: array
                    protocol:
                      enum:
                      - TCP
                      - UDP
                      type: string
                  required:
                  - backend
                  - match
                  - name
                  - protocol
                  type: object
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apisixupstreams.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: ApisixUpstream
    plural: apisixupstreams
    shortNames:
    - au
    singular: apisixupstream
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Settings for the backends of ApisixRoutes.
        properties:
          spec:
            description: How APISIX speaks to the Service of this name, or to nodes
              outside the cluster.
            properties:
              discovery:
                description: One of APISIX's service registries gives the nodes.
                nullable: true
                properties:
                  args:
                    additionalProperties:
                      type: string
                    nullable: true
                    type: object
                  serviceName:
                    type: string
                  type:
                    type: string
                required:
                - serviceName
                - type
                type: object
              externalNodes:
                description: For the rules that name this in `upstreams`.
                items:
                  properties:
                    name:
                      nullable: true
                      type: string
                    port:
                      description: 443 for `https` and `grpcs`, and otherwise 80.
                      format: int64
                      maximum: 65535
                      minimum: 1
                      nullable: true
                      type: integer
                    type:
                      description: '`Domain`; or else `name` is an ExternalName Service
                        in this namespace.'
                      nullable: true
                      type: string
                    weight:
                      description: 100 by default.
                      format: int64
                      nullable: true
                      type: integer
                  type: object
                minItems: 1
                nullable: true
                type: array
              healthCheck:
                description: Takes failing nodes out of use.
                nullable: true
                properties:
                  active:
                    description: Probes that APISIX sends.
                    properties:
                      concurrency:
                        format: int64
                        minimum: 0
                        nullable: true
                        type: integer
                      healthy:
                        description: What brings a node back.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          interval:
                            description: Between probes of a node in this state; at
                              least a second.
                            nullable: true
                            type: string
                          successes:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      host:
                        nullable: true
                        type: string
                      httpPath:
                        nullable: true
                        type: string
                      port:
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                      requestHeaders:
                        description: 'Each is `Name: value`.'
                        items:
                          type: string
                        nullable: true
                        type: array
                      strictTLS:
                        description: Whether the node's certificate is checked. It is
                          by default.
                        nullable: true
                        type: boolean
                      timeout:
                        description: For one probe. A number is in seconds.
                        format: int64
                        nullable: true
                        type: integer
                      type:
                        default: http
                        enum:
                        - http
                        - https
                        - tcp
                        nullable: true
                        type: string
                      unhealthy:
                        description: What takes a node out.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          httpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          interval:
                            description: Between probes of a node in this state; at
                              least a second.
                            nullable: true
                            type: string
                          tcpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          timeout:
                            description: How many time-outs do.
                            format: int64
                            maximum: 254
                            minimum: 1
                            nullable: true
                            type: integer
                        type: object
                    type: object
                  passive:
                    description: What APISIX learns from the traffic itself.
                    nullable: true
                    properties:
                      healthy:
                        description: What brings a node back.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          successes:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      type:
                        default: http
                        enum:
                        - http
                        - https
                        - tcp
                        nullable: true
                        type: string
                      unhealthy:
                        description: What takes a node out.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          httpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          tcpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          timeout:
                            description: How many time-outs do.
                            format: int64
                            maximum: 254
                            minimum: 1
                            nullable: true
                            type: integer
                        type: object
                    type: object
                required:
                - active
                type: object
              ingressClassName:
                description: The IngressClass whose controller writes its status. Without
                  one, the default class.
                nullable: true
                type: string
              loadbalancer:
                description: How a node is picked.
                nullable: true
                properties:
                  hashOn:
                    default: vars
                    description: 'For `chash`: what `key` names.'
                    enum:
                    - vars
                    - header
                    - cookie
                    - consumer
                    - vars_combinations
                    nullable: true
                    type: string
                  key:
                    nullable: true
                    type: string
                  type:
                    default: roundrobin
                    enum:
                    - roundrobin
                    - chash
                    - ewma
                    - least_conn
                    type: string
                required:
                - type
                type: object
              passHost:
                description: 'The Host header to send: the client''s, the node''s, or
                  `upstreamHost`.'
                enum:
                - pass
                - node
                - rewrite
                nullable: true
                type: string
              portLevelSettings:
                description: |-
                  For single ports of the Service. Only `timeout`, `healthCheck`, `tlsSecret`, `discovery` and `subsets` are
                  inherited.
                items:
                  properties:
                    discovery:
                      description: One of APISIX's service registries gives the nodes.
                      nullable: true
                      properties:
                        args:
                          additionalProperties:
                            type: string
                          nullable: true
                          type: object
                        serviceName:
                          type: string
                        type:
                          type: string
                      required:
                      - serviceName
                      - type
                      type: object
                    healthCheck:
                      description: Takes failing nodes out of use.
                      nullable: true
                      properties:
                        active:
                          description: Probes that APISIX sends.
                          properties:
                            concurrency:
                              format: int64
                              minimum: 0
                              nullable: true
                              type: integer
                            healthy:
                              description: What brings a node back.
                              nullable: true
                              properties:
                                httpCodes:
                                  items:
                                    format: int64
                                    type: integer
                                  minItems: 1
                                  nullable: true
                                  type: array
                                interval:
                                  description: Between probes of a node in this state;
                                    at least a second.
                                  nullable: true
                                  type: string
                                successes:
                                  format: int64
                                  maximum: 254
                                  minimum: 0
                                  nullable: true
                                  type: integer
                              type: object
                            host:
                              nullable: true
                              type: string
                            httpPath:
                              nullable: true
                              type: string
                            port:
                              format: int32
                              maximum: 65535
                              minimum: 1
                              nullable: true
                              type: integer
                            requestHeaders:
                              description: 'Each is `Name: value`.'
                              items:
                                type: string
                              nullable: true
                              type: array
                            strictTLS:
                              description: Whether the node's certificate is checked.
                                It is by default.
                              nullable: true
                              type: boolean
                            timeout:
                              description: For one probe. A number is in seconds.
                              format: int64
                              nullable: true
                              type: integer
                            type:
                              default: http
                              enum:
                              - http
                              - https
                              - tcp
                              nullable: true
                              type: string
                            unhealthy:
                              description: What takes a node out.
                              nullable: true
                              properties:
                                httpCodes:
                                  items:
                                    format: int64
                                    type: integer
                                  minItems: 1
                                  nullable: true
                                  type: array
                                httpFailures:
                                  format: int64
                                  maximum: 254
                                  minimum: 0
                                  nullable: true
                                  type: integer
                                interval:
                                  description: Between probes of a node in this state;
                                    at least a second.
                                  nullable: true
                                  type: string
                                tcpFailures:
                                  format: int64
                                  maximum: 254
                                  minimum: 0
                                  nullable: true
                                  type: integer
                                timeout:
                                  description: How many time-outs do.
                                  format: int64
                                  maximum: 254
                                  minimum: 1
                                  nullable: true
                                  type: integer
                              type: object
                          type: object
                        passive:
                          description: What APISIX learns from the traffic itself.
                          nullable: true
                          properties:
                            healthy:
                              description: What brings a node back.
                              nullable: true
                              properties:
                                httpCodes:
                                  items:
                                    format: int64
                                    type: integer
                                  minItems: 1
                                  nullable: true
                                  type: array
                                successes:
                                  format: int64
                                  maximum: 254
                                  minimum: 0
                                  nullable: true
                                  type: integer
                              type: object
                            type:
                              default: http
                              enum:
                              - http
                              - https
                              - tcp
                              nullable: true
                              type: string
                            unhealthy:
                              description: What takes a node out.
                              nullable: true
                              properties:
                                httpCodes:
                                  items:
                                    format: int64
                                    type: integer
                                  minItems: 1
                                  nullable: true
                                  type: array
                                httpFailures:
                                  format: int64
                                  maximum: 254
                                  minimum: 0
                                  nullable: true
                                  type: integer
                                tcpFailures:
                                  format: int64
                                  maximum: 254
                                  minimum: 0
                                  nullable: true
                                  type: integer
                                timeout:
                                  description: How many time-outs do.
                                  format: int64
                                  maximum: 254
                                  minimum: 1
                                  nullable: true
                                  type: integer
                              type: object
                          type: object
                      required:
                      - active
                      type: object
                    loadbalancer:
                      description: How a node is picked.
                      nullable: true
                      properties:
                        hashOn:
                          default: vars
                          description: 'For `chash`: what `key` names.'
                          enum:
                          - vars
                          - header
                          - cookie
                          - consumer
                          - vars_combinations
                          nullable: true
                          type: string
                        key:
                          nullable: true
                          type: string
                        type:
                          default: roundrobin
                          enum:
                          - roundrobin
                          - chash
                          - ewma
                          - least_conn
                          type: string
                      required:
                      - type
                      type: object
                    passHost:
                      description: 'The Host header to send: the client''s, the node''s,
                        or `upstreamHost`.'
                      enum:
                      - pass
                      - node
                      - rewrite
                      nullable: true
                      type: string
                    port:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    retries:
                      description: How many further nodes to try.
                      format: int64
                      nullable: true
                      type: integer
                    scheme:
                      description: By default the port's `appProtocol` decides.
                      enum:
                      - http
                      - https
                      - grpc
                      - grpcs
                      - tcp
                      - tls
                      - udp
                      nullable: true
                      type: string
                    subsets:
                      items:
                        description: Those of the Service's pods that have all of these
                          labels.
                        properties:
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                          name:
                            type: string
                        required:
                        - labels
                        - name
                        type: object
                      nullable: true
                      type: array
                    timeout:
                      description: Durations, such as `1.5s`. Each is a minute by default.
                      nullable: true
                      properties:
                        connect:
                          nullable: true
                          type: string
                        read:
                          nullable: true
                          type: string
                        send:
                          nullable: true
                          type: string
                      type: object
                    tlsSecret:
                      description: The certificate that APISIX shows to the backend.
                      nullable: true
                      properties:
                        name:
                          minLength: 1
                          type: string
                        namespace:
                          minLength: 1
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    upstreamHost:
                      nullable: true
                      type: string
                  required:
                  - port
                  type: object
                nullable: true
                type: array
              retries:
                description: How many further nodes to try.
                format: int64
                nullable: true
                type: integer
              scheme:
                description: By default the port's `appProtocol` decides.
                enum:
                - http
                - https
                - grpc
                - grpcs
                - tcp
                - tls
                - udp
                nullable: true
                type: string
              subsets:
                items:
                  description: Those of the Service's pods that have all of these labels.
                  properties:
                    labels:
                      additionalProperties:
                        type: string
                      type: object
                    name:
                      type: string
                  required:
                  - labels
                  - name
                  type: object
                nullable: true
                type: array
              timeout:
                description: Durations, such as `1.5s`. Each is a minute by default.
                nullable: true
                properties:
                  connect:
                    nullable: true
                    type: string
                  read:
                    nullable: true
                    type: string
                  send:
                    nullable: true
                    type: string
                type: object
              tlsSecret:
                description: The certificate that APISIX shows to the backend.
                nullable: true
                properties:
                  name:
                    minLength: 1
                    type: string
                  namespace:
                    minLength: 1
                    type: string
                required:
                - name
                - namespace
                type: object
              upstreamHost:
                nullable: true
                type: string
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apisixtlses.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: ApisixTls
    plural: apisixtlses
    shortNames:
    - atls
    singular: apisixtls
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.hosts
      name: SNIs
      type: string
    - jsonPath: .spec.secret.name
      name: Secret Name
      type: string
    - jsonPath: .spec.secret.namespace
      name: Secret Namespace
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: A certificate that a proxy presents.
        properties:
          spec:
            description: The certificate, and the names that it is for.
            properties:
              client:
                description: Demands a certificate of each client.
                nullable: true
                properties:
                  caSecret:
                    description: It has the CA in `cert`, or else `tls.crt`, or else
                      `ca.crt`.
                    nullable: true
                    properties:
                      name:
                        minLength: 1
                        type: string
                      namespace:
                        minLength: 1
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  depth:
                    description: How many intermediate CAs a client's chain may have;
                      1 by default.
                    format: int64
                    nullable: true
                    type: integer
                  skip_mtls_uri_regex:
                    description: Regular expressions for the paths that need no certificate.
                    items:
                      type: string
                    nullable: true
                    type: array
                type: object
              hosts:
                items:
                  pattern: ^\*?[0-9a-zA-Z-.]+$
                  type: string
                minItems: 1
                type: array
              ingressClassName:
                description: The IngressClass whose proxy presents it. Without one,
                  the default class.
                nullable: true
                type: string
              secret:
                description: It has `cert` and `key`, or else `tls.crt` and `tls.key`.
                properties:
                  name:
                    minLength: 1
                    type: string
                  namespace:
                    minLength: 1
                    type: string
                required:
                - name
                - namespace
                type: object
            required:
            - hosts
            - secret
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apisixconsumers.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: ApisixConsumer
    plural: apisixconsumers
    shortNames:
    - ac
    singular: apisixconsumer
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: A client that APISIX knows, as NAMESPACE_NAME.
        properties:
          spec:
            description: How the client proves who it is, and what is done to its requests.
            properties:
              authParameter:
                description: 'Only one counts: the first of keyAuth, basicAuth, jwtAuth,
                  wolfRBAC, hmacAuth and ldapAuth.'
                nullable: true
                properties:
                  basicAuth:
                    description: Its value, or else a Secret whose keys are named as
                      the value's fields are.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret in this namespace.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      value:
                        description: For `basic-auth`.
                        nullable: true
                        properties:
                          password:
                            type: string
                          username:
                            type: string
                        required:
                        - password
                        - username
                        type: object
                    type: object
                  hmacAuth:
                    description: Its value, or else a Secret whose keys are named as
                      the value's fields are.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret in this namespace.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      value:
                        nullable: true
                        oneOf:
                        - required:
                          - key_id
                          - secret_key
                        - required:
                          - access_key
                          - secret_key
                        properties:
                          access_key:
                            description: The older name of `key_id`.
                            nullable: true
                            type: string
                          algorithm:
                            nullable: true
                            type: string
                          clock_skew:
                            format: int64
                            nullable: true
                            type: integer
                          encode_uri_params:
                            nullable: true
                            type: boolean
                          keep_headers:
                            nullable: true
                            type: boolean
                          key_id:
                            nullable: true
                            type: string
                          max_req_body:
                            format: int64
                            nullable: true
                            type: integer
                          secret_key:
                            type: string
                          signed_headers:
                            items:
                              type: string
                            nullable: true
                            type: array
                          validate_request_body:
                            nullable: true
                            type: boolean
                        required:
                        - secret_key
                        type: object
                    type: object
                  jwtAuth:
                    description: Its value, or else a Secret whose keys are named as
                      the value's fields are.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret in this namespace.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      value:
                        description: For `jwt-auth`.
                        nullable: true
                        properties:
                          algorithm:
                            description: HS256 by default.
                            nullable: true
                            type: string
                          base64_secret:
                            nullable: true
                            type: boolean
                          exp:
                            description: In seconds; a day by default.
                            format: int64
                            nullable: true
                            type: integer
                          key:
                            description: What its tokens name it by.
                            type: string
                          lifetime_grace_period:
                            description: By how many seconds clocks may differ.
                            format: int64
                            nullable: true
                            type: integer
                          private_key:
                            nullable: true
                            type: string
                          public_key:
                            nullable: true
                            type: string
                          secret:
                            description: For the HS algorithms.
                            nullable: true
                            type: string
                        required:
                        - key
                        type: object
                        x-kubernetes-validations:
                        - message: this algorithm needs public_key or private_key
                          rule: '!has(self.algorithm) || size(self.algorithm) == 0 ||
                            self.algorithm in [''HS256'',''HS384'',''HS512''] || (has(self.public_key)
                            && size(self.public_key.trim()) > 0) || (has(self.private_key)
                            && size(self.private_key.trim()) > 0)'
                    type: object
                  keyAuth:
                    description: Its value, or else a Secret whose keys are named as
                      the value's fields are.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret in this namespace.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      value:
                        description: For `key-auth`.
                        nullable: true
                        properties:
                          key:
                            type: string
                        required:
                        - key
                        type: object
                    type: object
                  ldapAuth:
                    description: Its value, or else a Secret whose keys are named as
                      the value's fields are.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret in this namespace.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      value:
                        description: For `ldap-auth`.
                        nullable: true
                        properties:
                          user_dn:
                            type: string
                        required:
                        - user_dn
                        type: object
                    required:
                    - secretRef
                    type: object
                  wolfRBAC:
                    description: Its value, or else a Secret whose keys are named as
                      the value's fields are.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret in this namespace.
                        nullable: true
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      value:
                        description: For `wolf-rbac`.
                        nullable: true
                        properties:
                          appid:
                            nullable: true
                            type: string
                          header_prefix:
                            nullable: true
                            type: string
                          server:
                            nullable: true
                            type: string
                        type: object
                    type: object
                type: object
              ingressClassName:
                description: The IngressClass whose proxy knows it. Without one, the
                  default class.
                nullable: true
                type: string
              plugins:
                description: These run for its requests, in place of a route's of the
                  same name.
                items:
                  description: One plugin. Of two with one name, the later counts.
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    enable:
                      default: true
                      description: It is left out if this is false.
                      type: boolean
                    name:
                      type: string
                    secretRef:
                      description: A Secret in this namespace, whose keys replace settings.
                        A key with dots in it is a path.
                      nullable: true
                      type: string
                  required:
                  - enable
                  - name
                  type: object
                nullable: true
                type: array
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: WholeApisixConsumer
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: consumers.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: Consumer
    plural: consumers
    singular: consumer
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A client that a Gateway's APISIX knows, as NAMESPACE_NAME.
        properties:
          spec:
            description: The client's credentials, and what is done to its requests.
            properties:
              credentials:
                description: Any one of them lets the client in.
                items:
                  oneOf:
                  - required:
                    - config
                  - required:
                    - secretRef
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Unique within the Consumer.
                      nullable: true
                      type: string
                    secretRef:
                      description: A Secret whose keys are the settings.
                      nullable: true
                      properties:
                        name:
                          type: string
                        namespace:
                          description: Any other than this one needs a ReferenceGrant.
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                    type:
                      description: The plugin.
                      enum:
                      - jwt-auth
                      - basic-auth
                      - key-auth
                      - hmac-auth
                      type: string
                  required:
                  - type
                  type: object
                nullable: true
                type: array
              gatewayRef:
                description: The Gateway whose proxy knows it.
                nullable: true
                properties:
                  group:
                    default: gateway.networking.k8s.io
                    nullable: true
                    type: string
                  kind:
                    default: Gateway
                    nullable: true
                    type: string
                  name:
                    minLength: 1
                    type: string
                  namespace:
                    description: By default this one.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              plugins:
                description: These run for its requests, in place of a route's of the
                  same name.
                items:
                  description: One plugin. Of two with one name, the later counts.
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: WholeConsumer
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apisixglobalrules.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: ApisixGlobalRule
    plural: apisixglobalrules
    shortNames:
    - agr
    singular: apisixglobalrule
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Plugins that an APISIX runs for every request.
        properties:
          spec:
            description: The plugins, and the APISIX that runs them.
            properties:
              ingressClassName:
                description: The IngressClass whose proxy runs them. Without one, the
                  default class.
                nullable: true
                type: string
              plugins:
                items:
                  description: One plugin. Of two with one name, the later counts.
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    enable:
                      default: true
                      description: It is left out if this is false.
                      type: boolean
                    name:
                      type: string
                    secretRef:
                      description: A Secret in this namespace, whose keys replace settings.
                        A key with dots in it is a path.
                      nullable: true
                      type: string
                  required:
                  - enable
                  - name
                  type: object
                type: array
            required:
            - plugins
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: WholeGlobalRule
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apisixpluginconfigs.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: ApisixPluginConfig
    plural: apisixpluginconfigs
    shortNames:
    - apc
    singular: apisixpluginconfig
  scope: Namespaced
  versions:
  - name: v2
    schema:
      openAPIV3Schema:
        description: Plugins for the Ingresses and ApisixRoutes that name this.
        properties:
          spec:
            description: The plugins, and who may use them.
            properties:
              ingressClassName:
                description: If this is another controller's IngressClass, the plugins
                  cannot be used.
                nullable: true
                type: string
              plugins:
                items:
                  description: One plugin. Of two with one name, the later counts.
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    enable:
                      default: true
                      description: It is left out if this is false.
                      type: boolean
                    name:
                      type: string
                    secretRef:
                      description: A Secret in this namespace, whose keys replace settings.
                        A key with dots in it is a path.
                      nullable: true
                      type: string
                  required:
                  - enable
                  - name
                  type: object
                type: array
            required:
            - plugins
            type: object
          status:
            nullable: true
            properties:
              conditions:
                description: Whether the object is valid, and whether the proxy took
                  it.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                nullable: true
                type: array
            type: object
        title: WholeApisixPluginConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pluginconfigs.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: PluginConfig
    plural: pluginconfigs
    singular: pluginconfig
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Plugins for the rules that name this in an ExtensionRef filter.
        properties:
          spec:
            description: The plugins.
            properties:
              plugins:
                items:
                  description: One plugin. Of two with one name, the later counts.
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                    secretRef:
                      description: A Secret in this namespace, whose keys replace settings.
                        A key with dots in it is a path.
                      nullable: true
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - name
                  type: object
                type: array
            required:
            - plugins
            type: object
        title: WholePluginConfig
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backendtrafficpolicies.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: BackendTrafficPolicy
    plural: backendtrafficpolicies
    singular: backendtrafficpolicy
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: How APISIX speaks to a Service for Gateway API's routes and for
          Ingresses.
        properties:
          spec:
            description: The Services, and the settings.
            properties:
              healthCheck:
                description: Takes failing nodes out of use.
                nullable: true
                properties:
                  active:
                    description: Probes that APISIX sends.
                    properties:
                      concurrency:
                        format: int64
                        minimum: 0
                        nullable: true
                        type: integer
                      healthy:
                        description: What brings a node back.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          interval:
                            description: Between probes of a node in this state; at
                              least a second.
                            nullable: true
                            type: string
                          successes:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      host:
                        nullable: true
                        type: string
                      httpPath:
                        nullable: true
                        type: string
                      port:
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                      requestHeaders:
                        description: 'Each is `Name: value`.'
                        items:
                          type: string
                        nullable: true
                        type: array
                      strictTLS:
                        description: Whether the node's certificate is checked. It is
                          by default.
                        nullable: true
                        type: boolean
                      timeout:
                        description: For one probe. A number is in seconds.
                        nullable: true
                        type: string
                      type:
                        default: http
                        enum:
                        - http
                        - https
                        - tcp
                        nullable: true
                        type: string
                      unhealthy:
                        description: What takes a node out.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          httpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          interval:
                            description: Between probes of a node in this state; at
                              least a second.
                            nullable: true
                            type: string
                          tcpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          timeouts:
                            description: How many time-outs do.
                            format: int64
                            maximum: 254
                            minimum: 1
                            nullable: true
                            type: integer
                        type: object
                    type: object
                  passive:
                    description: What APISIX learns from the traffic itself.
                    nullable: true
                    properties:
                      healthy:
                        description: What brings a node back.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          successes:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                        type: object
                      type:
                        default: http
                        enum:
                        - http
                        - https
                        - tcp
                        nullable: true
                        type: string
                      unhealthy:
                        description: What takes a node out.
                        nullable: true
                        properties:
                          httpCodes:
                            items:
                              format: int64
                              type: integer
                            minItems: 1
                            nullable: true
                            type: array
                          httpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          tcpFailures:
                            format: int64
                            maximum: 254
                            minimum: 0
                            nullable: true
                            type: integer
                          timeouts:
                            description: How many time-outs do.
                            format: int64
                            maximum: 254
                            minimum: 1
                            nullable: true
                            type: integer
                        type: object
                    type: object
                required:
                - active
                type: object
              loadbalancer:
                description: How a node is picked.
                nullable: true
                properties:
                  hashOn:
                    default: vars
                    description: 'For `chash`: what `key` names.'
                    enum:
                    - vars
                    - header
                    - cookie
                    - consumer
                    - vars_combinations
                    nullable: true
                    type: string
                  key:
                    nullable: true
                    type: string
                  type:
                    default: roundrobin
                    enum:
                    - roundrobin
                    - chash
                    - ewma
                    - least_conn
                    type: string
                required:
                - type
                type: object
                x-kubernetes-validations:
                - message: only chash takes a key
                  rule: '!(has(self.key) && self.type != ''chash'')'
              passHost:
                default: pass
                description: 'The Host header to send: the client''s, the node''s, or
                  `upstreamHost`.'
                enum:
                - pass
                - node
                - rewrite
                nullable: true
                type: string
              retries:
                description: How many further nodes to try.
                format: int64
                nullable: true
                type: integer
              scheme:
                default: http
                description: With `http`, the route's kind and the port's `appProtocol`
                  decide.
                enum:
                - http
                - https
                - grpc
                - grpcs
                - tcp
                - tls
                - udp
                nullable: true
                type: string
              targetRefs:
                description: A section is a port's name, and its policy replaces that
                  of the whole Service.
                items:
                  description: An object in this namespace, or a part of it.
                  properties:
                    group:
                      maxLength: 253
                      pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    kind:
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: only a Service can be a target
                    rule: self.kind == 'Service' && self.group == ""
                maxItems: 16
                minItems: 1
                type: array
              timeout:
                description: Time-outs, in whole seconds.
                nullable: true
                properties:
                  connect:
                    default: 60s
                    nullable: true
                    pattern: ^[0-9]+s$
                    type: string
                  read:
                    default: 60s
                    nullable: true
                    pattern: ^[0-9]+s$
                    type: string
                  send:
                    default: 60s
                    nullable: true
                    pattern: ^[0-9]+s$
                    type: string
                type: object
              upstreamHost:
                maxLength: 253
                minLength: 1
                nullable: true
                pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            required:
            - targetRefs
            type: object
          status:
            nullable: true
            properties:
              ancestors:
                description: The Gateways and IngressClasses through which a target
                  is in use.
                items:
                  properties:
                    ancestorRef:
                      properties:
                        group:
                          default: gateway.networking.k8s.io
                          maxLength: 253
                          nullable: true
                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        kind:
                          default: Gateway
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                        sectionName:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    conditions:
                      description: '`Accepted` is false for a policy that is `Conflicted`
                        or `Invalid`.'
                      items:
                        properties:
                          lastTransitionTime:
                            format: date-time
                            type: string
                          message:
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            format: int64
                            minimum: 0
                            nullable: true
                            type: integer
                          reason:
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/[A-Za-z0-9\/\-._~%!$&'()*+,;=:]+$
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            required:
            - ancestors
            type: object
        title: WholeBackendPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httproutepolicies.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: HTTPRoutePolicy
    plural: httproutepolicies
    singular: httproutepolicy
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A priority and further tests for the rules of HTTPRoutes and Ingresses.
        properties:
          spec:
            description: The routes, and what is added to their matches.
            properties:
              priority:
                description: Of rules with one host and path, the highest wins. One
                  with none counts as 0.
                format: int64
                nullable: true
                type: integer
              targetRefs:
                description: A section is the name of an HTTPRoute's rule.
                items:
                  description: An object in this namespace, or a part of it.
                  properties:
                    group:
                      maxLength: 253
                      pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    kind:
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                maxItems: 16
                minItems: 1
                type: array
              vars:
                description: Tests, as APISIX takes them in a route's `vars`.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
            required:
            - targetRefs
            type: object
          status:
            nullable: true
            properties:
              ancestors:
                description: The Gateways and IngressClasses through which a target
                  is in use.
                items:
                  properties:
                    ancestorRef:
                      properties:
                        group:
                          default: gateway.networking.k8s.io
                          maxLength: 253
                          nullable: true
                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        kind:
                          default: Gateway
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                        sectionName:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    conditions:
                      description: '`Accepted` is false for a policy that is `Conflicted`
                        or `Invalid`.'
                      items:
                        properties:
                          lastTransitionTime:
                            format: date-time
                            type: string
                          message:
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            format: int64
                            minimum: 0
                            nullable: true
                            type: integer
                          reason:
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/[A-Za-z0-9\/\-._~%!$&'()*+,;=:]+$
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            required:
            - ancestors
            type: object
        title: WholeHttpPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: l4routepolicies.apisix.apache.org
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: apisix.apache.org
  names:
    kind: L4RoutePolicy
    plural: l4routepolicies
    singular: l4routepolicy
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: APISIX's stream plugins for TCPRoutes, UDPRoutes and TLSRoutes.
        properties:
          spec:
            description: The routes, and their plugins.
            properties:
              plugins:
                items:
                  description: One plugin. Of two with one name, the later counts.
                  properties:
                    config:
                      description: Its settings, as APISIX takes them.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              targetRefs:
                description: One with a section has no effect.
                items:
                  description: An object in this namespace, or a part of it.
                  properties:
                    group:
                      maxLength: 253
                      pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    kind:
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: only a TCPRoute, UDPRoute or TLSRoute can be a target
                  rule: self.all(r, r.kind == 'TCPRoute' || r.kind == 'UDPRoute' ||
                    r.kind == 'TLSRoute')
                - message: a target's group is gateway.networking.k8s.io
                  rule: self.all(r, r.group == 'gateway.networking.k8s.io')
            required:
            - targetRefs
            type: object
          status:
            nullable: true
            properties:
              ancestors:
                description: The Gateways and IngressClasses through which a target
                  is in use.
                items:
                  properties:
                    ancestorRef:
                      properties:
                        group:
                          default: gateway.networking.k8s.io
                          maxLength: 253
                          nullable: true
                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        kind:
                          default: Gateway
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                        sectionName:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    conditions:
                      description: '`Accepted` is false for a policy that is `Conflicted`
                        or `Invalid`.'
                      items:
                        properties:
                          lastTransitionTime:
                            format: date-time
                            type: string
                          message:
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            format: int64
                            minimum: 0
                            nullable: true
                            type: integer
                          reason:
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/[A-Za-z0-9\/\-._~%!$&'()*+,;=:]+$
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            required:
            - ancestors
            type: object
        title: WholeStreamPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: operatorconfigs.troupe.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: troupe
          namespace: troupe-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
  group: troupe.dev
  names:
    kind: OperatorConfig
    plural: operatorconfigs
    singular: operatorconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="GatewayReady")].status
      name: Gateway
      type: string
    - jsonPath: .status.conditions[?(@.type=="GuardReady")].status
      name: Guard
      type: string
    - jsonPath: .status.conditions[?(@.type=="AppRoutingReady")].status
      name: App-Routing
      type: string
    - jsonPath: .status.conditions[?(@.type=="CloudSqlReady")].status
      name: Cloud-SQL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: troupe's settings. There is one, called troupe, in the operator's
          namespace.
        properties:
          metadata:
            properties:
              name:
                pattern: ^troupe$
                type: string
            type: object
          spec:
            description: Settings by module. One that is left out has the value from
              `--config`, or else its default.
            nullable: true
            properties:
              appRouting:
                description: |-
                  Managed nginx, ExternalDNS and Key Vault certificates. What says who troupe is to Azure is needed only by the features
                  that use it.
                nullable: true
                properties:
                  allowedVaults:
                    description: The only vaults that certificates may come from. By
                      default any.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                  cloud:
                    description: The Azure cloud. By default `AzurePublicCloud`.
                    maxLength: 253
                    minLength: 1
                    type: string
                  clusterUid:
                    description: The id that marks this cluster's DNS records.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  concurrencyWatchdogInterval:
                    description: The time between the watchdog's passes. By default
                      `1m`.
                    type: string
                  concurrencyWatchdogThreshold:
                    description: The connections, in percent of the mean, at which an
                      nginx pod gets a vote. By default 200.
                    format: double
                    type: number
                  concurrencyWatchdogVotes:
                    description: How many votes in ten passes get an nginx pod evicted.
                      By default 4.
                    format: int32
                    minimum: 1
                    type: integer
                  defaultController:
                    description: Whether troupe keeps a NginxIngressController called
                      `default`, and its load balancer. By default `standard`.
                    enum:
                    - standard
                    - public
                    - private
                    - "off"
                    type: string
                  defaultDomainCertCacheTtl:
                    description: How often that server is asked for the certificate
                      again. By default `6h`.
                    type: string
                  defaultDomainCertPath:
                    description: A file with the default domain's certificate, in place
                      of a server. It counts only in `--config`.
                    nullable: true
                    type: string
                  defaultDomainClientId:
                    description: The client id of the identity that may write to the
                      default domain's zone.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  defaultDomainKeyPath:
                    description: A file with that certificate's key. It counts only
                      in `--config`.
                    nullable: true
                    type: string
                  defaultDomainServerAddress:
                    description: The URL of the server that has the default domain's
                      certificate.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  defaultDomainZoneId:
                    description: The default domain's zone, for Ingresses' hosts.
                    nullable: true
                    type: string
                  disableIngressNginx:
                    description: Leaves nginx, and all that is made for Ingresses and
                      Services, as it is.
                    type: boolean
                  disableKeyvault:
                    description: Leaves SecretProviderClasses and their pods as they
                      are.
                    type: boolean
                  disableOsm:
                    description: Leaves Open Service Mesh alone.
                    type: boolean
                  dnsPublicExcludedDomains:
                    description: Domains that are kept out of the public zones, such
                      as a private zone below one.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                  dnsPublicIngressClasses:
                    description: The only classes whose Ingresses go into the public
                      zones of `dnsZoneIds`. By default all.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                  dnsSyncInterval:
                    description: How often ExternalDNS updates its zones. By default
                      `3m`.
                    type: string
                  dnsZoneIds:
                    description: The resource ids of zones for Ingresses' hosts. The
                      public ones share a resource group, and so do the private ones.
                    items:
                      type: string
                    type: array
                  enableDalecNginx:
                    description: Runs the Dalec build of nginx's image.
                    type: boolean
                  enableDefaultDomain:
                    description: Serves DefaultDomainCertificates, from a server or
                      from two files.
                    type: boolean
                  enableDefaultDomainGateway:
                    description: Puts Gateways' hosts in the default domain's zone too.
                    type: boolean
                  enableGatewayTls:
                    description: Has Gateways' listeners get certificates from Key Vault.
                    type: boolean
                  enableInternalLogging:
                    description: Has nginx log requests as JSON, unless its controller
                      has a format.
                    type: boolean
                  enableWorkloadIdentity:
                    description: Allows ExternalDNS objects, and service accounts for
                      Ingresses' certificates.
                    type: boolean
                  externalDnsImage:
                    description: The image of ExternalDNS, in place of the one in `registry`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  location:
                    description: The cluster's Azure region, for DNS.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  msi:
                    description: The client id of the managed identity for Key Vault
                      and for `dnsZoneIds`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  namespace:
                    description: Where nginx and ExternalDNS run. By default `app-routing-system`.
                    maxLength: 253
                    minLength: 1
                    type: string
                  paused:
                    description: Stops all of this module's writes.
                    type: boolean
                  registry:
                    description: The registry of the images of nginx and ExternalDNS.
                      By default Microsoft's.
                    maxLength: 253
                    minLength: 1
                    type: string
                  tenantId:
                    description: The Azure tenant, for Key Vault and DNS.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
              cloudSql:
                description: Cloud SQL Auth Proxies for pods.
                nullable: true
                properties:
                  image:
                    description: The image of proxies that name none. Setting it rolls
                      every workload whose proxy has another.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  paused:
                    description: Stops all of this module's writes. New pods still get
                      their proxies.
                    type: boolean
                  replaceFailingPods:
                    description: Deletes a failing pod that has missed its proxy, if
                      a controller will make another. On by default.
                    type: boolean
                  resources:
                    description: Those of proxies that have none of their own. It applies
                      to new pods, and rolls nothing.
                    nullable: true
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  sidecar:
                    description: Where proxies go. `Auto`, the default, is `Native`
                      from Kubernetes 1.29 on. Choose `Classic` while kubelets are older
                      than that.
                    enum:
                    - Auto
                    - Native
                    - Classic
                    type: string
                type: object
              gateway:
                description: Gateway API, pushed to proxies.
                nullable: true
                properties:
                  controllerName:
                    description: Which GatewayClasses are troupe's. By default `apisix.apache.org/apisix-ingress-controller`.
                    maxLength: 253
                    minLength: 1
                    type: string
                  disableGatewayAPI:
                    description: Has no GatewayClass be troupe's, which leaves Ingress
                      and APISIX's kinds.
                    type: boolean
                  disableManagedProxies:
                    description: Starts no proxies. Set in `--config` it cannot be undone
                      here, and troupe needs no permission to run any.
                    type: boolean
                  externalNames:
                    description: What an ExternalName Service, an FQDN endpoint or an
                      external node may name. None by default, and `*` is all.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                  ingressNginx:
                    description: The Ingress classes that are served as ingress-nginx
                      would serve them.
                    items:
                      description: One controller of ingress-nginx. The fields after
                        `publishStatus` stand for its flags of the same names.
                      properties:
                        annotationsPrefix:
                          description: The prefix of the annotations. By default `nginx.ingress.kubernetes.io`.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        className:
                          description: The Ingresses' `ingressClassName`. The IngressClass
                            need not exist.
                          maxLength: 253
                          minLength: 1
                          type: string
                        configMap:
                          description: The controller's ConfigMap.
                          nullable: true
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        defaultBackendService:
                          description: The Service for requests that no Ingress matches.
                          nullable: true
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        defaultSSLCertificate:
                          description: The Secret with the certificate for hosts that
                            have none.
                          nullable: true
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        disableCatchAll:
                          description: As the controller's flag `--disable-catch-all`.
                          type: boolean
                        enableAnnotationValidation:
                          description: Checks the values of annotations as ingress-nginx
                            does. On by default.
                          nullable: true
                          type: boolean
                        enableSSLPassthrough:
                          description: Honours the annotation `ssl-passthrough`.
                          type: boolean
                        gateway:
                          description: The Gateway whose proxy and address serve them,
                            on ports 80 and 443.
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        ingressClass:
                          description: The value of the annotation `kubernetes.io/ingress.class`.
                            By default it is `className`.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        publishStatus:
                          description: Writes the Gateway's address in the Ingresses'
                            status. Leave it off while ingress-nginx writes its own.
                          type: boolean
                        tcpServicesConfigMap:
                          description: The ConfigMap that maps TCP ports to Services.
                          nullable: true
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        udpServicesConfigMap:
                          description: The ConfigMap that maps UDP ports to Services.
                          nullable: true
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        watchIngressWithoutClass:
                          description: Also serves the Ingresses that name no class.
                          type: boolean
                        watchNamespace:
                          description: Serves only the Ingresses in this namespace.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        watchNamespaceSelector:
                          description: Serves only the Ingresses in namespaces with
                            these labels.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                      required:
                      - className
                      - gateway
                      type: object
                    maxItems: 64
                    type: array
                  namespaceSelector:
                    description: Only routes, Gateways and APISIX's kinds in namespaces
                      with these labels are served. By default all are.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  paused:
                    description: Stops all of this module's writes and pushes. Proxies
                      keep what they hold; one that restarts stays empty.
                    type: boolean
                  proxyDefaults:
                    description: How troupe runs a proxy for each Gateway, in that Gateway's
                      namespace.
                    properties:
                      accessLogs:
                        description: Logs each request to standard output.
                        nullable: true
                        type: boolean
                      autoscaling:
                        description: A HorizontalPodAutoscaler.
                        nullable: true
                        properties:
                          maxReplicas:
                            description: The most pods.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          minReplicas:
                            description: The fewest pods. 2 by default, or `maxReplicas`
                              if that is 1.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            nullable: true
                            type: integer
                          targetCpuPercent:
                            description: The CPU to aim for, in percent of what is requested.
                              80 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            nullable: true
                            type: integer
                        required:
                        - maxReplicas
                        type: object
                      disruptionBudget:
                        description: The PodDisruptionBudget. By default one pod may
                          be evicted at a time, unless a budget of yours covers the
                          pods.
                        nullable: true
                        properties:
                          maxUnavailable:
                            nullable: true
                            x-kubernetes-int-or-string: true
                          minAvailable:
                            nullable: true
                            x-kubernetes-int-or-string: true
                        type: object
                      drainSeconds:
                        description: How long a stopping pod still takes connections,
                          while load balancers drop it. 10 by default.
                        format: int32
                        maximum: 3600
                        minimum: 0
                        nullable: true
                        type: integer
                      mergeSlashes:
                        description: Whether Envoy and Traefik turn `//` in a path into
                          `/`, as they do by default.
                        nullable: true
                        type: boolean
                      metrics:
                        description: Serves Prometheus metrics on each pod's port `metrics`,
                          with no authentication. On by default for Envoy.
                        nullable: true
                        type: boolean
                      placement:
                        description: Where the pods run. The fields mean what they do
                          in a pod.
                        nullable: true
                        properties:
                          affinity:
                            x-kubernetes-preserve-unknown-fields: true
                          nodeSelector:
                            additionalProperties:
                              type: string
                            nullable: true
                            type: object
                          priorityClassName:
                            nullable: true
                            type: string
                          tolerations:
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          topologySpreadConstraints:
                            description: A constraint with no `labelSelector` is for
                              the proxy's own pods. By default they prefer separate
                              nodes and zones.
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                        type: object
                      proxyProtocol:
                        description: Expects the PROXY protocol from `trustedProxies`,
                          on every TCP port.
                        nullable: true
                        type: boolean
                      replicas:
                        description: How many pods run. With neither this nor `autoscaling`
                          there are two, until somebody else scales the Deployment.
                        format: int32
                        maximum: 65535
                        minimum: 0
                        nullable: true
                        type: integer
                      resources:
                        description: The container's resources. By default 100m of CPU
                          and 128Mi of memory are requested.
                        nullable: true
                        properties:
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      service:
                        description: The proxy's Service. The fields mean what they
                          do in a Service.
                        nullable: true
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: The Service's annotations. They win over those
                              of the Gateway's `infrastructure`.
                            nullable: true
                            type: object
                          externalTrafficPolicy:
                            enum:
                            - Cluster
                            - Local
                            - null
                            nullable: true
                            type: string
                          ipFamilyPolicy:
                            enum:
                            - SingleStack
                            - PreferDualStack
                            - RequireDualStack
                            - null
                            nullable: true
                            type: string
                          loadBalancerClass:
                            nullable: true
                            type: string
                          loadBalancerSourceRanges:
                            items:
                              maxLength: 43
                              type: string
                            maxItems: 256
                            nullable: true
                            type: array
                          type:
                            description: The Service's type. `LoadBalancer` by default.
                            enum:
                            - LoadBalancer
                            - NodePort
                            - ClusterIP
                            - null
                            nullable: true
                            type: string
                        type: object
                      traffic:
                        description: Settings for all of a proxy's traffic. The defaults
                          are Envoy's. An Event names any that another engine cannot
                          honour.
                        nullable: true
                        properties:
                          accessLogFields:
                            additionalProperties:
                              type: string
                            description: The fields of the access log, each with a format
                              string of Envoy's, in place of the default ones.
                            nullable: true
                            type: object
                          compression:
                            description: Compresses text with gzip, for clients that
                              accept it.
                            nullable: true
                            type: boolean
                          idleConnectionTimeout:
                            description: How long a connection may have no request.
                              `1h` by default, and `0s` for no limit.
                            nullable: true
                            type: string
                          idleStreamTimeout:
                            description: How long a request or a WebSocket may pass
                              no byte. `1h` by default, and `0s` for no limit.
                            nullable: true
                            type: string
                          maxRequestHeadersKiB:
                            description: A request whose headers are larger is answered
                              with 431. 60 by default.
                            format: int32
                            maximum: 8192
                            minimum: 1
                            nullable: true
                            type: integer
                          maxTLSVersion:
                            description: The newest version of TLS that clients may
                              use. `1.3` by default.
                            enum:
                            - "1.2"
                            - "1.3"
                            - null
                            nullable: true
                            type: string
                          minTLSVersion:
                            description: The oldest version of TLS that clients may
                              use. `1.2` by default.
                            enum:
                            - "1.2"
                            - "1.3"
                            - null
                            nullable: true
                            type: string
                          requestHeadersTimeout:
                            description: How long a client may take to send a request's
                              headers. `1m` by default, and `0s` for no limit.
                            nullable: true
                            type: string
                          routeMetrics:
                            description: Counts and times the requests of each route
                              and each backend. On by default.
                            nullable: true
                            type: boolean
                          tracing:
                            description: Sends spans of requests to a collector, by
                              OTLP over gRPC without TLS.
                            nullable: true
                            properties:
                              host:
                                description: The collector's DNS name or IPv4 address.
                                type: string
                              percent:
                                description: The share of requests that is traced. 100
                                  by default.
                                format: double
                                maximum: 100
                                minimum: 0
                                nullable: true
                                type: number
                              port:
                                description: The collector's port. 4317 by default.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                nullable: true
                                type: integer
                            required:
                            - host
                            type: object
                        type: object
                      trustedProxies:
                        description: The addresses or ranges of load balancers whose
                          `X-Forwarded-*` or PROXY headers are believed.
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 64
                        nullable: true
                        type: array
                    type: object
                  proxyImages:
                    description: Pins the image of every managed proxy of an engine.
                      Without it, the proxies follow the default of troupe's release.
                    properties:
                      apisix:
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      envoy:
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      traefik:
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                    type: object
                  sharedHostnames:
                    description: The hostnames that several namespaces may use on one
                      proxy. `*` is all, and `_` the rules that name no host.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                  strictReferences:
                    description: Demands a ReferenceGrant for every reference across
                      namespaces, from APISIX's kinds too. On by default.
                    type: boolean
                  trustedNamespaces:
                    description: The namespaces, besides a proxy's own, whose objects
                      may run code in APISIX or read its environment.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                  unverifiedExternalNames:
                    description: The external names whose certificate need not be verified.
                      APISIX can verify none.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    type: array
                type: object
              guard:
                description: Admission policies and CRD conversion that repair themselves.
                nullable: true
                properties:
                  crds:
                    description: Other operators' CRDs to guard. troupe's role must
                      let it read and patch each.
                    items:
                      properties:
                        conversion:
                          description: The conversion webhook to keep wired. Without
                            this, the CRD's conversion is left alone.
                          nullable: true
                          properties:
                            ca:
                              description: Where `caBundle` comes from; by default,
                                as for troupe's own. `Secret` copies the Secret's `ca.crt`.
                              enum:
                              - Secret
                              - CertManager
                              - OpenShift
                              - OLM
                              - null
                              nullable: true
                              type: string
                            certificate:
                              description: The Secret, or cert-manager's Certificate.
                                By default the Service's name and `-cert`.
                              maxLength: 253
                              minLength: 1
                              nullable: true
                              type: string
                            path:
                              description: '`/convert` by default.'
                              maxLength: 253
                              minLength: 1
                              type: string
                            port:
                              description: 443 by default.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              nullable: true
                              type: integer
                            service:
                              description: The Service, in `namespace`.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - service
                          type: object
                        name:
                          description: The CRD, such as `widgets.example.com`.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: Where its operator runs. New objects of a namespaced
                            kind are refused everywhere else.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  fence:
                    description: Has the API server refuse writes from troupe's pods
                      unless they hold the Lease. On by default.
                    type: boolean
                  paused:
                    description: Stops all of this module's repairs. Its policies stay
                      in force.
                    type: boolean
                type: object
            type: object
          status:
            description: What troupe made of the settings.
            nullable: true
            properties:
              conditions:
                description: '`Accepted`: the spec is valid. `GatewayReady` and the
                  like: that module is doing all of its work.'
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastValid:
                description: The last valid spec, in its `v1` form. It stays in force
                  while the spec is not valid.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        title: Whole
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="GatewayReady")].status
      name: Gateway
      type: string
    - jsonPath: .status.conditions[?(@.type=="GuardReady")].status
      name: Guard
      type: string
    - jsonPath: .status.conditions[?(@.type=="AppRoutingReady")].status
      name: App-Routing
      type: string
    - jsonPath: .status.conditions[?(@.type=="CloudSqlReady")].status
      name: Cloud-SQL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: troupe's settings. There is one, called troupe, in the operator's
          namespace.
        properties:
          metadata:
            properties:
              name:
                pattern: ^troupe$
                type: string
            type: object
          spec:
            description: The settings in one list, under the names that the replaced
              operators give them.
            nullable: true
            properties:
              allowed_vaults:
                description: The only vaults that certificates may come from. By default
                  any.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              app_routing_paused:
                description: Stops all of this module's writes.
                type: boolean
              cloud:
                description: The Azure cloud. By default `AzurePublicCloud`.
                maxLength: 253
                minLength: 1
                type: string
              cloud_sql_image:
                description: The image of proxies that name none. Setting it rolls every
                  workload whose proxy has another.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              cloud_sql_paused:
                description: Stops all of this module's writes. New pods still get their
                  proxies.
                type: boolean
              cloud_sql_replace_failing_pods:
                description: Deletes a failing pod that has missed its proxy, if a controller
                  will make another. On by default.
                type: boolean
              cloud_sql_resources:
                description: Those of proxies that have none of their own. It applies
                  to new pods, and rolls nothing.
                nullable: true
                properties:
                  limits:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    type: object
                  requests:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
              cloud_sql_sidecar:
                description: Where proxies go. `Auto`, the default, is `Native` from
                  Kubernetes 1.29 on. Choose `Classic` while kubelets are older than
                  that.
                enum:
                - Auto
                - Native
                - Classic
                type: string
              cluster_uid:
                description: The id that marks this cluster's DNS records.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              concurrency_watchdog_interval:
                description: The time between the watchdog's passes. By default `1m`.
                type: string
              concurrency_watchdog_threshold:
                description: The connections, in percent of the mean, at which an nginx
                  pod gets a vote. By default 200.
                format: double
                type: number
              concurrency_watchdog_votes:
                description: How many votes in ten passes get an nginx pod evicted.
                  By default 4.
                format: int32
                minimum: 1
                type: integer
              controller_name:
                description: Which GatewayClasses are troupe's. By default `apisix.apache.org/apisix-ingress-controller`.
                maxLength: 253
                minLength: 1
                type: string
              default_controller:
                description: Whether troupe keeps a NginxIngressController called `default`,
                  and its load balancer. By default `standard`.
                enum:
                - standard
                - public
                - private
                - "off"
                type: string
              default_domain_cert_cache_ttl:
                description: How often that server is asked for the certificate again.
                  By default `6h`.
                type: string
              default_domain_cert_path:
                description: A file with the default domain's certificate, in place
                  of a server. It counts only in `--config`.
                nullable: true
                type: string
              default_domain_client_id:
                description: The client id of the identity that may write to the default
                  domain's zone.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              default_domain_key_path:
                description: A file with that certificate's key. It counts only in `--config`.
                nullable: true
                type: string
              default_domain_server_address:
                description: The URL of the server that has the default domain's certificate.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              default_domain_zone_id:
                description: The default domain's zone, for Ingresses' hosts.
                nullable: true
                type: string
              disable_gateway_api:
                description: Has no GatewayClass be troupe's, which leaves Ingress and
                  APISIX's kinds.
                type: boolean
              disable_ingress_nginx:
                description: Leaves nginx, and all that is made for Ingresses and Services,
                  as it is.
                type: boolean
              disable_keyvault:
                description: Leaves SecretProviderClasses and their pods as they are.
                type: boolean
              disable_osm:
                description: Leaves Open Service Mesh alone.
                type: boolean
              dns_public_excluded_domains:
                description: Domains that are kept out of the public zones, such as
                  a private zone below one.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              dns_public_ingress_classes:
                description: The only classes whose Ingresses go into the public zones
                  of `dnsZoneIds`. By default all.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              dns_sync_interval:
                description: How often ExternalDNS updates its zones. By default `3m`.
                type: string
              dns_zone_ids:
                description: The resource ids of zones for Ingresses' hosts. The public
                  ones share a resource group, and so do the private ones.
                items:
                  type: string
                type: array
              enable_dalec_nginx:
                description: Runs the Dalec build of nginx's image.
                type: boolean
              enable_default_domain:
                description: Serves DefaultDomainCertificates, from a server or from
                  two files.
                type: boolean
              enable_default_domain_gateway:
                description: Puts Gateways' hosts in the default domain's zone too.
                type: boolean
              enable_gateway_tls:
                description: Has Gateways' listeners get certificates from Key Vault.
                type: boolean
              enable_internal_logging:
                description: Has nginx log requests as JSON, unless its controller has
                  a format.
                type: boolean
              enable_workload_identity:
                description: Allows ExternalDNS objects, and service accounts for Ingresses'
                  certificates.
                type: boolean
              external_dns_image:
                description: The image of ExternalDNS, in place of the one in `registry`.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              gateway_disable_managed_proxies:
                description: Starts no proxies. Set in `--config` it cannot be undone
                  here, and troupe needs no permission to run any.
                type: boolean
              gateway_external_names:
                description: What an ExternalName Service, an FQDN endpoint or an external
                  node may name. None by default, and `*` is all.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              gateway_namespace_selector:
                description: Only routes, Gateways and APISIX's kinds in namespaces
                  with these labels are served. By default all are.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              gateway_paused:
                description: Stops all of this module's writes and pushes. Proxies keep
                  what they hold; one that restarts stays empty.
                type: boolean
              gateway_proxy_defaults:
                description: How troupe runs a proxy for each Gateway, in that Gateway's
                  namespace.
                properties:
                  accessLogs:
                    description: Logs each request to standard output.
                    nullable: true
                    type: boolean
                  autoscaling:
                    description: A HorizontalPodAutoscaler.
                    nullable: true
                    properties:
                      maxReplicas:
                        description: The most pods.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      minReplicas:
                        description: The fewest pods. 2 by default, or `maxReplicas`
                          if that is 1.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                      targetCpuPercent:
                        description: The CPU to aim for, in percent of what is requested.
                          80 by default.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        nullable: true
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                  disruptionBudget:
                    description: The PodDisruptionBudget. By default one pod may be
                      evicted at a time, unless a budget of yours covers the pods.
                    nullable: true
                    properties:
                      maxUnavailable:
                        nullable: true
                        x-kubernetes-int-or-string: true
                      minAvailable:
                        nullable: true
                        x-kubernetes-int-or-string: true
                    type: object
                  drainSeconds:
                    description: How long a stopping pod still takes connections, while
                      load balancers drop it. 10 by default.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    nullable: true
                    type: integer
                  mergeSlashes:
                    description: Whether Envoy and Traefik turn `//` in a path into
                      `/`, as they do by default.
                    nullable: true
                    type: boolean
                  metrics:
                    description: Serves Prometheus metrics on each pod's port `metrics`,
                      with no authentication. On by default for Envoy.
                    nullable: true
                    type: boolean
                  placement:
                    description: Where the pods run. The fields mean what they do in
                      a pod.
                    nullable: true
                    properties:
                      affinity:
                        x-kubernetes-preserve-unknown-fields: true
                      nodeSelector:
                        additionalProperties:
                          type: string
                        nullable: true
                        type: object
                      priorityClassName:
                        nullable: true
                        type: string
                      tolerations:
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      topologySpreadConstraints:
                        description: A constraint with no `labelSelector` is for the
                          proxy's own pods. By default they prefer separate nodes and
                          zones.
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                    type: object
                  proxyProtocol:
                    description: Expects the PROXY protocol from `trustedProxies`, on
                      every TCP port.
                    nullable: true
                    type: boolean
                  replicas:
                    description: How many pods run. With neither this nor `autoscaling`
                      there are two, until somebody else scales the Deployment.
                    format: int32
                    maximum: 65535
                    minimum: 0
                    nullable: true
                    type: integer
                  resources:
                    description: The container's resources. By default 100m of CPU and
                      128Mi of memory are requested.
                    nullable: true
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  service:
                    description: The proxy's Service. The fields mean what they do in
                      a Service.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: The Service's annotations. They win over those
                          of the Gateway's `infrastructure`.
                        nullable: true
                        type: object
                      externalTrafficPolicy:
                        enum:
                        - Cluster
                        - Local
                        - null
                        nullable: true
                        type: string
                      ipFamilyPolicy:
                        enum:
                        - SingleStack
                        - PreferDualStack
                        - RequireDualStack
                        - null
                        nullable: true
                        type: string
                      loadBalancerClass:
                        nullable: true
                        type: string
                      loadBalancerSourceRanges:
                        items:
                          maxLength: 43
                          type: string
                        maxItems: 256
                        nullable: true
                        type: array
                      type:
                        description: The Service's type. `LoadBalancer` by default.
                        enum:
                        - LoadBalancer
                        - NodePort
                        - ClusterIP
                        - null
                        nullable: true
                        type: string
                    type: object
                  traffic:
                    description: Settings for all of a proxy's traffic. The defaults
                      are Envoy's. An Event names any that another engine cannot honour.
                    nullable: true
                    properties:
                      accessLogFields:
                        additionalProperties:
                          type: string
                        description: The fields of the access log, each with a format
                          string of Envoy's, in place of the default ones.
                        nullable: true
                        type: object
                      compression:
                        description: Compresses text with gzip, for clients that accept
                          it.
                        nullable: true
                        type: boolean
                      idleConnectionTimeout:
                        description: How long a connection may have no request. `1h`
                          by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      idleStreamTimeout:
                        description: How long a request or a WebSocket may pass no byte.
                          `1h` by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      maxRequestHeadersKiB:
                        description: A request whose headers are larger is answered
                          with 431. 60 by default.
                        format: int32
                        maximum: 8192
                        minimum: 1
                        nullable: true
                        type: integer
                      maxTLSVersion:
                        description: The newest version of TLS that clients may use.
                          `1.3` by default.
                        enum:
                        - "1.2"
                        - "1.3"
                        - null
                        nullable: true
                        type: string
                      minTLSVersion:
                        description: The oldest version of TLS that clients may use.
                          `1.2` by default.
                        enum:
                        - "1.2"
                        - "1.3"
                        - null
                        nullable: true
                        type: string
                      requestHeadersTimeout:
                        description: How long a client may take to send a request's
                          headers. `1m` by default, and `0s` for no limit.
                        nullable: true
                        type: string
                      routeMetrics:
                        description: Counts and times the requests of each route and
                          each backend. On by default.
                        nullable: true
                        type: boolean
                      tracing:
                        description: Sends spans of requests to a collector, by OTLP
                          over gRPC without TLS.
                        nullable: true
                        properties:
                          host:
                            description: The collector's DNS name or IPv4 address.
                            type: string
                          percent:
                            description: The share of requests that is traced. 100 by
                              default.
                            format: double
                            maximum: 100
                            minimum: 0
                            nullable: true
                            type: number
                          port:
                            description: The collector's port. 4317 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            nullable: true
                            type: integer
                        required:
                        - host
                        type: object
                    type: object
                  trustedProxies:
                    description: The addresses or ranges of load balancers whose `X-Forwarded-*`
                      or PROXY headers are believed.
                    items:
                      maxLength: 43
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                type: object
              gateway_proxy_images:
                description: Pins the image of every managed proxy of an engine. Without
                  it, the proxies follow the default of troupe's release.
                properties:
                  apisix:
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  envoy:
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  traefik:
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
              gateway_shared_hostnames:
                description: The hostnames that several namespaces may use on one proxy.
                  `*` is all, and `_` the rules that name no host.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              gateway_strict_references:
                description: Demands a ReferenceGrant for every reference across namespaces,
                  from APISIX's kinds too. On by default.
                type: boolean
              gateway_trusted_namespaces:
                description: The namespaces, besides a proxy's own, whose objects may
                  run code in APISIX or read its environment.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              gateway_unverified_external_names:
                description: The external names whose certificate need not be verified.
                  APISIX can verify none.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                type: array
              guard_crds:
                description: Other operators' CRDs to guard. troupe's role must let
                  it read and patch each.
                items:
                  properties:
                    conversion:
                      description: The conversion webhook to keep wired. Without this,
                        the CRD's conversion is left alone.
                      nullable: true
                      properties:
                        ca:
                          description: Where `caBundle` comes from; by default, as for
                            troupe's own. `Secret` copies the Secret's `ca.crt`.
                          enum:
                          - Secret
                          - CertManager
                          - OpenShift
                          - OLM
                          - null
                          nullable: true
                          type: string
                        certificate:
                          description: The Secret, or cert-manager's Certificate. By
                            default the Service's name and `-cert`.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        path:
                          description: '`/convert` by default.'
                          maxLength: 253
                          minLength: 1
                          type: string
                        port:
                          description: 443 by default.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          nullable: true
                          type: integer
                        service:
                          description: The Service, in `namespace`.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - service
                      type: object
                    name:
                      description: The CRD, such as `widgets.example.com`.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: Where its operator runs. New objects of a namespaced
                        kind are refused everywhere else.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              guard_fence:
                description: Has the API server refuse writes from troupe's pods unless
                  they hold the Lease. On by default.
                type: boolean
              guard_paused:
                description: Stops all of this module's repairs. Its policies stay in
                  force.
                type: boolean
              location:
                description: The cluster's Azure region, for DNS.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              msi:
                description: The client id of the managed identity for Key Vault and
                  for `dnsZoneIds`.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              namespace:
                description: Where nginx and ExternalDNS run. By default `app-routing-system`.
                maxLength: 253
                minLength: 1
                type: string
              registry:
                description: The registry of the images of nginx and ExternalDNS. By
                  default Microsoft's.
                maxLength: 253
                minLength: 1
                type: string
              tenant_id:
                description: The Azure tenant, for Key Vault and DNS.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
            type: object
          status:
            description: What troupe made of the settings.
            nullable: true
            properties:
              conditions:
                description: '`Accepted`: the spec is valid. `GatewayReady` and the
                  like: that module is doing all of its work.'
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      nullable: true
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastValid:
                description: The last valid spec, in its `v1` form. It stays in force
                  while the spec is not valid.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        title: Whole
        type: object
    served: true
    storage: false
    subresources:
      status: {}

