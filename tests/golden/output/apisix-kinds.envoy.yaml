changed:
- apiVersion: apisix.apache.org/v2
  kind: ApisixConsumer
  metadata:
    name: reports
    namespace: shop
  status:
    conditions:
    - message: Consumers need APISIX, and DataPlane shop/edge is a Envoy
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixGlobalRule
  metadata:
    name: request-id
    namespace: shop
  status:
    conditions:
    - message: Plugins need APISIX, and DataPlane shop/edge is a Envoy
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixRoute
  metadata:
    name: blog
    namespace: blog
  status:
    conditions:
    - message: >-
        Rule code uses an APISIX plugin, which Envoy cannot do. Requests that match are
        answered with 500
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixRoute
  metadata:
    name: shop
    namespace: shop
  status:
    conditions:
    - message: >-
        ApisixUpstream shop/canary needs APISIX; Service shop/missing does not exist;
        Stream rules need APISIX, and DataPlane shop/edge is a Envoy; Rule staff uses an
        APISIX plugin, which Envoy cannot do; Rule tokens uses an APISIX plugin, which
        Envoy cannot do. Requests that match are answered with 500
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixTls
  metadata:
    name: locked
    namespace: shop
  status:
    conditions:
    - message: Secret shop/missing does not exist
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixTls
  metadata:
    name: staff
    namespace: shop
  status:
    conditions:
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixUpstream
  metadata:
    name: canary
    namespace: shop
  status:
    conditions:
    - message: These settings need APISIX, and DataPlane shop/edge is a Envoy
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata:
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
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: shop/canary/80
      per_connection_buffer_limit_bytes: 32768
      type: EDS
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
    endpoints:
    - cluster_name: shop/canary/80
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
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 8443
      filter_chains:
      - filter_chain_match: {}
      - filter_chain_match:
          server_names:
          - staff.example.com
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
              route_config_name: tcp-8443/staff.example.com
            request_headers_timeout: 60s
            server_header_transformation: PASS_THROUGH
            skip_xff_append: true
            stat_prefix: tcp-8443
            stream_idle_timeout: 3600s
            strip_trailing_host_dot: true
            upgrade_configs:
            - upgrade_type: websocket
            use_remote_address: true
        transport_socket:
          name: tls
          typed_config:
            "@type": >-
              type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
            common_tls_context:
              alpn_protocols:
              - h2
              - http/1.1
              tls_certificate_sds_secret_configs:
              - name: Secret/shop/staff
                sds_config:
                  ads: {}
                  initial_fetch_timeout: 0s
                  resource_api_version: V3
              tls_params:
                ecdh_curves:
                - X25519
                - P-256
                - P-384
                - P-521
                tls_maximum_protocol_version: TLSv1_3
                tls_minimum_protocol_version: TLSv1_2
              validation_context_sds_secret_config:
                name: client-ca/443/staff.example.com
                sds_config:
                  ads: {}
                  initial_fetch_timeout: 0s
                  resource_api_version: V3
            require_client_certificate: true
        transport_socket_connect_timeout: 30s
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
      validate_clusters: false
      virtual_hosts:
      - domains:
        - blog.example.com
        name: blog_example_com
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
        - direct_response:
            status: 500
          match:
            prefix: /
          name: ApisixRoute/blog/blog
          stat_prefix: ApisixRoute/blog/blog
      - domains:
        - locked.example.com
        name: locked_example_com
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
            status: 500
          match:
            prefix: /
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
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
        - direct_response:
            status: 500
          match:
            headers:
            - name: ":method"
              string_match:
                safe_regex:
                  regex: (?i)GET|HEAD
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+orders(?:(?:;|%3[Bb]).*)?
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
        - direct_response:
            status: 500
          match:
            headers:
            - name: ":method"
              string_match:
                exact: POST
                ignore_case: true
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+orders(?:(?:;|%3[Bb]).*)?
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
        - direct_response:
            status: 500
          match:
            headers:
            - name: ":method"
              string_match:
                safe_regex:
                  regex: (?i)GET|HEAD
            safe_regex:
              regex: .*(?:^/api/.*/orders$).*
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
        - direct_response:
            status: 500
          match:
            headers:
            - name: ":method"
              string_match:
                exact: POST
                ignore_case: true
            safe_regex:
              regex: .*(?:^/api/.*/orders$).*
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
        - direct_response:
            status: 500
          match:
            prefix: /
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
        - match:
            headers:
            - name: x-tier
              string_match:
                exact: gold
            prefix: /
          name: ApisixRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 1.5s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 95
              - name: shop/canary/80
                weight: 5
          stat_prefix: ApisixRoute/shop/shop
      - domains:
        - staff.example.com
        name: staff_example_com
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
        - direct_response:
            status: 500
          match:
            prefix: /
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
    - ignore_port_in_host_matching: true
      most_specific_header_mutations_wins: true
      name: tcp-8443/staff.example.com
      request_headers_to_add:
      - append_action: OVERWRITE_IF_EXISTS_OR_ADD
        header:
          key: x-real-ip
          value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
      validate_clusters: false
      virtual_hosts:
      - domains:
        - "*"
        name: misdirected
        routes:
        - direct_response:
            status: 421
          match:
            prefix: /
      - domains:
        - staff.example.com
        name: staff_example_com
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
        - direct_response:
            status: 500
          match:
            prefix: /
          name: ApisixRoute/shop/shop
          stat_prefix: ApisixRoute/shop/shop
    secrets:
    - name: Secret/shop/staff
    - name: client-ca/443/staff.example.com
  engine: Envoy
  plane: shop/edge
refused:
- at: standard input:168
  message: >-
    ApisixUpstream shop/canary needs APISIX; Service shop/missing does not exist;
    Stream rules need APISIX, and DataPlane shop/edge is a Envoy; Rule staff uses an
    APISIX plugin, which Envoy cannot do; Rule tokens uses an APISIX plugin, which
    Envoy cannot do. Requests that match are answered with 500
  object: ApisixRoute shop/shop
- at: standard input:198
  message: >-
    Rule code uses an APISIX plugin, which Envoy cannot do. Requests that match are
    answered with 500
  object: ApisixRoute blog/blog
- at: standard input:209
  message: These settings need APISIX, and DataPlane shop/edge is a Envoy
  object: ApisixUpstream shop/canary
- at: standard input:226
  message: Secret shop/missing does not exist
  object: ApisixTls shop/locked
- at: standard input:235
  message: Plugins need APISIX, and DataPlane shop/edge is a Envoy
  object: ApisixGlobalRule shop/request-id
- at: standard input:242
  message: Consumers need APISIX, and DataPlane shop/edge is a Envoy
  object: ApisixConsumer shop/reports
warnings:
- at: standard input:2
  message: spec.external.endpoints is not supported, and has no effect
  object: DataPlane shop/edge
- at: standard input:168
  message: ApisixUpstream shop/canary needs APISIX
  object: ApisixRoute shop/shop
- at: standard input:168
  message: >-
    Rule everybody gets no traffic, because Rule staff matches the same and takes
    precedence
  object: ApisixRoute shop/shop
- at: standard input:168
  message: >-
    Rule staff uses an APISIX plugin, which Envoy cannot do; Rule tokens uses an
    APISIX plugin, which Envoy cannot do. Requests that match are answered with 500
  object: ApisixRoute shop/shop
- at: standard input:168
  message: Service shop/missing does not exist
  object: ApisixRoute shop/shop
- at: standard input:168
  message: Stream rules need APISIX, and DataPlane shop/edge is a Envoy
  object: ApisixRoute shop/shop
