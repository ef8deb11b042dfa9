# What the other inputs share. ENGINE is replaced by each engine's name. The keys protect nothing.
apiVersion: troupe.dev/v1alpha1
kind: DataPlane
metadata: {name: edge, namespace: shop}
spec:
  engine: ENGINE
  external:
    endpoints: ["http://192.0.2.100:8080"]
    addresses: [192.0.2.100]
    ports: [{port: 80, targetPort: 8000}, {port: 443, targetPort: 8443}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: edge}
spec:
  controllerName: apisix.apache.org/apisix-ingress-controller
  parametersRef: {group: troupe.dev, kind: DataPlane, namespace: shop, name: edge}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec:
  controller: apisix.apache.org/apisix-ingress-controller
  parameters: {apiGroup: troupe.dev, kind: DataPlane, scope: Namespace, namespace: shop, name: edge}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {clusterIP: 10.96.0.1, ports: [{name: main, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: shop, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.1]}, {addresses: [192.0.2.2]}]
---
apiVersion: v1
kind: Service
metadata: {name: canary, namespace: shop}
spec: {clusterIP: 10.96.0.3, ports: [{name: main, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: canary, namespace: shop, labels: {kubernetes.io/service-name: canary}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.3]}]
---
apiVersion: v1
kind: Service
metadata: {name: rpc, namespace: shop}
spec: {clusterIP: 10.96.0.4, ports: [{name: main, port: 80, appProtocol: kubernetes.io/h2c}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: rpc, namespace: shop, labels: {kubernetes.io/service-name: rpc}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.4]}]
---
apiVersion: v1
kind: Service
metadata: {name: vault, namespace: shop}
spec: {clusterIP: 10.96.0.5, ports: [{name: main, port: 80, appProtocol: https}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: vault, namespace: shop, labels: {kubernetes.io/service-name: vault}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.5]}]
---
apiVersion: v1
kind: Service
metadata: {name: copies, namespace: shop}
spec: {clusterIP: None, ports: [{name: main, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: copies, namespace: shop, labels: {kubernetes.io/service-name: copies}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.6]}]
---
apiVersion: v1
kind: Service
metadata: {name: dns, namespace: shop}
spec: {clusterIP: 10.96.0.7, ports: [{name: main, port: 80, protocol: UDP}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: dns, namespace: shop, labels: {kubernetes.io/service-name: dns}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.7]}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: blog}
spec: {clusterIP: 10.96.0.8, ports: [{name: main, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: blog, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: main, port: 8080}]
endpoints: [{addresses: [192.0.2.8]}]
---
apiVersion: v1
kind: Secret
metadata: {name: wildcard, namespace: shop}
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBMTCB2aADAgECAgEBMAoGCCqGSM49BAMCMBMxETAPBgNVBAoMCHdpbGRjYXJk
    MCAXDTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjATMREwDwYDVQQKDAh3
    aWxkY2FyZDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABM2JmR9HqIHSC9MwMrAB
    AfDX4hx4+i1UlikkIwZBIsCevCk6hoE8l9gOFcGJJP4iAnHPm+h20zpl1vuzDcvJ
    8oyjHDAaMBgGA1UdEQQRMA+CDSouZXhhbXBsZS5jb20wCgYIKoZIzj0EAwIDRwAw
    RAIgNu4EcA2wDAaBGZfX/RNtRGtrSMZnFSxksGhjWaEvzOwCIDbtxF5kXk5NUhGa
    nZmJt5eRWxEgrWEnX1Bg+gyPpTnV
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg2he0ASoAuy+Xv6+s
    GCo6J1jJVEq97RSRsdzsljI+bBqhRANCAATNiZkfR6iB0gvTMDKwAQHw1+IcePot
    VJYpJCMGQSLAnrwpOoaBPJfYDhXBiST+IgJxz5vodtM6Zdb7sw3LyfKM
    -----END PRIVATE KEY-----
---
apiVersion: v1
kind: Secret
metadata: {name: staff, namespace: shop}
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBLzCB16ADAgECAgEBMAoGCCqGSM49BAMCMBAxDjAMBgNVBAoMBXN0YWZmMCAX
    DTIwMDEwMTAwMDAwMFoYDzIxOTkwMTAxMDAwMDAwWjAQMQ4wDAYDVQQKDAVzdGFm
    ZjBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGpi4oUJyGy8yjvNto3kJ7acv3YT
    I/I3mC1Flb0kTqkKGLAooqC9uJxe5yRIGZAkowrQ0ZbsTkFrGVsecCK8yS+jIDAe
    MBwGA1UdEQQVMBOCEXN0YWZmLmV4YW1wbGUuY29tMAoGCCqGSM49BAMCA0cAMEQC
    IBC2FcVFA2WlSZddCEgHHL7LiOhnoQsxrmNrbJBdtnjuAiB1TqXuoqgWsAYfA3KQ
    o1zsVURJYTnlmGk4zrut5jn3cg==
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgXqLK35cwEPs2A/fS
    XsATiPvppA9JBU/FzA5FHk8X4DOhRANCAARqYuKFCchsvMo7zbaN5Ce2nL92EyPy
    N5gtRZW9JE6pChiwKKKgvbicXuckSBmQJKMK0NGW7E5BaxlbHnAivMkv
    -----END PRIVATE KEY-----
---
apiVersion: v1
kind: Secret
metadata: {name: clients, namespace: shop}
stringData:
  tls.crt: &ca |
    -----BEGIN CERTIFICATE-----
    MIIBMjCB2aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAoMB2NsaWVudHMw
    IBcNMjAwMTAxMDAwMDAwWhgPMjE5OTAxMDEwMDAwMDBaMBIxEDAOBgNVBAoMB2Ns
    aWVudHMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASCy2lMdnEXP5pNLTvm8klt
    znv8Vv7XtB/A4Y6eF7BwmIENF+ST4Yb3KLJgrPsIYQeFz6U3JVYDCbLegtMl1PSG
    ox4wHDAaBgNVHREEEzARgg9jbGllbnRzLmludmFsaWQwCgYIKoZIzj0EAwIDSAAw
    RQIhAMAOndR1hDjYWzHQRjnNaJshKM3k2+1P2aZicVKJwLrlAiBVEKSnXD+2tzy/
    Kj9RxQMmT0/L+3i1FAT2zAoZyxLU2Q==
    -----END CERTIFICATE-----
  ca.crt: *ca
