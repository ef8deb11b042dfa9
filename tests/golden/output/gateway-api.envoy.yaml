changed:
- apiVersion: gateway.networking.k8s.io/v1
  kind: BackendTLSPolicy
  metadata:
    name: vault
    namespace: shop
  status:
    ancestors:
    - ancestorRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        namespace: shop
      conditions:
      - message: The policy is applied
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: All references are resolved
        observedGeneration: 1
        reason: ResolvedRefs
        status: "True"
        type: ResolvedRefs
      controllerName: apisix.apache.org/apisix-ingress-controller
- apiVersion: gateway.networking.k8s.io/v1
  kind: GRPCRoute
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
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        sectionName: https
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
    - attachedRoutes: 4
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
      name: isolated
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: HTTPRoute
      - group: gateway.networking.k8s.io
        kind: GRPCRoute
    - attachedRoutes: 3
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
      name: https
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: HTTPRoute
      - group: gateway.networking.k8s.io
        kind: GRPCRoute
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
      name: staff
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: HTTPRoute
      - group: gateway.networking.k8s.io
        kind: GRPCRoute
    - attachedRoutes: 2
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
      name: tcp
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: TCPRoute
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
      name: udp
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: UDPRoute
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
      name: tls
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: TLSRoute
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
      name: passthrough
      supportedKinds:
      - group: gateway.networking.k8s.io
        kind: TLSRoute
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
    name: blog
    namespace: blog
  status:
    parents:
    - conditions:
      - message: The route is attached
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: No ReferenceGrant lets any HTTPRoute in namespace blog use Service shop/web
        observedGeneration: 1
        reason: RefNotPermitted
        status: "False"
        type: ResolvedRefs
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        namespace: shop
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata:
    name: any-host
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
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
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
      - message: Service shop/missing does not exist
        observedGeneration: 1
        reason: BackendNotFound
        status: "False"
        type: ResolvedRefs
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata:
    name: shop-shadowed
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
      - message: >-
          spec.rules[0] gets no traffic, because HTTPRoute shop matches the same and
          takes precedence
        observedGeneration: 1
        reason: Shadowed
        status: "True"
        type: troupe.dev/NoTraffic
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        sectionName: http
- apiVersion: gateway.networking.k8s.io/v1
  kind: TCPRoute
  metadata:
    name: db
    namespace: shop
  status:
    parents:
    - conditions:
      - message: The route is attached
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: Service shop/missing does not exist
        observedGeneration: 1
        reason: BackendNotFound
        status: "False"
        type: ResolvedRefs
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        sectionName: tcp
- apiVersion: gateway.networking.k8s.io/v1
  kind: TCPRoute
  metadata:
    name: db-shadowed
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
      - message: >-
          spec.rules[0] gets no traffic, because TCPRoute db matches the same and takes
          precedence
        observedGeneration: 1
        reason: Shadowed
        status: "True"
        type: troupe.dev/NoTraffic
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        sectionName: tcp
- apiVersion: gateway.networking.k8s.io/v1
  kind: TLSRoute
  metadata:
    name: db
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
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
- apiVersion: gateway.networking.k8s.io/v1
  kind: UDPRoute
  metadata:
    name: dns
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
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: edge
        sectionName: udp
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
      name: shop/canary/80/h2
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
      name: shop/copies/80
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
      name: shop/vault/80/alpn/80aa138d515191b0
      per_connection_buffer_limit_bytes: 32768
      transport_socket:
        name: tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          common_tls_context:
            alpn_protocols:
            - h2
            - http/1.1
            tls_params:
              ecdh_curves:
              - X25519
              - P-256
              - P-384
              - P-521
              tls_maximum_protocol_version: TLSv1_3
              tls_minimum_protocol_version: TLSv1_2
            validation_context:
              match_typed_subject_alt_names:
              - matcher:
                  exact: vault.internal
                san_type: DNS
              trusted_ca:
                inline_string: |
                  -----BEGIN CERTIFICATE-----
                  MIIBMjCB2aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAoMB2NsaWVudHMw
                  IBcNMjAwMTAxMDAwMDAwWhgPMjE5OTAxMDEwMDAwMDBaMBIxEDAOBgNVBAoMB2Ns
                  aWVudHMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASCy2lMdnEXP5pNLTvm8klt
                  znv8Vv7XtB/A4Y6eF7BwmIENF+ST4Yb3KLJgrPsIYQeFz6U3JVYDCbLegtMl1PSG
                  ox4wHDAaBgNVHREEEzARgg9jbGllbnRzLmludmFsaWQwCgYIKoZIzj0EAwIDSAAw
                  RQIhAMAOndR1hDjYWzHQRjnNaJshKM3k2+1P2aZicVKJwLrlAiBVEKSnXD+2tzy/
                  Kj9RxQMmT0/L+3i1FAT2zAoZyxLU2Q==
                  -----END CERTIFICATE-----
          sni: vault.internal
      type: EDS
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          auto_config:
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
      name: shop/vault/80/fea8cead27ebc342
      per_connection_buffer_limit_bytes: 32768
      transport_socket:
        name: tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          common_tls_context:
            alpn_protocols:
            - http/1.1
            tls_params:
              ecdh_curves:
              - X25519
              - P-256
              - P-384
              - P-521
              tls_maximum_protocol_version: TLSv1_3
              tls_minimum_protocol_version: TLSv1_2
            validation_context:
              match_typed_subject_alt_names:
              - matcher:
                  exact: vault.internal
                san_type: DNS
              trusted_ca:
                inline_string: |
                  -----BEGIN CERTIFICATE-----
                  MIIBMjCB2aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAoMB2NsaWVudHMw
                  IBcNMjAwMTAxMDAwMDAwWhgPMjE5OTAxMDEwMDAwMDBaMBIxEDAOBgNVBAoMB2Ns
                  aWVudHMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASCy2lMdnEXP5pNLTvm8klt
                  znv8Vv7XtB/A4Y6eF7BwmIENF+ST4Yb3KLJgrPsIYQeFz6U3JVYDCbLegtMl1PSG
                  ox4wHDAaBgNVHREEEzARgg9jbGllbnRzLmludmFsaWQwCgYIKoZIzj0EAwIDSAAw
                  RQIhAMAOndR1hDjYWzHQRjnNaJshKM3k2+1P2aZicVKJwLrlAiBVEKSnXD+2tzy/
                  Kj9RxQMmT0/L+3i1FAT2zAoZyxLU2Q==
                  -----END CERTIFICATE-----
          sni: vault.internal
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
      name: shop/web/80/h2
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
      common_lb_config:
        locality_weighted_lb_config: {}
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: tcp-5432
      per_connection_buffer_limit_bytes: 32768
      type: EDS
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
      common_lb_config:
        locality_weighted_lb_config: {}
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: tcp-853/db.example.com
      per_connection_buffer_limit_bytes: 32768
      transport_socket_matches:
      - match:
          backend: "0"
        name: "0"
        transport_socket:
          name: tls
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
            common_tls_context:
              tls_params:
                ecdh_curves:
                - X25519
                - P-256
                - P-384
                - P-521
                tls_maximum_protocol_version: TLSv1_3
                tls_minimum_protocol_version: TLSv1_2
              validation_context:
                match_typed_subject_alt_names:
                - matcher:
                    exact: vault.internal
                  san_type: DNS
                trusted_ca:
                  inline_string: |
                    -----BEGIN CERTIFICATE-----
                    MIIBMjCB2aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAoMB2NsaWVudHMw
                    IBcNMjAwMTAxMDAwMDAwWhgPMjE5OTAxMDEwMDAwMDBaMBIxEDAOBgNVBAoMB2Ns
                    aWVudHMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASCy2lMdnEXP5pNLTvm8klt
                    znv8Vv7XtB/A4Y6eF7BwmIENF+ST4Yb3KLJgrPsIYQeFz6U3JVYDCbLegtMl1PSG
                    ox4wHDAaBgNVHREEEzARgg9jbGllbnRzLmludmFsaWQwCgYIKoZIzj0EAwIDSAAw
                    RQIhAMAOndR1hDjYWzHQRjnNaJshKM3k2+1P2aZicVKJwLrlAiBVEKSnXD+2tzy/
                    Kj9RxQMmT0/L+3i1FAT2zAoZyxLU2Q==
                    -----END CERTIFICATE-----
            sni: vault.internal
      type: EDS
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
      common_lb_config:
        locality_weighted_lb_config: {}
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: tcp-854/db.example.com
      per_connection_buffer_limit_bytes: 32768
      type: EDS
    - circuit_breakers:
        thresholds:
        - max_connections: 1073741824
          max_pending_requests: 1073741824
          max_requests: 1073741824
          max_retries: 1073741824
      common_lb_config:
        locality_weighted_lb_config: {}
      connect_timeout: 3s
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      name: udp-53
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
    - cluster_name: shop/canary/80
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.3"
                port_value: 8080
            hostname: "192.0.2.3"
    - cluster_name: shop/canary/80/h2
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.3"
                port_value: 8080
            hostname: "192.0.2.3"
    - cluster_name: shop/copies/80
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.6"
                port_value: 8080
            hostname: "192.0.2.6"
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
    - cluster_name: shop/vault/80/alpn/80aa138d515191b0
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.5"
                port_value: 8080
            hostname: "192.0.2.5"
    - cluster_name: shop/vault/80/fea8cead27ebc342
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.5"
                port_value: 8080
            hostname: "192.0.2.5"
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
    - cluster_name: shop/web/80/h2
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
    - cluster_name: tcp-5432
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
        load_balancing_weight: 3
        locality:
          zone: shop/web/80
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.3"
                port_value: 8080
            hostname: "192.0.2.3"
        load_balancing_weight: 1
        locality:
          zone: shop/canary/80
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "127.0.0.1"
                port_value: 0
            hostname: "127.0.0.1"
        load_balancing_weight: 1
        locality:
          zone: refused
    - cluster_name: tcp-853/db.example.com
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.5"
                port_value: 8080
            hostname: "192.0.2.5"
          metadata:
            filter_metadata:
              envoy.transport_socket_match:
                backend: "0"
        load_balancing_weight: 1
        locality:
          zone: shop/vault/80
    - cluster_name: tcp-854/db.example.com
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.5"
                port_value: 8080
            hostname: "192.0.2.5"
        load_balancing_weight: 1
        locality:
          zone: shop/vault/80
    - cluster_name: udp-53
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "192.0.2.7"
                port_value: 8080
            hostname: "192.0.2.7"
        load_balancing_weight: 1
        locality:
          zone: shop/dns/80
    listeners:
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 5432
      filter_chains:
      - filter_chain_match: {}
        filters:
        - name: tcp
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
            cluster: tcp-5432
            idle_timeout: 0s
            proxy_protocol_tlv_merge_policy: ADD_IF_ABSENT
            stat_prefix: tcp-5432
            upstream_connect_mode: IMMEDIATE
      name: tcp-5432
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-5432
      tcp_keepalive:
        keepalive_time: 60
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
          - "*.example.com"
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
              route_config_name: tcp-8443/*.example.com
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
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 853
      filter_chains:
      - filter_chain_match: {}
      - filter_chain_match:
          server_names:
          - db.example.com
        filters:
        - name: tcp
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
            cluster: tcp-853/db.example.com
            idle_timeout: 0s
            proxy_protocol_tlv_merge_policy: ADD_IF_ABSENT
            stat_prefix: tcp-853
            upstream_connect_mode: IMMEDIATE
        transport_socket:
          name: tls
          typed_config:
            "@type": >-
              type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
            common_tls_context:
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
      listener_filters:
      - name: tls_inspector
        typed_config:
          "@type": >-
            type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector
      name: tcp-853
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-853
      tcp_keepalive:
        keepalive_time: 60
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 854
      filter_chains:
      - filter_chain_match: {}
      - filter_chain_match:
          server_names:
          - db.example.com
        filters:
        - name: tcp
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
            cluster: tcp-854/db.example.com
            idle_timeout: 0s
            proxy_protocol_tlv_merge_policy: ADD_IF_ABSENT
            stat_prefix: tcp-854
            upstream_connect_mode: IMMEDIATE
      listener_filters:
      - name: tls_inspector
        typed_config:
          "@type": >-
            type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector
      name: tcp-854
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-854
      tcp_keepalive:
        keepalive_time: 60
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 9443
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
              route_config_name: tcp-9443/staff.example.com
            request_headers_timeout: 60s
            server_header_transformation: PASS_THROUGH
            skip_xff_append: true
            stat_prefix: tcp-9443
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
                name: client-ca/9443/staff.example.com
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
      name: tcp-9443
      per_connection_buffer_limit_bytes: 32768
      stat_prefix: tcp-9443
      tcp_keepalive:
        keepalive_time: 60
    - address:
        socket_address:
          address: "0.0.0.0"
          port_value: 53
          protocol: UDP
      listener_filters:
      - name: udp_proxy
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.udp.udp_proxy.v3.UdpProxyConfig
          idle_timeout: 120s
          matcher:
            on_no_match:
              action:
                name: action
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.udp.udp_proxy.v3.Route
                  cluster: udp-53
          stat_prefix: udp-53
      name: udp-53
      stat_prefix: udp-53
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
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
      - domains:
        - "*.internal.example.com"
        name: "*_internal_example_com"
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
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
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
            prefix: /
          name: HTTPRoute/blog/blog
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: blog/web/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/blog/blog
        - match:
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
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
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: POST
            - name: x-tier
              string_match:
                exact: gold
            path: /cart
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            query_parameters:
            - name: v
              string_match:
                safe_regex:
                  regex: (?:[2]|(?i:%3[2]))
            safe_regex:
              regex: .*(?:^/item/[0-9]+$).*
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/fea8cead27ebc342
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/alpn/80aa138d515191b0
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: OPTIONS
            - name: origin
              string_match:
                safe_regex:
                  regex: .*(?:.).*
            - name: access-control-request-method
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /old
          name: HTTPRoute/shop/shop
          redirect:
            host_redirect: shop.example.com
            regex_rewrite:
              pattern:
                regex: ^.+$
              substitution: /new
            response_code: FOUND
            scheme_redirect: https
          stat_prefix: HTTPRoute/shop/shop
        - match:
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
      - domains:
        - www.example.com
        name: www_example_com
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
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: POST
            - name: x-tier
              string_match:
                exact: gold
            path: /cart
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            query_parameters:
            - name: v
              string_match:
                safe_regex:
                  regex: (?:[2]|(?i:%3[2]))
            safe_regex:
              regex: .*(?:^/item/[0-9]+$).*
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /filtered
          name: HTTPRoute/shop/shop-shadowed
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                request_headers_to_add:
                - header:
                    key: x-d
                    value: d
                weight: 1
          stat_prefix: HTTPRoute/shop/shop-shadowed
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/fea8cead27ebc342
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/alpn/80aa138d515191b0
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop-shadowed
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop-shadowed
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: OPTIONS
            - name: origin
              string_match:
                safe_regex:
                  regex: .*(?:.).*
            - name: access-control-request-method
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /old
          name: HTTPRoute/shop/shop
          redirect:
            host_redirect: www.example.com
            regex_rewrite:
              pattern:
                regex: ^.+$
              substitution: /new
            response_code: FOUND
            scheme_redirect: https
          stat_prefix: HTTPRoute/shop/shop
        - match:
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
    - ignore_port_in_host_matching: true
      most_specific_header_mutations_wins: true
      name: tcp-8443/*.example.com
      request_headers_to_add:
      - append_action: OVERWRITE_IF_EXISTS_OR_ADD
        header:
          key: x-real-ip
          value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
      validate_clusters: false
      virtual_hosts:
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
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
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
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: POST
            - name: x-tier
              string_match:
                exact: gold
            path: /cart
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            query_parameters:
            - name: v
              string_match:
                safe_regex:
                  regex: (?:[2]|(?i:%3[2]))
            safe_regex:
              regex: .*(?:^/item/[0-9]+$).*
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: content-type
              string_match:
                safe_regex:
                  regex: .*(?:^application/grpc).*
            path_separated_prefix: /shop.Cart
          name: GRPCRoute/shop/shop
          route:
            cluster_not_found_response_code: SERVICE_UNAVAILABLE
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80/h2
                weight: 1
              - name: shop/canary/80/h2
                weight: 1
          stat_prefix: GRPCRoute/shop/shop
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/fea8cead27ebc342
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/alpn/80aa138d515191b0
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: OPTIONS
            - name: origin
              string_match:
                safe_regex:
                  regex: .*(?:.).*
            - name: access-control-request-method
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /old
          name: HTTPRoute/shop/shop
          redirect:
            host_redirect: shop.example.com
            regex_rewrite:
              pattern:
                regex: ^.+$
              substitution: /new
            response_code: FOUND
            scheme_redirect: https
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: content-type
              string_match:
                safe_regex:
                  regex: .*(?:^application/grpc).*
            safe_regex:
              regex: /[^/]+/Ping
          name: GRPCRoute/shop/shop
          route:
            cluster_not_found_response_code: SERVICE_UNAVAILABLE
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80/h2
                weight: 1
              - name: shop/canary/80/h2
                weight: 1
          stat_prefix: GRPCRoute/shop/shop
        - match:
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
      - domains:
        - www.example.com
        name: www_example_com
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
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: POST
            - name: x-tier
              string_match:
                exact: gold
            path: /cart
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            query_parameters:
            - name: v
              string_match:
                safe_regex:
                  regex: (?:[2]|(?i:%3[2]))
            safe_regex:
              regex: .*(?:^/item/[0-9]+$).*
          name: HTTPRoute/shop/shop
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 90s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 9
              - name: shop/canary/80
                weight: 1
              - name: invalid-backend
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/fea8cead27ebc342
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /vault
          name: HTTPRoute/shop/shop
          route:
            cluster: shop/vault/80/alpn/80aa138d515191b0
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: OPTIONS
            - name: origin
              string_match:
                safe_regex:
                  regex: .*(?:.).*
            - name: access-control-request-method
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: ":method"
              string_match:
                exact: PUT
            path_separated_prefix: /cors
          name: HTTPRoute/shop/shop
          response_headers_to_add:
          - header:
              key: vary
              value: Origin
          route:
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
            weighted_clusters:
              clusters:
              - name: shop/web/80
                weight: 1
              - name: shop/canary/80
                weight: 1
          stat_prefix: HTTPRoute/shop/shop
          typed_per_filter_config:
            cors:
              "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
              allow_credentials: false
              allow_methods: PUT
              allow_origin_string_match:
              - safe_regex:
                  regex: ^https://[^/:]+\.example\.com$
              forward_not_matching_preflights: false
              max_age: "5"
        - match:
            headers:
            - name: upgrade
              string_match:
                safe_regex:
                  regex: .+
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /api
          name: HTTPRoute/shop/shop
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-a
              value: $a
          request_headers_to_remove:
          - x-b
          response_headers_to_add:
          - header:
              key: x-c
              value: c
          route:
            cluster: shop/rpc/80/h2
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            host_rewrite_literal: api.test
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            regex_rewrite:
              pattern:
                regex: ^(?:/[^/]*){1}(.*)$
              substitution: /v2\1
            request_mirror_policies:
            - cluster: shop/copies/80
              disable_shadow_host_suffix_append: true
              runtime_fraction:
                default_value:
                  denominator: MILLION
                  numerator: 100000
            timeout: 0s
          stat_prefix: HTTPRoute/shop/shop
        - match:
            path_separated_prefix: /old
          name: HTTPRoute/shop/shop
          redirect:
            host_redirect: www.example.com
            regex_rewrite:
              pattern:
                regex: ^.+$
              substitution: /new
            response_code: FOUND
            scheme_redirect: https
          stat_prefix: HTTPRoute/shop/shop
        - match:
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
    - ignore_port_in_host_matching: true
      most_specific_header_mutations_wins: true
      name: tcp-9443/staff.example.com
      request_headers_to_add:
      - append_action: OVERWRITE_IF_EXISTS_OR_ADD
        header:
          key: x-real-ip
          value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
      validate_clusters: false
      virtual_hosts:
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
        - match:
            prefix: /
          name: HTTPRoute/shop/any-host
          route:
            cluster: shop/web/80
            cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            internal_redirect_action: PASS_THROUGH_INTERNAL_REDIRECT
            timeout: 0s
          stat_prefix: HTTPRoute/shop/any-host
    secrets:
    - name: Secret/shop/staff
    - name: Secret/shop/wildcard
    - name: client-ca/9443/staff.example.com
  engine: Envoy
  plane: shop/edge
refused: []
warnings:
- at: standard input:2
  message: spec.external.endpoints is not supported, and has no effect
  object: DataPlane shop/edge
- at: standard input:187
  message: Service shop/missing does not exist
  object: HTTPRoute shop/shop
- at: standard input:214
  message: >-
    spec.rules[0] gets no traffic, because HTTPRoute shop matches the same and
    takes precedence
  object: HTTPRoute shop/shop-shadowed
- at: standard input:234
  message: No ReferenceGrant lets any HTTPRoute in namespace blog use Service shop/web
  object: HTTPRoute blog/blog
- at: standard input:252
  message: Service shop/missing does not exist
  object: TCPRoute shop/db
- at: standard input:259
  message: >-
    spec.rules[0] gets no traffic, because TCPRoute db matches the same and takes
    precedence
  object: TCPRoute shop/db-shadowed
