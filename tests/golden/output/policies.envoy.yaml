changed:
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata:
    name: edge
    namespace: shop
  status:
    addresses:
    - type: IPAddress
      value: "192.0.2.100"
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
    name: edge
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
    - name: GatewayHTTPListenerIsolation
    - name: GatewayHTTPSListenerDetectMisdirectedRequests
    - name: GatewayPort8080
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
    namespace: shop
  status:
    parents:
    - conditions:
      - message: The route is attached
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: All references are resolved
        observedGeneration: 1
        reason: ResolvedRefs
        status: "True"
        type: ResolvedRefs
      - message: "RoutePolicy shop/broken is not applied: Secret shop/missing does not exist. Requests are answered with 500"
        observedGeneration: 1
        reason: PolicyNotApplied
        status: "True"
        type: troupe.dev/NoTraffic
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
    namespace: shop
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
- apiVersion: troupe.dev/v1alpha1
  kind: RoutePolicy
  metadata:
    name: api
    namespace: shop
  status:
    ancestors:
    - ancestorRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        namespace: shop
      conditions:
      - message: >-
          Every proxy applies the policy. It allows 100 requests in 1m for each client
          address, counted in each replica of the proxy
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      controllerName: apisix.apache.org/apisix-ingress-controller
- apiVersion: troupe.dev/v1alpha1
  kind: RoutePolicy
  metadata:
    name: broken
    namespace: shop
  status:
    ancestors:
    - ancestorRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        namespace: shop
      conditions:
      - message: Secret shop/missing does not exist. Requests are answered with 500
        observedGeneration: 1
        reason: SecretNotFound
        status: "False"
        type: Accepted
      controllerName: apisix.apache.org/apisix-ingress-controller
- apiVersion: troupe.dev/v1alpha1
  kind: RoutePolicy
  metadata:
    name: platform
    namespace: shop
  status:
    ancestors:
    - ancestorRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        namespace: shop
      conditions:
      - message: Every proxy applies the policy
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      controllerName: apisix.apache.org/apisix-ingress-controller
- apiVersion: troupe.dev/v1alpha1
  kind: RoutePolicy
  metadata:
    name: staff
    namespace: shop
  status:
    ancestors:
    - ancestorRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        namespace: shop
      conditions:
      - message: Every proxy applies the policy
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      controllerName: apisix.apache.org/apisix-ingress-controller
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
    clusters:
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
      connect_timeout: 3s
      load_assignment:
        cluster_name: internal/563ad680613f8a0c
        endpoints:
        - lb_endpoints:
          - endpoint:
              address:
                envoy_internal_address:
                  server_listener_name: internal/563ad680613f8a0c
      name: internal/563ad680613f8a0c
      per_connection_buffer_limit_bytes: 32768
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: shop/canary/80/ea3a39554da45578
      per_connection_buffer_limit_bytes: 32768
      type: EDS
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http_protocol_options: {}
          http_filters:
          - name: lua
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              clear_route_cache: false
              default_source_code:
                inline_string: |
                  function envoy_on_request(message)
                    local headers = message:headers()
                    headers:replace(":method", "GET")
                  end
                  function envoy_on_response(message)
                    local headers = message:headers()
                    if headers:get(":status"):sub(1, 1) == "2" then headers:replace(":status", "200") end
                  end
          - name: codec
            typed_config:
              "@type": >-
                type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: shop/web/80
      per_connection_buffer_limit_bytes: 32768
      type: EDS
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
          retry_budget:
            budget_percent:
              value: 20.0
            min_retry_concurrency: 3
      common_lb_config:
        healthy_panic_threshold:
          value: 1.0
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      health_checks:
      - healthy_threshold: 1
        http_health_check:
          codec_client_type: HTTP1
          expected_statuses:
          - end: 400
            start: 200
          host: web.shop.svc
          method: METHOD_UNSPECIFIED
          path: /healthz
        interval: 5s
        no_traffic_interval: 5s
        timeout: 2s
        unhealthy_threshold: 2
      ignore_health_on_host_removal: true
      name: shop/web/80/030bb076f1fc3b91
      outlier_detection:
        base_ejection_time: 30s
        consecutive_5xx: 5
        enforcing_success_rate: 0
        interval: 1s
        max_ejection_percent: 50
        max_ejection_time: 300s
        successful_active_health_check_uneject_host: false
      per_connection_buffer_limit_bytes: 32768
      type: EDS
    endpoints:
    - cluster_name: shop/canary/80/ea3a39554da45578
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.3"
                port_value: 8080
            hostname: "192.0.2.3"
    - cluster_name: shop/web/80
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.1"
                port_value: 8080
            hostname: "192.0.2.1"
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.2"
                port_value: 8080
            hostname: "192.0.2.2"
    - cluster_name: shop/web/80/030bb076f1fc3b91
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.1"
                port_value: 8080
            hostname: "192.0.2.1"
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.2"
                port_value: 8080
            hostname: "192.0.2.2"
    listeners:
    - filter_chains:
      - filters:
        - name: http
          typed_config:
            "@type": >-
              type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            generate_request_id: false
            http_filters:
            - name: limit
              typed_config:
                "@type": >-
                  type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                always_consume_default_token_bucket: false
                descriptors:
                - entries:
                  - key: key
                  token_bucket:
                    fill_interval: 60s
                    max_tokens: 100
                    tokens_per_fill: 100
                - entries:
                  - key: key
                  - key: masked_remote_address
                  token_bucket:
                    fill_interval: 60s
                    max_tokens: 100
                    tokens_per_fill: 100
                enable_retry_after_header: true
                enable_x_ratelimit_headers: "OFF"
                filter_enabled:
                  default_value:
                    numerator: 100
                filter_enforced:
                  default_value:
                    numerator: 100
                max_dynamic_descriptors: 10000
                rate_limits:
                - actions:
                  - request_headers:
                      descriptor_key: key
                      header_name: troupe-key
                - actions:
                  - header_value_match:
                      descriptor_key: key
                      descriptor_value: none
                      expect_match: false
                      headers:
                      - name: troupe-key
                        string_match:
                          safe_regex:
                            regex: \C+
                  - masked_remote_address:
                      v4_prefix_mask_len: 32
                      v6_prefix_mask_len: 64
                stat_prefix: http
                vh_rate_limits: OVERRIDE
            - name: router
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
            max_request_headers_kb: 8192
            path_with_escaped_slashes_action: IMPLEMENTATION_SPECIFIC_DEFAULT
            route_config:
              virtual_hosts:
              - domains:
                - "*"
                name: counts
                routes:
                - direct_response:
                    status: 200
                  match:
                    prefix: /
            server_header_transformation: OVERWRITE
            stat_prefix: rate-limits
      internal_listener: {}
      name: internal/563ad680613f8a0c
      stat_prefix: rate-limits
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
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 8443
      filter_chains:
      - filter_chain_match: {}
      listener_filters:
      - name: tls_inspector
        typed_config:
          "@type": >-
            type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector
      name: tcp-8443
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-8443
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
      typed_per_filter_config:
        gateway-policies:
          "@type": >-
            type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfigPerRoute
          filter_chain:
            filters:
            - name: policy-0
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                rules:
                  policies:
                    allowed:
                      permissions:
                      - any: true
                      principals:
                      - and_ids:
                          ids:
                          - or_ids:
                              ids:
                              - remote_ip:
                                  address_prefix: "192.0.2.0"
                                  prefix_len: 24
                              - remote_ip:
                                  address_prefix: "2001:db8::"
                                  prefix_len: 32
                          - not_id:
                              or_ids:
                                ids:
                                - remote_ip:
                                    address_prefix: "192.0.2.13"
                                    prefix_len: 32
      validate_clusters: false
      virtual_hosts:
      - domains:
        - shop.example.com
        name: shop_example_com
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
            safe_regex:
              regex: .*(?:/|%2[Ff]|%5[Cc])\.\.?(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          typed_per_filter_config:
            gateway-policies:
              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
              disabled: true
        - direct_response:
            status: 500
          match:
            path_separated_prefix: /broken
          name: HTTPRoute/shop/shop
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            gateway-policies:
              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
              disabled: true
        - direct_response:
            status: 400
          match:
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+broken(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: HTTPRoute/shop/shop
          typed_per_filter_config:
            gateway-policies:
              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
              disabled: true
        - match:
            path_separated_prefix: /staff/healthz
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            policies:
              "@type": >-
                type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfigPerRoute
              filter_chain:
                filters:
                - name: policy-0
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    mutations:
                      request_mutations:
                      - remove_on_match:
                          key_matcher:
                            safe_regex:
                              regex: x[-_]user|x[-_]team
        - match:
            path_separated_prefix: /staff
          name: HTTPRoute/shop/shop
          request_headers_to_remove:
          - authorization
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            policies:
              "@type": >-
                type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfigPerRoute
              filter_chain:
                filters:
                - name: policy-0
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    mutations:
                      request_mutations:
                      - remove_on_match:
                          key_matcher:
                            safe_regex:
                              regex: x[-_]user
                - name: policy-1
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                    clear_route_cache: false
                    default_source_code:
                      inline_string: |-
                        function envoy_on_request(request)
                          local headers = request:headers()
                          local url = (headers:get("x-forwarded-proto") or "http") .. "://" .. headers:get(":authority") .. headers:get(":path")
                          request:streamInfo():dynamicMetadata():set("troupe.8dc7c9f0146bdf5c", "url", url)
                        end
                        function envoy_on_response(response)
                          local headers, url = response:headers(), (response:streamInfo():dynamicMetadata():get("troupe.8dc7c9f0146bdf5c") or {}).url
                          if url and headers:get(":status") == "401" then
                            headers:replace("www-authenticate", "Basic realm=\034staff\034, charset=\034UTF-8\034")
                          end
                        end
                - name: policy-2
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.basic_auth.v3.BasicAuth
                    forward_username_header: x-user
                    users:
                      inline_string: (secret)
                - name: policy-3
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.set_metadata.v3.Config
                    metadata:
                    - allow_overwrite: true
                      metadata_namespace: troupe.8dc7c9f0146bdf5c
                      value:
                        url: false
                - name: policy-4
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    mutations:
                      request_mutations:
                      - remove_on_match:
                          key_matcher:
                            safe_regex:
                              regex: authorization
                - name: policy-5
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    mutations:
                      request_mutations:
                      - remove_on_match:
                          key_matcher:
                            safe_regex:
                              regex: x[-_]team
                - name: policy-6
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    allowed_headers:
                      patterns:
                      - exact: authorization
                      - exact: cookie
                    http_service:
                      authorization_request:
                        headers_to_add:
                        - key: x-forwarded-for
                          value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                        - key: x-forwarded-host
                          value: "%REQ(:AUTHORITY)%"
                        - key: x-forwarded-method
                          value: "%REQ(:METHOD)%"
                        - key: x-forwarded-proto
                          value: "%REQ(X-FORWARDED-PROTO)%"
                        - key: x-forwarded-uri
                          value: "%REQ(:PATH)%"
                        - key: x-original-method
                          value: "%REQ(:METHOD)%"
                        - key: x-original-url
                          value: "%REQ(X-FORWARDED-PROTO)%://%REQ(:AUTHORITY)%%REQ(:PATH)%"
                      authorization_response:
                        allowed_upstream_headers:
                          patterns:
                          - exact: x-team
                      path_override: /check
                      server_uri:
                        cluster: shop/canary/80/ea3a39554da45578
                        timeout: 10s
                        uri: http://unused
                    status_on_error:
                      code: SERVICE_UNAVAILABLE
                    validate_mutations: true
                - name: policy-7
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                    session_state:
                      name: envoy.http.stateful_session.cookie
                      typed_config:
                        "@type": >-
                          type.googleapis.com/envoy.extensions.http.stateful_session.cookie.v3.CookieBasedSessionState
                        cookie:
                          name: route
                          path: /
        - direct_response:
            status: 400
          match:
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+staff(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: HTTPRoute/shop/shop
          typed_per_filter_config:
            gateway-policies:
              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
              disabled: true
        - match:
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_body_buffer_limit: 1048576
          request_headers_to_remove:
          - x-api-key
          route:
            cluster: shop/web/80/030bb076f1fc3b91
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            retry_policy:
              host_selection_retry_max_attempts: 4
              num_retries: 2
              retriable_status_codes:
              - 503
              retry_host_predicate:
              - name: previous_hosts
                typed_config:
                  "@type": >-
                    type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
              retry_on: connect-failure,refused-stream,reset-before-request,reset,retriable-status-codes
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            limits:
              "@type": >-
                type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfigPerRoute
              filter_chain:
                filters:
                - name: policy-0
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.body_size_limit.v3.BodySizeLimit
                    max_request_bytes: 10485760
                - name: policy-1
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    failure_mode_allow: true
                    http_service:
                      authorization_request:
                        headers_to_add:
                        - key: x-forwarded-for
                          value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                      path_override: /
                      server_uri:
                        cluster: internal/563ad680613f8a0c
                        timeout: 10s
                        uri: http://unused
            policies:
              "@type": >-
                type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfigPerRoute
              filter_chain:
                filters:
                - name: policy-0
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    mutations:
                      request_mutations:
                      - remove_on_match:
                          key_matcher:
                            safe_regex:
                              regex: x[-_]user|x[-_]team
                - name: policy-1
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.api_key_auth.v3.ApiKeyAuth
                    credentials:
                    - client: acme
                      key: (secret)
                    forwarding: {}
                    key_sources:
                    - header: x-api-key
        - direct_response:
            status: 400
          match:
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+api(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: HTTPRoute/shop/shop
          typed_per_filter_config:
            gateway-policies:
              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
              disabled: true
        - match:
            prefix: /
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            policies:
              "@type": >-
                type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfigPerRoute
              filter_chain:
                filters:
                - name: policy-0
                  typed_config:
                    "@type": >-
                      type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    mutations:
                      request_mutations:
                      - remove_on_match:
                          key_matcher:
                            safe_regex:
                              regex: x[-_]user|x[-_]team
        - direct_response:
            status: 400
          match:
            prefix: /
          name: HTTPRoute/shop/shop
          typed_per_filter_config:
            gateway-policies:
              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
              disabled: true
    secrets: []
  engine: Envoy
  plane: shop/edge
refused:
- at: standard input:175
  message: "RoutePolicy shop/broken is not applied: Secret shop/missing does not exist. Requests are answered with 500"
  object: HTTPRoute shop/shop
- at: standard input:221
  message: Secret shop/missing does not exist. Requests are answered with 500
  object: RoutePolicy shop/broken
warnings:
- at: standard input:2
  message: spec.external.endpoints is not supported, and has no effect
  object: DataPlane shop/edge
- at: standard input:221
  message: Secret shop/missing does not exist
  object: RoutePolicy shop/broken
