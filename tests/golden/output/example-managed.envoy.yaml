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
    - name: BackendTLSPolicySANValidation
    - name: GRPCRoute
    - name: GRPCRouteNamedRouteRule
    - name: Gateway
    - name: GatewayAddressEmpty
    - name: GatewayBackendClientCertificate
    - name: GatewayFrontendClientCertificateValidation
    - name: GatewayFrontendClientCertificateValidationInsecureFallback
    - name: GatewayHTTPListenerIsolation
    - name: GatewayHTTPSListenerDetectMisdirectedRequests
    - name: GatewayInfrastructure
    - name: GatewayPort8080
    - name: GatewayStaticAddresses
    - name: HTTPRoute
    - name: HTTPRoute303RedirectStatusCode
    - name: HTTPRoute307RedirectStatusCode
    - name: HTTPRoute308RedirectStatusCode
    - name: HTTPRouteBackendProtocolH2C
    - name: HTTPRouteBackendProtocolWebSocket
    - name: HTTPRouteBackendRequestHeaderModification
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
    - name: HTTPRouteRequestMultipleMirrors
    - name: HTTPRouteRequestPercentageMirror
    - name: HTTPRouteRequestTimeout
    - name: HTTPRouteResponseHeaderModification
    - name: HTTPRouteRetry
    - name: HTTPRouteRetryBackendTimeout
    - name: HTTPRouteRetryConnectionError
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
  data:
    ca.crt: (secret)
    replica-token: (secret)
    tls.crt: (secret)
    tls.key: (secret)
  immutable: true
  kind: Secret
  metadata:
    labels:
      app.kubernetes.io/component: xds
      app.kubernetes.io/part-of: troupe
    name: troupe-xds
    namespace: troupe-system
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
          troupe.dev/config: (unknown)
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
          - --config-path
          - /etc/troupe/config.yaml
          - --config-yaml
          - "{\"dynamic_resources\":{\"ads_config\":{\"api_type\":\"DELTA_GRPC\",\"grpc_services\":[{\"envoy_grpc\":{\"cluster_name\":\"troupe-xds\",\"retry_policy\":{\"retry_back_off\":{\"base_interval\":\"0.1s\",\"max_interval\":\"1s\"}}},\"initial_metadata\":[{\"key\":\"troupe-dataplane\",\"value\":\"default/gateway/shop\"},{\"key\":\"troupe-token\",\"value\":\"$(TOKEN)\"},{\"key\":\"troupe-listen-address\",\"value\":\"0.0.0.0\"}]}],\"set_node_on_first_message_only\":true}}}"
          - --drain-time-s
          - "30"
          - --drain-strategy
          - immediate
          - --log-level
          - warn
          - --disable-hot-restart
          env:
          - name: TOKEN
            valueFrom:
              secretKeyRef:
                key: token
                name: shop-proxy
          image: envoyproxy/envoy:distroless-v1.40.0
          lifecycle:
            preStop:
              httpGet:
                path: (unknown)
                port: probes
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /alive
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
          name: envoy
          ports:
          - containerPort: 80
            name: tcp-80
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
    clusters: []
    endpoints: []
    listeners:
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 80
      filter_chains:
      - filter_chain_match: {}
        filters:
        - name: http
          typed_config:
            "@type": >-
              type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            access_log:
            - name: stdout
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                log_format:
                  json_format:
                    backend: "%UPSTREAM_CLUSTER_RAW%"
                    bytes_received: "%BYTES_RECEIVED%"
                    bytes_sent: "%BYTES_SENT%"
                    client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                    details: "%RESPONSE_CODE_DETAILS%"
                    duration_ms: "%DURATION%"
                    endpoint: "%UPSTREAM_HOST%"
                    host: "%REQ(:AUTHORITY)%"
                    method: "%REQ(:METHOD)%"
                    path: "%PATH(NQ:ORIG_OR_PATH)%"
                    protocol: "%PROTOCOL%"
                    route: "%ROUTE_NAME%"
                    status: "%RESPONSE_CODE%"
                    time: "%START_TIME%"
            common_http_protocol_options:
              idle_timeout: 3600s
            early_header_mutation_extensions:
            - name: forwarded
              typed_config:
                "@type": >-
                  type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                mutations:
                - remove: x-forwarded-for
                - remove: x-forwarded-proto
                - remove: x-forwarded-host
                - remove: x-forwarded-port
                - remove: forwarded
                - append:
                    append_action: OVERWRITE_IF_EXISTS_OR_ADD
                    header:
                      key: x-forwarded-host
                      value: "%REQ(:AUTHORITY)%"
                - append:
                    header:
                      key: x-forwarded-for
                      value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
            http2_protocol_options:
              initial_connection_window_size: 1048576
              initial_stream_window_size: 65536
              max_concurrent_streams: 100
            http_filters:
            - disabled: true
              name: cors
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
            - disabled: true
              name: limits
              typed_config:
                "@type": >-
                  type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfig
            - disabled: true
              name: gateway-policies
              typed_config:
                "@type": >-
                  type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfig
            - disabled: true
              name: policies
              typed_config:
                "@type": >-
                  type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfig
            - disabled: true
              name: lua
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
            - name: router
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                suppress_envoy_headers: true
            http_protocol_options:
              accept_http_10: true
              default_host_for_http_10: _
              enable_trailers: true
              ignore_http_11_upgrade:
              - safe_regex:
                  regex: TLS/.*
            merge_slashes: true
            normalize_path: true
            path_with_escaped_slashes_action: KEEP_UNCHANGED
            rds:
              config_source:
                ads: {}
                initial_fetch_timeout: 0s
                resource_api_version: V3
              route_config_name: tcp-80
            request_headers_timeout: 60s
            server_header_transformation: PASS_THROUGH
            skip_xff_append: true
            stat_prefix: tcp-80
            stream_idle_timeout: 3600s
            strip_trailing_host_dot: true
            upgrade_configs:
            - upgrade_type: websocket
            use_remote_address: true
      name: tcp-80
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-80
      tcp_keepalive:
        keepalive_time: 60
    routes:
    - ignore_port_in_host_matching: true
      most_specific_header_mutations_wins: true
      name: tcp-80
      request_headers_to_add:
      - append_action: OVERWRITE_IF_EXISTS_OR_ADD
        header:
          key: x-real-ip
          value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
      validate_clusters: false
      virtual_hosts:
      - domains:
        - "*"
        name: "*"
        retry_policy:
          host_selection_retry_max_attempts: 4
          num_retries: 4
          retry_host_predicate:
          - name: previous_hosts
            typed_config:
              "@type": >-
                type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
          retry_on: connect-failure,refused-stream,reset-before-request
        routes:
        - direct_response:
            status: 400
          match:
            headers:
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: .*\.(?::.*)?|[^\[]*:.*:.*
            prefix: /
        - direct_response:
            status: 500
          match:
            prefix: /
          name: HTTPRoute/default/shop
          stat_prefix: HTTPRoute/default/shop
    secrets:
    - name: default-certificate
  engine: Envoy
  plane: default/gateway/shop
refused: []
warnings:
- at: standard input:32
  message: Service default/hello does not exist
  object: HTTPRoute default/shop
