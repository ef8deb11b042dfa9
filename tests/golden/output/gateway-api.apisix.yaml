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
      - message: The policy needs Envoy or Traefik, and the proxy is APISIX
        observedGeneration: 1
        reason: Invalid
        status: "False"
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
    - message: "These listeners are not valid: passthrough"
      observedGeneration: 1
      reason: ListenersNotValid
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
    - attachedRoutes: 0
      conditions:
      - message: >-
          APISIX cannot pass TLS through by its server name; use Terminate, or a TCP
          listener
        observedGeneration: 1
        reason: UnsupportedValue
        status: "False"
        type: Accepted
      - message: >-
          APISIX cannot pass TLS through by its server name; use Terminate, or a TCP
          listener
        observedGeneration: 1
        reason: Invalid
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
      name: passthrough
      supportedKinds: []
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
      - message: >-
          Service shop/missing does not exist; Service shop/rpc asks for h2c, which
          APISIX speaks only for a GRPCRoute. It is sent HTTP/1.1; The BackendTLSPolicy of
          Service shop/vault needs a proxy that verifies backends, so it gets no traffic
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
      - message: "Dropped Rule: spec.rules[1] uses a filter on a backend, which APISIX cannot do. Requests that match are answered with 500"
        observedGeneration: 1
        reason: UnsupportedValue
        status: "True"
        type: PartiallyInvalid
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
      - message: >-
          The BackendTLSPolicy of Service shop/vault needs a proxy that verifies
          backends, so it gets no traffic
        observedGeneration: 1
        reason: UnsupportedProtocol
        status: "False"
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
    routes:
    - hosts:
      - www.example.com
      id: 228dc476
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop-shadowed
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_1-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: d2b21b9e
      uris:
      - /filtered
      - /filtered/*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - www.example.com
      id: 234fae41
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop-shadowed
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_0-0
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: 44650bfd2346bed19ef46b7535f9f2c4
              weight: 1
      priority: 999999
      service_id: a5b52b08
      uris:
      - /vault
      - /vault/*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - "*.internal.example.com"
      id: 476be0bad9a923c1d579b34d4a5d4d6d
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: any-host
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_any-host_0-0
      priority: 1000000
      service_id: e045b1ad
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - www.example.com
      id: 47fadb16
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop-shadowed
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_1-0_spelled0
      plugins:
        fault-injection:
          abort:
            http_status: 400
      priority: 10000000000001
      service_id: d2b21b9e
      uris:
      - /*
      - /filtered*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - uri
        - ~~
        - ^(?:|/filtered)/?[;\\]
      - - uri
        - ~~
        - "[/\\\\]filtered"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: 4ff5b12ecb37d2f9bf1c620648b12d79
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      methods:
      - POST
      name: shop_shop_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
            percentage: 9
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 9
            - upstream_id: 57f72b3b2c8a5b54ae9eaea95c81cbbd
              weight: 1
      priority: 1000000
      service_id: 3cda3af0
      timeout:
        connect: 60.0
        read: 90.0
        send: 90.0
      uris:
      - /cart
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - http_x_tier
        - ==
        - gold
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - "*.example.com"
      id: 7bc75a144e81543dcf75514c0300e7f2
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: any-host
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_any-host_0-0
      priority: 1000000
      service_id: e045b1ad
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - https
      - - server_port
        - in
        - - "8443"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: 9293d4b5
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_4-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: 3bb7fee9
      uris:
      - /vault
      - /vault/*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: 9458165e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1-0
      plugins:
        proxy-mirror:
          host: http://192.0.2.6:8080
          sample_ratio: 0.1
        proxy-rewrite:
          headers:
            remove:
            - x-b
            set:
              x-a: ${troupe_unset??$}a
          host: api.test
          regex_uri:
          - ^(?:(?:/|%2[Ff])+(?:(?!(?:/|%2[Ff]))[^?])++){1}(?:/|%2[Ff])
          - /v2/
          - ^(?:(?:/|%2[Ff])+(?:(?!(?:/|%2[Ff]))[^?])++){1}
          - /v2
          use_real_request_uri_unsafe: true
        response-rewrite:
          headers:
            add:
            - "x-c: c"
      priority: 1000000
      service_id: 4bdd0a66
      uris:
      - /api
      - /api/*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: 959a7c69
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: GRPCRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-0
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: d64a1a30
              weight: 1
      priority: 1000000
      service_id: "522e1416"
      uris:
      - /shop.Cart
      - /shop.Cart/*
      vars:
      - - scheme
        - ==
        - https
      - - server_port
        - in
        - - "8443"
      - - http_content_type
        - ~~
        - ^application/grpc
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: 961ea807
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2-0
      plugins:
        proxy-rewrite:
          regex_uri:
          - (?s)^.*
          - /new
        redirect:
          ret_code: 302
          uri: https://${host}${upstream_uri}
      priority: 1000000
      service_id: d2d45bdc
      uris:
      - /old
      - /old/*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: 97dcc230
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      methods:
      - PUT
      name: shop_shop_3-0
      plugins:
        cors:
          _meta:
            filter:
            - - OR
              - - request_method
                - ~=
                - OPTIONS
              - - http_access_control_request_method
                - ~~
                - '.'
          allow_credential: false
          allow_headers: ""
          allow_methods: PUT
          allow_origins: "null"
          allow_origins_by_regex:
          - ^https://[^/:]+\.example\.com$
          expose_headers: ""
          max_age: 5
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: 44650bfd2346bed19ef46b7535f9f2c4
              weight: 1
      priority: 999999
      service_id: a5d36b4a
      uris:
      - /cors
      - /cors/*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - staff.example.com
      id: 9ec8bbcb8a5a410e4164841d29e8ed8f
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: any-host
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_any-host_0-0
      priority: 1000000
      service_id: e045b1ad
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - https
      - - server_port
        - in
        - - "9443"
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
      - "*.internal.example.com"
      id: aa89189de85ee8b8de885fe512404889
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Gateway
        k8s/name: edge
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_edge_unmatched_aa89189de85ee8b8de885fe512404889
      plugins:
        fault-injection:
          abort:
            http_status: 404
      priority: -1
      service_id: aa89189de85ee8b8de885fe512404889
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
    - hosts:
      - blog.example.com
      id: ace1fcec
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: blog
        k8s/namespace: blog
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
            percentage: 50
      priority: 1000000
      service_id: 8547bb8
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: e0dbf2a6
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      methods:
      - OPTIONS
      name: shop_shop_3-1
      plugins:
        cors:
          _meta:
            filter:
            - - OR
              - - request_method
                - ~=
                - OPTIONS
              - - http_access_control_request_method
                - ~~
                - '.'
          allow_credential: false
          allow_headers: ""
          allow_methods: PUT
          allow_origins: "null"
          allow_origins_by_regex:
          - ^https://[^/:]+\.example\.com$
          expose_headers: ""
          max_age: 5
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: 44650bfd2346bed19ef46b7535f9f2c4
              weight: 1
      priority: 1000000
      service_id: a5d36b4a
      uris:
      - /cors
      - /cors/*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - http_origin
        - ~~
        - '.'
      - - http_access_control_request_method
        - ==
        - PUT
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - id: e0e5d947
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: any-host
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_any-host_0-0
      priority: 1000000
      service_id: e045b1ad
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: e29d4cff
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: GRPCRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-1
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: d64a1a30
              weight: 1
      priority: 999999
      service_id: "522e1416"
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - https
      - - server_port
        - in
        - - "8443"
      - - uri
        - ~~
        - ^/[^/]+/Ping\z
      - - http_content_type
        - ~~
        - ^application/grpc
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      - www.example.com
      id: f0b2f2fff256d6279b2981e1eeb66e0d
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-1
      plugins:
        fault-injection:
          abort:
            http_status: 500
            percentage: 9
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 9
            - upstream_id: 57f72b3b2c8a5b54ae9eaea95c81cbbd
              weight: 1
      priority: 1000000
      service_id: 3cda3af0
      timeout:
        connect: 60.0
        read: 90.0
        send: 90.0
      uris:
      - /*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - uri
        - ~~
        - ^/item/[0-9]+$
      - - arg_v
        - ==
        - "2"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    services:
    - hosts:
      - shop.example.com
      - www.example.com
      id: 3bb7fee9
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_4
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: 3bb7fee9
    - hosts:
      - shop.example.com
      - www.example.com
      id: 3cda3af0
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0
      plugins:
        fault-injection:
          abort:
            http_status: 500
            percentage: 9
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 9
            - upstream_id: 57f72b3b2c8a5b54ae9eaea95c81cbbd
              weight: 1
      upstream_id: 3cda3af0
    - hosts:
      - shop.example.com
      - www.example.com
      id: 4bdd0a66
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1
      plugins:
        proxy-mirror:
          host: http://192.0.2.6:8080
          sample_ratio: 0.1
        proxy-rewrite:
          headers:
            remove:
            - x-b
            set:
              x-a: ${troupe_unset??$}a
          host: api.test
          regex_uri:
          - ^(?:(?:/|%2[Ff])+(?:(?!(?:/|%2[Ff]))[^?])++){1}(?:/|%2[Ff])
          - /v2/
          - ^(?:(?:/|%2[Ff])+(?:(?!(?:/|%2[Ff]))[^?])++){1}
          - /v2
          use_real_request_uri_unsafe: true
        response-rewrite:
          headers:
            add:
            - "x-c: c"
      upstream_id: 4bdd0a66
    - hosts:
      - shop.example.com
      id: "522e1416"
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: GRPCRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0_grpc
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: d64a1a30
              weight: 1
      upstream_id: "522e1416"
    - hosts:
      - blog.example.com
      id: 8547bb8
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: blog
        k8s/namespace: blog
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0
      plugins:
        fault-injection:
          abort:
            http_status: 500
            percentage: 50
      upstream_id: 8547bb8
    - hosts:
      - www.example.com
      id: a5b52b08
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop-shadowed
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_0
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: 44650bfd2346bed19ef46b7535f9f2c4
              weight: 1
      upstream_id: a5b52b08
    - hosts:
      - shop.example.com
      - www.example.com
      id: a5d36b4a
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_3
      plugins:
        cors:
          _meta:
            filter:
            - - OR
              - - request_method
                - ~=
                - OPTIONS
              - - http_access_control_request_method
                - ~~
                - '.'
          allow_credential: false
          allow_headers: ""
          allow_methods: PUT
          allow_origins: "null"
          allow_origins_by_regex:
          - ^https://[^/:]+\.example\.com$
          expose_headers: ""
          max_age: 5
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 1
            - upstream_id: 44650bfd2346bed19ef46b7535f9f2c4
              weight: 1
      upstream_id: a5d36b4a
    - id: aa89189de85ee8b8de885fe512404889
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Gateway
        k8s/name: edge
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_edge_unmatched_aa89189de85ee8b8de885fe512404889
      upstream_id: aa89189de85ee8b8de885fe512404889
    - id: bc4e184c
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: UDPRoute
        k8s/name: dns
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_dns_0_UDP
      upstream_id: bc4e184c
    - hosts:
      - www.example.com
      id: d2b21b9e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop-shadowed
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_1
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: d2b21b9e
    - hosts:
      - shop.example.com
      - www.example.com
      id: d2d45bdc
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2
      plugins:
        proxy-rewrite:
          regex_uri:
          - (?s)^.*
          - /new
        redirect:
          ret_code: 302
          uri: https://${host}${upstream_uri}
      upstream_id: d2d45bdc
    - id: e045b1ad
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: any-host
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_any-host_0
      upstream_id: e045b1ad
    - id: e20f007c
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: TCPRoute
        k8s/name: db
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_db_0_TCP
      upstream_id: e20f007c
    - id: fc9e4d09
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: TLSRoute
        k8s/name: db
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_db_0_TLS
      upstream_id: fc9e4d09
    - id: troupe-closed
      labels:
        troupe.dev/owner: shop/edge
      name: troupe-closed
      upstream_id: troupe-closed
    ssls:
    - cert: |
        -----BEGIN CERTIFICATE-----
        MIIBMTCB2aADAgECAgEBMAoGCCqGSM49BAMCMBMxETAPBgNVBAoMCHdpbGRjYXJk
        MCAXDTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjATMREwDwYDVQQKDAh3
        aWxkY2FyZDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABM2JmR9HqIHSC9MwMrAB
        AfDX4hx4+i1UlikkIwZBIsCevCk6hoE8l9gOFcGJJP4iAnHPm+h20zpl1vuzDcvJ
        8oyjHDAaMBgGA1UdEQQRMA+CDSouZXhhbXBsZS5jb20wCgYIKoZIzj0EAwIDRwAw
        RAIgNu4EcA2wDAaBGZfX/RNtRGtrSMZnFSxksGhjWaEvzOwCIDbtxF5kXk5NUhGa
        nZmJt5eRWxEgrWEnX1Bg+gyPpTnV
        -----END CERTIFICATE-----
      id: 51f1672a
      key: (secret)
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Gateway
        k8s/name: edge
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      snis:
      - "*.example.com"
    - cert: |
        -----BEGIN CERTIFICATE-----
        MIIBMTCB2aADAgECAgEBMAoGCCqGSM49BAMCMBMxETAPBgNVBAoMCHdpbGRjYXJk
        MCAXDTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjATMREwDwYDVQQKDAh3
        aWxkY2FyZDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABM2JmR9HqIHSC9MwMrAB
        AfDX4hx4+i1UlikkIwZBIsCevCk6hoE8l9gOFcGJJP4iAnHPm+h20zpl1vuzDcvJ
        8oyjHDAaMBgGA1UdEQQRMA+CDSouZXhhbXBsZS5jb20wCgYIKoZIzj0EAwIDRwAw
        RAIgNu4EcA2wDAaBGZfX/RNtRGtrSMZnFSxksGhjWaEvzOwCIDbtxF5kXk5NUhGa
        nZmJt5eRWxEgrWEnX1Bg+gyPpTnV
        -----END CERTIFICATE-----
      id: a5b4df3d
      key: (secret)
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Gateway
        k8s/name: edge
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      snis:
      - db.example.com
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
        depth: 4
      id: f3b7de34
      key: (secret)
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Gateway
        k8s/name: edge
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      snis:
      - staff.example.com
    stream_routes:
    - id: bc4e184c
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: UDPRoute
        k8s/name: dns
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_dns_0_UDP
      server_port: 53
      service_id: bc4e184c
    - id: e20f007c
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: TCPRoute
        k8s/name: db
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_db_0_TCP
      plugins:
        traffic-split:
          rules:
          - weighted_upstreams:
            - weight: 4
            - upstream_id: troupe-closed
              weight: 1
      server_port: 5432
      service_id: e20f007c
    - id: fc9e4d09
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: TLSRoute
        k8s/name: db
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_db_0_TLS
      server_port: 853
      service_id: fc9e4d09
      sni: db.example.com
    upstreams:
    - id: 3bb7fee9
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_4
      nodes: []
      scheme: http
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
      retries: 0
      scheme: http
      type: roundrobin
    - id: 44650bfd2346bed19ef46b7535f9f2c4
      labels:
        __ADC_UPSTREAM_SERVICE_ID: a5d36b4a
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: Service_shop_canary_80
      nodes:
      - host: "192.0.2.3"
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
      - host: "192.0.2.4"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: "522e1416"
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0_grpc
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: grpc
      type: roundrobin
    - id: 57f72b3b2c8a5b54ae9eaea95c81cbbd
      labels:
        __ADC_UPSTREAM_SERVICE_ID: 3cda3af0
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: Service_shop_canary_80
      nodes:
      - host: "192.0.2.3"
        port: 8080
        weight: 1
      retries: 0
      scheme: http
      type: roundrobin
    - id: 8547bb8
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0
      nodes:
      - host: "192.0.2.8"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: a5b52b08
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_0
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: a5d36b4a
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_3
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: aa89189de85ee8b8de885fe512404889
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_edge_unmatched_aa89189de85ee8b8de885fe512404889
      nodes: []
      scheme: http
      type: roundrobin
    - id: bc4e184c
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_dns_0_UDP
      nodes:
      - host: "192.0.2.7"
        port: 8080
        weight: 1
      scheme: udp
      type: roundrobin
    - id: d2b21b9e
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop-shadowed_1
      nodes: []
      scheme: http
      type: roundrobin
    - id: d2d45bdc
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2
      nodes: []
      scheme: http
      type: roundrobin
    - id: d64a1a30
      labels:
        __ADC_UPSTREAM_SERVICE_ID: "522e1416"
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: Service_shop_canary_80
      nodes:
      - host: "192.0.2.3"
        port: 8080
        weight: 1
      scheme: grpc
      type: roundrobin
    - id: e045b1ad
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_any-host_0
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: e20f007c
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_db_0_TCP
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 37500
      - host: "192.0.2.2"
        port: 8080
        weight: 37500
      - host: "192.0.2.3"
        port: 8080
        weight: 25000
      scheme: tcp
      type: roundrobin
    - id: fc9e4d09
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_db_0_TLS
      nodes: []
      scheme: tcp
      type: roundrobin
    - id: troupe-closed
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: troupe-closed
      nodes: []
      scheme: tcp
      type: roundrobin
  engine: APISIX
  plane: shop/edge
refused:
- at: standard input:168
  message: >-
    APISIX cannot pass TLS through by its server name; use Terminate, or a TCP
    listener
  object: Gateway shop/edge
- at: standard input:214
  message: "Dropped Rule: spec.rules[1] uses a filter on a backend, which APISIX cannot do. Requests that match are answered with 500"
  object: HTTPRoute shop/shop-shadowed
- at: standard input:281
  message: The policy needs Envoy or Traefik, and the proxy is APISIX
  object: BackendTLSPolicy shop/vault
warnings:
- at: standard input:187
  message: Service shop/missing does not exist
  object: HTTPRoute shop/shop
- at: standard input:187
  message: >-
    Service shop/missing does not exist; Service shop/rpc asks for h2c, which
    APISIX speaks only for a GRPCRoute. It is sent HTTP/1.1; The BackendTLSPolicy of
    Service shop/vault needs a proxy that verifies backends, so it gets no traffic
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
- at: standard input:273
  message: >-
    The BackendTLSPolicy of Service shop/vault needs a proxy that verifies
    backends, so it gets no traffic
  object: TLSRoute shop/db
