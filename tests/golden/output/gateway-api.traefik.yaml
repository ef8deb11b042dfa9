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
created: []
deleted: []
pods: []
proxies:
- configuration:
    http:
      middlewares:
        troupe-18710484901719b1c1a58352ffc7a0e8:
          requestHeaderModifier:
            add: {}
            remove:
            - x-b
            set:
              x-a: $a
        troupe-1b8757ccb2640d77f5bdc85e9d252061:
          ipAllowList:
            rejectStatusCode: 400
            sourceRange:
            - 255.255.255.255/32
        troupe-1d4561e306f27ea19cb5cb3f5d97bc04:
          requestHeaderModifier:
            add:
              x-d: d
            remove: []
            set: {}
        troupe-2e13100dc08d629046dd8eba9ff4f797:
          retry:
            attempts: 5
            timeout: 0ms
        troupe-4a48c1f0582d296aff3e02118d7f7041:
          requestRedirect:
            hostname: null
            path: /new
            port: ""
            scheme: https
            statusCode: 302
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
        troupe-97b4b55316ad63e2978a68231c1eee07:
          headers:
            accessControlAllowCredentials: false
            accessControlAllowHeaders: []
            accessControlAllowMethods:
            - PUT
            accessControlAllowOriginListRegex:
            - ^https://[^/:]+\.example\.com$
            accessControlExposeHeaders: []
            accessControlMaxAge: 5
            addVaryHeader: true
        troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9:
          headers:
            customRequestHeaders:
              X-Replaced-Path: ""
        troupe-ce51ea52693e8d667cb42dd2c1bdba47:
          responseHeaderModifier:
            add:
              x-c: c
            remove: []
            set: {}
        troupe-e52dbd7f4378a09f1d51d296bda25d62:
          retry:
            attempts: 5
            timeout: 90000ms
        troupe-e76b645b54abf02ab4f6171f472ecb43:
          replacePathRegex:
            regex: ^(?:/[^/]*){1}(.*)
            replacement: /v2${1}
        troupe-ec1de439d3383f82c90a89de6bc9c9ce:
          URLRewrite:
            hostname: api.test
            path: null
      routers:
        GRPCRoute_shop_shop_0_0_0:
          entryPoints:
          - tcp-8443
          priority: 1099511627760
          rule: >-
            Host("shop.example.com") && (Path("/shop.Cart") || PathPrefix("/shop.Cart/"))
            && HeaderRegexp("content-type", "^application/grpc")
          service: GRPCRoute_shop_shop_0
          tls: {}
        GRPCRoute_shop_shop_0_1_0:
          entryPoints:
          - tcp-8443
          priority: 1099511627727
          rule: >-
            Host("shop.example.com") && PathRegexp("^/[^/]+/Ping$") &&
            HeaderRegexp("content-type", "^application/grpc")
          service: GRPCRoute_shop_shop_0
          tls: {}
        HTTPRoute_blog_blog_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("blog.example.com") && PathPrefix("/")
          service: HTTPRoute_blog_blog_0
        HTTPRoute_shop_any-host_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 4294967292
          rule: PathPrefix("/")
          service: Service_shop_web_80
        HTTPRoute_shop_any-host_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 60129542140
          rule: HostRegexp("^.+\\.example\\.com\\.?$") && PathPrefix("/")
          service: Service_shop_web_80
          tls: {}
        HTTPRoute_shop_any-host_0_0_2:
          entryPoints:
          - tcp-8000
          priority: 98784247804
          rule: HostRegexp("^.+\\.internal\\.example\\.com\\.?$") && PathPrefix("/")
          service: Service_shop_web_80
        HTTPRoute_shop_any-host_0_0_3:
          entryPoints:
          - tcp-9443
          priority: 1099511627772
          rule: Host("staff.example.com") && PathPrefix("/")
          service: Service_shop_web_80
          tls:
            options: troupe-635327770f460fba8e351be97a54ee75
        HTTPRoute_shop_shop-shadowed_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627751
          rule: Host("www.example.com") && (Path("/vault") || PathPrefix("/vault/"))
          service: HTTPRoute_shop_shop-shadowed_0
        HTTPRoute_shop_shop-shadowed_1_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627760
          rule: Host("www.example.com") && (Path("/filtered") || PathPrefix("/filtered/"))
          service: HTTPRoute_shop_shop-shadowed_1_backend0
        HTTPRoute_shop_shop_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: >-
            Host("shop.example.com") && Path("/cart") && Method("POST") && Header("x-tier",
            "gold")
          service: HTTPRoute_shop_shop_0
        HTTPRoute_shop_shop_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: >-
            Host("shop.example.com") && Path("/cart") && Method("POST") && Header("x-tier",
            "gold")
          service: HTTPRoute_shop_shop_0
          tls: {}
        HTTPRoute_shop_shop_0_0_2:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: >-
            Host("www.example.com") && Path("/cart") && Method("POST") && Header("x-tier",
            "gold")
          service: HTTPRoute_shop_shop_0
        HTTPRoute_shop_shop_0_0_3:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: >-
            Host("www.example.com") && Path("/cart") && Method("POST") && Header("x-tier",
            "gold")
          service: HTTPRoute_shop_shop_0
          tls: {}
        HTTPRoute_shop_shop_0_1_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627766
          rule: Host("shop.example.com") && PathRegexp("^/item/[0-9]+$") && Query("v", "2")
          service: HTTPRoute_shop_shop_0
        HTTPRoute_shop_shop_0_1_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627763
          rule: Host("shop.example.com") && PathRegexp("^/item/[0-9]+$") && Query("v", "2")
          service: HTTPRoute_shop_shop_0
          tls: {}
        HTTPRoute_shop_shop_0_1_2:
          entryPoints:
          - tcp-8000
          priority: 1099511627766
          rule: Host("www.example.com") && PathRegexp("^/item/[0-9]+$") && Query("v", "2")
          service: HTTPRoute_shop_shop_0
        HTTPRoute_shop_shop_0_1_3:
          entryPoints:
          - tcp-8443
          priority: 1099511627763
          rule: Host("www.example.com") && PathRegexp("^/item/[0-9]+$") && Query("v", "2")
          service: HTTPRoute_shop_shop_0
          tls: {}
        HTTPRoute_shop_shop_1_0_0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627739
          rule: Host("shop.example.com") && (Path("/api") || PathPrefix("/api/"))
          service: Service_shop_rpc_80
        HTTPRoute_shop_shop_1_0_0-mirrored:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627740
          rule: >-
            Host("shop.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            (HeaderRegexp("Content-Length", ".") || Method("GET") || Method("HEAD") || Method("DELETE")
            || Method("OPTIONS"))
          service: HTTPRoute_shop_shop_1_mirrored
        HTTPRoute_shop_shop_1_0_0-upgrades:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627741
          rule: >-
            Host("shop.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            HeaderRegexp("Connection", "(?i)upgrade")
          service: Service_shop_rpc_80_http1
        HTTPRoute_shop_shop_1_0_1:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627736
          rule: Host("shop.example.com") && (Path("/api") || PathPrefix("/api/"))
          service: Service_shop_rpc_80
          tls: {}
        HTTPRoute_shop_shop_1_0_1-mirrored:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627737
          rule: >-
            Host("shop.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            (HeaderRegexp("Content-Length", ".") || Method("GET") || Method("HEAD") || Method("DELETE")
            || Method("OPTIONS"))
          service: HTTPRoute_shop_shop_1_mirrored
          tls: {}
        HTTPRoute_shop_shop_1_0_1-upgrades:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627738
          rule: >-
            Host("shop.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            HeaderRegexp("Connection", "(?i)upgrade")
          service: Service_shop_rpc_80_http1
          tls: {}
        HTTPRoute_shop_shop_1_0_2:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627736
          rule: Host("www.example.com") && (Path("/api") || PathPrefix("/api/"))
          service: Service_shop_rpc_80
        HTTPRoute_shop_shop_1_0_2-mirrored:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627737
          rule: >-
            Host("www.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            (HeaderRegexp("Content-Length", ".") || Method("GET") || Method("HEAD") || Method("DELETE")
            || Method("OPTIONS"))
          service: HTTPRoute_shop_shop_1_mirrored
        HTTPRoute_shop_shop_1_0_2-upgrades:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627738
          rule: >-
            Host("www.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            HeaderRegexp("Connection", "(?i)upgrade")
          service: Service_shop_rpc_80_http1
        HTTPRoute_shop_shop_1_0_3:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627733
          rule: Host("www.example.com") && (Path("/api") || PathPrefix("/api/"))
          service: Service_shop_rpc_80
          tls: {}
        HTTPRoute_shop_shop_1_0_3-mirrored:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627734
          rule: >-
            Host("www.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            (HeaderRegexp("Content-Length", ".") || Method("GET") || Method("HEAD") || Method("DELETE")
            || Method("OPTIONS"))
          service: HTTPRoute_shop_shop_1_mirrored
          tls: {}
        HTTPRoute_shop_shop_1_0_3-upgrades:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-ce51ea52693e8d667cb42dd2c1bdba47
          - troupe-e76b645b54abf02ab4f6171f472ecb43
          - troupe-b3fc5b6728692cee5dcfb3a2f29cfaa9
          - troupe-18710484901719b1c1a58352ffc7a0e8
          - troupe-ec1de439d3383f82c90a89de6bc9c9ce
          priority: 1099511627735
          rule: >-
            Host("www.example.com") && (Path("/api") || PathPrefix("/api/")) &&
            HeaderRegexp("Connection", "(?i)upgrade")
          service: Service_shop_rpc_80_http1
          tls: {}
        HTTPRoute_shop_shop_2_0_0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-4a48c1f0582d296aff3e02118d7f7041
          priority: 1099511627733
          rule: Host("shop.example.com") && (Path("/old") || PathPrefix("/old/"))
          service: troupe-500
        HTTPRoute_shop_shop_2_0_1:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-4a48c1f0582d296aff3e02118d7f7041
          priority: 1099511627730
          rule: Host("shop.example.com") && (Path("/old") || PathPrefix("/old/"))
          service: troupe-500
          tls: {}
        HTTPRoute_shop_shop_2_0_2:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-4a48c1f0582d296aff3e02118d7f7041
          priority: 1099511627730
          rule: Host("www.example.com") && (Path("/old") || PathPrefix("/old/"))
          service: troupe-500
        HTTPRoute_shop_shop_2_0_3:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-4a48c1f0582d296aff3e02118d7f7041
          priority: 1099511627727
          rule: Host("www.example.com") && (Path("/old") || PathPrefix("/old/"))
          service: troupe-500
          tls: {}
        HTTPRoute_shop_shop_3_0_0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627745
          rule: >-
            Host("shop.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("PUT")
          service: HTTPRoute_shop_shop_3
        HTTPRoute_shop_shop_3_0_1:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627742
          rule: >-
            Host("shop.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("PUT")
          service: HTTPRoute_shop_shop_3
          tls: {}
        HTTPRoute_shop_shop_3_0_2:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627742
          rule: >-
            Host("www.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("PUT")
          service: HTTPRoute_shop_shop_3
        HTTPRoute_shop_shop_3_0_3:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627739
          rule: >-
            Host("www.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("PUT")
          service: HTTPRoute_shop_shop_3
          tls: {}
        HTTPRoute_shop_shop_3_1_0:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627751
          rule: >-
            Host("shop.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("OPTIONS") && HeaderRegexp("origin", ".") &&
            Header("access-control-request-method", "PUT")
          service: HTTPRoute_shop_shop_3
        HTTPRoute_shop_shop_3_1_1:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627748
          rule: >-
            Host("shop.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("OPTIONS") && HeaderRegexp("origin", ".") &&
            Header("access-control-request-method", "PUT")
          service: HTTPRoute_shop_shop_3
          tls: {}
        HTTPRoute_shop_shop_3_1_2:
          entryPoints:
          - tcp-8000
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627748
          rule: >-
            Host("www.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("OPTIONS") && HeaderRegexp("origin", ".") &&
            Header("access-control-request-method", "PUT")
          service: HTTPRoute_shop_shop_3
        HTTPRoute_shop_shop_3_1_3:
          entryPoints:
          - tcp-8443
          middlewares:
          - troupe-97b4b55316ad63e2978a68231c1eee07
          priority: 1099511627745
          rule: >-
            Host("www.example.com") && (Path("/cors") || PathPrefix("/cors/")) &&
            Method("OPTIONS") && HeaderRegexp("origin", ".") &&
            Header("access-control-request-method", "PUT")
          service: HTTPRoute_shop_shop_3
          tls: {}
        HTTPRoute_shop_shop_4_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627757
          rule: Host("shop.example.com") && (Path("/vault") || PathPrefix("/vault/"))
          service: Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606
        HTTPRoute_shop_shop_4_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627754
          rule: Host("shop.example.com") && (Path("/vault") || PathPrefix("/vault/"))
          service: Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606
          tls: {}
        HTTPRoute_shop_shop_4_0_2:
          entryPoints:
          - tcp-8000
          priority: 1099511627757
          rule: Host("www.example.com") && (Path("/vault") || PathPrefix("/vault/"))
          service: Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606
        HTTPRoute_shop_shop_4_0_3:
          entryPoints:
          - tcp-8443
          priority: 1099511627754
          rule: Host("www.example.com") && (Path("/vault") || PathPrefix("/vault/"))
          service: Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606
          tls: {}
        troupe-checked-0:
          entryPoints:
          - tcp-9443
          priority: 1095216660480
          rule: Host("staff.example.com") && PathPrefix("/")
          service: troupe-404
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
        troupe-dots-8a20c93f9b38d6b3:
          entryPoints:
          - tcp-8443
          priority: 1099511627775
          rule: >-
            Host("www.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
          tls: {}
        troupe-dots-8f975e69778d7851:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("www.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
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
          - tcp-8000
          priority: 94489280512
          rule: HostRegexp("^.+\\.internal\\.example\\.com\\.?$") && PathPrefix("/")
          service: troupe-404
      serversTransports:
        troupe_http_90000ms:
          forwardingTimeouts:
            dialTimeout: 30000ms
            idleConnTimeout: 90s
            responseHeaderTimeout: 90000ms
          insecureSkipVerify: false
          maxIdleConnsPerHost: 200
        troupe_https_tlsb31674dc4a66f67adab7a3682f91e606:
          certificates: []
          forwardingTimeouts:
            dialTimeout: 30000ms
            idleConnTimeout: 90s
            responseHeaderTimeout: 0ms
          insecureSkipVerify: false
          maxIdleConnsPerHost: 200
          rootCAs:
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
          serverName: vault.internal
      services:
        GRPCRoute_shop_shop_0:
          weighted:
            services:
            - name: Service_shop_web_80_grpc
              weight: 1
            - name: Service_shop_canary_80_grpc
              weight: 1
        HTTPRoute_blog_blog_0:
          weighted:
            services:
            - name: Service_blog_web_80
              weight: 1
            - name: troupe-500
              weight: 1
        HTTPRoute_shop_shop-shadowed_0:
          weighted:
            services:
            - name: Service_shop_web_80
              weight: 1
            - name: Service_shop_canary_80
              weight: 1
        HTTPRoute_shop_shop-shadowed_1_backend0:
          middlewares:
          - troupe-1d4561e306f27ea19cb5cb3f5d97bc04
          weighted:
            services:
            - name: Service_shop_web_80
              weight: 1
        HTTPRoute_shop_shop_0:
          weighted:
            services:
            - name: Service_shop_web_80_90000ms
              weight: 9
            - name: Service_shop_canary_80_90000ms
              weight: 1
            - name: troupe-500
              weight: 1
        HTTPRoute_shop_shop_1_mirrored:
          mirroring:
            maxBodySize: 1048576
            mirrors:
            - name: Service_shop_copies_80
              percent: 10
            service: Service_shop_rpc_80
        HTTPRoute_shop_shop_3:
          weighted:
            services:
            - name: Service_shop_web_80
              weight: 1
            - name: Service_shop_canary_80
              weight: 1
        Service_blog_web_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.8:8080
        Service_shop_canary_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.3:8080
        Service_shop_canary_80_90000ms:
          loadBalancer:
            servers:
            - url: http://192.0.2.3:8080
            serversTransport: troupe_http_90000ms
        Service_shop_canary_80_grpc:
          loadBalancer:
            servers:
            - url: h2c://192.0.2.3:8080
        Service_shop_copies_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.6:8080
        Service_shop_rpc_80:
          loadBalancer:
            servers:
            - url: h2c://192.0.2.4:8080
        Service_shop_rpc_80_http1:
          loadBalancer:
            servers:
            - url: http://192.0.2.4:8080
        Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606:
          loadBalancer:
            servers:
            - url: https://192.0.2.5:8080
            serversTransport: troupe_https_tlsb31674dc4a66f67adab7a3682f91e606
        Service_shop_web_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.1:8080
            - url: http://192.0.2.2:8080
          middlewares:
          - troupe-2e13100dc08d629046dd8eba9ff4f797
        Service_shop_web_80_90000ms:
          loadBalancer:
            servers:
            - url: http://192.0.2.1:8080
            - url: http://192.0.2.2:8080
            serversTransport: troupe_http_90000ms
          middlewares:
          - troupe-e52dbd7f4378a09f1d51d296bda25d62
        Service_shop_web_80_grpc:
          loadBalancer:
            servers:
            - url: h2c://192.0.2.1:8080
            - url: h2c://192.0.2.2:8080
          middlewares:
          - troupe-2e13100dc08d629046dd8eba9ff4f797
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
    tcp:
      routers:
        TCPRoute_shop_db_5432_:
          entryPoints:
          - tcp-5432
          priority: 1
          rule: HostSNI("*")
          service: TCPRoute_shop_db
        TLSRoute_shop_db_854_db.example.com:
          entryPoints:
          - tcp-854
          priority: 256
          rule: HostSNI("db.example.com")
          service: TLSRoute_shop_db
          tls:
            passthrough: true
        TLSRoute_shop_db_terminated_853_db.example.com:
          entryPoints:
          - tcp-853
          priority: 256
          rule: HostSNI("db.example.com")
          service: TLSRoute_shop_db_terminated
          tls:
            options: troupe-stream
        troupe-unnamed-tcp-853:
          entryPoints:
          - tcp-853
          priority: -2
          rule: HostSNI("*")
          service: troupe-closed
          tls:
            passthrough: true
        troupe-unnamed-tcp-854:
          entryPoints:
          - tcp-854
          priority: -2
          rule: HostSNI("*")
          service: troupe-closed
          tls:
            passthrough: true
      serversTransports:
        _tlsb31674dc4a66f67adab7a3682f91e606:
          dialTimeout: 30s
          tls:
            certificates: []
            insecureSkipVerify: false
            peerCertURI: null
            rootCAs:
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
            serverName: vault.internal
      services:
        Service_shop_canary_80:
          loadBalancer:
            servers:
            - address: 192.0.2.3:8080
        Service_shop_vault_80:
          loadBalancer:
            servers:
            - address: 192.0.2.5:8080
        Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606:
          loadBalancer:
            servers:
            - address: 192.0.2.5:8080
              tls: true
            serversTransport: _tlsb31674dc4a66f67adab7a3682f91e606
        Service_shop_web_80:
          loadBalancer:
            servers:
            - address: 192.0.2.1:8080
            - address: 192.0.2.2:8080
        TCPRoute_shop_db:
          weighted:
            services:
            - name: Service_shop_web_80
              weight: 3
            - name: Service_shop_canary_80
              weight: 1
            - name: troupe-closed
              weight: 1
        TLSRoute_shop_db:
          weighted:
            services:
            - name: Service_shop_vault_80
              weight: 1
        TLSRoute_shop_db_terminated:
          weighted:
            services:
            - name: Service_shop_vault_80_tlsb31674dc4a66f67adab7a3682f91e606
              weight: 1
        troupe-closed:
          loadBalancer:
            servers: []
    tls:
      certificates:
      - certFile: |
          -----BEGIN CERTIFICATE-----
          MIIBMTCB2aADAgECAgEBMAoGCCqGSM49BAMCMBMxETAPBgNVBAoMCHdpbGRjYXJk
          MCAXDTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjATMREwDwYDVQQKDAh3
          aWxkY2FyZDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABM2JmR9HqIHSC9MwMrAB
          AfDX4hx4+i1UlikkIwZBIsCevCk6hoE8l9gOFcGJJP4iAnHPm+h20zpl1vuzDcvJ
          8oyjHDAaMBgGA1UdEQQRMA+CDSouZXhhbXBsZS5jb20wCgYIKoZIzj0EAwIDRwAw
          RAIgNu4EcA2wDAaBGZfX/RNtRGtrSMZnFSxksGhjWaEvzOwCIDbtxF5kXk5NUhGa
          nZmJt5eRWxEgrWEnX1Bg+gyPpTnV
          -----END CERTIFICATE-----
        keyFile: (secret)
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
        troupe-stream:
          alpnProtocols: []
        troupe-stream-h2:
          alpnProtocols:
          - h2
    udp:
      routers:
        UDPRoute_shop_dns_53_:
          entryPoints:
          - udp-53
          service: UDPRoute_shop_dns
      services:
        Service_shop_dns_80:
          loadBalancer:
            servers:
            - address: 192.0.2.7:8080
        UDPRoute_shop_dns:
          weighted:
            services:
            - name: Service_shop_dns_80
              weight: 1
  engine: Traefik
  plane: shop/edge
refused: []
warnings:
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
