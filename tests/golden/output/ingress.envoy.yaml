changed:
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
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: blog
    namespace: blog
  status:
    loadBalancer:
      ingress:
      - ip: "192.0.2.100"
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: shop
    namespace: shop
  status:
    loadBalancer:
      ingress:
      - ip: "192.0.2.100"
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: staff
    namespace: shop
  status:
    loadBalancer:
      ingress:
      - ip: "192.0.2.100"
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: vault
    namespace: shop
  status:
    loadBalancer:
      ingress:
      - ip: "192.0.2.100"
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: vault-open
    namespace: shop
  status:
    loadBalancer:
      ingress:
      - ip: "192.0.2.100"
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
      name: blog/web/80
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
      name: shop/rpc/80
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
      name: shop/rpc/80/h2
      per_connection_buffer_limit_bytes: 32768
      type: EDS
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http2_protocol_options:
              initial_connection_window_size: 1048576
              initial_stream_window_size: 65536
              max_concurrent_streams: 100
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
    - cluster_name: blog/web/80
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.8"
                port_value: 8080
            hostname: "192.0.2.8"
    - cluster_name: shop/rpc/80
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.4"
                port_value: 8080
            hostname: "192.0.2.4"
    - cluster_name: shop/rpc/80/h2
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.4"
                port_value: 8080
            hostname: "192.0.2.4"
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
          - shop.example.com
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
              route_config_name: tcp-8443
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
              - name: Secret/shop/wildcard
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
        transport_socket_connect_timeout: 30s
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
              route_config_name: tcp-8443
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
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
      - domains:
        - "*.example.com"
        name: "*_example_com"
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
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: (?i)[^.]+\.example\.com(?::\d+)?
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            headers:
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: (?i)[^.]+\.example\.com(?::\d+)?
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            headers:
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: (?i)[^.]+\.example\.com(?::\d+)?
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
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
        - match:
            path_separated_prefix: /posts
          name: Ingress/blog/blog
          route:
            cluster: blog/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/blog/blog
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
        - match:
            path: /cart
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /static
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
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
          name: Ingress/shop/staff
          stat_prefix: Ingress/shop/staff
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
      - domains:
        - vault.example.com
        name: vault_example_com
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
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+a(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: Ingress/shop/vault
          stat_prefix: Ingress/shop/vault
        - direct_response:
            status: 500
          match:
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+b(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: Ingress/shop/vault-open
          stat_prefix: Ingress/shop/vault-open
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
    - ignore_port_in_host_matching: true
      most_specific_header_mutations_wins: true
      name: tcp-8443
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
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
      - domains:
        - "*.example.com"
        name: "*_example_com"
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
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: (?i)[^.]+\.example\.com(?::\d+)?
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            headers:
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: (?i)[^.]+\.example\.com(?::\d+)?
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            headers:
            - name: ":authority"
              string_match:
                safe_regex:
                  regex: (?i)[^.]+\.example\.com(?::\d+)?
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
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
        - match:
            path_separated_prefix: /posts
          name: Ingress/blog/blog
          route:
            cluster: blog/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/blog/blog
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
        - match:
            path: /cart
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /static
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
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
          name: Ingress/shop/staff
          stat_prefix: Ingress/shop/staff
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
      - domains:
        - vault.example.com
        name: vault_example_com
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
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+a(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: Ingress/shop/vault
          stat_prefix: Ingress/shop/vault
        - direct_response:
            status: 500
          match:
            safe_regex:
              regex: (?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+b(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?
          name: Ingress/shop/vault-open
          stat_prefix: Ingress/shop/vault-open
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
        - match:
            prefix: /
          name: Ingress/shop/shop
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: Ingress/shop/shop
    secrets:
    - name: Secret/shop/staff
    - name: Secret/shop/wildcard
  engine: Envoy
  plane: shop/edge
refused:
- at: standard input:225
  message: >-
    Hostname shop.example.com belongs to another namespace on this proxy, and
    gateway.sharedHostnames does not list it
  object: Ingress blog/blog
warnings:
- at: standard input:2
  message: spec.external.endpoints is not supported, and has no effect
  object: DataPlane shop/edge
- at: standard input:184
  message: "Every request is answered with 500, rather than served without k8s.apisix.apache.org/auth-type. These annotations are not honoured: k8s.apisix.apache.org/auth-type, k8s.apisix.apache.org/enable-cors, k8s.apisix.apache.org/http-allow-methods, k8s.apisix.apache.org/upstream-read-timeout"
  object: Ingress shop/staff
- at: standard input:184
  message: >-
    The URL leads to sso.shop, which gateway.externalNames does not list. Every
    request is answered with 500
  object: Ingress shop/staff
- at: standard input:204
  message: "Every request is answered with 500, rather than served without nginx.ingress.kubernetes.io/auth-tls-secret. These annotations are not honoured: nginx.ingress.kubernetes.io/auth-tls-secret"
  object: Ingress shop/vault
- at: standard input:216
  message: >-
    Ingress vault asks for a protection of all of vault.example.com, which is not
    honoured, so its requests are answered with 500
  object: Ingress shop/vault-open
