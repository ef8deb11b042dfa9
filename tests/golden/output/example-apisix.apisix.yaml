changed:
- apiVersion: apisix.apache.org/v2
  kind: ApisixConsumer
  metadata:
    name: reports
    namespace: default
  status:
    conditions:
    - message: Secret default/reports-key does not exist
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixGlobalRule
  metadata:
    name: request-id
    namespace: default
  status:
    conditions:
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixPluginConfig
  metadata:
    name: forms
    namespace: default
  status:
    conditions:
    - message: Plugin csrf of default/forms needs Secret default/csrf, which does not exist
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixRoute
  metadata:
    name: shop
    namespace: default
  status:
    conditions:
    - message: Service default/hello does not exist
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixTls
  metadata:
    name: shop
    namespace: default
  status:
    conditions:
    - message: >-
        Secret default/shop-tls does not exist; Secret default/shop-clients does not
        exist
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Accepted
- apiVersion: apisix.apache.org/v2
  kind: ApisixUpstream
  metadata:
    name: hello
    namespace: default
  status:
    conditions:
    - message: The spec is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
- apiVersion: apisix.apache.org/v1alpha1
  kind: BackendTrafficPolicy
  metadata:
    name: hello
    namespace: default
- apiVersion: apisix.apache.org/v1alpha1
  kind: Consumer
  metadata:
    name: staff
    namespace: default
  status:
    conditions:
    - message: Secret default/staff-key does not exist
      observedGeneration: 1
      reason: ResourceSyncAbort
      status: "False"
      type: Available
- apiVersion: apisix.apache.org/v1alpha1
  kind: HTTPRoutePolicy
  metadata:
    name: search
    namespace: default
  status:
    ancestors:
    - ancestorRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: apisix
        namespace: default
        sectionName: https
      conditions:
      - message: The policy is applied
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      controllerName: apisix.apache.org/apisix-ingress-controller
- apiVersion: apisix.apache.org/v1alpha1
  kind: L4RoutePolicy
  metadata:
    name: database
    namespace: default
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata:
    name: apisix
    namespace: default
  status:
    conditions:
    - message: The Gateway is valid
      observedGeneration: 1
      reason: Accepted
      status: "True"
      type: Accepted
    - message: >-
        No proxy of GatewayProxy default/apisix holds the configuration; its Events say
        why
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: Programmed
    listeners:
    - attachedRoutes: 1
      conditions:
      - message: The listener is valid
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: >-
          No proxy of GatewayProxy default/apisix holds the configuration; its Events say
          why
        observedGeneration: 1
        reason: Pending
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
      name: http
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
      - message: Secret default/hello-tls does not exist
        observedGeneration: 1
        reason: Invalid
        status: "False"
        type: Programmed
      - message: Secret default/hello-tls does not exist
        observedGeneration: 1
        reason: InvalidCertificateRef
        status: "False"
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
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata:
    finalizers:
    - apisix.apache.org/gc-protection
    name: apisix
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
    name: hello-tls
    namespace: default
  status:
    parents:
    - conditions:
      - message: The route is attached
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: Service default/hello does not exist
        observedGeneration: 1
        reason: BackendNotFound
        status: "False"
        type: ResolvedRefs
      - message: None of its listeners is served, and their status says why
        observedGeneration: 1
        reason: ListenerNotServed
        status: "True"
        type: troupe.dev/NoTraffic
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: apisix
        sectionName: https
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata:
    name: search
    namespace: default
  status:
    parents:
    - conditions:
      - message: The route is attached
        observedGeneration: 1
        reason: Accepted
        status: "True"
        type: Accepted
      - message: Service default/hello does not exist
        observedGeneration: 1
        reason: BackendNotFound
        status: "False"
        type: ResolvedRefs
      - message: None of its listeners is served, and their status says why
        observedGeneration: 1
        reason: ListenerNotServed
        status: "True"
        type: troupe.dev/NoTraffic
      controllerName: apisix.apache.org/apisix-ingress-controller
      parentRef:
        group: gateway.networking.k8s.io
        kind: Gateway
        name: apisix
        sectionName: https
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata:
    name: to-https
    namespace: default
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
        name: apisix
        sectionName: http
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: forms
    namespace: default
  status:
    loadBalancer: {}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: hello
    namespace: default
  status:
    loadBalancer: {}
created: []
deleted: []
pods: []
proxies:
- configuration:
    consumers:
    - labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Consumer
        k8s/name: staff
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      username: default_staff
    global_rules:
    - id: request-id
      plugins:
        request-id: {}
    routes:
    - hosts:
      - old.example.com
      id: 916f2861
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: hello
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_hello_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: 916f2861
      uris:
      - /*
      vars:
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - forms.example.com
      id: 91c0a18e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: forms
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_forms_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: 91c0a18e
      uris:
      - /*
      vars:
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: 96b73f03
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_everybody
      priority: 0
      service_id: 292e27b7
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
      - shop.example.com
      id: c0a2b1e04daa7b5333b8176327d966ab
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixTls
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_unmatched_c0a2b1e04daa7b5333b8176327d966ab
      plugins:
        fault-injection:
          abort:
            http_status: 404
      priority: -1
      service_id: c0a2b1e04daa7b5333b8176327d966ab
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - https
    - hosts:
      - shop.example.com
      id: cd5bfda3
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_staff
      plugins:
        key-auth: {}
      priority: 10
      service_id: "5e291721"
      uris:
      - /*
      vars:
      - - scheme
        - ==
        - http
      - - cookie_track
        - ==
        - canary
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - hello.example.com
      id: d4e03cc7
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: to-https
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_to-https_0-0
      plugins:
        redirect:
          ret_code: 301
          uri: https://${host}${real_request_uri}
      priority: 1000000
      service_id: b7682cfd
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
    services:
    - hosts:
      - shop.example.com
      id: 292e27b7
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_1
      upstream_id: 292e27b7
    - hosts:
      - shop.example.com
      id: "5e291721"
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_0
      plugins:
        key-auth: {}
      upstream_id: "5e291721"
    - id: 7c08f76
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_raw_TCP
      upstream_id: 7c08f76
    - hosts:
      - old.example.com
      id: 916f2861
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: hello
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_hello_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: 916f2861
    - hosts:
      - forms.example.com
      id: 91c0a18e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: forms
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_forms_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: 91c0a18e
    - hosts:
      - hello.example.com
      id: b7682cfd
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: HTTPRoute
        k8s/name: to-https
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_to-https_0
      plugins:
        redirect:
          ret_code: 301
          uri: https://${host}${real_request_uri}
      upstream_id: b7682cfd
    - id: c0a2b1e04daa7b5333b8176327d966ab
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixTls
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_unmatched_c0a2b1e04daa7b5333b8176327d966ab
      upstream_id: c0a2b1e04daa7b5333b8176327d966ab
    stream_routes:
    - id: 7c08f76
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: ApisixRoute
        k8s/name: shop
        k8s/namespace: default
        manager-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_raw_TCP
      server_port: 9100
      service_id: 7c08f76
    upstreams:
    - id: 292e27b7
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_1
      nodes: []
      scheme: http
      type: roundrobin
    - id: "5e291721"
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_0
      nodes: []
      scheme: http
      type: roundrobin
    - id: 7c08f76
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_raw_TCP
      nodes: []
      scheme: tcp
      type: roundrobin
    - id: 916f2861
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_hello_0-0
      nodes: []
      scheme: http
      type: roundrobin
    - id: 91c0a18e
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_forms_0-0
      nodes: []
      scheme: http
      type: roundrobin
    - id: b7682cfd
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_to-https_0
      nodes: []
      scheme: http
      type: roundrobin
    - id: c0a2b1e04daa7b5333b8176327d966ab
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: default/gatewayproxy/apisix
      name: default_shop_unmatched_c0a2b1e04daa7b5333b8176327d966ab
      nodes: []
      scheme: http
      type: roundrobin
  engine: APISIX
  plane: default/gatewayproxy/apisix
refused:
- at: standard input:95
  message: Plugin csrf of default/forms needs Secret default/csrf, which does not exist
  object: ApisixPluginConfig default/forms
- at: standard input:128
  message: Secret default/reports-key does not exist
  object: ApisixConsumer default/reports
- at: standard input:138
  message: Service default/hello does not exist
  object: ApisixRoute default/shop
- at: standard input:175
  message: >-
    Secret default/shop-tls does not exist; Secret default/shop-clients does not
    exist
  object: ApisixTls default/shop
warnings:
- at: standard input:3
  message: Secret default/apisix-admin does not exist
  object: GatewayProxy default/apisix
- at: standard input:3
  message: Service default/apisix-admin does not exist
  object: GatewayProxy default/apisix
- at: standard input:25
  message: Secret default/hello-tls does not exist
  object: Gateway default/apisix
- at: standard input:48
  message: Service default/hello does not exist
  object: HTTPRoute default/hello-tls
- at: standard input:64
  message: Service default/hello does not exist
  object: Ingress default/hello
- at: standard input:84
  message: Service default/hello does not exist
  object: HTTPRoute default/search
- at: standard input:103
  message: >-
    Plugin csrf of default/forms needs Secret default/csrf, which does not exist.
    Every request is answered with 500
  object: Ingress default/forms
- at: standard input:103
  message: Service default/hello does not exist
  object: Ingress default/forms
- at: standard input:175
  message: Secret default/shop-clients does not exist
  object: ApisixTls default/shop
- at: standard input:175
  message: Secret default/shop-tls does not exist
  object: ApisixTls default/shop
- at: standard input:186
  message: Secret default/staff-key does not exist
  object: Consumer default/staff
