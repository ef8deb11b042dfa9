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
created: []
deleted: []
pods: []
proxies:
- configuration:
    routes:
    - hosts:
      - vault.example.com
      id: 1c8466da
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: vault
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: 1c8466da
      uris:
      - /a
      - /a/*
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
      id: 4a624383
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: staff
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_staff_0-0
      plugins:
        basic-auth: {}
        cors: {}
        fault-injection:
          abort:
            http_status: 405
            vars:
            - - - request_method
                - "!"
                - in
                - - GET
        forward-auth:
          ssl_verify: true
          upstream_headers:
          - X-User
          - X-Group
          uri: http://sso.shop/auth
        ip-restriction:
          whitelist:
          - 10.0.0.0/8
          - "192.0.2.9"
          - 2001:db8::/32
      priority: 1000000
      service_id: 4a624383
      uris:
      - /*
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
      id: 6af51604
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default-shop.example.com
      priority: 1000000
      service_id: 6af51604
      uris:
      - /*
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
      - "*.example.com"
      id: 6d3f9ff5
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default-*.example.com
      priority: 999999
      service_id: 6d3f9ff5
      uris:
      - /*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - host
        - ~~
        - ^[^.]+\.example\.com\z
      - - host
        - "!"
        - in
        - - blog.example.com
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - vault.example.com
      id: 6ea6911
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: vault
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault_0-0_spelled0
      plugins:
        fault-injection:
          abort:
            http_status: 400
      priority: 10000000000001
      service_id: 1c8466da
      uris:
      - /*
      - /a*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - uri
        - ~~
        - ^(?:|/a)/?[;\\]
      - - uri
        - ~~
        - "[/\\\\]a"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - "*.example.com"
      id: 9458165e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1-0
      priority: 1000000
      service_id: 9458165e
      uris:
      - /*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - host
        - ~~
        - ^[^.]+\.example\.com\z
      - - host
        - "!"
        - in
        - - blog.example.com
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: 959a7c69
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-0
      priority: 1000000
      service_id: 959a7c69
      uris:
      - /cart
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
      - blog.example.com
      id: ace1fcec
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: blog
        k8s/namespace: blog
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0-0
      priority: 1000000
      service_id: ace1fcec
      uris:
      - /posts
      - /posts/*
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
      - vault.example.com
      id: c087943a
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: vault-open
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault-open_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      priority: 1000000
      service_id: c087943a
      uris:
      - /b
      - /b/*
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
      - vault.example.com
      id: d5863d04
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: vault-open
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault-open_0-0_spelled0
      plugins:
        fault-injection:
          abort:
            http_status: 400
      priority: 10000000000001
      service_id: c087943a
      uris:
      - /*
      - /b*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - uri
        - ~~
        - ^(?:|/b)/?[;\\]
      - - uri
        - ~~
        - "[/\\\\]b"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - hosts:
      - shop.example.com
      id: e29d4cff
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-1
      priority: 1000000
      service_id: e29d4cff
      uris:
      - /static*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    - id: fd082767
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default
      priority: 1000000
      service_id: fd082767
      uris:
      - /*
      vars:
      - - server_port
        - in
        - - "8000"
          - "8443"
      - - host
        - "!"
        - in
        - - blog.example.com
      - - real_request_uri
        - "!"
        - ~*
        - ^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)
    services:
    - hosts:
      - vault.example.com
      id: 1c8466da
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: vault
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: 1c8466da
    - hosts:
      - staff.example.com
      id: 4a624383
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: staff
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_staff_0-0
      plugins:
        basic-auth: {}
        cors: {}
        fault-injection:
          abort:
            http_status: 405
            vars:
            - - - request_method
                - "!"
                - in
                - - GET
        forward-auth:
          ssl_verify: true
          upstream_headers:
          - X-User
          - X-Group
          uri: http://sso.shop/auth
        ip-restriction:
          whitelist:
          - 10.0.0.0/8
          - "192.0.2.9"
          - 2001:db8::/32
      upstream_id: 4a624383
    - hosts:
      - shop.example.com
      id: 6af51604
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default-shop.example.com
      upstream_id: 6af51604
    - hosts:
      - "*.example.com"
      id: 6d3f9ff5
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default-*.example.com
      upstream_id: 6d3f9ff5
    - hosts:
      - "*.example.com"
      id: 9458165e
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1-0
      upstream_id: 9458165e
    - hosts:
      - shop.example.com
      id: 959a7c69
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-0
      upstream_id: 959a7c69
    - hosts:
      - blog.example.com
      id: ace1fcec
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: blog
        k8s/namespace: blog
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0-0
      upstream_id: ace1fcec
    - hosts:
      - vault.example.com
      id: c087943a
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: vault-open
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault-open_0-0
      plugins:
        fault-injection:
          abort:
            http_status: 500
      upstream_id: c087943a
    - hosts:
      - shop.example.com
      id: e29d4cff
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-1
      upstream_id: e29d4cff
    - id: fd082767
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default
      upstream_id: fd082767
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
      id: 22c6be06
      key: (secret)
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: staff
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      snis:
      - staff.example.com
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
      id: 452feca1
      key: (secret)
      labels:
        k8s/controller-name: apisix.apache.org/apisix-ingress-controller
        k8s/kind: Ingress
        k8s/name: shop
        k8s/namespace: shop
        manager-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      snis:
      - shop.example.com
    upstreams:
    - id: 1c8466da
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault_0-0
      nodes: []
      scheme: http
      type: roundrobin
    - id: 4a624383
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_staff_0-0
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      timeout:
        connect: 60.0
        read: 5.0
        send: 60.0
      type: roundrobin
    - id: 6af51604
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default-shop.example.com
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: 6d3f9ff5
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default-*.example.com
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: 9458165e
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_1-0
      nodes:
      - host: "192.0.2.4"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: 959a7c69
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-0
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: ace1fcec
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: blog_blog_0-0
      nodes:
      - host: "192.0.2.8"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: c087943a
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_vault-open_0-0
      nodes: []
      scheme: http
      type: roundrobin
    - id: e29d4cff
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_0-1
      nodes:
      - host: "192.0.2.1"
        port: 8080
        weight: 1
      - host: "192.0.2.2"
        port: 8080
        weight: 1
      scheme: http
      type: roundrobin
    - id: fd082767
      labels:
        managed-by: apisix-ingress-controller
        troupe.dev/owner: shop/edge
      name: shop_shop_default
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
- at: standard input:225
  message: >-
    Hostname shop.example.com belongs to another namespace on this proxy, and
    gateway.sharedHostnames does not list it
  object: Ingress blog/blog
warnings:
- at: standard input:168
  message: >-
    Service shop/rpc asks for h2c, which APISIX speaks only for a GRPCRoute. It is
    sent HTTP/1.1
  object: Ingress shop/shop
- at: standard input:204
  message: "Every request is answered with 500, rather than served without nginx.ingress.kubernetes.io/auth-tls-secret. These annotations are not honoured: nginx.ingress.kubernetes.io/auth-tls-secret"
  object: Ingress shop/vault
- at: standard input:216
  message: >-
    Ingress vault asks for a protection of all of vault.example.com, which is not
    honoured, so its requests are answered with 500
  object: Ingress shop/vault-open
