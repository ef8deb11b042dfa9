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
    http:
      middlewares:
        troupe-1b8757ccb2640d77f5bdc85e9d252061:
          ipAllowList:
            rejectStatusCode: 400
            sourceRange:
            - 255.255.255.255/32
        troupe-2e13100dc08d629046dd8eba9ff4f797:
          retry:
            attempts: 5
            timeout: 0ms
        troupe-57f138d822bc127aaf56e23e37338d06:
          ipAllowList:
            rejectStatusCode: 500
            sourceRange:
            - 255.255.255.255/32
      routers:
        Ingress_blog_blog_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("blog.example.com") && (Path("/posts") || PathPrefix("/posts/"))
          service: Service_blog_web_80
        Ingress_blog_blog_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: Host("blog.example.com") && (Path("/posts") || PathPrefix("/posts/"))
          service: Service_blog_web_80
          tls: {}
        Ingress_shop_shop_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("shop.example.com") && Path("/cart")
          service: Service_shop_web_80
        Ingress_shop_shop_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: Host("shop.example.com") && Path("/cart")
          service: Service_shop_web_80
          tls: {}
        Ingress_shop_shop_1_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627766
          rule: Host("shop.example.com") && PathPrefix("/static")
          service: Service_shop_web_80
        Ingress_shop_shop_1_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627763
          rule: Host("shop.example.com") && PathPrefix("/static")
          service: Service_shop_web_80
          tls: {}
        Ingress_shop_shop_2_0_0:
          entryPoints:
          - tcp-8000
          priority: 60129542140
          rule: >-
            HostRegexp("^[^.]+\\.example\\.com\\.?$") && PathPrefix("/") &&
            !HostRegexp("^(?:blog\\.example\\.com)\\.?$")
          service: Service_shop_rpc_80
        Ingress_shop_shop_2_0_0-upgrades:
          entryPoints:
          - tcp-8000
          priority: 60129542141
          rule: >-
            HostRegexp("^[^.]+\\.example\\.com\\.?$") && PathPrefix("/") &&
            !HostRegexp("^(?:blog\\.example\\.com)\\.?$") && HeaderRegexp("Connection", "(?i)upgrade")
          service: Service_shop_rpc_80_http1
        Ingress_shop_shop_2_0_1:
          entryPoints:
          - tcp-8443
          priority: 60129542137
          rule: >-
            HostRegexp("^[^.]+\\.example\\.com\\.?$") && PathPrefix("/") &&
            !HostRegexp("^(?:blog\\.example\\.com)\\.?$")
          service: Service_shop_rpc_80
          tls: {}
        Ingress_shop_shop_2_0_1-upgrades:
          entryPoints:
          - tcp-8443
          priority: 60129542138
          rule: >-
            HostRegexp("^[^.]+\\.example\\.com\\.?$") && PathPrefix("/") &&
            !HostRegexp("^(?:blog\\.example\\.com)\\.?$") && HeaderRegexp("Connection", "(?i)upgrade")
          service: Service_shop_rpc_80_http1
          tls: {}
        Ingress_shop_shop_3_0_0:
          entryPoints:
          - tcp-8000
          priority: 4294967292
          rule: PathPrefix("/") && !HostRegexp("^(?:blog\\.example\\.com)\\.?$")
          service: Service_shop_web_80
        Ingress_shop_shop_3_0_1:
          entryPoints:
          - tcp-8443
          priority: 4294967289
          rule: PathPrefix("/") && !HostRegexp("^(?:blog\\.example\\.com)\\.?$")
          service: Service_shop_web_80
          tls: {}
        Ingress_shop_shop_4_0_0:
          entryPoints:
          - tcp-8000
          priority: 60129542134
          rule: >-
            HostRegexp("^[^.]+\\.example\\.com\\.?$") && PathPrefix("/") &&
            !HostRegexp("^(?:blog\\.example\\.com)\\.?$")
          service: Service_shop_web_80
        Ingress_shop_shop_4_0_1:
          entryPoints:
          - tcp-8443
          priority: 60129542131
          rule: >-
            HostRegexp("^[^.]+\\.example\\.com\\.?$") && PathPrefix("/") &&
            !HostRegexp("^(?:blog\\.example\\.com)\\.?$")
          service: Service_shop_web_80
          tls: {}
        Ingress_shop_shop_5_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627760
          rule: Host("shop.example.com") && PathPrefix("/")
          service: Service_shop_web_80
        Ingress_shop_shop_5_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627757
          rule: Host("shop.example.com") && PathPrefix("/")
          service: Service_shop_web_80
          tls: {}
        Ingress_shop_staff_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: Host("staff.example.com") && PathPrefix("/")
          service: troupe-500
        Ingress_shop_staff_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: Host("staff.example.com") && PathPrefix("/")
          service: troupe-500
          tls: {}
        Ingress_shop_vault-open_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627766
          rule: >-
            Host("vault.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+b(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-500
        Ingress_shop_vault-open_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627763
          rule: >-
            Host("vault.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+b(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-500
          tls: {}
        Ingress_shop_vault_0_0_0:
          entryPoints:
          - tcp-8000
          priority: 1099511627772
          rule: >-
            Host("vault.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+a(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-500
        Ingress_shop_vault_0_0_1:
          entryPoints:
          - tcp-8443
          priority: 1099511627769
          rule: >-
            Host("vault.example.com") &&
            PathRegexp("^(?:(?:;[^/]*)?(?:/|%2F|\\\\))+a(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-500
          tls: {}
        troupe-dots-163d03d755ce5469:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("staff.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
        troupe-dots-5fb6537b49429164:
          entryPoints:
          - tcp-8443
          priority: 1099511627775
          rule: >-
            Host("staff.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
          tls: {}
        troupe-dots-8cc7388803214c71:
          entryPoints:
          - tcp-8443
          priority: 1099511627775
          rule: >-
            Host("vault.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
          tls: {}
        troupe-dots-e36e5aa9a1eff70e:
          entryPoints:
          - tcp-8000
          priority: 1099511627775
          rule: >-
            Host("vault.example.com") &&
            PathRegexp("(?:/|%2F|\\\\)\\.\\.?(?:/|%2F|\\\\|;|%3B|$)")
          service: troupe-400
      serversTransports: {}
      services:
        Service_blog_web_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.8:8080
        Service_shop_rpc_80:
          loadBalancer:
            servers:
            - url: h2c://192.0.2.4:8080
        Service_shop_rpc_80_http1:
          loadBalancer:
            servers:
            - url: http://192.0.2.4:8080
        Service_shop_web_80:
          loadBalancer:
            servers:
            - url: http://192.0.2.1:8080
            - url: http://192.0.2.2:8080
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
      options: {}
    udp: {}
  engine: Traefik
  plane: shop/edge
refused:
- at: standard input:225
  message: >-
    Hostname shop.example.com belongs to another namespace on this proxy, and
    gateway.sharedHostnames does not list it
  object: Ingress blog/blog
warnings:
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
