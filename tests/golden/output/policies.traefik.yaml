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
      - message: "RoutePolicy shop/api is not applied: The policy uses apiKey, which Traefik cannot do. Requests are answered with 500; RoutePolicy shop/broken is not applied: Secret shop/missing does not exist. Requests are answered with 500"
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
      - message: The policy uses apiKey, which Traefik cannot do. Requests are answered with 500
        observedGeneration: 1
        reason: UnsupportedValue
        status: "False"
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
created: []
deleted: []
pods: []
proxies:
- configuration:
    http:
      middlewares:
        troupe-1289044a6d1107adbf8880b2c2862df3:
          forwardAuth:
            address: http://10.96.0.3:80/check
            authRequestHeaders:
            - authorization
            - authorization
            - cookie
            authResponseHeaders:
            - x-team
            maxResponseBodySize: 1048576
            preserveLocationHeader: true
            trustForwardHeader: false
        troupe-1b8757ccb2640d77f5bdc85e9d252061:
          ipAllowList:
            rejectStatusCode: 400
            sourceRange:
            - 255.255.255.255/32
        troupe-2e13100dc08d629046dd8eba9ff4f797:
          retry:
            attempts: 5
            timeout: 0ms
        troupe-31a2b3ffd170b3d0a572a98045d23627:
          ipAllowList:
            sourceRange:
            - 192.0.2.0/29
            - 192.0.2.8/30
            - 192.0.2.12/32
            - 192.0.2.14/31
            - 192.0.2.16/28
            - 192.0.2.32/27
            - 192.0.2.64/26
            - 192.0.2.128/25
            - 2001:db8::/32
        troupe-57f138d822bc127aaf56e23e37338d06:
          ipAllowList:
            rejectStatusCode: 500
            sourceRange:
            - 255.255.255.255/32
        troupe-5da5e29def5f146255c6cb0fecdcf955:
          headers:
            customRequestHeaders:
              x-team: ""
              x-user: ""
              x_team: ""
              x_user: ""
        troupe-743b224c50c6488341a4a18ca2dbaa78:
          headers:
            customRequestHeaders:
              Authorization: ""
        troupe-894834fc7459f4d70a4f6a8e7a539a73:
          headers:
            customRequestHeaders:
              x_user: ""
        troupe-ba179c6b66fdff82f29f76c29480b40b:
          headers:
            customRequestHeaders:
              authorization: ""
              x_team: ""
        troupe-bcdc013719feb4cbeaeff11f3a219674:
          basicAuth:
            headerField: x-user
            realm: staff
            users:
            - (secret)
      routers:
        HTTPRoute_shop_shop_0_0_0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-31a2b3ffd170b3d0a572a98045d23627
          - troupe-894834fc7459f4d70a4f6a8e7a539a73
          - troupe-bcdc013719feb4cbeaeff11f3a219674
          - troupe-ba179c6b66fdff82f29f76c29480b40b
          - troupe-1289044a6d1107adbf8880b2c2862df3
          - troupe-743b224c50c6488341a4a18ca2dbaa78
          priority: 1099511627766
          rule: Host("shop.example.com") && (Path("/staff") || PathPrefix("/staff/"))
          service: Service_shop_web_80_b6a4efbac45a9b26
        HTTPRoute_shop_shop_0_0_0-except0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-5da5e29def5f146255c6cb0fecdcf955
          - troupe-31a2b3ffd170b3d0a572a98045d23627
          priority: 1099511627769
          rule: >-
            Host("shop.example.com") && (Path("/staff") || PathPrefix("/staff/")) &&
            (Path("/staff/healthz") || PathPrefix("/staff/healthz/"))
          service: Service_shop_web_80
        HTTPRoute_shop_shop_0_0_0-spelled:
          entryPoints:
          - tcp-8000
          priority: 1099511627763
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+staff(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
        HTTPRoute_shop_shop_1_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627760
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+api(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-500
        HTTPRoute_shop_shop_2_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+broken(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-500
        HTTPRoute_shop_shop_3_0_0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-5da5e29def5f146255c6cb0fecdcf955
          - troupe-31a2b3ffd170b3d0a572a98045d23627
          priority: 1099511627757
          rule: Host("shop.example.com") && PathPrefix("/")
          service: Service_shop_web_80
        HTTPRoute_shop_shop_3_0_0-spelled:
          entryPoints:
          - tcp-8000
          priority: 1099511627754
          rule: Host("shop.example.com") && PathPrefix("/")
          service: troupe-400
        troupe-dots-e692cdd922f46097:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("shop.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
        troupe-hosts-019da1e94734fa9d:
          entryPoints:
          - tcp-8000
          priority: 4294967295
          rule: HostRegexp("\\.\\.|[g-z.].*:")
          service: troupe-400
      serversTransports: {}
      services:
        Service_shop_web_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.1:8080
            - url: http://192.0.2.2:8080
          middlewares:
          - troupe-2e13100dc08d629046dd8eba9ff4f797
        Service_shop_web_80_b6a4efbac45a9b26:
          loadBalancer:
            servers:
            - url: http://192.0.2.1:8080
            - url: http://192.0.2.2:8080
            sticky:
              cookie:
                httpOnly: true
                maxAge: 0
                name: route
                path: /
                secure: false
          middlewares:
          - troupe-2e13100dc08d629046dd8eba9ff4f797
        troupe-400:
          loadBalancer:
            servers: []
          middlewares:
          - troupe-1b8757ccb2640d77f5bdc85e9d252061
        troupe-500:
          loadBalancer:
            servers: []
          middlewares:
          - troupe-57f138d822bc127aaf56e23e37338d06
    tcp: {}
    tls:
      certificates: []
      options: {}
    udp: {}
  engine: Traefik
  plane: shop/edge
refused:
- at: standard input:175
  message: "RoutePolicy shop/api is not applied: The policy uses apiKey, which Traefik cannot do. Requests are answered with 500; RoutePolicy shop/broken is not applied: Secret shop/missing does not exist. Requests are answered with 500"
  object: HTTPRoute shop/shop
- at: standard input:209
  message: The policy uses apiKey, which Traefik cannot do. Requests are answered with 500
  object: RoutePolicy shop/api
- at: standard input:221
  message: Secret shop/missing does not exist. Requests are answered with 500
  object: RoutePolicy shop/broken
warnings:
- at: standard input:221
  message: Secret shop/missing does not exist
  object: RoutePolicy shop/broken
