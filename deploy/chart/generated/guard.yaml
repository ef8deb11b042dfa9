# Generated from the code. The chart fills in {name} and {namespace}.
clusterRules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - operatorconfigs.troupe.dev
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - operatorconfigs.troupe.dev
  resources:
  - customresourcedefinitions/status
  verbs:
  - patch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - "*"
  resources:
  - leases
  verbs:
  - get
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - "{name}.{namespace}.guard"
  resources:
  - clusterroles
  verbs:
  - list
  - watch
- apiGroups:
  - troupe.dev
  resources:
  - operatorconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - troupe.dev
  resources:
  - operatorconfigs
  - operatorconfigs/status
  verbs:
  - patch
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: operatorconfigs.troupe.dev
  spec:
    conversion:
      strategy: Webhook
      webhook:
        clientConfig:
          service:
            name: "{name}"
            namespace: "{namespace}"
            path: /convert
            port: 443
        conversionReviewVersions:
        - v1
    group: troupe.dev
    names:
      kind: OperatorConfig
      plural: operatorconfigs
      singular: operatorconfig
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.conditions[?(@.type=="Accepted")].status
        name: Accepted
        type: string
      - jsonPath: .status.conditions[?(@.type=="GatewayReady")].status
        name: Gateway
        type: string
      - jsonPath: .status.conditions[?(@.type=="GuardReady")].status
        name: Guard
        type: string
      - jsonPath: .status.conditions[?(@.type=="AppRoutingReady")].status
        name: App-Routing
        type: string
      - jsonPath: .status.conditions[?(@.type=="CloudSqlReady")].status
        name: Cloud-SQL
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1
      schema:
        openAPIV3Schema:
          description: troupe's settings. There is one, called troupe, in the operator's namespace.
          properties:
            metadata:
              properties:
                name:
                  pattern: ^troupe$
                  type: string
              type: object
            spec:
              description: >-
                Settings by module. One that is left out has the value from `--config`, or else
                its default.
              nullable: true
              properties:
                appRouting:
                  description: |-
                    Managed nginx, ExternalDNS and Key Vault certificates. What says who troupe is to Azure is needed only by the features
                    that use it.
                  nullable: true
                  properties:
                    allowedVaults:
                      description: The only vaults that certificates may come from. By default any.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                    cloud:
                      description: The Azure cloud. By default `AzurePublicCloud`.
                      maxLength: 253
                      minLength: 1
                      type: string
                    clusterUid:
                      description: The id that marks this cluster's DNS records.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    concurrencyWatchdogInterval:
                      description: The time between the watchdog's passes. By default `1m`.
                      type: string
                    concurrencyWatchdogThreshold:
                      description: >-
                        The connections, in percent of the mean, at which an nginx pod gets a vote. By
                        default 200.
                      format: double
                      type: number
                    concurrencyWatchdogVotes:
                      description: How many votes in ten passes get an nginx pod evicted. By default 4.
                      format: int32
                      minimum: 1.0
                      type: integer
                    defaultController:
                      description: >-
                        Whether troupe keeps a NginxIngressController called `default`, and its load
                        balancer. By default `standard`.
                      enum:
                      - standard
                      - public
                      - private
                      - "off"
                      type: string
                    defaultDomainCertCacheTtl:
                      description: How often that server is asked for the certificate again. By default `6h`.
                      type: string
                    defaultDomainCertPath:
                      description: >-
                        A file with the default domain's certificate, in place of a server. It counts
                        only in `--config`.
                      nullable: true
                      type: string
                    defaultDomainClientId:
                      description: The client id of the identity that may write to the default domain's zone.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    defaultDomainKeyPath:
                      description: A file with that certificate's key. It counts only in `--config`.
                      nullable: true
                      type: string
                    defaultDomainServerAddress:
                      description: The URL of the server that has the default domain's certificate.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    defaultDomainZoneId:
                      description: The default domain's zone, for Ingresses' hosts.
                      nullable: true
                      type: string
                    disableIngressNginx:
                      description: Leaves nginx, and all that is made for Ingresses and Services, as it is.
                      type: boolean
                    disableKeyvault:
                      description: Leaves SecretProviderClasses and their pods as they are.
                      type: boolean
                    disableOsm:
                      description: Leaves Open Service Mesh alone.
                      type: boolean
                    dnsPublicExcludedDomains:
                      description: Domains that are kept out of the public zones, such as a private zone below one.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                    dnsPublicIngressClasses:
                      description: >-
                        The only classes whose Ingresses go into the public zones of `dnsZoneIds`. By
                        default all.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                    dnsSyncInterval:
                      description: How often ExternalDNS updates its zones. By default `3m`.
                      type: string
                    dnsZoneIds:
                      description: >-
                        The resource ids of zones for Ingresses' hosts. The public ones share a
                        resource group, and so do the private ones.
                      items:
                        type: string
                      type: array
                    enableDalecNginx:
                      description: Runs the Dalec build of nginx's image.
                      type: boolean
                    enableDefaultDomain:
                      description: Serves DefaultDomainCertificates, from a server or from two files.
                      type: boolean
                    enableDefaultDomainGateway:
                      description: Puts Gateways' hosts in the default domain's zone too.
                      type: boolean
                    enableGatewayTls:
                      description: Has Gateways' listeners get certificates from Key Vault.
                      type: boolean
                    enableInternalLogging:
                      description: Has nginx log requests as JSON, unless its controller has a format.
                      type: boolean
                    enableWorkloadIdentity:
                      description: Allows ExternalDNS objects, and service accounts for Ingresses' certificates.
                      type: boolean
                    externalDnsImage:
                      description: The image of ExternalDNS, in place of the one in `registry`.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    location:
                      description: The cluster's Azure region, for DNS.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    msi:
                      description: The client id of the managed identity for Key Vault and for `dnsZoneIds`.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    namespace:
                      description: Where nginx and ExternalDNS run. By default `app-routing-system`.
                      maxLength: 253
                      minLength: 1
                      type: string
                    paused:
                      description: Stops all of this module's writes.
                      type: boolean
                    registry:
                      description: The registry of the images of nginx and ExternalDNS. By default Microsoft's.
                      maxLength: 253
                      minLength: 1
                      type: string
                    tenantId:
                      description: The Azure tenant, for Key Vault and DNS.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                  type: object
                cloudSql:
                  description: Cloud SQL Auth Proxies for pods.
                  nullable: true
                  properties:
                    image:
                      description: >-
                        The image of proxies that name none. Setting it rolls every workload whose
                        proxy has another.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    paused:
                      description: Stops all of this module's writes. New pods still get their proxies.
                      type: boolean
                    replaceFailingPods:
                      description: >-
                        Deletes a failing pod that has missed its proxy, if a controller will make
                        another. On by default.
                      type: boolean
                    resources:
                      description: >-
                        Those of proxies that have none of their own. It applies to new pods, and rolls
                        nothing.
                      nullable: true
                      properties:
                        limits:
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                          type: object
                        requests:
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                          type: object
                      type: object
                    sidecar:
                      description: >-
                        Where proxies go. `Auto`, the default, is `Native` from Kubernetes 1.29 on.
                        Choose `Classic` while kubelets are older than that.
                      enum:
                      - Auto
                      - Native
                      - Classic
                      type: string
                  type: object
                gateway:
                  description: Gateway API, pushed to proxies.
                  nullable: true
                  properties:
                    controllerName:
                      description: >-
                        Which GatewayClasses are troupe's. By default
                        `apisix.apache.org/apisix-ingress-controller`.
                      maxLength: 253
                      minLength: 1
                      type: string
                    disableGatewayAPI:
                      description: Has no GatewayClass be troupe's, which leaves Ingress and APISIX's kinds.
                      type: boolean
                    disableManagedProxies:
                      description: >-
                        Starts no proxies. Set in `--config` it cannot be undone here, and troupe needs
                        no permission to run any.
                      type: boolean
                    externalNames:
                      description: >-
                        What an ExternalName Service, an FQDN endpoint or an external node may name.
                        None by default, and `*` is all.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                    ingressNginx:
                      description: The Ingress classes that are served as ingress-nginx would serve them.
                      items:
                        description: >-
                          One controller of ingress-nginx. The fields after `publishStatus` stand for its
                          flags of the same names.
                        properties:
                          annotationsPrefix:
                            description: The prefix of the annotations. By default `nginx.ingress.kubernetes.io`.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          className:
                            description: The Ingresses' `ingressClassName`. The IngressClass need not exist.
                            maxLength: 253
                            minLength: 1
                            type: string
                          configMap:
                            description: The controller's ConfigMap.
                            nullable: true
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          defaultBackendService:
                            description: The Service for requests that no Ingress matches.
                            nullable: true
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          defaultSSLCertificate:
                            description: The Secret with the certificate for hosts that have none.
                            nullable: true
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          disableCatchAll:
                            description: As the controller's flag `--disable-catch-all`.
                            type: boolean
                          enableAnnotationValidation:
                            description: Checks the values of annotations as ingress-nginx does. On by default.
                            nullable: true
                            type: boolean
                          enableSSLPassthrough:
                            description: Honours the annotation `ssl-passthrough`.
                            type: boolean
                          gateway:
                            description: The Gateway whose proxy and address serve them, on ports 80 and 443.
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          ingressClass:
                            description: >-
                              The value of the annotation `kubernetes.io/ingress.class`. By default it is
                              `className`.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          publishStatus:
                            description: >-
                              Writes the Gateway's address in the Ingresses' status. Leave it off while
                              ingress-nginx writes its own.
                            type: boolean
                          tcpServicesConfigMap:
                            description: The ConfigMap that maps TCP ports to Services.
                            nullable: true
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          udpServicesConfigMap:
                            description: The ConfigMap that maps UDP ports to Services.
                            nullable: true
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          watchIngressWithoutClass:
                            description: Also serves the Ingresses that name no class.
                            type: boolean
                          watchNamespace:
                            description: Serves only the Ingresses in this namespace.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          watchNamespaceSelector:
                            description: Serves only the Ingresses in namespaces with these labels.
                            properties:
                              matchExpressions:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                        required:
                        - className
                        - gateway
                        type: object
                      maxItems: 64
                      type: array
                    namespaceSelector:
                      description: >-
                        Only routes, Gateways and APISIX's kinds in namespaces with these labels are
                        served. By default all are.
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    paused:
                      description: >-
                        Stops all of this module's writes and pushes. Proxies keep what they hold; one
                        that restarts stays empty.
                      type: boolean
                    proxyDefaults:
                      description: How troupe runs a proxy for each Gateway, in that Gateway's namespace.
                      properties:
                        accessLogs:
                          description: Logs each request to standard output.
                          nullable: true
                          type: boolean
                        autoscaling:
                          description: A HorizontalPodAutoscaler.
                          nullable: true
                          properties:
                            maxReplicas:
                              description: The most pods.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              type: integer
                            minReplicas:
                              description: The fewest pods. 2 by default, or `maxReplicas` if that is 1.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            targetCpuPercent:
                              description: The CPU to aim for, in percent of what is requested. 80 by default.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                          required:
                          - maxReplicas
                          type: object
                        disruptionBudget:
                          description: >-
                            The PodDisruptionBudget. By default one pod may be evicted at a time, unless a
                            budget of yours covers the pods.
                          nullable: true
                          properties:
                            maxUnavailable:
                              nullable: true
                              x-kubernetes-int-or-string: true
                            minAvailable:
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                        drainSeconds:
                          description: >-
                            How long a stopping pod still takes connections, while load balancers drop it.
                            10 by default.
                          format: int32
                          maximum: 3600.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        mergeSlashes:
                          description: Whether Envoy and Traefik turn `//` in a path into `/`, as they do by default.
                          nullable: true
                          type: boolean
                        metrics:
                          description: >-
                            Serves Prometheus metrics on each pod's port `metrics`, with no authentication.
                            On by default for Envoy.
                          nullable: true
                          type: boolean
                        placement:
                          description: Where the pods run. The fields mean what they do in a pod.
                          nullable: true
                          properties:
                            affinity:
                              x-kubernetes-preserve-unknown-fields: true
                            nodeSelector:
                              additionalProperties:
                                type: string
                              nullable: true
                              type: object
                            priorityClassName:
                              nullable: true
                              type: string
                            tolerations:
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            topologySpreadConstraints:
                              description: >-
                                A constraint with no `labelSelector` is for the proxy's own pods. By default
                                they prefer separate nodes and zones.
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                          type: object
                        proxyProtocol:
                          description: Expects the PROXY protocol from `trustedProxies`, on every TCP port.
                          nullable: true
                          type: boolean
                        replicas:
                          description: >-
                            How many pods run. With neither this nor `autoscaling` there are two, until
                            somebody else scales the Deployment.
                          format: int32
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        resources:
                          description: >-
                            The container's resources. By default 100m of CPU and 128Mi of memory are
                            requested.
                          nullable: true
                          properties:
                            limits:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              type: object
                            requests:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              type: object
                          type: object
                        service:
                          description: The proxy's Service. The fields mean what they do in a Service.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              description: >-
                                The Service's annotations. They win over those of the Gateway's
                                `infrastructure`.
                              nullable: true
                              type: object
                            externalTrafficPolicy:
                              enum:
                              - Cluster
                              - Local
                              - null
                              nullable: true
                              type: string
                            ipFamilyPolicy:
                              enum:
                              - SingleStack
                              - PreferDualStack
                              - RequireDualStack
                              - null
                              nullable: true
                              type: string
                            loadBalancerClass:
                              nullable: true
                              type: string
                            loadBalancerSourceRanges:
                              items:
                                maxLength: 43
                                type: string
                              maxItems: 256
                              nullable: true
                              type: array
                            type:
                              description: The Service's type. `LoadBalancer` by default.
                              enum:
                              - LoadBalancer
                              - NodePort
                              - ClusterIP
                              - null
                              nullable: true
                              type: string
                          type: object
                        traffic:
                          description: >-
                            Settings for all of a proxy's traffic. The defaults are Envoy's. An Event names
                            any that another engine cannot honour.
                          nullable: true
                          properties:
                            accessLogFields:
                              additionalProperties:
                                type: string
                              description: >-
                                The fields of the access log, each with a format string of Envoy's, in place of
                                the default ones.
                              nullable: true
                              type: object
                            compression:
                              description: Compresses text with gzip, for clients that accept it.
                              nullable: true
                              type: boolean
                            idleConnectionTimeout:
                              description: >-
                                How long a connection may have no request. `1h` by default, and `0s` for no
                                limit.
                              nullable: true
                              type: string
                            idleStreamTimeout:
                              description: >-
                                How long a request or a WebSocket may pass no byte. `1h` by default, and `0s`
                                for no limit.
                              nullable: true
                              type: string
                            maxRequestHeadersKiB:
                              description: A request whose headers are larger is answered with 431. 60 by default.
                              format: int32
                              maximum: 8192.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            maxTLSVersion:
                              description: The newest version of TLS that clients may use. `1.3` by default.
                              enum:
                              - "1.2"
                              - "1.3"
                              - null
                              nullable: true
                              type: string
                            minTLSVersion:
                              description: The oldest version of TLS that clients may use. `1.2` by default.
                              enum:
                              - "1.2"
                              - "1.3"
                              - null
                              nullable: true
                              type: string
                            requestHeadersTimeout:
                              description: >-
                                How long a client may take to send a request's headers. `1m` by default, and
                                `0s` for no limit.
                              nullable: true
                              type: string
                            routeMetrics:
                              description: Counts and times the requests of each route and each backend. On by default.
                              nullable: true
                              type: boolean
                            tracing:
                              description: Sends spans of requests to a collector, by OTLP over gRPC without TLS.
                              nullable: true
                              properties:
                                host:
                                  description: The collector's DNS name or IPv4 address.
                                  type: string
                                percent:
                                  description: The share of requests that is traced. 100 by default.
                                  format: double
                                  maximum: 100.0
                                  minimum: 0.0
                                  nullable: true
                                  type: number
                                port:
                                  description: The collector's port. 4317 by default.
                                  format: int32
                                  maximum: 65535.0
                                  minimum: 1.0
                                  nullable: true
                                  type: integer
                              required:
                              - host
                              type: object
                          type: object
                        trustedProxies:
                          description: >-
                            The addresses or ranges of load balancers whose `X-Forwarded-*` or PROXY
                            headers are believed.
                          items:
                            maxLength: 43
                            type: string
                          maxItems: 64
                          nullable: true
                          type: array
                      type: object
                    proxyImages:
                      description: >-
                        Pins the image of every managed proxy of an engine. Without it, the proxies
                        follow the default of troupe's release.
                      properties:
                        apisix:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        envoy:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        traefik:
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                      type: object
                    sharedHostnames:
                      description: >-
                        The hostnames that several namespaces may use on one proxy. `*` is all, and `_`
                        the rules that name no host.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                    strictReferences:
                      description: >-
                        Demands a ReferenceGrant for every reference across namespaces, from APISIX's
                        kinds too. On by default.
                      type: boolean
                    trustedNamespaces:
                      description: >-
                        The namespaces, besides a proxy's own, whose objects may run code in APISIX or
                        read its environment.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                    unverifiedExternalNames:
                      description: >-
                        The external names whose certificate need not be verified. APISIX can verify
                        none.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      type: array
                  type: object
                guard:
                  description: Admission policies and CRD conversion that repair themselves.
                  nullable: true
                  properties:
                    crds:
                      description: Other operators' CRDs to guard. troupe's role must let it read and patch each.
                      items:
                        properties:
                          conversion:
                            description: >-
                              The conversion webhook to keep wired. Without this, the CRD's conversion is
                              left alone.
                            nullable: true
                            properties:
                              ca:
                                description: >-
                                  Where `caBundle` comes from; by default, as for troupe's own. `Secret` copies
                                  the Secret's `ca.crt`.
                                enum:
                                - Secret
                                - CertManager
                                - OpenShift
                                - OLM
                                - null
                                nullable: true
                                type: string
                              certificate:
                                description: >-
                                  The Secret, or cert-manager's Certificate. By default the Service's name and
                                  `-cert`.
                                maxLength: 253
                                minLength: 1
                                nullable: true
                                type: string
                              path:
                                description: "`/convert` by default."
                                maxLength: 253
                                minLength: 1
                                type: string
                              port:
                                description: 443 by default.
                                format: int32
                                maximum: 65535.0
                                minimum: 1.0
                                nullable: true
                                type: integer
                              service:
                                description: The Service, in `namespace`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - service
                            type: object
                          name:
                            description: The CRD, such as `widgets.example.com`.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: >-
                              Where its operator runs. New objects of a namespaced kind are refused
                              everywhere else.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    fence:
                      description: >-
                        Has the API server refuse writes from troupe's pods unless they hold the Lease.
                        On by default.
                      type: boolean
                    paused:
                      description: Stops all of this module's repairs. Its policies stay in force.
                      type: boolean
                  type: object
              type: object
            status:
              description: What troupe made of the settings.
              nullable: true
              properties:
                conditions:
                  description: "`Accepted`: the spec is valid. `GatewayReady` and the like: that module is doing all of its work."
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        format: int64
                        minimum: 0.0
                        nullable: true
                        type: integer
                      reason:
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                        type: string
                      status:
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      type:
                        maxLength: 316
                        pattern: >-
                          ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        type: string
                    required:
                    - lastTransitionTime
                    - message
                    - reason
                    - status
                    - type
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
                lastValid:
                  description: >-
                    The last valid spec, in its `v1` form. It stays in force while the spec is not
                    valid.
                  nullable: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
          title: Whole
          type: object
      served: true
      storage: true
      subresources:
        status: {}
    - additionalPrinterColumns:
      - jsonPath: .status.conditions[?(@.type=="Accepted")].status
        name: Accepted
        type: string
      - jsonPath: .status.conditions[?(@.type=="GatewayReady")].status
        name: Gateway
        type: string
      - jsonPath: .status.conditions[?(@.type=="GuardReady")].status
        name: Guard
        type: string
      - jsonPath: .status.conditions[?(@.type=="AppRoutingReady")].status
        name: App-Routing
        type: string
      - jsonPath: .status.conditions[?(@.type=="CloudSqlReady")].status
        name: Cloud-SQL
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1beta1
      schema:
        openAPIV3Schema:
          description: troupe's settings. There is one, called troupe, in the operator's namespace.
          properties:
            metadata:
              properties:
                name:
                  pattern: ^troupe$
                  type: string
              type: object
            spec:
              description: The settings in one list, under the names that the replaced operators give them.
              nullable: true
              properties:
                allowed_vaults:
                  description: The only vaults that certificates may come from. By default any.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                app_routing_paused:
                  description: Stops all of this module's writes.
                  type: boolean
                cloud:
                  description: The Azure cloud. By default `AzurePublicCloud`.
                  maxLength: 253
                  minLength: 1
                  type: string
                cloud_sql_image:
                  description: >-
                    The image of proxies that name none. Setting it rolls every workload whose
                    proxy has another.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                cloud_sql_paused:
                  description: Stops all of this module's writes. New pods still get their proxies.
                  type: boolean
                cloud_sql_replace_failing_pods:
                  description: >-
                    Deletes a failing pod that has missed its proxy, if a controller will make
                    another. On by default.
                  type: boolean
                cloud_sql_resources:
                  description: >-
                    Those of proxies that have none of their own. It applies to new pods, and rolls
                    nothing.
                  nullable: true
                  properties:
                    limits:
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                      type: object
                    requests:
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                      type: object
                  type: object
                cloud_sql_sidecar:
                  description: >-
                    Where proxies go. `Auto`, the default, is `Native` from Kubernetes 1.29 on.
                    Choose `Classic` while kubelets are older than that.
                  enum:
                  - Auto
                  - Native
                  - Classic
                  type: string
                cluster_uid:
                  description: The id that marks this cluster's DNS records.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                concurrency_watchdog_interval:
                  description: The time between the watchdog's passes. By default `1m`.
                  type: string
                concurrency_watchdog_threshold:
                  description: >-
                    The connections, in percent of the mean, at which an nginx pod gets a vote. By
                    default 200.
                  format: double
                  type: number
                concurrency_watchdog_votes:
                  description: How many votes in ten passes get an nginx pod evicted. By default 4.
                  format: int32
                  minimum: 1.0
                  type: integer
                controller_name:
                  description: >-
                    Which GatewayClasses are troupe's. By default
                    `apisix.apache.org/apisix-ingress-controller`.
                  maxLength: 253
                  minLength: 1
                  type: string
                default_controller:
                  description: >-
                    Whether troupe keeps a NginxIngressController called `default`, and its load
                    balancer. By default `standard`.
                  enum:
                  - standard
                  - public
                  - private
                  - "off"
                  type: string
                default_domain_cert_cache_ttl:
                  description: How often that server is asked for the certificate again. By default `6h`.
                  type: string
                default_domain_cert_path:
                  description: >-
                    A file with the default domain's certificate, in place of a server. It counts
                    only in `--config`.
                  nullable: true
                  type: string
                default_domain_client_id:
                  description: The client id of the identity that may write to the default domain's zone.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                default_domain_key_path:
                  description: A file with that certificate's key. It counts only in `--config`.
                  nullable: true
                  type: string
                default_domain_server_address:
                  description: The URL of the server that has the default domain's certificate.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                default_domain_zone_id:
                  description: The default domain's zone, for Ingresses' hosts.
                  nullable: true
                  type: string
                disable_gateway_api:
                  description: Has no GatewayClass be troupe's, which leaves Ingress and APISIX's kinds.
                  type: boolean
                disable_ingress_nginx:
                  description: Leaves nginx, and all that is made for Ingresses and Services, as it is.
                  type: boolean
                disable_keyvault:
                  description: Leaves SecretProviderClasses and their pods as they are.
                  type: boolean
                disable_osm:
                  description: Leaves Open Service Mesh alone.
                  type: boolean
                dns_public_excluded_domains:
                  description: Domains that are kept out of the public zones, such as a private zone below one.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                dns_public_ingress_classes:
                  description: >-
                    The only classes whose Ingresses go into the public zones of `dnsZoneIds`. By
                    default all.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                dns_sync_interval:
                  description: How often ExternalDNS updates its zones. By default `3m`.
                  type: string
                dns_zone_ids:
                  description: >-
                    The resource ids of zones for Ingresses' hosts. The public ones share a
                    resource group, and so do the private ones.
                  items:
                    type: string
                  type: array
                enable_dalec_nginx:
                  description: Runs the Dalec build of nginx's image.
                  type: boolean
                enable_default_domain:
                  description: Serves DefaultDomainCertificates, from a server or from two files.
                  type: boolean
                enable_default_domain_gateway:
                  description: Puts Gateways' hosts in the default domain's zone too.
                  type: boolean
                enable_gateway_tls:
                  description: Has Gateways' listeners get certificates from Key Vault.
                  type: boolean
                enable_internal_logging:
                  description: Has nginx log requests as JSON, unless its controller has a format.
                  type: boolean
                enable_workload_identity:
                  description: Allows ExternalDNS objects, and service accounts for Ingresses' certificates.
                  type: boolean
                external_dns_image:
                  description: The image of ExternalDNS, in place of the one in `registry`.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                gateway_disable_managed_proxies:
                  description: >-
                    Starts no proxies. Set in `--config` it cannot be undone here, and troupe needs
                    no permission to run any.
                  type: boolean
                gateway_external_names:
                  description: >-
                    What an ExternalName Service, an FQDN endpoint or an external node may name.
                    None by default, and `*` is all.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                gateway_namespace_selector:
                  description: >-
                    Only routes, Gateways and APISIX's kinds in namespaces with these labels are
                    served. By default all are.
                  properties:
                    matchExpressions:
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                          values:
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        type: object
                      type: array
                    matchLabels:
                      additionalProperties:
                        type: string
                      type: object
                  type: object
                gateway_paused:
                  description: >-
                    Stops all of this module's writes and pushes. Proxies keep what they hold; one
                    that restarts stays empty.
                  type: boolean
                gateway_proxy_defaults:
                  description: How troupe runs a proxy for each Gateway, in that Gateway's namespace.
                  properties:
                    accessLogs:
                      description: Logs each request to standard output.
                      nullable: true
                      type: boolean
                    autoscaling:
                      description: A HorizontalPodAutoscaler.
                      nullable: true
                      properties:
                        maxReplicas:
                          description: The most pods.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                        minReplicas:
                          description: The fewest pods. 2 by default, or `maxReplicas` if that is 1.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        targetCpuPercent:
                          description: The CPU to aim for, in percent of what is requested. 80 by default.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                      required:
                      - maxReplicas
                      type: object
                    disruptionBudget:
                      description: >-
                        The PodDisruptionBudget. By default one pod may be evicted at a time, unless a
                        budget of yours covers the pods.
                      nullable: true
                      properties:
                        maxUnavailable:
                          nullable: true
                          x-kubernetes-int-or-string: true
                        minAvailable:
                          nullable: true
                          x-kubernetes-int-or-string: true
                      type: object
                    drainSeconds:
                      description: >-
                        How long a stopping pod still takes connections, while load balancers drop it.
                        10 by default.
                      format: int32
                      maximum: 3600.0
                      minimum: 0.0
                      nullable: true
                      type: integer
                    mergeSlashes:
                      description: Whether Envoy and Traefik turn `//` in a path into `/`, as they do by default.
                      nullable: true
                      type: boolean
                    metrics:
                      description: >-
                        Serves Prometheus metrics on each pod's port `metrics`, with no authentication.
                        On by default for Envoy.
                      nullable: true
                      type: boolean
                    placement:
                      description: Where the pods run. The fields mean what they do in a pod.
                      nullable: true
                      properties:
                        affinity:
                          x-kubernetes-preserve-unknown-fields: true
                        nodeSelector:
                          additionalProperties:
                            type: string
                          nullable: true
                          type: object
                        priorityClassName:
                          nullable: true
                          type: string
                        tolerations:
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        topologySpreadConstraints:
                          description: >-
                            A constraint with no `labelSelector` is for the proxy's own pods. By default
                            they prefer separate nodes and zones.
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                    proxyProtocol:
                      description: Expects the PROXY protocol from `trustedProxies`, on every TCP port.
                      nullable: true
                      type: boolean
                    replicas:
                      description: >-
                        How many pods run. With neither this nor `autoscaling` there are two, until
                        somebody else scales the Deployment.
                      format: int32
                      maximum: 65535.0
                      minimum: 0.0
                      nullable: true
                      type: integer
                    resources:
                      description: >-
                        The container's resources. By default 100m of CPU and 128Mi of memory are
                        requested.
                      nullable: true
                      properties:
                        limits:
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                          type: object
                        requests:
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                          type: object
                      type: object
                    service:
                      description: The proxy's Service. The fields mean what they do in a Service.
                      nullable: true
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: >-
                            The Service's annotations. They win over those of the Gateway's
                            `infrastructure`.
                          nullable: true
                          type: object
                        externalTrafficPolicy:
                          enum:
                          - Cluster
                          - Local
                          - null
                          nullable: true
                          type: string
                        ipFamilyPolicy:
                          enum:
                          - SingleStack
                          - PreferDualStack
                          - RequireDualStack
                          - null
                          nullable: true
                          type: string
                        loadBalancerClass:
                          nullable: true
                          type: string
                        loadBalancerSourceRanges:
                          items:
                            maxLength: 43
                            type: string
                          maxItems: 256
                          nullable: true
                          type: array
                        type:
                          description: The Service's type. `LoadBalancer` by default.
                          enum:
                          - LoadBalancer
                          - NodePort
                          - ClusterIP
                          - null
                          nullable: true
                          type: string
                      type: object
                    traffic:
                      description: >-
                        Settings for all of a proxy's traffic. The defaults are Envoy's. An Event names
                        any that another engine cannot honour.
                      nullable: true
                      properties:
                        accessLogFields:
                          additionalProperties:
                            type: string
                          description: >-
                            The fields of the access log, each with a format string of Envoy's, in place of
                            the default ones.
                          nullable: true
                          type: object
                        compression:
                          description: Compresses text with gzip, for clients that accept it.
                          nullable: true
                          type: boolean
                        idleConnectionTimeout:
                          description: >-
                            How long a connection may have no request. `1h` by default, and `0s` for no
                            limit.
                          nullable: true
                          type: string
                        idleStreamTimeout:
                          description: >-
                            How long a request or a WebSocket may pass no byte. `1h` by default, and `0s`
                            for no limit.
                          nullable: true
                          type: string
                        maxRequestHeadersKiB:
                          description: A request whose headers are larger is answered with 431. 60 by default.
                          format: int32
                          maximum: 8192.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        maxTLSVersion:
                          description: The newest version of TLS that clients may use. `1.3` by default.
                          enum:
                          - "1.2"
                          - "1.3"
                          - null
                          nullable: true
                          type: string
                        minTLSVersion:
                          description: The oldest version of TLS that clients may use. `1.2` by default.
                          enum:
                          - "1.2"
                          - "1.3"
                          - null
                          nullable: true
                          type: string
                        requestHeadersTimeout:
                          description: >-
                            How long a client may take to send a request's headers. `1m` by default, and
                            `0s` for no limit.
                          nullable: true
                          type: string
                        routeMetrics:
                          description: Counts and times the requests of each route and each backend. On by default.
                          nullable: true
                          type: boolean
                        tracing:
                          description: Sends spans of requests to a collector, by OTLP over gRPC without TLS.
                          nullable: true
                          properties:
                            host:
                              description: The collector's DNS name or IPv4 address.
                              type: string
                            percent:
                              description: The share of requests that is traced. 100 by default.
                              format: double
                              maximum: 100.0
                              minimum: 0.0
                              nullable: true
                              type: number
                            port:
                              description: The collector's port. 4317 by default.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                          required:
                          - host
                          type: object
                      type: object
                    trustedProxies:
                      description: >-
                        The addresses or ranges of load balancers whose `X-Forwarded-*` or PROXY
                        headers are believed.
                      items:
                        maxLength: 43
                        type: string
                      maxItems: 64
                      nullable: true
                      type: array
                  type: object
                gateway_proxy_images:
                  description: >-
                    Pins the image of every managed proxy of an engine. Without it, the proxies
                    follow the default of troupe's release.
                  properties:
                    apisix:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    envoy:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    traefik:
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                  type: object
                gateway_shared_hostnames:
                  description: >-
                    The hostnames that several namespaces may use on one proxy. `*` is all, and `_`
                    the rules that name no host.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                gateway_strict_references:
                  description: >-
                    Demands a ReferenceGrant for every reference across namespaces, from APISIX's
                    kinds too. On by default.
                  type: boolean
                gateway_trusted_namespaces:
                  description: >-
                    The namespaces, besides a proxy's own, whose objects may run code in APISIX or
                    read its environment.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                gateway_unverified_external_names:
                  description: >-
                    The external names whose certificate need not be verified. APISIX can verify
                    none.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  type: array
                guard_crds:
                  description: Other operators' CRDs to guard. troupe's role must let it read and patch each.
                  items:
                    properties:
                      conversion:
                        description: >-
                          The conversion webhook to keep wired. Without this, the CRD's conversion is
                          left alone.
                        nullable: true
                        properties:
                          ca:
                            description: >-
                              Where `caBundle` comes from; by default, as for troupe's own. `Secret` copies
                              the Secret's `ca.crt`.
                            enum:
                            - Secret
                            - CertManager
                            - OpenShift
                            - OLM
                            - null
                            nullable: true
                            type: string
                          certificate:
                            description: >-
                              The Secret, or cert-manager's Certificate. By default the Service's name and
                              `-cert`.
                            maxLength: 253
                            minLength: 1
                            nullable: true
                            type: string
                          path:
                            description: "`/convert` by default."
                            maxLength: 253
                            minLength: 1
                            type: string
                          port:
                            description: 443 by default.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            nullable: true
                            type: integer
                          service:
                            description: The Service, in `namespace`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - service
                        type: object
                      name:
                        description: The CRD, such as `widgets.example.com`.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: >-
                          Where its operator runs. New objects of a namespaced kind are refused
                          everywhere else.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  maxItems: 64
                  type: array
                  x-kubernetes-list-map-keys:
                  - name
                  x-kubernetes-list-type: map
                guard_fence:
                  description: >-
                    Has the API server refuse writes from troupe's pods unless they hold the Lease.
                    On by default.
                  type: boolean
                guard_paused:
                  description: Stops all of this module's repairs. Its policies stay in force.
                  type: boolean
                location:
                  description: The cluster's Azure region, for DNS.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                msi:
                  description: The client id of the managed identity for Key Vault and for `dnsZoneIds`.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
                namespace:
                  description: Where nginx and ExternalDNS run. By default `app-routing-system`.
                  maxLength: 253
                  minLength: 1
                  type: string
                registry:
                  description: The registry of the images of nginx and ExternalDNS. By default Microsoft's.
                  maxLength: 253
                  minLength: 1
                  type: string
                tenant_id:
                  description: The Azure tenant, for Key Vault and DNS.
                  maxLength: 253
                  minLength: 1
                  nullable: true
                  type: string
              type: object
            status:
              description: What troupe made of the settings.
              nullable: true
              properties:
                conditions:
                  description: "`Accepted`: the spec is valid. `GatewayReady` and the like: that module is doing all of its work."
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        format: int64
                        minimum: 0.0
                        nullable: true
                        type: integer
                      reason:
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                        type: string
                      status:
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      type:
                        maxLength: 316
                        pattern: >-
                          ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        type: string
                    required:
                    - lastTransitionTime
                    - message
                    - reason
                    - status
                    - type
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
                lastValid:
                  description: >-
                    The last valid spec, in its `v1` form. It stays in force while the spec is not
                    valid.
                  nullable: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
          title: Whole
          type: object
      served: true
      storage: false
      subresources:
        status: {}
mutatingWebhooks: []
rules: []
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: "{name}"
      namespace: "{namespace}"
      path: /validate/operatorconfigs
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  name: operatorconfigs.troupe.dev
  namespaceSelector: {}
  objectSelector: {}
  rules:
  - apiGroups:
    - troupe.dev
    apiVersions:
    - "*"
    operations:
    - CREATE
    - UPDATE
    resources:
    - operatorconfigs
    scope: "*"
  sideEffects: None
  timeoutSeconds: 5
