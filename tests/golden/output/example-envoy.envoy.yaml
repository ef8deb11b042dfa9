changed:
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata:
    name: edge
    namespace: default
  status:
    addresses:
    - type: IPAddress
      value: "127.0.0.1"
    conditions:
    - message: The Gateway is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
    - message: The proxy serves this Gateway
      observedGeneration: 1
      reason: Programmed
      status: "True"
      type: Programmed
    listeners:
    - attachedRoutes: 1
      conditions:
      - message: The listener is valid
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: The proxy serves this listener
        observedGeneration: 1
        reason: Programmed
        status: "True"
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
    name: hello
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
    - name: GatewayPort8080
    - name: HTTPRoute
    - name: HTTPRouteBackendProtocolWebSocket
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
    name: hello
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
        name: edge
- apiVersion: troupe.dev/v1alpha1
  kind: DataPlane
  metadata:
    finalizers:
    - troupe.dev/in-use
    name: edge
    namespace: default
  status:
    conditions:
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
    - message: Every instance holds the current configuration
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    xds:
      ca: (unknown)
      url: https://troupe.troupe-system.svc:18000
created:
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
          port_value: 8000
      filter_chains:
      - filter_chain_match: {}
        filters:
        - name: http
          typed_config:
            "@type": >-
              type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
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
              route_config_name: tcp-8000
            request_headers_timeout: 60s
            server_header_transformation: PASS_THROUGH
            skip_xff_append: true
            stat_prefix: tcp-8000
            stream_idle_timeout: 3600s
            strip_trailing_host_dot: true
            upgrade_configs:
            - upgrade_type: websocket
            use_remote_address: true
      name: tcp-8000
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-8000
      tcp_keepalive:
        keepalive_time: 60
    routes:
    - ignore_port_in_host_matching: true
      most_specific_header_mutations_wins: true
      name: tcp-8000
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
            path_separated_prefix: /hello
          name: HTTPRoute/default/hello
          stat_prefix: HTTPRoute/default/hello
    secrets: []
  engine: Envoy
  plane: default/edge
refused: []
warnings:
- at: standard input:26
  message: Service default/hello does not exist
  object: HTTPRoute default/hello
