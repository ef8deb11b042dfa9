changed:
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata:
    name: shop
    namespace: default
  status:
    conditions:
    - message: The Gateway is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
    - message: No pod of Deployment default/shop-proxy holds the configuration
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: Programmed
    listeners:
    - attachedRoutes: 1
      conditions:
      - message: The listener is valid
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: No pod of Deployment default/shop-proxy holds the configuration
        observedGeneration: 1
        reason: Pending
        status: "False"
        type: Programmed
      - message: All references are resolved
        observedGeneration: 1
        reason: ResolvedRefs
        status: "True"
        type: ResolvedRefs
      - message: No other listener conflicts with this one
        observedGeneration: 1
        reason: NoConflicts
        status: "False"
        type: Conflicted
      name: http
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: HTTPRoute
      - group: gateway.networking.k8s.io
        kind: GRPCRoute
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata:
    finalizers:
    - apisix.apache.org/gc-protection
    name: production
  status:
    conditions:
    - message: The class is served by troupe
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
    supportedFeatures:
    - name: BackendTLSPolicy
    - name: GRPCRoute
    - name: GRPCRouteNamedRouteRule
    - name: Gateway
    - name: GatewayAddressEmpty
    - name: GatewayBackendClientCertificate
    - name: GatewayFrontendClientCertificateValidation
    - name: GatewayFrontendClientCertificateValidationInsecureFallback
    - name: GatewayHTTPListenerIsolation
    - name: GatewayInfrastructure
    - name: GatewayPort8080
    - name: GatewayStaticAddresses
    - name: HTTPRoute
    - name: HTTPRouteBackendProtocolH2C
    - name: HTTPRouteBackendProtocolWebSocket
    - name: HTTPRouteBackendRequestHeaderModification
    - name: HTTPRouteBackendTimeout
    - name: HTTPRouteDestinationPortMatching
    - name: HTTPRouteHostRewrite
    - name: HTTPRouteMethodMatching
    - name: HTTPRouteNamedRouteRule
    - name: HTTPRouteParentRefPort
    - name: HTTPRoutePathRedirect
    - name: HTTPRoutePathRewrite
    - name: HTTPRoutePortRedirect
    - name: HTTPRouteQueryParamMatching
    - name: HTTPRouteRequestMirror
    - name: HTTPRouteRequestMultipleMirrors
    - name: HTTPRouteRequestPercentageMirror
    - name: HTTPRouteRequestTimeout
    - name: HTTPRouteResponseHeaderModification
    - name: HTTPRouteSchemeRedirect
    - name: ListenerSet
    - name: ReferenceGrant
    - name: TCPRoute
    - name: TLSRoute
    - name: TLSRouteModeMixed
    - name: TLSRouteModeTerminate
    - name: UDPRoute
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata:
    name: shop
    namespace: default
  status:
    parents:
    - conditions:
      - message: The route is attached
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: Service default/hello does not exist
        observedGeneration: 1
        reason: BackendNotFound
        status: "False"
        type: ResolvedRefs
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: shop
- apiVersion: troupe.dev/v1alpha1
  kind: DataPlane
  metadata:
    finalizers:
    - troupe.dev/in-use
    name: production
    namespace: default
  status:
    conditions:
    - message: Each Gateway that names this gets a proxy
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
created:
- apiVersion: v1
  data:
    ca.crt: (secret)
    default.crt: (secret)
    default.key: (secret)
    tls.crt: (secret)
    tls.key: (secret)
    token: (secret)
    users: (secret)
  immutable: true
  kind: Secret
  metadata:
    annotations: {}
    labels:
      app.kubernetes.io/managed-by: troupe
      app.kubernetes.io/name: troupe-proxy
      gateway.networking.k8s.io/gateway-class-name: production
      gateway.networking.k8s.io/gateway-name: shop
    name: shop-proxy
    namespace: default
    ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      controller: true
      kind: Gateway
      name: shop
      uid: (unknown UID of Gateway default/shop)
- apiVersion: v1
  kind: Service
  metadata:
    labels:
      app.kubernetes.io/managed-by: troupe
      app.kubernetes.io/name: troupe-proxy
      gateway.networking.k8s.io/gateway-class-name: production
      gateway.networking.k8s.io/gateway-name: shop
    name: shop-proxy
    namespace: default
    ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      controller: true
      kind: Gateway
      name: shop
      uid: (unknown UID of Gateway default/shop)
  spec:
    externalTrafficPolicy: Local
    ports:
    - name: tcp-80
      port: 80
      protocol: TCP
      targetPort: tcp-80
    selector:
      app.kubernetes.io/name: troupe-proxy
      gateway.networking.k8s.io/gateway-name: shop
    type: LoadBalancer
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    labels:
      app.kubernetes.io/managed-by: troupe
      app.kubernetes.io/name: troupe-proxy
      gateway.networking.k8s.io/gateway-class-name: production
      gateway.networking.k8s.io/gateway-name: shop
    name: shop-proxy
    namespace: default
    ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      controller: true
      kind: Gateway
      name: shop
      uid: (unknown UID of Gateway default/shop)
  spec:
    revisionHistoryLimit: 2
    selector:
      matchLabels:
        app.kubernetes.io/name: troupe-proxy
        gateway.networking.k8s.io/gateway-name: shop
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        annotations:
          prometheus.io/port: "61003"
          prometheus.io/scrape: "true"
          troupe.dev/config: "{\"http\":{\"middlewares\":{\"admin\":{\"basicAuth\":{\"usersFile\":\"/etc/troupe/users\"}}},\"routers\":{\"alive\":{\"entryPoints\":[\"troupe-probes\"],\"rule\":\"Path(`/alive`)\",\"service\":\"ping@internal\"},\"api\":{\"entryPoints\":[\"traefik\"],\"middlewares\":[\"admin\"],\"rule\":\"PathPrefix(`/api`)\",\"service\":\"api@internal\",\"tls\":{}},\"rest\":{\"entryPoints\":[\"traefik\"],\"middlewares\":[\"admin\"],\"rule\":\"PathPrefix(`/api/providers`)\",\"service\":\"rest@internal\",\"tls\":{}}}},\"tls\":{\"certificates\":[{\"certFile\":\"/etc/troupe/tls.crt\",\"keyFile\":\"/etc/troupe/tls.key\"}]}}"
          troupe.dev/keys: (unknown)
        labels:
          app.kubernetes.io/managed-by: troupe
          app.kubernetes.io/name: troupe-proxy
          gateway.networking.k8s.io/gateway-class-name: production
          gateway.networking.k8s.io/gateway-name: shop
      spec:
        automountServiceAccountToken: false
        containers:
        - args:
          - --api
          - --api.dashboard=false
          - --providers.rest
          - --providers.file.watch=false
          - --providers.providersthrottleduration=0
          - --ping.manualrouting
          - --ping.terminatingstatuscode=200
          - --global.checknewversion=false
          - --global.sendanonymoususage=false
          - --log.format=json
          - --providers.file.filename=/etc/troupe/config.yaml
          - --accesslog.format=json
          - --metrics.prometheus.entrypoint=troupe-metrics
          - --entrypoints.traefik.address=:61001
          - --entrypoints.troupe-probes.address=:61002
          - --entrypoints.troupe-probes.transport.lifecycle.requestacceptgracetimeout=10s
          - --entrypoints.troupe-metrics.address=:61003
          - --entrypoints.tcp-80.address=:80/tcp
          - --entrypoints.tcp-80.transport.lifecycle.requestacceptgracetimeout=10s
          - --entrypoints.tcp-80.transport.lifecycle.gracetimeout=30s
          - --entrypoints.tcp-80.transport.respondingtimeouts.readtimeout=0
          - --entrypoints.tcp-80.http.encodequerysemicolons=true
          image: traefik:v3.7.23
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /alive
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
          name: traefik
          ports:
          - containerPort: 80
            name: tcp-80
            protocol: TCP
          - containerPort: 61001
            name: admin
            protocol: TCP
          - containerPort: 61002
            name: probes
            protocol: TCP
          - containerPort: 61003
            name: metrics
            protocol: TCP
          readinessProbe:
            failureThreshold: 5
            httpGet:
              path: /ready
              port: probes
            periodSeconds: 1
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 500m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - mountPath: /etc/troupe
            name: troupe
            readOnly: true
        enableServiceLinks: false
        securityContext:
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
          sysctls:
          - name: net.ipv4.ip_unprivileged_port_start
            value: "0"
        terminationGracePeriodSeconds: 45
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: troupe-proxy
              gateway.networking.k8s.io/gateway-name: shop
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: troupe-proxy
              gateway.networking.k8s.io/gateway-name: shop
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
        volumes:
        - name: troupe
          projected:
            sources:
            - secret:
                name: shop-proxy
            - downwardAPI:
                items:
                - fieldRef:
                    apiVersion: v1
                    fieldPath: metadata.annotations['troupe.dev/config']
                  path: config.yaml
- apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  metadata:
    labels:
      app.kubernetes.io/managed-by: troupe
      app.kubernetes.io/name: troupe-proxy
      gateway.networking.k8s.io/gateway-class-name: production
      gateway.networking.k8s.io/gateway-name: shop
    name: shop-proxy
    namespace: default
    ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      controller: true
      kind: Gateway
      name: shop
      uid: (unknown UID of Gateway default/shop)
  spec:
    maxReplicas: 10
    minReplicas: 2
    scaleTargetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: shop-proxy
    targetCPUUtilizationPercentage: 80
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    labels:
      app.kubernetes.io/managed-by: troupe
      app.kubernetes.io/name: troupe-proxy
      gateway.networking.k8s.io/gateway-class-name: production
      gateway.networking.k8s.io/gateway-name: shop
    name: shop-proxy
    namespace: default
    ownerReferences:
    - apiVersion: gateway.networking.k8s.io/v1
      controller: true
      kind: Gateway
      name: shop
      uid: (unknown UID of Gateway default/shop)
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app.kubernetes.io/name: troupe-proxy
        gateway.networking.k8s.io/gateway-name: shop
    unhealthyPodEvictionPolicy: AlwaysAllow
deleted: []
pods: []
proxies:
- configuration:
    http:
      middlewares:
        troupe-57f138d822bc127aaf56e23e37338d06:
          ipAllowList:
            rejectStatusCode: 500
            sourceRange:
            - 255.255.255.255/32
      routers:
        HTTPRoute_default_shop_0_0_0:
          entryPoints:
          - tcp-80
          priority: 4294967292
          rule: PathPrefix("/")
          service: troupe-500
        troupe-ready:
          entryPoints:
          - troupe-probes
          priority: 1
          rule: Path(`/ready`)
          service: ping@internal
      serversTransports: {}
      services:
        troupe-500:
          loadBalancer:
            servers: []
          middlewares:
          - troupe-57f138d822bc127aaf56e23e37338d06
    tcp: {}
    tls:
      certificates: []
      options: {}
      stores:
        default:
          defaultCertificate:
            certFile: (unknown)
            keyFile: (secret)
    udp: {}
  engine: Traefik
  plane: default/gateway/shop
refused: []
warnings:
- at: standard input:32
  message: Service default/hello does not exist
  object: HTTPRoute default/shop
