changed:
- apiVersion: apisix.apache.org/v2
  kind: ApisixConsumer
  metadata:
    name: reports
    namespace: shop
  status:
    conditions:
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixGlobalRule
  metadata:
    name: request-id
    namespace: shop
  status:
    conditions:
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixRoute
  metadata:
    name: blog
    namespace: blog
  status:
    conditions:
    - message: >-
        Plugin serverless-pre-function runs code in the proxy, and
        gateway.trustedNamespaces does not list blog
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
    - message: Service shop/missing does not exist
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
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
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
    - name: GRPCRoute
    - name: GRPCRouteNamedRouteRule
    - name: Gateway
    - name: GatewayAddressEmpty
    - name: GatewayHTTPListenerIsolation
    - name: GatewayPort8080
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
created: []
deleted: []
pods: []
proxies:
- configuration:
    consumers:
    - labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixConsumer
        k8s/name: reports
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      plugins:
        key-auth:
          key: (secret)
      username: shop_reports
    global_rules:
    - id: request-id
      plugins:
        request-id: {}
    routes:
    - hosts:
      - staff.example.com
      id: 20f57a5296292099afa2322e4f93dcc0
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        team: shop
        troupe.dev/owner: shop/edge
      name: shop_shop_staff
      plugins:
        key-auth:
          header: X-Key
      priority: 10
      remote_addrs:
      - 10.0.0.0/8
      service_id: 3cda3af0
      uris:
      - /*
      vars:
      - - OR
        - - scheme
          - ==
          - http
        - - ssl_client_verify
          - ==
          - SUCCESS
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - blog.example.com
      id: 32bb5447
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: blog
        k8s/namespace: blog
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_code
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 0
      service_id: 8547bb8
      uris:
      - /*
      vars:
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: 829e5e47
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        team: shop
        troupe.dev/owner: shop/edge
      name: shop_shop_everybody
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 95
            - upstream_id: fc1083e5
              weight: 5
      priority: 0
      service_id: d2d45bdc
      timeout:
        connect: 60.0
        read: 1.5
        send: 60.0
      uris:
      - /*
      vars:
      - - http_x_tier
        - ==
        - gold
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - locked.example.com
      id: 929ec150
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        team: shop
        troupe.dev/owner: shop/edge
      name: shop_shop_last
      priority: -5
      service_id: a5d36b4a
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - locked.example.com
      id: f839407113f4d1d0cd3c0e10bb6cf1b4
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixTls
        k8s/name: locked
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_locked_unmatched_f839407113f4d1d0cd3c0e10bb6cf1b4
      plugins:
        fault-injection:
          abort:
            http_status: 404
      priority: -6
      service_id: f839407113f4d1d0cd3c0e10bb6cf1b4
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - https
    - hosts:
      - shop.example.com
      id: fd8fc11c
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        team: shop
        troupe.dev/owner: shop/edge
      methods:
      - GET
      - POST
      name: shop_shop_tokens
      plugins:
        jwt-auth:
          cookie: token
        limit-count:
          count: 10
          time_window: 60
      priority: 0
      service_id: 4bdd0a66
      uris:
      - /api/*/orders
      - /orders
      vars:
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: ff0b44e6
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        team: shop
        troupe.dev/owner: shop/edge
      name: shop_shop_staff
      plugins:
        key-auth:
          header: X-Key
      priority: 10
      remote_addrs:
      - 10.0.0.0/8
      service_id: 3cda3af0
      uris:
      - /*
      vars:
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    services:
    - id: 38730d4e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_raw_TCP
      upstream_id: 38730d4e
    - hosts:
      - shop.example.com
      - staff.example.com
      id: 3cda3af0
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0
      plugins:
        key-auth:
          header: X-Key
      upstream_id: 3cda3af0
    - hosts:
      - shop.example.com
      id: 4bdd0a66
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1
      plugins:
        jwt-auth:
          cookie: token
        limit-count:
          count: 10
          time_window: 60
      upstream_id: 4bdd0a66
    - hosts:
      - blog.example.com
      id: 8547bb8
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: blog
        k8s/namespace: blog
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: 8547bb8
    - hosts:
      - locked.example.com
      id: a5d36b4a
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_3
      upstream_id: a5d36b4a
    - hosts:
      - shop.example.com
      id: d2d45bdc
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 95
            - upstream_id: fc1083e5
              weight: 5
      upstream_id: d2d45bdc
    - id: f839407113f4d1d0cd3c0e10bb6cf1b4
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixTls
        k8s/name: locked
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_locked_unmatched_f839407113f4d1d0cd3c0e10bb6cf1b4
      upstream_id: f839407113f4d1d0cd3c0e10bb6cf1b4
    ssls:
    - cert: |
        -----BEGIN CERTIFICATE-----
        MIIBLzCB16ADAgECAgEBMAoGCCqGSM49BAMCMBAxDjAMBgNVBAoMBXN0YWZmMCAX
        DTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjAQMQ4wDAYDVQQKDAVzdGFm
        ZjBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGpi4oUJyGy8yjvNto3kJ7acv3YT
        I/I3mC1Flb0kTqkKGLAooqC9uJxe5yRIGZAkowrQ0ZbsTkFrGVsecCK8yS+jIDAe
        MBwGA1UdEQQVMBOCEXN0YWZmLmV4YW1wbGUuY29tMAoGCCqGSM49BAMCA0cAMEQC
        IBC2FcVFA2WlSZddCEgHHL7LiOhnoQsxrmNrbJBdtnjuAiB1TqXuoqgWsAYfA3KQ
        o1zsVURJYTnlmGk4zrut5jn3cg==
        -----END CERTIFICATE-----
      client:
        ca: |
          -----BEGIN CERTIFICATE-----
          MIIBMjCB2aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAoMB2NsaWVudHMw
          IBcNMjAwMTAxMDAwMDAwWhgPMjE5OTAxMDEwMDAwMDBaMBIxEDAOBgNVBAoMB2Ns
          aWVudHMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASCy2lMdnEXP5pNLTvm8klt
          znv8Vv7XtB/A4Y6eF7BwmIENF+ST4Yb3KLJgrPsIYQeFz6U3JVYDCbLegtMl1PSG
          ox4wHDAaBgNVHREEEzARgg9jbGllbnRzLmludmFsaWQwCgYIKoZIzj0EAwIDSAAw
          RQIhAMAOndR1hDjYWzHQRjnNaJshKM3k2+1P2aZicVKJwLrlAiBVEKSnXD+2tzy/
          Kj9RxQMmT0/L+3i1FAT2zAoZyxLU2Q==
          -----END CERTIFICATE-----
        depth: 2
      id: 5603eda0
      key: (secret)
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixTls
        k8s/name: staff
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      snis:
      - staff.example.com
    stream_routes:
    - id: 38730d4e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_raw_TCP
      server_port: 9100
      service_id: 38730d4e
    upstreams:
    - id: 38730d4e
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_raw_TCP
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: tcp
      type: roundrobin
    - id: 3cda3af0
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: 4bdd0a66
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1
      nodes:
      - host: "10.96.0.1"
        port: 80
        weight: 1
      scheme: http
      type: roundrobin
    - id: 8547bb8
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0
      nodes: []
      scheme: http
      type: roundrobin
    - id: a5d36b4a
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_3
      nodes: []
      scheme: http
      type: roundrobin
    - id: d2d45bdc
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: f839407113f4d1d0cd3c0e10bb6cf1b4
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_locked_unmatched_f839407113f4d1d0cd3c0e10bb6cf1b4
      nodes: []
      scheme: http
      type: roundrobin
    - id: fc1083e5
      labels:
        __ADC_UPSTREAM_SERVICE_ID: d2d45bdc
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2_1
      nodes:
      - host: "192.0.2.3"
        port: 8080
        weight: 1
      retries: 1
      scheme: http
      type: least_conn
  engine: APISIX
  plane: shop/edge
refused:
- at: standard input:168
  message: Service shop/missing does not exist
  object: ApisixRoute shop/shop
- at: standard input:198
  message: >-
    Plugin serverless-pre-function runs code in the proxy, and
    gateway.trustedNamespaces does not list blog
  object: ApisixRoute blog/blog
- at: standard input:226
  message: Secret shop/missing does not exist
  object: ApisixTls shop/locked
warnings: []
