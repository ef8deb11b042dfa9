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
      - message: "RoutePolicy shop/api is not applied: The policy uses apiKey, which APISIX cannot do. Requests are answered with 500; RoutePolicy shop/broken is not applied: Secret shop/missing does not exist. Requests are answered with 500; RoutePolicy shop/staff is not applied: The policy uses basicAuth, which APISIX cannot do. Requests are answered with 500"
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
      - message: The policy uses apiKey, which APISIX cannot do. Requests are answered with 500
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
      - message: >-
          The policy uses basicAuth, which APISIX cannot do. Requests are answered with
          500
        observedGeneration: 1
        reason: UnsupportedValue
        status: "False"
        type: Accepted
      controllerName: apisix.apache.org/apisix-ingress-controller
created: []
deleted: []
pods: []
proxies:
- configuration:
    routes:
    - hosts:
      - shop.example.com
      id: 781d84b6
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_2-0_spelled0
      plugins:
        fault-injection:
          abort:
            http_status: 400
      priority: 10000000000001
      service_id: d2d45bdc
      uris:
      - /*
      - /broken*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - uri
        - ~~
        - ^(?:|/broken)/?[;\\]
      - - uri
        - ~~
        - "[/\\\\]broken"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: 94261a29
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-0_spelled0
      plugins:
        fault-injection:
          abort:
            http_status: 400
      priority: 10000000000001
      service_id: 3cda3af0
      uris:
      - /*
      - /staff*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - uri
        - ~~
        - ^(?:|/staff)/?[;\\]
      - - uri
        - ~~
        - "[/\\\\]staff"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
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
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: 4bdd0a66
      uris:
      - /api
      - /api/*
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
      id: 959a7c69
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: 3cda3af0
      uris:
      - /staff
      - /staff/*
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
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: d2d45bdc
      uris:
      - /broken
      - /broken/*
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
      id: 97dcc230
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_3-0
      plugins:
        ip-restriction:
          whitelist:
          - 192.0.2.0/29
          - 192.0.2.8/30
          - "192.0.2.12"
          - 192.0.2.14/31
          - 192.0.2.16/28
          - 192.0.2.32/27
          - 192.0.2.64/26
          - 192.0.2.128/25
          - 2001:db8::/32
      priority: 1000000
      service_id: a5d36b4a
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
      id: f835646
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1-0_spelled0
      plugins:
        fault-injection:
          abort:
            http_status: 400
      priority: 10000000000001
      service_id: 4bdd0a66
      uris:
      - /*
      - /api*
      vars:
      - - scheme
        - ==
        - http
      - - server_port
        - in
        - - "8000"
      - - uri
        - ~~
        - ^(?:|/api)/?[;\\]
      - - uri
        - ~~
        - "[/\\\\]api"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    services:
    - hosts:
      - shop.example.com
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
      upstream_id: 3cda3af0
    - hosts:
      - shop.example.com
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
        fault-injection:
          abort:
            http_status: 500
      upstream_id: 4bdd0a66
    - hosts:
      - shop.example.com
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
        ip-restriction:
          whitelist:
          - 192.0.2.0/29
          - 192.0.2.8/30
          - "192.0.2.12"
          - 192.0.2.14/31
          - 192.0.2.16/28
          - 192.0.2.32/27
          - 192.0.2.64/26
          - 192.0.2.128/25
          - 2001:db8::/32
      upstream_id: a5d36b4a
    - hosts:
      - shop.example.com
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
        fault-injection:
          abort:
            http_status: 500
      upstream_id: d2d45bdc
    upstreams:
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
  engine: APISIX
  plane: shop/edge
refused:
- at: standard input:175
  message: "RoutePolicy shop/api is not applied: The policy uses apiKey, which APISIX cannot do. Requests are answered with 500; RoutePolicy shop/broken is not applied: Secret shop/missing does not exist. Requests are answered with 500; RoutePolicy shop/staff is not applied: The policy uses basicAuth, which APISIX cannot do. Requests are answered with 500"
  object: HTTPRoute shop/shop
- at: standard input:199
  message: >-
    The policy uses basicAuth, which APISIX cannot do. Requests are answered with
    500
  object: RoutePolicy shop/staff
- at: standard input:209
  message: The policy uses apiKey, which APISIX cannot do. Requests are answered with 500
  object: RoutePolicy shop/api
- at: standard input:221
  message: Secret shop/missing does not exist. Requests are answered with 500
  object: RoutePolicy shop/broken
warnings:
- at: standard input:221
  message: Secret shop/missing does not exist
  object: RoutePolicy shop/broken
