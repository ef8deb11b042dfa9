changed:
- apiVersion: apisix.apache.org/v2
  kind: ApisixConsumer
  metadata:
    name: reports
    namespace: shop
  status:
    conditions:
    - message: Consumers need APISIX, and DataPlane shop/edge is a Traefik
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
    - message: Plugins need APISIX, and DataPlane shop/edge is a Traefik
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
        Rule code uses an APISIX plugin, which Traefik cannot do. Requests that match
        are answered with 500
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
        Stream rules need APISIX, and DataPlane shop/edge is a Traefik; Rule staff uses an
        APISIX plugin, which Traefik cannot do; Rule tokens uses an APISIX plugin, which
        Traefik cannot do. Requests that match are answered with 500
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
    - message: spec.client.depth has no effect on Traefik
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
    - message: These settings need APISIX, and DataPlane shop/edge is a Traefik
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
    - name: GRPCRoute
    - name: GRPCRouteNamedRouteRule
    - name: Gateway
    - name: GatewayAddressEmpty
    - name: GatewayHTTPListenerIsolation
    - name: GatewayPort8080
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
    http:
      middlewares:
        troupe-1b8757ccb2640d77f5bdc85e9d252061:
          ipAllowList:
            rejectStatusCode: 400
            sourceRange:
            - 255.255.255.255/32
        troupe-3fc1b3db9eb4b04a00d10f9b15193b81:
          retry:
            attempts: 5
            timeout: 1500ms
        troupe-57f138d822bc127aaf56e23e37338d06:
          ipAllowList:
            rejectStatusCode: 500
            sourceRange:
            - 255.255.255.255/32
        troupe-70cbab26542d379849bef55f51eb634a:
          ipAllowList:
            rejectStatusCode: 404
            sourceRange:
            - 255.255.255.255/32
      routers:
        ApisixRoute_blog_blog_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("blog.example.com") && PathPrefix("/")
          service: troupe-500
        ApisixRoute_blog_blog_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: Host("blog.example.com") && PathPrefix("/")
          service: troupe-500
          tls: {}
        ApisixRoute_shop_shop_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("staff.example.com") && PathPrefix("/")
          service: troupe-500
        ApisixRoute_shop_shop_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: Host("staff.example.com") && PathPrefix("/")
          service: troupe-500
          tls:
            options: troupe-635327770f460fba8e351be97a54ee75
        ApisixRoute_shop_shop_0_0_2:
          entryPoints:
          - tcp-8000
          priority: 1099511627748
          rule: Host("shop.example.com") && PathPrefix("/")
          service: troupe-500
        ApisixRoute_shop_shop_0_0_3:
          entryPoints:
          - tcp-8443
          priority: 1099511627745
          rule: Host("shop.example.com") && PathPrefix("/")
          service: troupe-500
          tls: {}
        ApisixRoute_shop_shop_1_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627760
          rule: >-
            Host("shop.example.com") && PathRegexp("^/api/.*/orders$") && !Method("POST")
            && !Method("PUT") && !Method("DELETE") && !Method("CONNECT") && !Method("OPTIONS")
            && !Method("TRACE") && !Method("PATCH") && !Method("PROPFIND") &&
            !Method("PROPPATCH") && !Method("MKCOL") && !Method("COPY") && !Method("MOVE") &&
            !Method("LOCK") && !Method("UNLOCK") && !Method("REPORT") && !Method("SEARCH") &&
            !Method("QUERY")
          service: troupe-500
        ApisixRoute_shop_shop_1_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627757
          rule: >-
            Host("shop.example.com") && PathRegexp("^/api/.*/orders$") && !Method("POST")
            && !Method("PUT") && !Method("DELETE") && !Method("CONNECT") && !Method("OPTIONS")
            && !Method("TRACE") && !Method("PATCH") && !Method("PROPFIND") &&
            !Method("PROPPATCH") && !Method("MKCOL") && !Method("COPY") && !Method("MOVE") &&
            !Method("LOCK") && !Method("UNLOCK") && !Method("REPORT") && !Method("SEARCH") &&
            !Method("QUERY")
          service: troupe-500
          tls: {}
        ApisixRoute_shop_shop_1_1_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627754
          rule: >-
            Host("shop.example.com") && PathRegexp("^/api/.*/orders$") && !Method("GET") &&
            !Method("HEAD") && !Method("PUT") && !Method("DELETE") && !Method("CONNECT") &&
            !Method("OPTIONS") && !Method("TRACE") && !Method("PATCH") && !Method("PROPFIND")
            && !Method("PROPPATCH") && !Method("MKCOL") && !Method("COPY") &&
            !Method("MOVE") && !Method("LOCK") && !Method("UNLOCK") && !Method("REPORT") &&
            !Method("SEARCH") && !Method("QUERY")
          service: troupe-500
        ApisixRoute_shop_shop_1_1_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627751
          rule: >-
            Host("shop.example.com") && PathRegexp("^/api/.*/orders$") && !Method("GET") &&
            !Method("HEAD") && !Method("PUT") && !Method("DELETE") && !Method("CONNECT") &&
            !Method("OPTIONS") && !Method("TRACE") && !Method("PATCH") && !Method("PROPFIND")
            && !Method("PROPPATCH") && !Method("MKCOL") && !Method("COPY") &&
            !Method("MOVE") && !Method("LOCK") && !Method("UNLOCK") && !Method("REPORT") &&
            !Method("SEARCH") && !Method("QUERY")
          service: troupe-500
          tls: {}
        ApisixRoute_shop_shop_1_2_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+orders(?:;|%3B|$)") && !Method("POST") && !Method("PUT") && !Method("DELETE") &&
            !Method("CONNECT") && !Method("OPTIONS") && !Method("TRACE") && !Method("PATCH") &&
            !Method("PROPFIND") && !Method("PROPPATCH") && !Method("MKCOL") && !Method("COPY") &&
            !Method("MOVE") && !Method("LOCK") && !Method("UNLOCK") && !Method("REPORT") &&
            !Method("SEARCH") && !Method("QUERY")
          service: troupe-500
        ApisixRoute_shop_shop_1_2_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+orders(?:;|%3B|$)") && !Method("POST") && !Method("PUT") && !Method("DELETE") &&
            !Method("CONNECT") && !Method("OPTIONS") && !Method("TRACE") && !Method("PATCH") &&
            !Method("PROPFIND") && !Method("PROPPATCH") && !Method("MKCOL") && !Method("COPY") &&
            !Method("MOVE") && !Method("LOCK") && !Method("UNLOCK") && !Method("REPORT") &&
            !Method("SEARCH") && !Method("QUERY")
          service: troupe-500
          tls: {}
        ApisixRoute_shop_shop_1_3_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627766
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+orders(?:;|%3B|$)") && !Method("GET") && !Method("HEAD") && !Method("PUT") &&
            !Method("DELETE") && !Method("CONNECT") && !Method("OPTIONS") && !Method("TRACE") &&
            !Method("PATCH") && !Method("PROPFIND") && !Method("PROPPATCH") && !Method("MKCOL") &&
            !Method("COPY") && !Method("MOVE") && !Method("LOCK") && !Method("UNLOCK") &&
            !Method("REPORT") && !Method("SEARCH") && !Method("QUERY")
          service: troupe-500
        ApisixRoute_shop_shop_1_3_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627763
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+orders(?:;|%3B|$)") && !Method("GET") && !Method("HEAD") && !Method("PUT") &&
            !Method("DELETE") && !Method("CONNECT") && !Method("OPTIONS") && !Method("TRACE") &&
            !Method("PATCH") && !Method("PROPFIND") && !Method("PROPPATCH") && !Method("MKCOL") &&
            !Method("COPY") && !Method("MOVE") && !Method("LOCK") && !Method("UNLOCK") &&
            !Method("REPORT") && !Method("SEARCH") && !Method("QUERY")
          service: troupe-500
          tls: {}
        ApisixRoute_shop_shop_2_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627742
          rule: Host("shop.example.com") && PathPrefix("/") && Header("x-tier", "gold")
          service: ApisixRoute_shop_shop_2
        ApisixRoute_shop_shop_2_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627739
          rule: Host("shop.example.com") && PathPrefix("/") && Header("x-tier", "gold")
          service: ApisixRoute_shop_shop_2
          tls: {}
        ApisixRoute_shop_shop_3_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("locked.example.com") && PathPrefix("/")
          service: troupe-500
        troupe-checked-0:
          entryPoints:
          - tcp-8443
          priority: 1095216660480
          rule: Host("staff.example.com") && PathPrefix("/")
          service: troupe-404
          tls:
            options: troupe-635327770f460fba8e351be97a54ee75
        troupe-dots-163d03d755ce5469:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("staff.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
        troupe-dots-39fce9170ae16cbb:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("blog.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
        troupe-dots-40ef9823f8a1c583:
          entryPoints:
          - tcp-8443
          priority: 1099511627775
          rule: >-
            Host("blog.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
          tls: {}
        troupe-dots-5fb6537b49429164:
          entryPoints:
          - tcp-8443
          priority: 1099511627775
          rule: >-
            Host("staff.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
          tls:
            options: troupe-635327770f460fba8e351be97a54ee75
        troupe-dots-84be8d141f76da92:
          entryPoints:
          - tcp-8443
          priority: 1099511627775
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
          tls: {}
        troupe-dots-e692cdd922f46097:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
        troupe-isolate-0:
          entryPoints:
          - tcp-8443
          priority: 1095216660480
          rule: Host("locked.example.com") && PathPrefix("/")
          service: troupe-404
          tls: {}
      serversTransports:
        troupe_http_1500ms:
          forwardingTimeouts:
            dialTimeout: 1500ms
            idleConnTimeout: 90s
            responseHeaderTimeout: 1500ms
          insecureSkipVerify: false
          maxIdleConnsPerHost: 200
      services:
        ApisixRoute_shop_shop_2:
          weighted:
            services:
            - name: Service_shop_web_80_1500ms
              weight: 95
            - name: Service_shop_canary_80_1500ms
              weight: 5
        Service_shop_canary_80_1500ms:
          loadBalancer:
            servers:
            - url: http://192.0.2.3:8080
            serversTransport: troupe_http_1500ms
        Service_shop_web_80_1500ms:
          loadBalancer:
            servers:
            - url: http://192.0.2.1:8080
            - url: http://192.0.2.2:8080
            serversTransport: troupe_http_1500ms
          middlewares:
          - troupe-3fc1b3db9eb4b04a00d10f9b15193b81
        troupe-400:
          loadBalancer:
            servers: []
          middlewares:
          - troupe-1b8757ccb2640d77f5bdc85e9d252061
        troupe-404:
          loadBalancer:
            servers: []
          middlewares:
          - troupe-70cbab26542d379849bef55f51eb634a
        troupe-500:
          loadBalancer:
            servers: []
          middlewares:
          - troupe-57f138d822bc127aaf56e23e37338d06
    tcp: {}
    tls:
      certificates:
      - certFile: |
          -----BEGIN CERTIFICATE-----
          MIIBLzCB16ADAgECAgEBMAoGCCqGSM49BAMCMBAxDjAMBgNVBAoMBXN0YWZmMCAX
          DTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjAQMQ4wDAYDVQQKDAVzdGFm
          ZjBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGpi4oUJyGy8yjvNto3kJ7acv3YT
          I/I3mC1Flb0kTqkKGLAooqC9uJxe5yRIGZAkowrQ0ZbsTkFrGVsecCK8yS+jIDAe
          MBwGA1UdEQQVMBOCEXN0YWZmLmV4YW1wbGUuY29tMAoGCCqGSM49BAMCA0cAMEQC
          IBC2FcVFA2WlSZddCEgHHL7LiOhnoQsxrmNrbJBdtnjuAiB1TqXuoqgWsAYfA3KQ
          o1zsVURJYTnlmGk4zrut5jn3cg==
          -----END CERTIFICATE-----
        keyFile: (secret)
      options:
        troupe-635327770f460fba8e351be97a54ee75:
          alpnProtocols:
          - h2
          - http/1.1
          clientAuth:
            caFiles:
            - |
              -----BEGIN CERTIFICATE-----
              MIIBMjCB2aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAoMB2NsaWVudHMw
              IBcNMjAwMTAxMDAwMDAwWhgPMjE5OTAxMDEwMDAwMDBaMBIxEDAOBgNVBAoMB2Ns
              aWVudHMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASCy2lMdnEXP5pNLTvm8klt
              znv8Vv7XtB/A4Y6eF7BwmIENF+ST4Yb3KLJgrPsIYQeFz6U3JVYDCbLegtMl1PSG
              ox4wHDAaBgNVHREEEzARgg9jbGllbnRzLmludmFsaWQwCgYIKoZIzj0EAwIDSAAw
              RQIhAMAOndR1hDjYWzHQRjnNaJshKM3k2+1P2aZicVKJwLrlAiBVEKSnXD+2tzy/
              Kj9RxQMmT0/L+3i1FAT2zAoZyxLU2Q==
              -----END CERTIFICATE-----
            clientAuthType: RequireAndVerifyClientCert
    udp: {}
  engine: Traefik
  plane: shop/edge
refused:
- at: standard input:168
  message: >-
    ApisixUpstream shop/canary needs APISIX; Service shop/missing does not exist;
    Stream rules need APISIX, and DataPlane shop/edge is a Traefik; Rule staff uses an
    APISIX plugin, which Traefik cannot do; Rule tokens uses an APISIX plugin, which
    Traefik cannot do. Requests that match are answered with 500
  object: ApisixRoute shop/shop
- at: standard input:198
  message: >-
    Rule code uses an APISIX plugin, which Traefik cannot do. Requests that match
    are answered with 500
  object: ApisixRoute blog/blog
- at: standard input:209
  message: These settings need APISIX, and DataPlane shop/edge is a Traefik
  object: ApisixUpstream shop/canary
- at: standard input:226
  message: Secret shop/missing does not exist
  object: ApisixTls shop/locked
- at: standard input:235
  message: Plugins need APISIX, and DataPlane shop/edge is a Traefik
  object: ApisixGlobalRule shop/request-id
- at: standard input:242
  message: Consumers need APISIX, and DataPlane shop/edge is a Traefik
  object: ApisixConsumer shop/reports
warnings:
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
    Rule staff uses an APISIX plugin, which Traefik cannot do; Rule tokens uses an
    APISIX plugin, which Traefik cannot do. Requests that match are answered with 500
  object: ApisixRoute shop/shop
- at: standard input:168
  message: Service shop/missing does not exist
  object: ApisixRoute shop/shop
- at: standard input:168
  message: Stream rules need APISIX, and DataPlane shop/edge is a Traefik
  object: ApisixRoute shop/shop
- at: standard input:217
  message: spec.client.depth has no effect on Traefik
  object: ApisixTls shop/staff
