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
    - name: GRPCRoute
    - name: GRPCRouteNamedRouteRule
    - name: Gateway
    - name: GatewayAddressEmpty
    - name: GatewayHTTPListenerIsolation
    - name: GatewayInfrastructure
    - name: GatewayPort8080
    - name: GatewayStaticAddresses
    - name: HTTPRoute
    - name: HTTPRoute303RedirectStatusCode
    - name: HTTPRoute307RedirectStatusCode
    - name: HTTPRoute308RedirectStatusCode
    - name: HTTPRouteBackendProtocolWebSocket
    - name: HTTPRouteBackendTimeout
    - name: HTTPRouteCORS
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
    - name: HTTPRouteRequestPercentageMirror
    - name: HTTPRouteRequestTimeout
    - name: HTTPRouteResponseHeaderModification
    - name: HTTPRouteSchemeRedirect
    - name: ListenerSet
    - name: ReferenceGrant
    - name: TCPRoute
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
          troupe.dev/config: "{\"apisix\":{\"enable_control\":false,\"enable_ipv6\":false,\"node_listen\":[{\"port\":80},{\"ip\":\"127.0.0.1\",\"port\":61004}],\"ssl\":{\"fallback_sni\":\"default.invalid\",\"listen\":[{\"ip\":\"127.0.0.1\",\"port\":61005}]},\"status\":{\"ip\":\"0.0.0.0\",\"port\":61002},\"trusted_addresses\":[\"255.255.255.255\"]},\"deployment\":{\"admin\":{\"admin_api_mtls\":{\"admin_ssl_cert\":\"/etc/troupe/tls.crt\",\"admin_ssl_cert_key\":\"/etc/troupe/tls.key\"},\"admin_key\":[{\"key\":\"@TOKEN@\",\"name\":\"troupe\",\"role\":\"admin\"}],\"admin_listen\":{\"ip\":\"0.0.0.0\",\"port\":61001},\"allow_admin\":[\"0.0.0.0/0\"],\"enable_admin_cors\":false,\"enable_admin_ui\":false,\"https_admin\":true},\"role\":\"traditional\",\"role_traditional\":{\"config_provider\":\"yaml\"}},\"nginx_config\":{\"http\":{\"enable_access_log\":true,\"real_ip_from\":[\"255.255.255.255\"],\"real_ip_header\":\"X-Forwarded-For\",\"real_ip_recursive\":\"on\"},\"http_server_configuration_snippet\":\"\",\"stream\":{\"enable_access_log\":true,\"real_ip_from\":[\"255.255.255.255\"]},\"worker_shutdown_timeout\":\"30s\"},\"plugin_attr\":{\"prometheus\":{\"enable_export_server\":true,\"export_addr\":{\"ip\":\"0.0.0.0\",\"port\":61003},\"export_uri\":\"/metrics\"}}}"
          troupe.dev/keys: (unknown)
        labels:
          app.kubernetes.io/managed-by: troupe
          app.kubernetes.io/name: troupe-proxy
          gateway.networking.k8s.io/gateway-class-name: production
          gateway.networking.k8s.io/gateway-name: shop
      spec:
        automountServiceAccountToken: false
        containers:
        - command:
          - sh
          - -c
          - "sed \"s/@TOKEN@/$$(cat /etc/troupe/token)/\" /etc/troupe/config.yaml >/usr/local/apisix/conf/config.yaml && export APISIX_WORKER_PROCESSES=$$((CPUS > 2 ? CPUS : 2)) && exec /docker-entrypoint.sh docker-start"
          env:
          - name: CPUS
            valueFrom:
              resourceFieldRef:
                divisor: "1"
                resource: requests.cpu
          image: apache/apisix:3.18.0-debian
          lifecycle:
            preStop:
              exec:
                command:
                - sleep
                - "10"
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /status
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
          name: apisix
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
              path: /status/ready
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
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - mountPath: /etc/troupe
            name: troupe
            readOnly: true
        enableServiceLinks: false
        securityContext:
          runAsGroup: 636
          runAsNonRoot: true
          runAsUser: 636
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
    global_rules:
    - id: prometheus
      plugins:
        prometheus: {}
    routes:
    - id: 4866b6b1
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gateway/shop
      name: default_shop_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: "5e291721"
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "80"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    services:
    - id: "5e291721"
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gateway/shop
      name: default_shop_0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: "5e291721"
    upstreams:
    - id: "5e291721"
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gateway/shop
      name: default_shop_0
      nodes: []
      scheme: http
      type: roundrobin
  engine: APISIX
  plane: default/gateway/shop
refused: []
warnings:
- at: standard input:32
  message: Service default/hello does not exist
  object: HTTPRoute default/shop
