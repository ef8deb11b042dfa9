# Generated from the code. The chart fills in {name} and {namespace}.
clusterRules:
- apiGroups:
  - ""
  resources:
  - secrets
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - apisix.apache.org
  resources:
  - gatewayproxies
  - pluginconfigs
  - apisixglobalrules
  - apisixpluginconfigs
  - apisixconsumers
  verbs:
  - list
  - watch
- apiGroups:
  - apisix.apache.org
  resources:
  - apisixglobalrules/status
  - apisixpluginconfigs/status
  - apisixconsumers/status
  verbs:
  - patch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - referencegrants
  - gatewayclasses
  - gateways
  - httproutes
  - grpcroutes
  - tcproutes
  - udproutes
  - tlsroutes
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses/status
  - gateways/status
  - httproutes/status
  - grpcroutes/status
  - tcproutes/status
  - udproutes/status
  - tlsroutes/status
  - gatewayclasses
  verbs:
  - patch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  - ingresses
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses/status
  verbs:
  - patch
- apiGroups:
  - troupe.dev
  resources:
  - dataplanes
  verbs:
  - list
  - watch
- apiGroups:
  - troupe.dev
  resources:
  - dataplanes/status
  verbs:
  - patch
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: dataplanes.troupe.dev
  spec:
    group: troupe.dev
    names:
      kind: DataPlane
      plural: dataplanes
      singular: dataplane
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.engine
        name: Engine
        type: string
      - jsonPath: .status.conditions[?(@.type=="Ready")].status
        name: Ready
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: A proxy that serves the Gateways whose parametersRef names it.
          properties:
            spec:
              description: Which proxy to program, and how to reach it.
              properties:
                engine:
                  description: The kind of proxy.
                  enum:
                  - Traefik
                  - APISIX
                  type: string
                external:
                  description: A proxy that somebody else runs.
                  properties:
                    addresses:
                      description: >-
                        The IP addresses or hostnames at which clients reach the proxy. Gateways report
                        them in their status.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 16
                      type: array
                    credentialsRef:
                      description: |-
                        A Secret in this namespace, with `username` and `password`, or with a `token`: a bearer token for Traefik,
                        the admin key for APISIX.
                      nullable: true
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    endpoints:
                      description: The admin URL of each instance, such as `http://10.0.0.7:8080`.
                      items:
                        maxLength: 2048
                        pattern: ^https?://
                        type: string
                      maxItems: 64
                      minItems: 1
                      nullable: true
                      type: array
                    ports:
                      description: >-
                        Listener ports that reach the proxy on another port, as behind a Service that
                        maps 80 to 8000.
                      items:
                        properties:
                          port:
                            description: The port in a Gateway's listener.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          targetPort:
                            description: The port that the proxy listens on.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                        required:
                        - port
                        - targetPort
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - port
                      x-kubernetes-list-type: map
                    service:
                      description: >-
                        A Service in this namespace whose pods are the instances. Unready pods are
                        configured too, over plain HTTP.
                      nullable: true
                      properties:
                        name:
                          maxLength: 63
                          minLength: 1
                          type: string
                        port:
                          description: The Service's port for the admin API.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                      required:
                      - name
                      - port
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set either endpoints or service
                    rule: has(self.endpoints) != has(self.service)
              required:
              - engine
              - external
              type: object
            status:
              description: What troupe last saw of the proxy.
              nullable: true
              properties:
                conditions:
                  description: "`Accepted`: the spec is usable. `Ready`: every instance holds the current configuration."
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
              type: object
          required:
          - spec
          title: Whole
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: gatewayproxies.apisix.apache.org
  spec:
    group: apisix.apache.org
    names:
      kind: GatewayProxy
      plural: gatewayproxies
      singular: gatewayproxy
    scope: Namespaced
    versions:
    - name: v1alpha1
      schema:
        openAPIV3Schema:
          description: An APISIX that serves the Gateways and IngressClasses that name it.
          properties:
            spec:
              description: >-
                How to reach an APISIX that is already running, and what it does for every
                request.
              properties:
                pluginMetadata:
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  description: Each plugin's shared settings, by its name.
                  nullable: true
                  type: object
                plugins:
                  description: Plugins that run for every request.
                  items:
                    properties:
                      config:
                        x-kubernetes-preserve-unknown-fields: true
                      enabled:
                        description: It is off unless this is true.
                        nullable: true
                        type: boolean
                      name:
                        nullable: true
                        type: string
                    type: object
                  nullable: true
                  type: array
                provider:
                  description: Where the configuration goes.
                  properties:
                    controlPlane:
                      description: APISIX's Admin API.
                      nullable: true
                      properties:
                        auth:
                          properties:
                            adminKey:
                              nullable: true
                              properties:
                                value:
                                  description: The key itself, which anybody who may read this object can then see.
                                  nullable: true
                                  type: string
                                valueFrom:
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: One key of a Secret in this namespace.
                                      nullable: true
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set either value or valueFrom
                                rule: has(self.value) != has(self.valueFrom)
                            type:
                              enum:
                              - AdminKey
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: set adminKey
                            rule: "self.type == 'AdminKey' ? has(self.adminKey) : true"
                        endpoints:
                          description: The admin URL of each instance.
                          items:
                            type: string
                          minItems: 1
                          nullable: true
                          type: array
                        mode:
                          description: "`apisix` if the instances share an etcd, so that one of a Service's pods will do; or `apisix-standalone`."
                          nullable: true
                          type: string
                        service:
                          description: >-
                            A Service in this namespace whose pods are the instances, reached over plain
                            HTTP.
                          nullable: true
                          properties:
                            name:
                              type: string
                            port:
                              description: 9180 by default.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                          required:
                          - name
                          type: object
                        tlsVerify:
                          description: >-
                            Whether an `https` endpoint's certificate is checked. It is not unless this is
                            true.
                          nullable: true
                          type: boolean
                      required:
                      - auth
                      type: object
                      x-kubernetes-validations:
                      - message: set either endpoints or service
                        rule: has(self.endpoints) != has(self.service)
                      - message: mode cannot be changed
                        rule: >-
                          oldSelf == null || (!has(self.mode) && !has(oldSelf.mode)) || self.mode ==
                          oldSelf.mode
                    type:
                      enum:
                      - ControlPlane
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - message: set controlPlane
                    rule: "self.type == 'ControlPlane' ? has(self.controlPlane) : true"
                publishService:
                  description: |-
                    The proxy's Service, as `namespace/name`. It maps listener ports to the proxy's own, and gives the addresses
                    where `statusAddress` is empty.
                  nullable: true
                  type: string
                statusAddress:
                  description: The IP addresses or hostnames that Gateways and Ingresses report.
                  items:
                    type: string
                  nullable: true
                  type: array
              required:
              - provider
              type: object
          title: Whole
          type: object
      served: true
      storage: true
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: apisixconsumers.apisix.apache.org
  spec:
    group: apisix.apache.org
    names:
      kind: ApisixConsumer
      plural: apisixconsumers
      shortNames:
      - ac
      singular: apisixconsumer
    scope: Namespaced
    versions:
    - name: v2
      schema:
        openAPIV3Schema:
          description: A client that APISIX knows, as NAMESPACE_NAME.
          properties:
            spec:
              description: How the client proves who it is, and what is done to its requests.
              properties:
                authParameter:
                  description: "Only one counts: the first of keyAuth, basicAuth, jwtAuth, wolfRBAC, hmacAuth and ldapAuth."
                  nullable: true
                  properties:
                    basicAuth:
                      description: Its value, or else a Secret whose keys are named as the value's fields are.
                      nullable: true
                      properties:
                        secretRef:
                          description: A Secret in this namespace.
                          nullable: true
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        value:
                          description: For `basic-auth`.
                          nullable: true
                          properties:
                            password:
                              type: string
                            username:
                              type: string
                          required:
                          - password
                          - username
                          type: object
                      type: object
                    hmacAuth:
                      description: Its value, or else a Secret whose keys are named as the value's fields are.
                      nullable: true
                      properties:
                        secretRef:
                          description: A Secret in this namespace.
                          nullable: true
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        value:
                          nullable: true
                          oneOf:
                          - required:
                            - key_id
                            - secret_key
                          - required:
                            - access_key
                            - secret_key
                          properties:
                            access_key:
                              description: The older name of `key_id`.
                              nullable: true
                              type: string
                            algorithm:
                              nullable: true
                              type: string
                            clock_skew:
                              format: int64
                              nullable: true
                              type: integer
                            encode_uri_params:
                              nullable: true
                              type: boolean
                            keep_headers:
                              nullable: true
                              type: boolean
                            key_id:
                              nullable: true
                              type: string
                            max_req_body:
                              format: int64
                              nullable: true
                              type: integer
                            secret_key:
                              type: string
                            signed_headers:
                              items:
                                type: string
                              nullable: true
                              type: array
                            validate_request_body:
                              nullable: true
                              type: boolean
                          required:
                          - secret_key
                          type: object
                      type: object
                    jwtAuth:
                      description: Its value, or else a Secret whose keys are named as the value's fields are.
                      nullable: true
                      properties:
                        secretRef:
                          description: A Secret in this namespace.
                          nullable: true
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        value:
                          description: For `jwt-auth`.
                          nullable: true
                          properties:
                            algorithm:
                              description: HS256 by default.
                              nullable: true
                              type: string
                            base64_secret:
                              nullable: true
                              type: boolean
                            exp:
                              description: In seconds; a day by default.
                              format: int64
                              nullable: true
                              type: integer
                            key:
                              description: What its tokens name it by.
                              type: string
                            lifetime_grace_period:
                              description: By how many seconds clocks may differ.
                              format: int64
                              nullable: true
                              type: integer
                            private_key:
                              nullable: true
                              type: string
                            public_key:
                              nullable: true
                              type: string
                            secret:
                              description: For the HS algorithms.
                              nullable: true
                              type: string
                          required:
                          - key
                          type: object
                          x-kubernetes-validations:
                          - message: this algorithm needs public_key or private_key
                            rule: "!has(self.algorithm) || size(self.algorithm) == 0 || self.algorithm in ['HS256','HS384','HS512'] || (has(self.public_key) && size(self.public_key.trim()) > 0) || (has(self.private_key) && size(self.private_key.trim()) > 0)"
                      type: object
                    keyAuth:
                      description: Its value, or else a Secret whose keys are named as the value's fields are.
                      nullable: true
                      properties:
                        secretRef:
                          description: A Secret in this namespace.
                          nullable: true
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        value:
                          description: For `key-auth`.
                          nullable: true
                          properties:
                            key:
                              type: string
                          required:
                          - key
                          type: object
                      type: object
                    ldapAuth:
                      description: Its value, or else a Secret whose keys are named as the value's fields are.
                      nullable: true
                      properties:
                        secretRef:
                          description: A Secret in this namespace.
                          nullable: true
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        value:
                          description: For `ldap-auth`.
                          nullable: true
                          properties:
                            user_dn:
                              type: string
                          required:
                          - user_dn
                          type: object
                      required:
                      - secretRef
                      type: object
                    wolfRBAC:
                      description: Its value, or else a Secret whose keys are named as the value's fields are.
                      nullable: true
                      properties:
                        secretRef:
                          description: A Secret in this namespace.
                          nullable: true
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        value:
                          description: For `wolf-rbac`.
                          nullable: true
                          properties:
                            appid:
                              nullable: true
                              type: string
                            header_prefix:
                              nullable: true
                              type: string
                            server:
                              nullable: true
                              type: string
                          type: object
                      type: object
                  type: object
                ingressClassName:
                  description: The IngressClass whose proxy knows it. Without one, the default class.
                  nullable: true
                  type: string
                plugins:
                  description: These run for its requests, in place of a route's of the same name.
                  items:
                    description: One plugin. Of two with one name, the later counts.
                    properties:
                      config:
                        description: Its settings, as APISIX takes them.
                        x-kubernetes-preserve-unknown-fields: true
                      enable:
                        default: true
                        description: It is left out if this is false.
                        type: boolean
                      name:
                        type: string
                      secretRef:
                        description: >-
                          A Secret in this namespace, whose keys replace settings. A key with dots in it
                          is a path.
                        nullable: true
                        type: string
                    required:
                    - enable
                    - name
                    type: object
                  nullable: true
                  type: array
              type: object
            status:
              nullable: true
              properties:
                conditions:
                  description: "`Accepted` says whether the object is valid, and whether the proxy took it."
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
                  nullable: true
                  type: array
              type: object
          title: Whole
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: apisixglobalrules.apisix.apache.org
  spec:
    group: apisix.apache.org
    names:
      kind: ApisixGlobalRule
      plural: apisixglobalrules
      shortNames:
      - agr
      singular: apisixglobalrule
    scope: Namespaced
    versions:
    - name: v2
      schema:
        openAPIV3Schema:
          description: Plugins that an APISIX runs for every request.
          properties:
            spec:
              description: The plugins, and the APISIX that runs them.
              properties:
                ingressClassName:
                  description: The IngressClass whose proxy runs them. Without one, the default class.
                  nullable: true
                  type: string
                plugins:
                  items:
                    description: One plugin. Of two with one name, the later counts.
                    properties:
                      config:
                        description: Its settings, as APISIX takes them.
                        x-kubernetes-preserve-unknown-fields: true
                      enable:
                        default: true
                        description: It is left out if this is false.
                        type: boolean
                      name:
                        type: string
                      secretRef:
                        description: >-
                          A Secret in this namespace, whose keys replace settings. A key with dots in it
                          is a path.
                        nullable: true
                        type: string
                    required:
                    - enable
                    - name
                    type: object
                  type: array
              required:
              - plugins
              type: object
            status:
              nullable: true
              properties:
                conditions:
                  description: "`Accepted` says whether the object is valid, and whether the proxy took it."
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
                  nullable: true
                  type: array
              type: object
          title: WholeGlobalRule
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: apisixpluginconfigs.apisix.apache.org
  spec:
    group: apisix.apache.org
    names:
      kind: ApisixPluginConfig
      plural: apisixpluginconfigs
      shortNames:
      - apc
      singular: apisixpluginconfig
    scope: Namespaced
    versions:
    - name: v2
      schema:
        openAPIV3Schema:
          description: Plugins for the Ingresses that name this.
          properties:
            spec:
              description: The plugins, and who may use them.
              properties:
                ingressClassName:
                  description: If this is another controller's IngressClass, the plugins cannot be used.
                  nullable: true
                  type: string
                plugins:
                  items:
                    description: One plugin. Of two with one name, the later counts.
                    properties:
                      config:
                        description: Its settings, as APISIX takes them.
                        x-kubernetes-preserve-unknown-fields: true
                      enable:
                        default: true
                        description: It is left out if this is false.
                        type: boolean
                      name:
                        type: string
                      secretRef:
                        description: >-
                          A Secret in this namespace, whose keys replace settings. A key with dots in it
                          is a path.
                        nullable: true
                        type: string
                    required:
                    - enable
                    - name
                    type: object
                  type: array
              required:
              - plugins
              type: object
            status:
              nullable: true
              properties:
                conditions:
                  description: "`Accepted` says whether the object is valid, and whether the proxy took it."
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
                  nullable: true
                  type: array
              type: object
          title: WholeApisixPluginConfig
          type: object
      served: true
      storage: true
      subresources:
        status: {}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: pluginconfigs.apisix.apache.org
  spec:
    group: apisix.apache.org
    names:
      kind: PluginConfig
      plural: pluginconfigs
      singular: pluginconfig
    scope: Namespaced
    versions:
    - name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Plugins for the rules that name this in an ExtensionRef filter.
          properties:
            spec:
              description: The plugins.
              properties:
                plugins:
                  items:
                    description: One plugin. Of two with one name, the later counts.
                    properties:
                      config:
                        description: Its settings, as APISIX takes them.
                        x-kubernetes-preserve-unknown-fields: true
                      name:
                        type: string
                      secretRef:
                        description: >-
                          A Secret in this namespace, whose keys replace settings. A key with dots in it
                          is a path.
                        nullable: true
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - name
                    type: object
                  type: array
              required:
              - plugins
              type: object
          title: WholePluginConfig
          type: object
      served: true
      storage: true
rules: []
webhooks: []
